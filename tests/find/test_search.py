import itertools

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.runtime.files import file_of
from compfeat_core.tasks.find import aligning
from tests.find.planted import all_found, overlap, page_of, scribble, write_pages


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted") / "pages"
    copies = write_pages(folder)
    return compfeat.learn(folder, "mixture", kind="handwriting"), copies


def test_copies_come_first_and_their_boxes_stretch_with_them(planted):
    run, copies = planted
    hits = compfeat.find(run, copies[:1], max_hits=30)
    assert hits[0] == (1, *copies[0], 1) and len(hits) == 30
    assert all_found(hits, copies, 0.8)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    narrow, wide = (max(hits, key=lambda hit: overlap(hit, copy)) for copy in copies[-2:])
    assert narrow.width < hits[0].width < wide.width
    assert max(overlap(one, other[1:6]) for one, other in itertools.combinations(hits, 2)) < 0.35


def test_a_piece_of_a_photograph_is_found_in_source_pixels_though_it_was_reduced_and_cropped():
    with (
        Image.open(file_of("sample:natural/camera.png")) as one,
        Image.open(file_of("sample:natural/gravel.png")) as two,
    ):
        first, second = np.array(one.convert("L")), np.array(two.convert("L"))
    second[301:401, 77:177] = first[100:200, 200:300]
    run = compfeat.learn([first, second], "mixture", max_side=256, crop=0.05)
    names = run.corpus.names
    assert overlap(compfeat.find(run, [(names[0], 200, 100, 100, 100)])[1], (names[1], 77, 301, 100, 100)) > 0.8


def test_marks_teach_which_of_two_likenesses_is_meant():
    """The example is half of one word and half of another."""
    one, other = scribble(100), scribble(101)
    words = [np.vstack([one[:7], other[7:]]), *[one, other] * 3, *map(scribble, range(17))]
    page, boxes = page_of(words)
    run = compfeat.learn([page], "mixture", kind="handwriting")
    example, *boxes = [(run.corpus.names[0], *box) for box in boxes[:7]]
    for meant, unmeant in ((boxes[::2], boxes[1::2]), (boxes[1::2], boxes[::2])):
        hits = compfeat.find(run, [example], right=meant[:1], wrong=unmeant[:1])
        assert hits[1][1:] == (*meant[0], 1) and all_found(hits[1:], meant)
        assert max(overlap(hit, unmeant[0]) for hit in hits) < 0.3
        assert all_found(compfeat.find(run, [example], wrong=unmeant[:1])[1:], meant, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_chain_of_strips_is_the_best_by_brute_force(seed):
    gains = np.random.default_rng(seed).normal(size=(3, 3, 4, 1)).astype(np.float32)

    def worth(chain):
        steps = abs(np.diff(chain, axis=0))
        return sum(gains[at, y, x, 0] for at, (y, x) in enumerate(chain)) - 0.3 * steps.sum() - 99 * (steps.max() > 1)

    best = max(map(worth, itertools.product(np.ndindex(3, 4), repeat=3)))
    assert worth(aligning._best_chains(gains, 0.3)[0]) == pytest.approx(best)


@pytest.mark.parametrize("box", [(0, 0, 500, 520), (-50, -50, 200, 120), (185, 100, 1, 1), (0, 100, 500, 2)])
def test_boxes_of_any_size_give_hits_that_lie_on_their_images(planted, box):
    for hit in compfeat.find(planted[0], [("0.png", *box)], max_hits=10)[1:]:
        assert 0 <= hit.left < hit.left + hit.width <= 500 and 0 <= hit.top < hit.top + hit.height <= 520


@pytest.mark.parametrize(
    ("queries", "reason"),
    [
        ([], "nothing to look for"),
        ([("7.png", 0, 0, 9, 9)], "No image is called “7.png”"),
        ([("0.png", 900, 0, 9, 9)], "outside its image"),
        ([("0.png", 0, 0, 0, 9)], "at least 1"),
        ([("0.png", 0, "nan", 9, 9)], "four numbers"),
        (("0.png", 0, 0, 9, 9), "Box 1 must be"),
    ],
)
def test_bad_queries_are_refused(planted, queries, reason):
    with pytest.raises(compfeat.CompfeatError, match=reason):
        compfeat.find(planted[0], queries)


def test_marks_need_one_example(planted):
    run, copies = planted
    with pytest.raises(compfeat.CompfeatError, match="for one example"):
        compfeat.find(run, copies[:2], right=copies[2:])
