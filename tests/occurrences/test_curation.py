from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.tasks.read import stage
from compfeat_core.tasks.read.curation.replay import transfer_curation
from tests.making import content
from tests.occurrences.book import NAMES, O_VARIANT, PAGES, printed, vocabulary_of

TEXT = "\f".join(PAGES.values())
CONFUSED = TEXT.replace("x", "z")
NEW = 7


def test_names_reach_the_variants_and_read_the_pages(run):
    assert compfeat.transcribe(compfeat.curate(run, names=NAMES)) == CONFUSED
    assert compfeat.transcribe(compfeat.curate(run, names={1: "o"}), image=2) == "��o o�o\n�oo\n"
    assert compfeat.transcribe(compfeat.curate(run, names={O_VARIANT: "0"} | NAMES), image=1).startswith("hot zo0")


def test_a_confused_entry_is_split_by_shape_and_all_is_saved(run, tmp_path):
    mended = compfeat.curate(run, split=4, names=NAMES | {NEW: "x"})
    compfeat.save(mended, tmp_path / "book.compfeat")
    loaded = compfeat.load(tmp_path / "book.compfeat").run
    assert content(loaded) == content(mended) and loaded.status("vocabulary") == "done"
    assert compfeat.transcribe(loaded) == TEXT
    assert [(each["name"], each["count"]) for each in compfeat.summary(loaded)["entries"][4::3]] == [("z", 3), ("x", 2)]


def test_merged_entries_are_listed_as_one_until_they_are_split(run):
    merged = compfeat.curate(compfeat.curate(run, names={3: "h"}), merge=[2, 3])
    found = compfeat.occurrences(merged, entry=2)
    assert found["entry"].tolist() == [2] * 7 and set(found["name"]) == {"h"}
    for entry in (2, 3):
        apart = compfeat.curate(merged, split=entry)
        assert np.array_equal(compfeat.occurrences(apart)["entry"], compfeat.occurrences(run)["entry"])


def test_what_is_rejected_is_left_out_until_it_is_restored(run):
    named = compfeat.curate(run, names=NAMES)
    without = compfeat.curate(named, reject=2, reject_pieces=[0])
    assert compfeat.transcribe(without).startswith("o zoo\no hoz zo\n")
    assert len(compfeat.occurrences(without)["piece"]) == len(compfeat.occurrences(run)["piece"]) - 5
    assert compfeat.transcribe(compfeat.curate(without, restore=[2, NEW], names={NEW: "h"})) == CONFUSED


def test_names_survive_learning_again_with_other_ids_even_if_it_is_stopped(run, monkeypatch):
    relearned = vocabulary_of(ids={"o": 4, "t": 3, "h": 1, "z": 2, "x": 2})

    def learn(corpus, settings, job, *_, **__):
        job.on_partial(replace(relearned, placements=None, page_starts=None, marks=None, mark_starts=None))
        return relearned

    monkeypatch.setattr(stage, "learn_vocabulary", learn)
    partials = []
    again = compfeat.curate(run, names=NAMES).changed(seed=1, max_side=320)
    again = again.compute("vocabulary", job=compfeat.Job(on_partial=partials.append))
    stopped = next(each for each in partials if each.status("vocabulary") == "partial")
    assert compfeat.transcribe(again) == compfeat.transcribe(stopped.compute("vocabulary")) == CONFUSED
    with pytest.raises(compfeat.CompfeatError, match="learning has finished"):
        compfeat.curate(stopped, names=NAMES)


def test_alto_holds_the_words_with_their_boxes(run, tmp_path):
    compfeat.transcribe(compfeat.curate(run, names=NAMES | {3: "<&"}), out=tmp_path / "book.xml")
    root = ElementTree.parse(tmp_path / "book.xml").getroot()
    words = root.findall("{*}Layout/{*}Page/{*}PrintSpace/{*}TextBlock/{*}TextLine/{*}String")
    assert [word.get("CONTENT") for word in words] == CONFUSED.replace("h", "<&").split()
    assert [words[0].get(key) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT")] == ["16", "24", "68", "24"]
    assert [page.get("WIDTH") for page in root.iterfind(".//{*}Page")] == ["320", "320"]
    ids = [each.get("ID") for each in root.iter() if each.get("ID")]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"names": {0: "l"}}, "is a stroke"),
        ({"names": {1: "a\nb"}}, "one line"),
        ({"names": {99: "a"}}, "no entry 99"),
        ({"merge": [1, 1]}, "two letters"),
        ({"split": 2}, "no two occurrences that differ"),
        ({"reject_pieces": 500}, "no piece 500"),
    ],
)
def test_bad_edits_are_refused(run, arguments, words):
    with pytest.raises(compfeat.CompfeatError, match=words):
        compfeat.curate(run, **arguments)


def test_a_split_is_made_again_on_other_pages(run, tmp_path):
    pages = {"3.png": "xz zox\n"}
    other = compfeat.learn(printed(tmp_path / "other", pages), "images", threshold="otsu", as_is=True)
    curation = compfeat.curate(run, split=4, names=NAMES | {NEW: "x"}).vocabulary.curation
    read = other.with_result("vocabulary", transfer_curation(vocabulary_of(pages), other.corpus, curation))
    assert compfeat.transcribe(read) == pages["3.png"]
