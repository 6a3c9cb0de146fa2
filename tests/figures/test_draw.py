import ctypes
import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.font_manager import FontEntry, fontManager
from scipy import ndimage

from compfeat_core.figures.colours import as_rgb, rgb
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.draw import sheet_figure
from compfeat_core.figures.paper.fonts import font_for, text_width, wrap_text
from compfeat_core.figures.sheets import PALETTE, Cells, ColourScale, Outline, Picture, Plot, Series, Sheet, Tiles
from tests.figures.specimens import decoded, everything, faults, glyph, page_texts, rendered, saved, trimmed
from tests.making import ODD_NAME

SVG = "{http://www.w3.org/2000/svg}"


def bare(*panes):
    return Sheet("", "", panes)


def drawn(sheet, **layout):
    return decoded(saved(sheet_figure(sheet, Layout(**layout)), "png"))


def framed_boxes(pixels):
    """The slices of each thing that stands apart on the white, in reading order."""
    return ndimage.find_objects(ndimage.label(ndimage.binary_fill_holes((pixels < 255).any(axis=2)))[0])


def enlarged(tile, zoom):
    return as_rgb(tile).repeat(zoom, 0).repeat(zoom, 1)


@pytest.mark.parametrize("width", [85, 170])
def test_the_width_is_as_asked_and_no_text_is_clipped_or_overlaps(width):
    pdf = saved(sheet_figure(everything(), Layout(width=width, font_size=9, height=2000)), "pdf")
    page = pypdfium2.PdfDocument(pdf)[0]
    assert page.get_width() == pytest.approx(width / 25.4 * 72, abs=1e-3)
    texts = [one for one in page.get_objects() if one.type == pypdfium2.raw.FPDF_PAGEOBJ_TEXT]
    size = ctypes.c_float()
    assert {round(size.value, 2) for one in texts if pypdfium2.raw.FPDFTextObj_GetFontSize(one, size)} == {9}
    assert not faults(pdf)
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf


@pytest.mark.parametrize("dpi", [97, 300])
def test_glyphs_are_exact_framed_and_share_one_scale(dpi):
    tiles = [glyph(3, 96), np.ones((3, 3)), glyph(6, 9)]
    pixels = drawn(bare(*(Tiles("", (tile,)) for tile in tiles)), width=85, dpi=dpi)
    found = [pixels[box][1:-1, 1:-1] for box in framed_boxes(pixels)]
    zoom = found[0].shape[1] // 96
    assert zoom >= 1
    for tile, shown in zip(tiles, found, strict=True):
        assert np.array_equal(shown, enlarged(tile, zoom))


def test_a_binary_picture_is_exact():
    picture = glyph(37, 53)
    shown = trimmed(drawn(bare(Picture("", picture)), width=85))[1:-1, 1:-1]
    assert np.array_equal(shown, enlarged(picture, 18))


@pytest.mark.parametrize("format", ["png", "pdf"])
def test_a_wash_and_an_outline_land_on_their_pixels(format):
    wash = np.zeros((10, 20, 4), np.uint8)
    wash[1:3, 14:19] = (255, 0, 0, 255)
    outline = Outline("#0000FF", np.array([[[2, 7], [9, 7]]]))
    picture = Picture("", np.zeros((30, 60)), size=(10, 20), wash=wash, outlines=(outline,))
    file = saved(sheet_figure(bare(picture), Layout(width=85)), format)
    pixels = trimmed(decoded(file) if format == "png" else rendered(file, 300))
    for colour, expected in [((255, 0, 0), (1, 14, 3, 19)), ((0, 0, 255), (7, 2, 7, 9))]:
        places = np.argwhere((pixels == colour).all(axis=2)) * 20 / pixels.shape[1]
        assert [*places.min(axis=0), *places.max(axis=0)] == pytest.approx(expected, abs=0.12)


def test_vector_glyphs_are_paths_without_seams():
    tile = np.zeros((9, 9))
    tile[:3, :3], tile[1, 7] = np.nan, 1
    figure = sheet_figure(bare(Tiles("", (tile,))))
    assert b"<image" not in saved(figure, "svg") and b"/Subtype /Image" not in saved(figure, "pdf")
    pixels = trimmed(rendered(saved(figure, "pdf"), 777))
    side = len(pixels) / 9
    centres = ((np.arange(9) + 0.5) * side).astype(int)
    assert np.abs(pixels[centres][:, centres].astype(int) - as_rgb(tile)).max() <= 1
    assert pixels[int(3.3 * side) : -8, 8:-8].max() == 0
    assert pixels[8:-8, int(3.3 * side) : int(6.7 * side)].max() == 0


