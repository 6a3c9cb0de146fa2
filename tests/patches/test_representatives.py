from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches import codes
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.representatives import THESIS_PATCHES, find_patches
from compfeat_core.patches.settings import PatchSettings
from compfeat_core.runtime.job import Job
from tests.making import blobs

FORMATS = [PatchFormat(3, 2), PatchFormat(4, 2), PatchFormat(3, 3)]
JOB = Job(threads=1)


def spelled_windows(images, side, step):
    """Each window as a string of digits, counted one at a time."""
    return Counter(
        "".join(map(str, image[row : row + side, column : column + side].ravel()))
        for image in images
        for row in range(0, image.shape[0] - side + 1, step)
        for column in range(0, image.shape[1] - side + 1, step)
    )


def quantized_blobs(levels, count=4):
    return [(blobs(seed).astype(int) * levels // 256).astype(np.uint8) for seed in range(count)]


def test_the_top_left_pixel_is_the_highest_digit():
    corner = np.zeros((4, 4), np.uint8)
    corner[0, 0] = 1
    assert [format.grid(corner).item() for format in FORMATS] == [256, 32768, 6561]
    assert PatchFormat().pictures([448, 73]).tolist() == [[[1, 1, 1], [0, 0, 0], [0, 0, 0]], [[0, 0, 1]] * 3]
    assert PatchFormat(4, 2).grid(np.ones((4, 4), np.uint8)).item() == 65535


@given(
    st.sampled_from(FORMATS),
    st.lists(st.tuples(st.integers(1, 13), st.integers(1, 13)), min_size=1, max_size=5),
    st.booleans(),
)
def test_histograms_equal_counting_one_window_at_a_time(format, shapes, overlapping):
    random = np.random.default_rng(0)
    images = [random.integers(0, format.gray_levels, shape, np.uint8) for shape in shapes for _ in range(2)]
    corpus = Corpus.from_arrays(images, format.gray_levels)
    truth = spelled_windows(images, format.side, 1 if overlapping else format.side)
    if not truth:
        with pytest.raises(CompfeatError, match="No image is as large"):
            codes.code_histogram(corpus, format, JOB, overlapping=overlapping)
        return
    counts = codes.code_histogram(corpus, format, JOB, overlapping=overlapping)
    assert {int(code): counts[code] for code in np.flatnonzero(counts)} == {
        int(digits, format.gray_levels): count for digits, count in truth.items()
    }


def test_batches_and_threads_change_no_count(monkeypatch):
    corpus = Corpus.from_arrays(quantized_blobs(2))
    whole = codes.code_histogram(corpus, PatchFormat(), JOB, overlapping=True)
    monkeypatch.setattr(codes, "PIXELS_PER_BATCH", 500)
    assert (codes.code_histogram(corpus, PatchFormat(), Job(threads=3), overlapping=True) == whole).all()


@pytest.mark.parametrize("format", FORMATS, ids=str)
@pytest.mark.parametrize(("least", "most"), [(30, 64), (1, 128), (30, 3)])
def test_representatives_follow_the_rule(format, least, most):
    levels, images = format.gray_levels, quantized_blobs(format.gray_levels)
    counts = spelled_windows(images, format.side, 1)
    suspicious = [word for word in counts if counts[word] / counts.total() > 1 / format.count]
    peaks = [
        word
        for word in suspicious
        if counts[word] >= least
        and all(
            counts[word] > counts[word[:place] + digit + word[place + 1 :]]
            for place in range(format.area)
            for digit in "012"[:levels].replace(word[place], "")
        )
    ]
    peaks.sort(key=lambda word: (-counts[word], word))

    settings = PatchSettings(patch_size=format.side, min_occurrences=least, max_patches=most)
    found = find_patches(Corpus.from_arrays(images, levels), settings, JOB)
    assert found.representatives.tolist() == sorted(int(word, levels) for word in peaks[:most])
    assert sorted(found.suspicious) == sorted(int(word, levels) for word in suspicious)


def test_a_patch_exactly_at_chance_is_not_suspicious():
    every_patch = list(PatchFormat().digits(np.arange(512)).reshape(-1, 3, 3))
    found = find_patches(Corpus.from_arrays(every_patch), PatchSettings(patches="thesis"), JOB)
    assert not len(found.suspicious)
    assert tuple(found.representatives) == THESIS_PATCHES


def test_only_the_first_images_are_counted_when_asked():
    images = [np.zeros((9, 9), np.uint8), np.ones((9, 9), np.uint8)]
    assert find_patches(Corpus.from_arrays(images), PatchSettings(), JOB).representatives.tolist() == [0, 511]
    assert find_patches(Corpus.from_arrays(images), PatchSettings(patch_images=1), JOB).representatives.tolist() == [0]


@pytest.mark.parametrize(
    ("shape", "levels", "settings", "cause"),
    [
        ((2, 50), 2, {}, "as large as one 3×3"),
        ((3, 3), 2, {}, "occurs 30 times"),
        ((9, 9), 3, {"patch_size": 4}, "three gray levels"),
        ((9, 9), 3, {"patches": "thesis"}, "binary and 3×3"),
        ((9, 9), 2, {"patches": "thesis", "patch_size": 4}, "binary and 3×3"),
    ],
)
def test_refusals(shape, levels, settings, cause):
    with pytest.raises(CompfeatError, match=cause):
        find_patches(Corpus.from_arrays([np.zeros(shape, np.uint8)], levels), PatchSettings(**settings), JOB)
