"""The text presets: scale, and clean ink from poor scans."""

import numpy as np
import pytest
from PIL import Image

from compfeat_core.images.binarize.scans import paper_of_scan
from compfeat_core.images.originals import preview
from compfeat_core.images.preset_advice import look_like_pages
from tests.images.pictures import ink_overlap, load, save, settings_of, text_page
from tests.making import JOB


@pytest.mark.parametrize("em", [16, 25, 50])
@pytest.mark.parametrize("style", [{}, {"bold": 0.04}, {"tracking": -0.1}])
def test_black_and_white_pages_come_through_unchanged(tmp_path, em, style):
    page = text_page(em, **style) >= 150
    page ^= np.random.default_rng(0).random(page.shape) < 0.002
    assert np.array_equal(load(save(page, tmp_path / "a.png"), kind="typeset").pixels(0), page)


@pytest.mark.parametrize("bold", [0, 0.02])
@pytest.mark.parametrize("bilevel", [False, True])
def test_600_dpi_ends_up_like_150_dpi(tmp_path, bold, bilevel):
    for em in (25, 100):
        page = text_page(em, bold)
        save(page >= 128 if bilevel else page, tmp_path / f"{em}.png", compress_level=1)
    corpus = load(tmp_path, kind="typeset")
    assert corpus.shapes.tolist() == [list(text_page(25, bold).shape)] * 2
    assert ink_overlap(corpus.pixels(0), corpus.pixels(1)) > 0.85


def test_the_pages_of_a_book_share_a_scale_and_previews_agree(tmp_path):
    for number, em in enumerate([30, 44, 30, 30]):
        page = Image.new("L", (1100, 680), 255)
        page.paste(Image.fromarray(text_page(em)))
        page.save(tmp_path / f"{number}.png")
    assert load(tmp_path / "1.png", kind="typeset").shapes.tolist() == [[340, 550]]
    corpus = load(tmp_path, kind="typeset")
    assert corpus.shapes.tolist() == [[680, 1100]] * 4
    assert np.array_equal(preview(corpus, 1, settings_of("typeset"))[1], corpus.pixels(1))


def faded(page):
    return 0.62 + 0.13 * page


def unevenly_lit(page):
    return (0.1 + 0.85 * page) * np.linspace(0.3, 1, page.shape[1])


def bordered(page):
    scan = 0.15 + 0.7 * page
    scan[:, :22] = scan[:9] = scan[-25:] = 0.04
    return scan


def squared(page):
    scan = 0.2 + 0.6 * page
    scan[::20] *= 0.8
    scan[:, ::20] *= 0.8
    return scan


@pytest.mark.parametrize("spoil", [faded, unevenly_lit, bordered, squared])
def test_a_poor_scan_gives_the_ink_of_a_clean_one(tmp_path, spoil):
    page = text_page(25)
    scan = spoil(page / 255) + np.random.default_rng(0).normal(0, 0.004, page.shape)
    yellowed = np.clip(scan[..., None] * [255, 240, 190], 0, 255).astype(np.uint8)
    corpus = load(save(page, tmp_path / "a.png"), save(yellowed, tmp_path / "b.png"), kind="typeset")
    assert ink_overlap(corpus.pixels(0), page >= 170) > 0.85
    assert ink_overlap(corpus.pixels(0), corpus.pixels(1)) > 0.85


def test_a_scan_of_empty_paper_is_blank(tmp_path):
    save(np.random.default_rng(0).normal(220, 1.2, (300, 300)).astype(np.uint8), tmp_path / "empty.png")
    save(text_page(25), tmp_path / "text.png")
    assert [entry.reason[:5] for entry in load(tmp_path, kind="typeset").skipped] == ["blank"]


@pytest.mark.parametrize("shape", [(3, 3), (3, 900), (900, 3), (5, 7), (250, 250)])
def test_noise_of_any_shape_passes_through_a_text_preset(tmp_path, shape):
    noise = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    assert load(save(noise, tmp_path / "a.png"), kind="handwriting").shapes.tolist() == [list(shape)]


def test_a_pdf_page_is_the_same_at_150_and_600_dpi(tmp_path):
    file = save(text_page(50), tmp_path / "a.pdf", resolution=300)
    low, high = (load(file, kind="typeset", pdf_dpi=dpi, as_is=True) for dpi in (150, 600))
    assert np.array_equal(low.pixels(0), high.pixels(0))
    assert high.boxes[0].tolist() == (4 * low.boxes[0]).tolist()


def test_faded_strokes_on_grainy_paper_come_out_whole_and_without_specks():
    ink = np.zeros((180, 180), bool)
    for left in range(20, 160, 20):
        ink[30:70, left : left + 3] = ink[110:150, left : left + 3] = True
    grain = np.random.default_rng(0).normal(0, 0.014, ink.shape)
    found = ~paper_of_scan((0.75 - 0.04 * ink + grain).astype(np.float32))
    near = np.logical_or.reduce([np.roll(ink, (y, x), (0, 1)) for y in range(-3, 4) for x in range(-3, 4)])
    assert found[ink].mean() > 0.9
    assert found[~near].mean() < 0.002


@pytest.mark.parametrize(
    ("file", "page"), [("typeset/page-1.png", True), ("handwriting/page-1.png", True), ("natural/china.jpg", False)]
)
def test_a_page_that_was_loaded_as_a_photograph_is_noticed(file, page):
    assert look_like_pages(load(f"sample:{file}"), settings_of(), JOB) is page
