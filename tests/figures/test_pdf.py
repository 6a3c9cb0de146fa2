"""PDFs that every reader accepts."""

import re
from functools import cache

import numpy as np
import pypdfium2
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from matplotlib.font_manager import fontManager

from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper import style
from compfeat_core.figures.paper.draw import sheet_figure
from compfeat_core.figures.sheets import Plot, Series, Sheet, Tiles
from tests.figures.specimens import glyph, page_texts, rendered, saved

SQUARE = "\ue7ab"
"""A private character, which only the font below has."""


@cache
def square():
    pen = T2CharStringPen(1000, None)
    pen.moveTo((100, 0))
    for corner in (900, 0), (900, 800), (100, 800):
        pen.lineTo(corner)
    pen.closePath()
    return pen.getCharString()


@pytest.fixture
def cff_font(tmp_path, monkeypatch):
    """Like Noto Sans CJK, it has PostScript's outlines, under a suffix that suggests TrueType's."""
    names = [".notdef", "square"]
    font = FontBuilder(1000, isTTF=False)
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord(SQUARE): "square"})
    font.setupCFF("SquareSans", {}, dict.fromkeys(names, square()), {})
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "A Square Sans", "styleName": "Regular", "psName": "SquareSans"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "square.ttc")
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    fontManager.addfont(tmp_path / "square.ttc")


def test_a_font_with_cff_outlines_is_drawn_but_not_embedded_as_truetype(cff_font):
    one = np.arange(2.0)
    panes = (Plot("", SQUARE, SQUARE, (Series("", one, one),)), Tiles("", (glyph(3, 3),), (SQUARE,)))
    file = saved(sheet_figure(Sheet("Title", f"Figure {SQUARE} one", panes)), "pdf")
    assert b"SquareSans" not in file and b"/Type3" not in file
    assert re.search("Title.*Figure .+ one", page_texts(file)[0])

    alone = saved(sheet_figure(Sheet("", SQUARE, ()), Layout(font_size=30, width=30)), "pdf")
    assert (rendered(alone, 72) < 128).all(axis=2).sum() == pytest.approx(24 * 24, rel=0.1)


def test_a_figure_too_tall_for_a_page_goes_on_between_its_rows():
    labels = tuple(str(number) for number in range(150))
    figure = sheet_figure(
        Sheet("Top", "End", (Tiles("", (glyph(3, 3),) * 150, labels),)), Layout(width=30, font_size=36, height=99_000)
    )
    file = saved(figure, "pdf")
    pages = list(pypdfium2.PdfDocument(file))
    assert len(pages) == 2 and max(page.get_height() for page in pages) <= 5080 / 25.4 * 72
    assert sum(page.get_height() for page in pages) == pytest.approx(72 * figure.get_figheight(), abs=0.1)
    assert " ".join(page_texts(file)).split() == ["Top", *labels, "End"]
    for page in pages:
        for thing in list(page.get_objects())[1:]:  # after the background
            _, bottom, _, top = thing.get_bounds()
            assert 0 <= bottom <= top <= page.get_height()


def test_a_row_taller_than_a_page_is_cut():
    boxes = style.page_boxes(3, 450, [(10, 450 * 72)])
    assert [box.height for box in boxes] == [200, 200, 50]
