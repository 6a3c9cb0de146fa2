"""From typed lines to a corrected text."""

from itertools import combinations, pairwise

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core.tasks.read.page.blocks import in_line
from compfeat_core.tasks.read.script import reorder
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text.kernels import align_runs
from compfeat_core.tasks.read.text.proofreading import correct_line, most_instructive_line, type_line
from compfeat_core.tasks.read.text.transcript import page_lines
from tests.making import content
from tests.occurrences.book import book
from tests.read.typeset import page_of, prose

FIRST, SECOND = prose(0), prose(1)


def lines(run, image=2):
    return compfeat.transcribe(run, image=image).splitlines()


@pytest.fixture(scope="module")
def typed(typeset_book):
    return compfeat.curate(typeset_book, text="\n".join(FIRST))


def test_a_typed_page_reads_the_other_and_unseen_letters_are_marked_as_guesses(typed):
    assert lines(typed) == SECOND
    alphabet = VOCABULARY.alphabet(typed)
    assert not alphabet.guessed[alphabet.owners[alphabet.pieces_on(0)]].any()
    only_later = np.setdiff1d(alphabet.owners, alphabet.owners[alphabet.pieces_on(0)])
    assert (alphabet.guessed[only_later] == (alphabet.names[only_later] != "")).all()
    assert most_instructive_line(alphabet).image == 1


def test_the_text_may_have_slips_other_line_breaks_and_another_encoding(typeset_book, tmp_path, capfd):
    slipped = " ".join(FIRST).replace("e", "c", 1).replace("ll", "l", 1).replace("o", "oo", 1)
    (text := tmp_path / "typed.txt").write_text(f"{slipped}\r\nQuizzical jumpy foxes vex 12345 zebras\r\n", "utf-16")
    compfeat.save(typeset_book, file := tmp_path / "book.compfeat")
    assert cli.main(["curate", str(file), "--text", str(text)]) == 0
    assert "1 of the 3 typed lines could not be found" in capfd.readouterr().err
    assert lines(compfeat.load(file)) == SECOND and " ".join(lines(compfeat.load(file), 1)) == slipped


def test_a_script_that_no_font_knows_is_read_from_the_right(typeset_book):
    def hebrew(line):
        return "".join(sign if sign == " " else chr(0x5D0 + ord(sign) - ord("a")) for sign in reversed(line))

    read = "".join(lines(compfeat.curate(typeset_book, text="\n".join(map(hebrew, FIRST)))))
    known = {*hebrew("".join(FIRST))}
    assert [x for x, y in zip(read, "".join(map(hebrew, SECOND)), strict=True) if y in known and x != y] == []
    assert "".join("אב 12 גד"[at] for at in reorder("אב 12 גד")) == "דג 12 בא"


@pytest.mark.parametrize("text", ["", "Quizzical jumpy foxes vex 12345 zebras, by Jove!"])
def test_text_that_is_not_on_the_pages_is_refused(typeset_book, text):
    with pytest.raises(compfeat.CompfeatError, match=r"empty|not found"):
        compfeat.curate(typeset_book, text=text)


def test_the_text_of_another_page_is_refused_though_it_has_the_same_words(typeset_book):
    with pytest.raises(compfeat.CompfeatError, match="not found"):
        compfeat.curate(typeset_book, text="\n".join(FIRST), image=2)


@pytest.mark.parametrize("start", [b"PK\3\4\0\0", b"{\\rtf1 ", b"\xef\xbb\xbf<?xml version='1.0'?>", b"%PDF-1.4"])
def test_a_file_that_is_not_plain_text_is_named_as_such(typeset_book, tmp_path, start):
    (file := tmp_path / "typed").write_bytes(start + "\n".join(FIRST).encode())
    with pytest.raises(compfeat.CompfeatError, match="not plain text"):
        compfeat.curate(typeset_book, text=file)


def test_a_line_that_was_typed_with_gaps_and_then_corrected_whole_still_teaches(typeset_book):
    alphabet = VOCABULARY.alphabet(typeset_book)
    for number, text in enumerate(FIRST):
        line = page_lines(alphabet, 0)[number]
        alphabet = correct_line(type_line(alphabet, line, text), line, text.replace("h", "\ufffd", 1))
    assert lines(compfeat.curate(VOCABULARY.with_alphabet(typeset_book, alphabet))) == SECOND


def test_a_line_with_a_drop_capital_is_told_from_the_fuller_one_below():
    boxes = np.array([(0, 0, 50, 40), (0, 50, 10, 40), (30, 50, 10, 10), (30, 65, 10, 10), (30, 80, 10, 10)])
    assert in_line(boxes, np.array([0, 0, 1, 1, 1]), (0, 0, 50, 90)).tolist() == [0, 1]


