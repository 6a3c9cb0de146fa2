"""What the user said about ink outlives every vocabulary."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.tasks.read.stage import VOCABULARY
from tests.making import content
from tests.occurrences.book import COARSE, NAMES, NEW_PAGE, PAGES, SETTINGS, printed

TEXT = "\f".join(PAGES.values())
FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.usefixtures("planted_learning")


def again(run, **settings):
    return run.changed(**settings).mark_for_redo("images").compute("vocabulary")


def curation(run):
    return content(run.vocabulary.curation)


@pytest.fixture
def named(run):
    return compfeat.curate(run, split=4, names=NAMES | {7: "x"})


@pytest.fixture
def mended(named):
    return compfeat.curate(named, split=5, merge=[2, 3], reject_pieces=1)


def test_a_coarser_vocabulary_names_nothing_wrongly_and_going_back_gives_everything_back(named, mended):
    assert compfeat.transcribe(again(named, max_entries=COARSE)) == TEXT
    coarse = again(mended, max_entries=COARSE)
    assert compfeat.transcribe(coarse) == compfeat.transcribe(mended)
    assert curation(again(coarse, max_entries=1000)) == curation(mended)


def test_edits_whose_ink_is_not_found_wait_and_say_so(mended):
    warnings = []
    negative = mended.changed(invert=True).compute("vocabulary", job=compfeat.Job(on_warning=warnings.append))
    assert "They are kept" in warnings[-1] and not negative.vocabulary.curation.verdicts
    assert curation(again(negative, invert=False)) == curation(mended)


def test_names_follow_a_pdf_to_another_resolution(tmp_path):
    first, *others = (Image.open(printed(tmp_path / "book") / name) for name in PAGES)
    first.save(tmp_path / "book.pdf", save_all=True, append_images=others, resolution=150)
    run = compfeat.learn(tmp_path / "book.pdf", "vocabulary", **SETTINGS)
    finer = again(compfeat.curate(run, split=4, names=NAMES | {7: "x"}), pdf_dpi=300)
    assert finer.corpus.boxes[0, 2] == 2 * run.corpus.boxes[0, 2] and compfeat.transcribe(finer) == TEXT


def test_pages_are_known_when_renamed_reordered_removed_and_put_back(named, tmp_path):
    first, second = PAGES.values()
    without = again(named, exclude=["first/1.png"])
    assert compfeat.transcribe(without) == second
    (tmp_path / "book/first/1.png").rename(tmp_path / "book/second/3.png")
    assert compfeat.transcribe(again(without, exclude=[])) == f"{second}\f{first}"


def test_a_retouched_page_is_known_by_its_name_and_its_ink(named, tmp_path):
    corrected = compfeat.curate(named, image=2, corrections={2: "Zoo!"})
    for name in PAGES:
        pixels = np.array(Image.open(tmp_path / "book" / name))
        pixels[-4:, -4:] = 30
        Image.fromarray(pixels).save(tmp_path / "book" / name)
    assert compfeat.transcribe(again(named)) == TEXT
    assert compfeat.transcribe(again(corrected), image=2) == "tho oxo\nZoo!\n"


def test_corrections_wait_while_another_page_has_their_pages_name(named, tmp_path):
    corrected, warnings = compfeat.curate(named, image=1, corrections={1: "Hot Zoo"}), []
    printed(tmp_path / "book", {"first/1.png": NEW_PAGE})
    other = corrected.mark_for_redo("images").compute("vocabulary", job=compfeat.Job(on_warning=warnings.append))
    assert compfeat.transcribe(other, image=1) == NEW_PAGE and "They are kept" in warnings[-1]
    printed(tmp_path / "book")
    assert compfeat.transcribe(again(other)).startswith("Hot Zoo\n")


def test_a_correction_outlives_the_rejection_of_its_letters_and_hides_no_later_name(run):
    corrected = compfeat.curate(run, image=2, corrections={1: "T\ufffd\ufffd \ufffd\ufffd\ufffd", 2: "Zoo"})
    assert compfeat.transcribe(compfeat.curate(corrected, reject=[1, 4, 5]), image=2).endswith("\nZoo\n")
    assert compfeat.transcribe(compfeat.curate(corrected, names=NAMES), image=2) == "Tho ozo\nZoo\n"


def test_a_damaged_file_that_may_hold_hand_work_is_not_replaced(named, tmp_path):
    compfeat.save(named, file := tmp_path / "book.compfeat")
    file.write_bytes(damaged := file.read_bytes().replace(b"arrays/0.npy", b"arrays/x.npy"))
    with pytest.raises(compfeat.CompfeatError, match="may hold hand work"):
        compfeat.learn(tmp_path / "book", "vocabulary", out=file, **SETTINGS)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("name", ["mended", "stopped"])
def test_curation_saved_in_format_2_becomes_statements(name, tmp_path):
    """Both files were saved by the release of format 2; the second while it was learning again."""
    expected = json.loads((FIXTURES / "format-2.json").read_text())[name]
    run = compfeat.load(FIXTURES / f"format-2-{name}.compfeat").run
    moved = replace(run, paths=(str(printed(tmp_path / "book")),))
    back = again(again(moved, max_entries=COARSE), max_entries=1000)
    assert compfeat.transcribe(back) == expected
    if name == "mended":
        assert (
            compfeat.transcribe(run) == expected
            and compfeat.summary(back)["entries"] == compfeat.summary(run)["entries"]
        )


def test_save_replaces_no_hand_work_that_it_lacks(run, named, tmp_path):
    file, plate = tmp_path / "book.compfeat", compfeat.with_plate(run, ["vocabulary"])
    marked = run.changed(example="first/1.png,16,24,20,24", wrong_hit="first/1.png,40,28,20,20")
    for work in (named, plate, marked, run.changed(exclude="a.png")):
        compfeat.save(work, file, force=True)
        with pytest.raises(compfeat.CompfeatError, match="holds hand work"):
            compfeat.save(run, file)
        compfeat.save(compfeat.load(file), file)
    compfeat.save(compfeat.curate(compfeat.load(file).run.changed(exclude=[]), names={1: "o"}), file)
    assert VOCABULARY.alphabet(compfeat.load(file).run).names[1] == "o"
