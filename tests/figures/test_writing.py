import csv
import io

import numpy as np
import pytest
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.files import csv_text, png_bytes, write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Picture, Plot, Series, Sheet, Table, Tiles
from compfeat_core.io.outputs import Guard
from tests.figures.specimens import decoded, glyph, trimmed
from tests.making import ODD_NAME

GRID = Tiles("Level 1", (glyph(3, 3), glyph(3, 3)), ("#1\n0.5", ODD_NAME))
SHEET = Sheet("Title", "Caption", (GRID,))


def rows(sheet):
    return list(csv.reader(io.StringIO(csv_text(sheet), newline="")))


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml"), ("a.csv", b"\xef\xbb\xbfgrid,")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    write_sheet(SHEET, tmp_path / name, Layout())
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_png_knows_its_physical_size():
    image = Image.open(io.BytesIO(png_bytes(SHEET, Layout(width=85, dpi=300))))
    assert image.width == 1004
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize(("width", "dpi"), [(85, 300), (123.4, 211), (170, 72)])
def test_a_png_has_exact_pixels(width, dpi):
    picture = glyph(17, 29)
    shown = trimmed(decoded(png_bytes(Sheet("", "", (Picture("", picture),)), Layout(width=width, dpi=dpi))))[
        1:-1, 1:-1
    ]
    zoom = len(shown) // 17
    assert np.array_equal(shown, as_rgb(picture).repeat(zoom, 0).repeat(zoom, 1))


def test_a_preview_is_the_same_figure_made_smaller():
    full, preview = (decoded(png_bytes(SHEET, Layout(), dpi)) for dpi in (None, 100))
    assert preview.shape[:2] == pytest.approx(np.array(full.shape[:2]) / 3, abs=1)


@pytest.mark.parametrize(
    ("name", "layout", "cause"),
    [
        ("a.jpg", Layout(), "must end in .png"),
        ("a.png", Layout(width=1000, dpi=1200), "too large"),
        ("a.csv", Layout(), "no numbers"),
    ],
)
def test_a_refusal_says_why_and_leaves_the_old_file(tmp_path, name, layout, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(CompfeatError, match=cause):
        write_sheet(Sheet("Title", "", (Picture("", glyph(9, 9)),)), tmp_path / name, layout, Guard(force=True))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_a_plain_error(tmp_path):
    with pytest.raises(CompfeatError, match="no folder"):
        write_sheet(SHEET, tmp_path / "absent" / "a.pdf", Layout())


@pytest.mark.parametrize("text", [ODD_NAME, "+1", "-x.png", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1"])
def test_text_is_never_a_formula(text):
    assert rows(Sheet("", "", (), table=Table((text,), ((text,),)))) == [["'" + text]] * 2


def test_numbers_stay_numbers_and_other_text_stays_as_it_is():
    row = (-1 / 3, np.float64(-1e-300), -7, np.int64(2**62), True, 'a,"b"\né')
    _, written = rows(Sheet("", "", (GRID,), table=Table(tuple("abcdef"), (row,))))
    assert written == ["-0.3333333333333333", "-1e-300", "-7", str(2**62), "True", row[-1]]


def test_without_a_table_the_points_are_written():
    line = Series("line", np.array([1, 2]), np.array([-0.1, np.nan]))
    dots = Series("dots", np.array([3]), np.array([4.5]), "points", values=np.array([0.25]))
    assert rows(Sheet("", "", (GRID, Plot("P", "step", "bits", (line, dots))))) == [
        ["plot", "series", "x_label", "y_label", "x", "y", "value"],
        ["P", "line", "step", "bits", "1", "-0.1", ""],
        ["P", "line", "step", "bits", "2", "", ""],
        ["P", "dots", "step", "bits", "3", "4.5", "0.25"],
    ]


def test_without_points_the_labels_are_written():
    assert rows(SHEET)[1:] == [["Level 1", "1", "#1 0.5"], ["Level 1", "2", "'" + ODD_NAME]]
