import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from compfeat_core.images import raster
from compfeat_core.images.binarize import scans
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.originals import read_gray
from compfeat_core.images.raster import Gray
from tests.images.pictures import by_median, load, picture, save, settings_of

grays = arrays(np.uint8, st.tuples(st.integers(3, 7), st.integers(3, 7)), elements=st.integers(0, 6))


def quantized(pixels, **changes):
    return binarize_views(Gray(pixels / np.float32(255), two_valued=False), settings_of(**changes))[0]


def above_or_at(pixels, cut):
    return pixels > cut if (pixels > cut).any() else pixels == cut


@given(grays)
def test_the_median_rule(pixels):
    assert np.array_equal(quantized(pixels), above_or_at(pixels, np.median(pixels)))


def test_a_picture_that_is_mostly_its_lightest_gray_keeps_that_white():
    assert quantized(np.array([[9, 9, 9], [9, 9, 9], [1, 2, 9]])).tolist() == [[1, 1, 1], [1, 1, 1], [0, 0, 1]]


@given(grays)
def test_three_levels_are_cut_at_the_terciles(pixels):
    low, high = np.quantile(pixels, [1 / 3, 2 / 3]).round(9)
    assert np.array_equal(quantized(pixels, gray_levels=3), above_or_at(pixels, low) * 1 + above_or_at(pixels, high))


@pytest.mark.parametrize("seed", range(4))
def test_otsu_agrees_with_scikit_image(seed):
    filters = pytest.importorskip("skimage.filters")
    pixels = picture(seed=seed)
    assert np.array_equal(quantized(pixels, threshold="otsu"), pixels > filters.threshold_otsu(pixels))


@pytest.mark.parametrize("shape", [(80, 90), (200, 40), (9, 12)])
def test_sauvola_agrees_with_scikit_image(shape):
    filters = pytest.importorskip("skimage.filters")
    gray = picture(*shape) / np.float32(255)
    theirs = filters.threshold_sauvola(gray, scans.WINDOW, scans.SAUVOLA_K, scans.SAUVOLA_R)
    assert np.allclose(scans.sauvola_threshold(gray), theirs, atol=1e-4)


@pytest.mark.parametrize("changes", [{}, {"threshold": "otsu"}, {"threshold": "sauvola"}, {"gray_levels": 3}])
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_two_values_are_cut_midway_also_after_reduction(tmp_path, changes, share):
    white = picture() > np.quantile(picture(), share)
    file = save(np.where(white, 130, 120).astype(np.uint8).repeat(4, 0).repeat(4, 1), tmp_path / "a.png")
    top = changes.get("gray_levels", 2) - 1
    assert np.array_equal(load(file, **changes).pixels(0)[::4, ::4], white * top)
    assert np.array_equal(load(file, max_side=64, **changes).pixels(0), white * top)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("bold_corner", [0, 40])
def test_hairlines_outlast_reduction(tmp_path, ink, bold_corner):
    drawing = np.full((1536, 1536), 255 - ink, np.uint8)
    drawing[101::200], drawing[:bold_corner, :bold_corner] = ink, ink
    pixels = load(save(drawing, tmp_path / "a.png"), max_side=384, as_is=True).pixels(0)
    assert np.flatnonzero((pixels == ink // 255).all(axis=1)).tolist() == list(range(25, 384, 50))


def test_inverting_a_negative_gives_the_picture(tmp_path):
    assert np.array_equal(load(save(255 - picture(), tmp_path / "a.png"), invert=True).pixels(0), by_median(picture()))


def test_the_margins_are_cut_before_thresholding(tmp_path):
    corpus = load(save(picture(40, 60), tmp_path / "a.png"), crop=0.1)
    assert corpus.boxes.tolist() == [[4, 6, 32, 48]]
    assert np.array_equal(corpus.pixels(0), by_median(picture(40, 60)[4:-4, 6:-6]))


def test_reducing_in_strips_is_one_lanczos_filter(tmp_path, monkeypatch):
    monkeypatch.setattr(raster, "PIXELS_PER_STRIP", 1000)
    pixels = picture(150, 200)
    gray = read_gray(load(save(pixels, tmp_path / "a.png"), max_side=72), 0, settings_of(max_side=72))
    whole = Image.fromarray(pixels / np.float32(255)).resize((72, 54), Image.Resampling.LANCZOS)
    assert np.allclose(gray, np.clip(whole, 0, 1), atol=1e-6)


@pytest.mark.parametrize("orientation", [1, 6])
def test_reduced_jpeg_decoding_shows_the_same_region(tmp_path, orientation):
    pixels = np.asarray(Image.fromarray(picture()).resize((1203, 901), Image.Resampling.BICUBIC))
    exif = Image.Exif()
    exif[274] = orientation
    save(pixels, tmp_path / "a.jpg", quality=95, exif=exif)
    save(pixels, tmp_path / "b.png", exif=exif, compress_level=0)
    corpus = load(tmp_path, max_side=60, crop=0.13)
    assert (corpus.pixels(0) == corpus.pixels(1)).mean() > 0.98
