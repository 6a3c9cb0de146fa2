"""Blocks, lines and what is left out, on pages whose layout is known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from compfeat_core.tasks.read.letters.sample import is_upside_down, lattice_of, sample_shapes
from compfeat_core.tasks.read.page.blocks import BlockKind
from compfeat_core.tasks.read.page.ink import Scan, ink_of, type_size
from compfeat_core.tasks.read.page.pieces import cut_pieces
from tests.read.typeset import MARGIN, PITCH, page_of, prose, set_lines

TEXT, NOTE, TABLE, PICTURE, RULE, SPECKS = BlockKind


def scan_of(page):
    gray = np.asarray(page, np.float32) / 255
    return Scan(gray < 0.75, gray, type_size(gray < 0.6))


def layout(page):
    """The kinds of the blocks but specks, and the number of lines."""
    ink = ink_of(scan_of(page))
    return [kind for kind in ink.blocks[:, 0] if kind != SPECKS], cut_pieces(ink).lines.max() + 1


@pytest.mark.parametrize("seed", range(4))
def test_prose_is_one_block_whatever_its_spaces(seed):
    assert layout(page_of(prose(seed))) == ([TEXT], 6)


@pytest.mark.parametrize("degrees", [0, 1.5])
def test_a_passage_in_two_columns_is_read_between_the_lines_around_it(degrees):
    page = page_of(["the miller and his daughter walked over to market with sheep"], (860, 520))
    for seed, left in enumerate((MARGIN, 440)):
        set_lines(page, prose(seed, 7, 3), left, MARGIN + 1.5 * PITCH)
    set_lines(page, ["seven brown sheep came down before night with the miller"], top=MARGIN + 9 * PITCH)
    blocks = ink_of(scan_of(page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=235))).blocks
    assert blocks[:, 0].tolist() == [TEXT] * 4
    assert blocks[0, 1] < blocks[2, 1] and blocks[1, 4] < blocks[2, 2] and blocks[2, 1] < blocks[3, 1]


def test_a_table_is_read_across_and_a_note_by_itself():
    table, noted = page_of([]), page_of(prose(0, 8, 5), (860, 440))
    for column in range(3):
        set_lines(table, prose(column, 6, 1), MARGIN + 230 * column)
    set_lines(noted, ["the miller", "and his", "daughter"], 700, 100, em=21)
    assert layout(table) == ([TABLE], 6) and layout(noted) == ([TEXT, NOTE], 11)


def test_a_photograph_and_an_underline_are_left_out_and_listed():
    page, random = page_of(prose(0), (760, 640)), np.random.default_rng(0)
    plain = len(cut_pieces(ink_of(scan_of(page))))
    page.paste(Image.fromarray(random.integers(0, 220, (70, 120), np.uint8)).resize((480, 280)), (100, 330))
    ImageDraw.Draw(page).line([(MARGIN, 116), (560, 116)], 25, 2)
    assert layout(page) == ([TEXT, PICTURE, RULE], 6)
    assert len(cut_pieces(ink_of(scan_of(page)))) == pytest.approx(plain, rel=0.03)


def test_a_drop_capital_begins_the_first_line_beside_it_and_pale_lines_count():
    page = page_of([])
    set_lines(page, ["T"], top=18, em=165)
    set_lines(page, prose(0, 3, 5), left=150)
    set_lines(page, prose(1, 2), top=MARGIN + 3 * PITCH, ink=160)
    pieces = cut_pieces(ink_of(scan_of(page)))
    assert pieces.lines.max() == 4 and pieces.boxes[0, 2] - pieces.boxes[0, 0] > 2 * PITCH


def test_a_page_is_told_from_the_same_type_upside_down():
    upright, other = (scan_of(page_of(prose(seed))) for seed in (0, 1))
    shapes = sample_shapes(lattice_of(upright))
    assert [is_upside_down(sample_shapes(lattice_of(each)), shapes) for each in (other, other.turn())] == [False, True]


def test_heavy_type_whose_words_are_single_blobs_is_no_picture():
    page = page_of(prose(0, 12), (760, 620)).filter(ImageFilter.MinFilter(5))
    assert layout(page) == ([TEXT], 12)
