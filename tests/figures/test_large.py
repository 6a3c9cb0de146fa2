"""Very large pictures and figures: bounded, the same in effect, and able to stop."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import compfeat_core as compfeat
from compfeat_core.figures import sheets
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper import artists
from compfeat_core.figures.paper.draw import sheet_figure
from compfeat_core.gray.inputs import pyramid
from compfeat_core.gray.models.wavelets import coefficients
from compfeat_core.presentation import Request, catalogue


def test_an_overlay_of_a_large_image_is_coarser_but_misses_no_mark_and_counts_all(learned, monkeypatch):
    exact = catalogue.sheet("overlay", Request(learned))
    monkeypatch.setattr(sheets, "MAX_DRAWN_PIXELS", 48 * 60 // 4)
    coarse = catalogue.sheet("overlay", Request(learned))
    marked = exact.panes[0].wash[..., 3].reshape(24, 2, 30, 2).any(axis=(1, 3))
    assert marked.any() and np.array_equal(coarse.panes[0].wash[..., 3] > 0, marked)
    assert coarse.panes[0].legend == exact.panes[0].legend
    assert f" {len(list(coarse.table.rows))} detection" in coarse.panes[0].legend[0][1]


def test_only_a_picture_past_both_the_limit_and_the_resolution_is_averaged_down(monkeypatch):
    def embedded(dpi):
        picture = sheets.Picture("", np.indices((600, 600)).sum(axis=0) % 2.0)
        figure = sheet_figure(sheets.Sheet("", "", (picture,)), Layout(width=50, dpi=dpi))
        return figure.axes[0].images[0].get_array()

    assert embedded(100).shape == (600, 600, 3)
    monkeypatch.setattr(sheets, "MAX_DRAWN_PIXELS", 300 * 300)
    assert embedded(600).shape == (600, 600, 3)
    assert embedded(100).shape == (300, 300, 3) and (embedded(100) == 128).all()


def test_filtering_in_tiles_moves_a_band_by_under_a_hundredth(monkeypatch):
    rng = np.random.default_rng(0)
    gray = gaussian_filter(rng.standard_normal((500, 640), np.float32), 1.5)
    rows, columns = rng.integers(100, 380, (2, 500))
    whole = coefficients(2, gray, rows, columns)
    monkeypatch.setattr(pyramid, "MAX_WHOLE_PIXELS", 0)
    monkeypatch.setattr(pyramid, "TILE", 128)
    error = pyramid.in_tiles(coefficients, 2, gray, rows, columns) - whole
    assert 0 < (error.std(axis=0) / whole.std(axis=0)).max() < 1e-2


@pytest.mark.parametrize("suffix", ["pdf", "png", "svg"])
def test_an_export_that_is_cancelled_as_it_draws_stops_at_the_next_glyph(learned, tmp_path, monkeypatch, suffix):
    job, drawn = compfeat.Job(), []
    for method in ("_draw_vector", "_draw_raster"):
        monkeypatch.setattr(artists.PixelBoxes, method, lambda *_: drawn.append(job.cancel()))
    with pytest.raises(compfeat.Cancelled):
        compfeat.export(learned, "suspicious-2", tmp_path / f"a.{suffix}", job=job)
    assert len(drawn) == 1 and not list(tmp_path.iterdir())