def test_photographs_are_embedded_at_their_own_size_and_uninterpolated():
    figure = sheet_figure(bare(Picture("", np.random.default_rng(0).random((23, 41)))))
    pdf = saved(figure, "pdf")
    assert b"/Width 41" in pdf and b"/Height 23" in pdf and b"/Interpolate true" not in pdf
    assert b"pixelated" in saved(figure, "svg")


def test_columns_override_a_flowing_grid_but_not_a_fixed_one():
    for fixed, expected in [(0, 5), (3, 3)]:
        boxes = framed_boxes(drawn(bare(Tiles("", (glyph(3, 3),) * 15, columns=fixed)), columns=5))
        assert len(boxes) == 15 and len({box[1].start for box in boxes}) == expected


@pytest.mark.parametrize("width", [85, 170])
def test_a_basis_makes_a_square_at_any_width(width):
    pixels = drawn(bare(Tiles("", (glyph(16, 16),) * 289)), width=width)
    boxes = framed_boxes(pixels)
    assert len(boxes) == 289 and len({box[1].start for box in boxes}) == 17
    assert pixels.shape[0] < 1.05 * pixels.shape[1]


@pytest.mark.parametrize("limit", [0.0021, 0.003, 0.00039, 2500])
def test_a_short_axis_with_long_labels_still_has_a_scale(limit):
    ends = np.array([-limit, limit])
    figure = sheet_figure(bare(Plot("", "x", "y", (Series("", ends, ends),))), Layout(width=42))
    assert not faults(saved(figure, "pdf"))
    assert sum(abs(tick) <= 1.08 * limit for tick in figure.axes[0].get_xticks()) >= 2


def test_a_dimmed_tile_is_paler():
    pixels = drawn(bare(Tiles("", (np.zeros((3, 3)),) * 2, dimmed=(False, True))))
    plain, dimmed = (pixels[box][2:-2, 2:-2] for box in framed_boxes(pixels))
    assert plain.max() == 0 and dimmed.min() > 128


def test_a_backdrop_has_its_first_row_at_the_bottom():
    plot = Plot("", "", "", scale=ColourScale("", 0, 1, "gray"), backdrop=np.array([[0], [0.6]]), extent=(0, 1, 0, 1))
    figure = sheet_figure(bare(plot), Layout(dpi=60))
    pixels = decoded(saved(figure, "png"))[::-1]
    (x, low), (_, high) = figure.axes[0].transData.transform([(0.5, 0.25), (0.5, 0.75)]).astype(int)
    assert (pixels[low, x, 0], pixels[high, x, 0]) == (0, 153)


def test_bars_rise_to_their_values():
    bars = Series("", np.arange(3), np.array([2, 0, 10]), "bars")
    figure = sheet_figure(bare(Plot("", "", "", (bars,))), Layout(dpi=100))
    filled = (decoded(saved(figure, "png"))[::-1] == rgb(PALETTE[0])).all(axis=2)
    places = figure.axes[0].transData.transform([(0, 1.8), (0, 2.2), (1, 0.3), (2, 9.8), (2, 10.2)]).astype(int)
    assert [filled[y, x] for x, y in places] == [True, False, False, True, False]


def test_one_column_of_a_paper_leaves_room_for_named_rows_and_cuts_no_word_of_a_table():
    names = tuple(f"Independent components {number}" for number in range(9))
    chart = Plot("", "bits", "", (Series("", np.arange(9.0), np.arange(9), "points"),), y_names=names)
    table = Cells("", ("Model", *["Measured"] * 5), (("Topographic maps", *["25.85 ± 1.44"] * 5),))
    figure = sheet_figure(Sheet("", "", (chart, chart, table), 2), Layout(width=85))
    pdf = saved(figure, "pdf")
    assert not faults(pdf) and min(axes.get_position().width for axes in figure.axes) > 0.4
    assert {"Topographic", "Measured", "25.85"} <= set(page_texts(pdf)[0].split())


@pytest.mark.parametrize("values", [[], [0.0], [5.0, 5.0], [np.nan, np.inf], [-1.0, -2.0], [1e-300, 1e200]])
def test_degenerate_series_draw_without_warnings(values):
    series = tuple(Series("s", np.array(values), np.array(values), style) for style in ("line", "points"))
    flat = ColourScale("flat", 1, 1)
    plots = [Plot("", "x", "y", series, log, log, flat, square=log) for log in (False, True)]
    with warnings.catch_warnings(action="error"):
        figure = sheet_figure(bare(*plots), Layout(dpi=50))
        saved(figure, "png")
    assert all(np.isfinite(axes.axis()).all() for axes in figure.axes)


