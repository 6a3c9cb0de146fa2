import numpy as np
import pytest

from compfeat_core.vocabulary import kernels
from compfeat_core.vocabulary.bands import BAND_HEIGHT, bands_of
from compfeat_core.vocabulary.pairs import Meetings, Pair
from compfeat_core.vocabulary.parsing import Parser, padded
from compfeat_core.vocabulary.shapes import FINE, MARGIN, exact_shape, primitives
from tests.vocabulary.planted import LETTERS, corpus_of, written


def test_bit_blocks_agree_with_brute_force():
    from scipy.ndimage import maximum_filter

    ink = padded(np.random.default_rng(0).random((20, 23)) < 0.1)
    blanks = kernels.blank_blocks(ink).reshape(*ink.shape, 2)
    for plane, image in enumerate((ink, maximum_filter(ink, 3))):
        for row, column in np.ndindex(ink.shape[0] - 8, ink.shape[1] - 9):
            block = image[row : row + 8, column + 1 : column + 9] == 0
            assert blanks[row, column + 1, plane] == np.packbits(block, bitorder="little").view("<u8")[0]


@pytest.mark.parametrize("gap", [2, 0])
def test_known_letters_are_found_where_they_were_written(gap):
    ink, truth = written(1, gap=gap)
    found, _ = Parser([*map(exact_shape, LETTERS), *primitives()]).parse(ink)
    letters = found[found[:, 0] < len(LETTERS)]
    letters[:, 1:] = (letters[:, 1:] + MARGIN) // FINE
    right = set(map(tuple, letters)) & set(map(tuple, truth))
    assert len(right) >= (1 if gap else 0.9) * max(len(truth), len(letters))


@pytest.mark.parametrize("seed", range(5))
def test_a_pixel_is_explained_once_by_a_match_that_covers_it(seed):
    ink = np.random.default_rng(seed).random((30, 40)) < 0.15 * (seed + 1)
    shapes = primitives()
    found, owners = Parser(shapes).parse(ink)
    assert (owners[~ink] == -1).all()
    assert set(owners[owners >= 0]) == set(range(len(found)))
    for match, (shape, top, left) in enumerate(found):
        covered = np.argwhere(shapes[shape].drawing) + (np.array([top, left]) + MARGIN) // FINE
        assert set(map(tuple, np.argwhere(owners == match))) <= set(map(tuple, covered))


def test_neighbouring_boxes_agree_with_brute_force():
    random = np.random.default_rng(0)
    corners = np.column_stack([np.sort(random.integers(60, size=200)), random.integers(100, size=200)])
    boxes = np.hstack([corners, corners + random.integers(1, 12, (200, 2))])
    rows = [set(range(top, bottom)) for top, _, bottom, _ in boxes]
    columns = [set(range(left, right + 3)) for _, left, _, right in boxes]
    expected = {(i, j) for j in range(200) for i in range(j) if rows[i] & rows[j] and columns[i] & columns[j]}
    assert set(map(tuple, kernels.side_by_side(boxes, 2))) == expected


def test_a_planted_pair_is_the_most_suspicious_despite_jitter():
    random = np.random.default_rng(0)
    found = np.column_stack([random.integers(4, size=600), random.integers(20, size=(600, 2))])
    found[:80:2, 0], found[1:80:2, 0] = 3, 1
    found[1:80:2, 1:] = found[:80:2, 1:] + (2, 7)
    found[1:20:2, 2] += 1
    meetings = Meetings(found, np.arange(600).reshape(-1, 2))
    pair, count = next(meetings.suspicious(10_000, 3))
    assert pair == Pair(1, 3, -2, -7)
    assert 40 <= count <= 42
    meetings.take(meetings.free(pair))
    assert meetings.taken[:80].all()
    assert not len(meetings.free(pair))


def test_a_run_of_one_entry_is_paired_off_without_using_any_twice():
    found = np.array([(0, 0, 10 * place) for place in range(6)])
    meetings = Meetings(found, np.array([(place, place + 1) for place in range(5)]))
    assert meetings.free(Pair(0, 0, 0, 10)).tolist() == [[0, 1], [2, 3], [4, 5]]


def test_bands_hold_all_the_strokes_cut_no_letter_and_leave_out_a_border():
    ink, truth = written(0, noise=0, shape=(900, 200))
    bordered = np.hstack([ink, np.ones((900, 30), bool)])
    rebuilt = np.zeros_like(bordered)
    for band in bands_of(corpus_of(bordered), 0):
        height, width = band.ink.shape
        assert height <= BAND_HEIGHT
        assert not any(top < band.top < top + len(LETTERS[letter]) for letter, top, _ in truth)
        rebuilt[band.top : band.top + height, band.left : band.left + width] ^= band.ink
    assert np.array_equal(rebuilt, np.pad(ink, ((0, 0), (0, 30))))