def test_a_correction_changes_nothing_else_and_outlives_learning_again_and_added_pages(typed, tmp_path):
    new = {1: SECOND[0].replace("e", "é", 1), 2: SECOND[1].replace(" ", "", 1), 3: f"{SECOND[2]} [sic]", 4: ""}
    expected = [new[1], new[2], new[3], *SECOND[4:]]
    corrected = compfeat.curate(typed, image=2, corrections=new)
    assert lines(corrected) == expected and lines(corrected, 1) == FIRST
    page_of(prose(2)).rotate(180).save(tmp_path / "3.png")
    longer = compfeat.add_pages(corrected.changed(seed=1), tmp_path / "3.png", out=tmp_path / "book.compfeat")
    assert [lines(longer, image) for image in (1, 2, 3)] == [FIRST, expected, prose(2)]
    assert content(compfeat.load(tmp_path / "book.compfeat").run) == content(longer)


def test_other_pages_are_read_with_what_was_typed(typed, tmp_path):
    page_of(prose(2)).rotate(180).save(tmp_path / "3.png")
    assert lines(compfeat.apply(typed, tmp_path / "3.png"), 1) == prose(2)


def test_only_the_letters_that_look_like_a_corrected_one_are_offered(tmp_path):
    confused = compfeat.curate(book(tmp_path), names={1: "o", 2: "t", 3: "h", 4: "z"})
    mended = compfeat.curate(confused, image=1, corrections={2: "to hoz xot"}, also_alike=True)
    assert compfeat.transcribe(mended) == "hot zoo\nto hoz xot\n\ftho oxo\nzoo\n"


def test_drawn_blocks_are_read_in_their_order_until_they_are_forgotten(typed):
    drawn = compfeat.curate(typed, image=2, blocks=[("text", 0, 214, 760, 130), ("text", 0, 0, 760, 124)])
    assert lines(drawn) == [*SECOND[4:], "", *SECOND[:2]] and lines(drawn, 1) == FIRST
    assert [each["kind"] for each in compfeat.summary(drawn)["blocks"]] == ["text", "text", "text", "specks"]
    assert lines(compfeat.curate(drawn, image=2, blocks=[])) == SECOND


def test_a_typed_line_is_shared_out_between_blocks_that_cut_it(typed):
    space = page_lines(VOCABULARY.alphabet(typed), 0)[0].words()[3].box[1] - 4
    blocks = [("text", space, 0, 760 - space, 80), ("text", 0, 0, space, 80), ("text", 0, 80, 760, 270)]
    words = FIRST[0].split()
    expected = [" ".join(words[3:]), "", " ".join(words[:3]), "", *FIRST[1:]]
    assert lines(compfeat.curate(typed, image=1, blocks=blocks), 1) == expected
    with pytest.raises(compfeat.CompfeatError, match="must cover some of page 1"):
        compfeat.curate(typed, image=1, blocks=[("text", 800, 0, 50, 50)])


def test_the_pdf_can_be_searched_where_the_words_are(typed, tmp_path):
    compfeat.transcribe(compfeat.curate(typed, image=2, corrections={6: "œuf 𝔄"}), out=tmp_path / "book.pdf")
    with pypdfium2.PdfDocument(tmp_path / "book.pdf") as document:
        page = document[1].get_textpage()
        assert page.get_text_range().split() == " ".join([*SECOND[:5], "œuf 𝔄"]).split()
        left, bottom, _, top = np.array(page.get_charbox(0, loose=True)) * 760 / 720
        assert left == pytest.approx(40, abs=3) and bottom < 350 - 60 < top
    page_of(FIRST).save(tmp_path / "1.png")
    assert compfeat.learn(tmp_path, "images").corpus.names == ("1.png",)


@pytest.mark.parametrize("seed", range(3))
def test_forced_alignment_agrees_with_brute_force(seed):
    runs = np.array([(start, stop) for stop in range(1, 7) for start in range(stop)])
    scores = np.random.default_rng(seed).random((len(runs), 3, 1), np.float32)
    rows = {tuple(run): row for row, run in enumerate(runs.tolist())}
    ways = (pairwise([0, *cuts, 6]) for cuts in combinations(range(1, 6), 2))
    best = max(sum(scores[rows[run], at, 0] for at, run in enumerate(way)) for way in ways)
    found = align_runs(runs, scores, np.full(6, -99.0), -99.0)
    assert scores[found[:, 0], found[:, 1], 0].sum() == pytest.approx(best)


def test_a_plate_reads_as_nothing_and_is_mentioned(typed, tmp_path):
    plate, warnings = page_of([], (760, 760)), []
    plate.paste(
        Image.fromarray(np.random.default_rng(0).integers(0, 220, (99, 99), np.uint8)).resize((400, 400)), (99, 99)
    )
    plate.save(tmp_path / "3.png")
    page_of(SECOND).save(tmp_path / "5.png")
    text = compfeat.transcribe(compfeat.apply(typed, tmp_path), job=compfeat.Job(on_warning=warnings.append))
    assert text.startswith("\f" + SECOND[0]) and "1 picture" in warnings[-1]
