import itertools

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.images import stage
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.runtime.files import file_of
from compfeat_core.runtime.job import Job
from tests.find.planted import all_found, overlap, page_of, scribble, write_pages
from tests.making import folder_of


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted") / "pages"
    copies = write_pages(folder)
    return compfeat.learn(folder, "images", kind="handwriting"), copies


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
    run = compfeat.learn([first, second], "images", max_side=256, crop=0.05)
    names = run.corpus.names
    assert overlap(compfeat.find(run, [(names[0], 200, 100, 100, 100)])[1], (names[1], 77, 301, 100, 100)) > 0.75


def test_a_small_example_is_found_on_a_sheet_that_loading_reduced():
    page, boxes = page_of([scribble(0 if place in (1, 7, 11) else place + 1) for place in range(12)])
    run = compfeat.learn([255 - page], "images", max_side=64)
    copies = [(run.corpus.names[0], *boxes[place]) for place in (1, 7, 11)]
    hits = compfeat.find(run, [copies[0], (copies[0][0], 0, 0, 450, 450)], max_hits=3)
    assert all_found(hits, copies, 0.8) and [hit.query for hit in hits[:4]] == [1, 1, 1, 2]


def test_marks_teach_which_of_two_likenesses_is_meant():
    """The example is half of one word and half of another."""
    one, other = scribble(100), scribble(101)
    words = [np.vstack([one[:7], other[7:]]), *[one, other] * 3, *map(scribble, range(17))]
    page, boxes = page_of(words)
    run = compfeat.learn([page], "images", kind="handwriting")
    example, *boxes = [(run.corpus.names[0], *box) for box in boxes[:7]]
    for meant, unmeant in ((boxes[::2], boxes[1::2]), (boxes[1::2], boxes[::2])):
        hits = compfeat.find(run, [example], right=meant[:1], wrong=unmeant[:1])
        assert hits[1][1:] == (*meant[0], 1) and all_found(hits[1:], meant)
        assert max(overlap(hit, unmeant[0]) for hit in hits) < 0.3
        assert all_found(compfeat.find(run, [example], wrong=unmeant[:1])[1:], meant, 0.5)


@pytest.mark.parametrize("scale", [0.55, 0.75, 1.3, 1.9])
def test_copies_are_found_at_another_size(scale):
    pages = [page_of([scribble(0 if place == 4 else first + place) for place in range(12)]) for first in (1, 21)]
    resized = Image.fromarray(pages[1][0]).resize((round(500 * scale), round(520 * scale)), Image.Resampling.LANCZOS)
    run = compfeat.learn([pages[0][0], np.asarray(resized)], "images", kind="handwriting", stroke_width=0)
    one, other = run.corpus.names
    hits = compfeat.find(run, [(one, *pages[0][1][4])])
    assert overlap(hits[1], (other, *np.multiply(pages[1][1][4], scale))) > 0.7


def test_the_binarized_pages_are_searched_when_their_sources_are_gone(tmp_path):
    copies, warnings = write_pages(tmp_path / "pages"), []
    run = compfeat.learn(tmp_path / "pages", "images", kind="handwriting", crop=0.002)
    (tmp_path / "pages").rename(tmp_path / "moved")
    assert all_found(compfeat.find(run, copies[:1], job=Job(on_warning=warnings.append)), copies)
    assert "binarized" in warnings[0]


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
    with pytest.raises(compfeat.CompfeatError, match="must name its own"):
        compfeat.find(run, copies[:2], right=copies[2:])


def test_a_folder_of_many_pages_is_told_from_a_few_and_loaded_once(tmp_path, monkeypatch):
    pages = [page_of([scribble(12 * page + place) for place in range(12)]) for page in range(9)]
    folder, loads = folder_of(tmp_path / "pages", [page for page, _ in pages]), []
    monkeypatch.setattr(stage, "load_corpus", lambda *given: loads.append(given[1]) or load_corpus(*given))
    compfeat.find(folder, [(min(folder.iterdir()).name, *pages[0][1][0])], max_hits=2)
    assert [settings.stroke_width > 0 for settings in loads] == [True]


def test_a_folder_is_searched_when_most_of_its_pages_are_left_out(tmp_path):
    pages = [page_of([scribble(12 * page + place) for place in range(12)]) for page in range(9)]
    folder = folder_of(tmp_path / "pages", [page for page, _ in pages])
    first, *others = sorted(path.name for path in folder.iterdir())
    assert len(compfeat.find(folder, [(first, *pages[0][1][0])], max_hits=2, exclude=others)) == 2