def test_text_shows_as_typed_everywhere():
    one = np.ones(2)
    plot = Plot(ODD_NAME, ODD_NAME, ODD_NAME, (Series(ODD_NAME, one, one),), scale=ColourScale(ODD_NAME, 0, 1))
    figure = sheet_figure(Sheet(ODD_NAME, ODD_NAME, (plot, Tiles(ODD_NAME, (glyph(3, 3),), (ODD_NAME,)))))
    lines = (text.text for text in ElementTree.fromstring(saved(figure, "svg")).iter(SVG + "text"))
    assert " ".join(lines).count(ODD_NAME) == 9
    assert page_texts(saved(figure, "pdf"))[0].count(ODD_NAME) == 9


def test_any_script_and_any_byte_draws_without_complaint(caplog):
    name = "漢字 हिन्दी слово 🙂 \x07\udcff.png"
    with warnings.catch_warnings(action="error"):
        figure = sheet_figure(Sheet(name, name, (Tiles("", (glyph(3, 3),), (name,)),)))
        files = {format: saved(figure, format) for format in ("png", "pdf", "svg")}
    assert "漢字 हिन्दी слово" in "".join(ElementTree.fromstring(files["svg"]).itertext())
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_font_that_was_uninstalled_is_passed_over(caplog, monkeypatch, tmp_path):
    gone = FontEntry(fname=str(tmp_path / "gone.ttf"), name="A Sans that is gone", weight=400)
    monkeypatch.setattr(fontManager, "ttflist", [*fontManager.ttflist, gone])
    assert font_for("\U0010fffd", 8).get_family() == ["DejaVu Sans", "sans-serif"]
    assert not caplog.records


def test_titles_can_be_left_out_and_the_caption_replaced():
    sheet = Sheet("Heading", "Sentence.", (Tiles("Grid", (glyph(3, 3),)),))
    assert page_texts(saved(sheet_figure(sheet, Layout(titles=False)), "pdf")) == ["Grid"]
    assert page_texts(saved(sheet_figure(sheet, Layout(caption="Mine.")), "pdf")) == ["Heading Grid Mine."]


@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_the_bytes_depend_on_neither_the_time_the_thread_nor_global_settings(format, monkeypatch):
    sheet = Sheet("Title", "Caption", everything().panes[3:5])

    def make(_=None):
        return saved(sheet_figure(sheet, Layout(dpi=60)), format)

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    first = make()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    with matplotlib.rc_context({"savefig.bbox": "tight", "axes.facecolor": "red", "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(make, range(2))) == [first, first]
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_users_own_ways_of_saving_lose_nothing():
    figure = sheet_figure(Sheet("Title", "", (Tiles("", (glyph(3, 3),) * 30, ("label",) * 30),)))
    tight = saved(figure, "png", bbox_inches="tight")
    assert trimmed(decoded(tight)).shape == trimmed(decoded(saved(figure, "png"))).shape
    file = io.BytesIO()
    with PdfPages(file) as pages:
        pages.savefig(figure)
    assert page_texts(file.getvalue())[0].startswith("Title label")


@given(st.text("abW. \n", min_size=1, max_size=80), st.floats(10, 200))
def test_wrapping_fits_and_loses_no_letter(text, width):
    lines = wrap_text(text, width, 8)
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert all(text_width(line.rstrip(), 8) <= width + 1e-3 for line in lines)


@pytest.mark.parametrize("layout", [Layout(width=30, font_size=36, columns=100), Layout(width=1000, font_size=4)])
def test_the_most_extreme_layouts_still_draw(layout):
    sheet = everything()
    page = pypdfium2.PdfDocument(saved(sheet_figure(Sheet("", "", sheet.panes[3:]), layout), "pdf"))[0]
    assert page.get_width() == pytest.approx(layout.width / 25.4 * 72, abs=1e-3)


@pytest.mark.parametrize("label", ["#12 $x$ 0.5", "слово 0.5"])
def test_a_label_lies_in_a_png_where_it_does_in_a_pdf(label):
    figure = sheet_figure(bare(Tiles("", (np.ones((3, 3)),), (label,))))
    png, pdf = (
        np.argwhere(pixels[..., 0] < 60)
        for pixels in (decoded(saved(figure, "png")), rendered(saved(figure, "pdf"), 300))
    )
    assert [*png.min(axis=0), *png.max(axis=0)] == pytest.approx([*pdf.min(axis=0), *pdf.max(axis=0)], abs=3)
    assert len(png) == pytest.approx(len(pdf), rel=0.3)
