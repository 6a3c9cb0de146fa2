import pytest

import compfeat_core
from compfeat_core import load, save
from tests.occurrences.book import NAMES, NEW_PAGE, PAGES, book, printed

FLAGS = ("--threshold", "otsu", "--as-is", "--max-side", 160)
TEXT = "\f".join(PAGES.values())


def test_a_book_is_curated_listed_and_read(compfeat, tmp_path):
    save(book(tmp_path / "book"), file := tmp_path / "book.compfeat")
    assert "Entry 7 is new: 2 occurrences" in compfeat("curate", file, "--split", 4).out
    names = [word for name in ("1=o", "2=t", "3=h", "4=z", "7=x") for word in ("--name", name)]
    assert "5 of 5 letters" in compfeat("curate", file, *names).out
    assert compfeat("transcribe", file).out == "\f".join(PAGES.values())
    counts = compfeat("occurrences", file, "--entry", 7, "--out", tmp_path / "x.csv", "--json").data
    assert counts["groups"] == [{"name": "first", "count": 1}, {"name": "second", "count": 1}]
    assert (tmp_path / "x.csv").read_text().splitlines()[1].startswith("first/1.png,184,76,20,20,7,x,")
    assert "such as 12=e" in compfeat("curate", file, "--name", "e").refusal


@pytest.fixture
def named(planted_learning, tmp_path):
    run = compfeat_core.curate(book(tmp_path / "book"), split=4, names=NAMES | {7: "x"})
    save(compfeat_core.with_plate(run, ["vocabulary"]), tmp_path / "book.compfeat")
    return tmp_path / "book.compfeat"


def test_the_same_pages_keep_their_hand_work_when_renamed_or_joined_by_others(compfeat, named, tmp_path):
    pages = tmp_path / "book"
    assert "is kept: 1 plate panel and 6 letter edits" in compfeat("vocabulary", pages, *FLAGS, "--out", named).err
    assert compfeat("transcribe", named).out == TEXT
    assert compfeat("run", pages, "--levels", 2, "--out", named).status == 0
    (pages / "first").rename(pages / "a")
    printed(pages, {"third/3.png": NEW_PAGE})
    assert compfeat("vocabulary", pages.rename(tmp_path / "moved"), *FLAGS, "--out", named).status == 0
    assert compfeat("transcribe", named).out == f"{TEXT}\f{NEW_PAGE}" and load(named).plates


def test_other_pages_replace_hand_work_only_by_force(compfeat, named, images, saved):
    before = named.read_bytes()
    for command in (
        ("run", images, "--levels", 2),
        ("apply", saved, images),
        ("find", images, "--example", "0.png,1,1,9,9"),
    ):
        assert "holds hand work" in compfeat(*command, "--out", named).refusal
    assert named.read_bytes() == before and len(list(named.parent.glob("*.compfeat"))) == 2
    assert compfeat("run", images, "--levels", 2, "--out", named, "--force").status == 0
    assert not load(named).run.statements


def test_exclusions_and_marks_stay_unless_their_own_flag_replaces_them(compfeat, tmp_path):
    example, file = "first/1.png,16,24,44,24", tmp_path / "marks.compfeat"
    save(book(tmp_path / "book").changed(exclude="2.png*", example=example, wrong_hit="first/1.png,112,28,44,20"), file)
    assert compfeat("find", tmp_path / "book", *FLAGS, "--example", example, "--out", file).status == 0
    assert (settings := load(file).run.settings).wrong_hit and settings.exclude == ("2.png*",)
    assert "1 wrong hit" in compfeat("find", file, "--example", "first/1.png,40,28,44,20", "--out", file).refusal
    assert compfeat("find", file, "--example", example, "--exclude", "3.png", "--out", file).status == 0
    assert (settings := load(file).run.settings).wrong_hit and settings.exclude == ("3.png",)
    (tmp_path / "book/first").rename(tmp_path / "book/a")
    assert compfeat("find", tmp_path / "book", *FLAGS, "--example", "a/1.png,16,24,44,24", "--out", file).status == 0
    assert load(file).run.settings.wrong_hit == ("a/1.png,112,28,44,20",)
