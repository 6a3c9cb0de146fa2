"""What is wrong with a picture is put right and told, unless that is turned off; what is right is left alone."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.originals import preview, read_gray, read_original
from tests.images.pictures import (
    all_pixels,
    cut,
    ink_overlap,
    lines_up,
    load,
    photographs,
    save,
    settings_of,
    text_page,
    told,
)

PHOTO = photographs(2, 96, 128)[1, ..., 1]
PAGE = (35 + text_page(25, columns=28, lines=20) * (200 / 255)).astype(np.uint8)
BACK = np.roll(PAGE, 45, axis=0)[:, ::-1]


@pytest.mark.parametrize("tone", [0, 16, 128, 255])
@pytest.mark.parametrize("bars", [((40, 40), (0, 0)), ((0, 0), (9, 30)), ((0, 25), (0, 0)), ((7, 8), (9, 10))])
def test_bars_are_trimmed(tmp_path, tone, bars):
    file = save(np.pad(PHOTO, bars, constant_values=tone), tmp_path / "a.png")
    corpus = load(file)
    assert (all_pixels(corpus), corpus.boxes.tolist()) == (cut([PHOTO]), [[bars[0][0], bars[1][0], 96, 128]])
    assert "border" in told(corpus) and lines_up(corpus, settings_of())
    assert load(file, as_is=True).boxes[0, :2].tolist() == [0, 0]


def test_bars_of_two_tones_and_lossy_bars(tmp_path):
    save(np.pad(np.pad(PHOTO, ((20, 20), (0, 0))), ((0, 0), (11, 11)), constant_values=255), tmp_path / "a.png")
    save(np.pad(PHOTO, ((21, 37), (0, 0))), tmp_path / "b.jpg", quality=85)
    assert load(tmp_path).boxes.tolist() == [[20, 11, 96, 128], [21, 0, 96, 128]]


def test_a_white_sky_a_margin_and_a_plain_ground_are_no_bars(tmp_path):
    rows, columns = np.indices(PHOTO.shape)
    save(np.where(rows < 30 + 9 * np.sin(columns / 9), 255, PHOTO).astype(np.uint8), tmp_path / "sky.png")
    save(np.where(np.hypot(rows - 48, columns - 64) < 35, PHOTO, 0).astype(np.uint8), tmp_path / "disc.png")
    save(PAGE, tmp_path / "page.png")
    assert load(tmp_path).notices == ()


@pytest.mark.parametrize(
    ("dtype", "scale", "marks"),
    [
        ("u1", 0.2, 255),
        ("u2", 1, 65535),
        (">u2", 16, np.arange(30_000, 66_000, 3000)),
        ("i2", 4, -32768),
        ("f4", 0.004, -9999),
        ("f4", 1, 3e38),
        ("f8", 1, [-1e300, 1e300] * 6),
    ],
)
def test_outliers_are_cleared(tmp_path, dtype, scale, marks):
    clean = (PHOTO * float(scale)).astype(dtype)
    hot, holed = clean.copy(), clean.copy()
    hot.flat[np.random.default_rng(0).choice(hot.size, 12, replace=False)] = marks
    holed[30:60, 40:70] = np.max(marks) if dtype != "u1" else clean[30:60, 40:70]
    for name, values in {"a": clean, "b": hot, "c": holed}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", values)
    corpus = load(tmp_path, threshold="otsu")
    assert all((corpus.pixels(image) == corpus.pixels(0))[holed == clean].mean() > 0.97 for image in (1, 2))
    assert corpus.corrections.tolist()[:2] == [0, Correction.OUTLIERS]
    assert np.corrcoef(read_gray(corpus, 1, settings_of()).ravel(), PHOTO.ravel())[0, 1] > 0.99


def test_sparse_ink_on_grainy_paper_is_no_outlier(tmp_path):
    page = np.random.default_rng(0).normal(230, 5, (300, 300))
    page[100:102, 50:200] = 10
    assert load(save(page.astype(np.uint8), tmp_path / "a.png"), threshold="otsu").notices == ()


@pytest.mark.parametrize(("turns", "negative"), [(0, True), (1, False), (-1, False), (1, True)])
def test_negatives_are_inverted_and_sideways_pages_turned(tmp_path, turns, negative):
    save(PAGE, tmp_path / "a.png")
    file = save(np.rot90(255 - PAGE if negative else PAGE, turns), tmp_path / "b.png")
    corpus, settings = load(tmp_path, kind="typeset"), settings_of("typeset")
    assert np.array_equal(corpus.pixels(1), corpus.pixels(0))
    assert np.array_equal(read_gray(corpus, 1, settings), read_gray(corpus, 0, settings))
    assert np.array_equal(read_original(corpus, 1, settings)[..., 0], 255 - PAGE if negative else PAGE)
    assert np.array_equal(preview(corpus, 1, settings)[1], corpus.pixels(0))
    assert ("negative" in told(corpus), "sideways" in told(corpus), "a.png" in told(corpus)) == (
        negative,
        turns != 0,
        False,
    )
    assert load(file, kind="typeset", as_is=True).notices == ()
    assert "negative" not in told(load(file, kind="typeset", invert=True))


def test_pixels_stored_without_a_correction_line_up_without_it(tmp_path):
    file = save(np.rot90(255 - PAGE), tmp_path / "a.png")
    older = replace(load(file, kind="typeset", as_is=True), corrections=np.zeros(0))
    assert np.array_equal(read_original(older, 0, settings_of("typeset"))[..., 0], np.rot90(255 - PAGE))


def faded(page, share, blur=0):
    return 235 - share * ndimage.gaussian_filter(235.0 - page, blur)


@pytest.mark.parametrize(("share", "blur"), [(0.15, 0), (0.2, 1), (0.4, 0)])
def test_an_empty_leaf_is_skipped_and_a_faded_page_is_not(tmp_path, share, blur):
    for name, page in {"1": PAGE, "2": faded(BACK, share, blur), "3": faded(PAGE, share, blur)}.items():
        save(page.astype(np.uint8), tmp_path / f"{name}.png")
    corpus = load(tmp_path, kind="typeset")
    assert corpus.names == ("1.png", "3.png")
    assert corpus.skipped[0].reason.startswith("blank")
    assert len(load(tmp_path, kind="typeset", as_is=True)) == 3


@pytest.mark.parametrize("shift", [0, 8, 15])
def test_show_through_is_wiped_and_gray_print_is_not(tmp_path, shift):
    front = np.where(np.arange(len(PAGE))[:, None] < 500, PAGE, 235)
    save(front, tmp_path / "a.png")
    save(np.minimum(front, faded(np.roll(PAGE, shift, 0)[:, ::-1], 0.4)).astype(np.uint8), tmp_path / "b.png")
    save(np.minimum(front, faded(PAGE, 0.4)).astype(np.uint8), tmp_path / "c.png")
    corpus = load(tmp_path, kind="typeset")
    assert corpus.corrections.tolist() == [0, Correction.SHOW_THROUGH, 0]
    assert ink_overlap(corpus.pixels(1), corpus.pixels(0)) > 0.8
    assert corpus.pixels(1)[510:].all() and not corpus.pixels(2)[510:].all()


def test_the_faintest_ink_can_be_set(tmp_path):
    page = np.vstack([PAGE[:260], faded(PAGE[260:480], 0.4), faded(PAGE[480:], 0.1)])
    file = save(page.astype(np.uint8), tmp_path / "a.png")
    for faintest, inked in [(0.5, [True, False, False]), (0.2, [True, True, False]), (0.03, [True, True, True])]:
        pixels = load(file, kind="typeset", faintest_ink=faintest).pixels(0)
        assert [not part.all() for part in np.split(pixels, [260, 480])] == inked


@pytest.mark.parametrize(("suffix", "dpi"), [("tif", (204, 98)), ("tif", (100, 200)), ("png", (204, 98))])
def test_a_fax_gets_square_pixels(tmp_path, suffix, dpi):
    file = save(PAGE > 128, tmp_path / f"a.{suffix}", dpi=dpi, compression="group3")
    corpus = load(file, kind="typeset")
    height, width = corpus.shapes[0]
    assert height / width == pytest.approx(len(PAGE) / dpi[1] / (PAGE.shape[1] / dpi[0]), rel=0.01)
    assert read_original(corpus, 0, settings_of("typeset")).shape[:2] == tuple(corpus.boxes[0, 2:])
    assert "square" in told(corpus)
