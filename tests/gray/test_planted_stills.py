"""The spectrum, contours, bands and prediction, on planted truth."""

import numpy as np
import pytest

from compfeat_core.gray.measures import dependence
from compfeat_core.gray.models.cells import ComplexCells
from compfeat_core.gray.solvers import prediction
from compfeat_core.gray.solvers.lasso import Lasso, learn_atoms, unit_rows
from compfeat_core.runtime.job import Job, serial_blas
from tests.gray.pictures import MODELS, ArrayImages, leaf_images, small

JOB = Job(threads=1)
two_seeds = pytest.mark.parametrize("seed", range(2))


def coloured_noise(slope, seed):
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(256)] * 2)).clip(1 / 256)
    white = np.fft.fft2(np.random.default_rng(seed).standard_normal((8, 256, 256)))
    return ArrayImages(np.fft.ifft2(white * frequencies ** (slope / 2)).real)


@pytest.mark.parametrize(("slope", "seed"), [(-2, 0), (-2, 1), (-2, 2), (-1, 0)])
def test_the_slope_of_coloured_noise(slope, seed):
    measures = MODELS["whitening"].fit(coloured_noise(slope, seed), small("whitening", seed=seed), JOB).measures
    assert measures["slope"] == pytest.approx(slope, abs=0.05) and abs(measures["slope_noise"]) < 0.1


@two_seeds
@serial_blas()
def test_planted_contours_are_recovered(seed):
    rng, cells = np.random.default_rng(seed), ComplexCells(4, (0.21,))
    lines = {tuple(sorted(line)) for cell in range(64) if len(line := cells.line(cell)) >= 3}
    planted = unit_rows(np.array([np.isin(np.arange(64), line) for line in lines], float))
    data = ((rng.random((5000, len(lines))) < 0.1) * rng.exponential(6, (5000, len(lines))) @ planted).astype("f")
    start = Lasso(unit_rows(rng.random((2 * len(lines), 64)) ** 4), 1.0, nonnegative=True)
    *_, (lasso, _) = learn_atoms(start, data, 30, rng, JOB, positive=True)
    assert (planted @ lasso.atoms.T).max(axis=1).min() > 0.95 > 0.7 > (planted @ start.atoms.T).max()


@two_seeds
def test_bands_pool_for_sharp_edges_and_not_for_noise_of_a_like_spectrum(seed):
    edges, noise = (
        MODELS["bands"].fit(images, small("bands", seed=seed), JOB).measures
        for images in (leaf_images(), coloured_noise(-2, seed))
    )
    assert edges["band_pooling"] > 1.3 * max(edges["band_pooling_noise"], noise["band_pooling"])


@two_seeds
def test_the_solved_responses_are_where_the_papers_dynamics_settle(seed):
    rng = np.random.default_rng(seed)
    network, inputs = prediction.random_network(3, 2, 5, rng), rng.standard_normal(15)
    lower, upper, first, second = network.block_diagonal, network.upper, np.zeros(6), np.zeros(8)
    for _ in range(5000):
        error = first - second @ upper
        first = first + 0.1 * ((inputs - first @ lower) @ lower.T - error / 10 - prediction.FIRST_PRIOR * first)
        second = second + 0.1 * (error @ upper.T / 10 - prediction.SECOND_PRIOR * second)
    np.testing.assert_allclose(inputs @ np.array(network.steady_state()), [first, error], atol=1e-6)


def test_a_bowtie_is_level_although_its_few_largest_pairs_slope_otherwise():
    rng = np.random.default_rng(0)
    parent = rng.laplace(size=100_000)
    child = np.where(abs(parent) > 5, 3, 0.5) * parent + 0.5 * abs(parent) * rng.standard_normal(len(parent))
    bowtie, centres = dependence.bowtie(child, parent), dependence.centres(dependence.BOWTIE_EDGES)
    assert np.abs(centres @ bowtie / bowtie.sum(axis=0)).mean() < 0.07
