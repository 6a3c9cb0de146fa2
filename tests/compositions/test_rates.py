import numpy as np
import pytest

from compfeat_core.compositions.rates import activation_counter, banded_rates, composition_rates
from tests.compositions import brute_force
from tests.compositions.making import JOB
from tests.invariance.making import EVERY, family_by_pictures, layer_of, learned, saved, scene, window_activations

SHAPES = [(61, 83), (70, 50), (9, 95), (40, 7)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("rates") / "scenes", [scene(shape, n) for n, shape in enumerate(SHAPES)])


def spread(cells):
    return [(3 * row, 3 * column, state) for row, column, state in cells]


def some(run):
    return [cells for level in run.hierarchy.levels for cells in level.cells[level.kept][[0, -1]]]


@pytest.mark.parametrize("settings", [{}, {"symmetry": EVERY, "scales": 3, "cuts": 3, "slack": 1}])
def test_a_rate_is_the_mean_activation_at_every_pixel(folder, settings, monkeypatch):
    monkeypatch.setattr("compfeat_core.compositions.rates.PIECE_POSITIONS", 500)
    run = learned(folder, levels=4, **settings)
    rates = composition_rates(layer_of(run), some(run), JOB)
    for image in range(len(SHAPES)):
        grids = [window_activations(run, image, view) for view in run.corpus.views]
        for cells, rate in zip(some(run), rates[image], strict=True):
            family = family_by_pictures(run, cells.tolist()) if settings else [cells.tolist()]
            maps = [[brute_force.activation(grid, spread(each)).ravel() for each in family] for grid in grids]
            means = [joined.mean() for joined in map(np.concatenate, maps) if joined.size]
            assert rate == pytest.approx(np.mean(means or 0), rel=1e-4, abs=1e-12)


def test_an_occurrence_belongs_to_the_band_of_its_top_row(folder):
    run = learned(folder)
    rates = banded_rates(layer_of(run), some(run), activation_counter, [run.corpus.views], 3, JOB)
    grid = window_activations(run, 0, run.corpus.views[0])
    for cells, found in zip(some(run), rates[0, 0].T, strict=True):
        bands = np.split(brute_force.activation(grid, spread(cells.tolist())), [19, 39])
        np.testing.assert_allclose(found, [band.mean() for band in bands], rtol=1e-4)
