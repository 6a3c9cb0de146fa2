"""ICA, subspaces and the topographic map recover planted sources, where their controls do not."""

from functools import partial

import numpy as np
import pytest

from compfeat_core.gray.inputs.images import SampledWindows
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.models.ica import RotationLearner
from compfeat_core.gray.models.pools import torus_shape
from compfeat_core.gray.solvers import orthogonal
from compfeat_core.gray.solvers.contrasts import ENERGY_FLOOR, LogCosh, SubspaceEnergy, TorusEnergy, arrange
from compfeat_core.gray.stage import FilterFit
from compfeat_core.runtime.job import Job

JOB = Job(threads=1)
CONTRASTS = [LogCosh(40), SubspaceEnergy(40, 4), TorusEnergy(5, 8)]


def mixed(sources, rng):
    """A learner on 6×6 patches that mix the sources, and what a rotation's units take from each source."""
    mixing = orthogonal.random_rotation(36, rng)[: sources.shape[1]] * rng.uniform(0.3, 3, 36)
    patches = (sources @ mixing).astype(np.float32)
    learner = RotationLearner(
        whiten(SampledWindows(patches, patches[:100]), len(mixing), JOB), partial(FilterFit, "ica"), 0, JOB
    )
    return learner, lambda rotation: abs(learner.data.filters(rotation).reshape(-1, 36) @ mixing.T)


def amari(gains, size=1):
    """From 0 for a permutation of blocks to 1."""
    count = len(gains) // size
    norms = np.sqrt((gains**2).reshape(count, size, count, size).sum(axis=(1, 3)))
    return sum((norms.sum(axis) / norms.max(axis) - 1).sum() for axis in (0, 1)) / (2 * count * (count - 1))


def test_ica_separates_laplacian_sources():
    rng = np.random.default_rng(0)
    learner, gains = mixed(rng.laplace(size=(20_000, 32)), rng)
    assert amari(gains(learner.learn("ICA", learner.start, LogCosh(32), 100))) < 0.02
    assert amari(gains(learner.start)) > 0.25


@pytest.mark.parametrize("seed", range(2))
def test_subspaces_find_planted_groups(seed):
    rng = np.random.default_rng(seed)
    scales = rng.exponential(size=(20_000, 8)).repeat(4, axis=1)
    learner, gains = mixed(scales * rng.standard_normal(scales.shape), rng)
    rotation, ica = learner.learn_pooled(SubspaceEnergy(32, 4), 300)
    assert amari(gains(rotation), 4) < 0.03
    assert amari(gains(ica), 4) > 0.2


@pytest.mark.parametrize("seed", range(2))
def test_the_map_keeps_planted_neighbours(seed):
    rng, torus = np.random.default_rng(seed), TorusEnergy(6, 6)
    scales = (rng.exponential(size=(20_000, 36)) ** 2)[:, torus.pools].sum(axis=2)
    learner, gains = mixed(scales * rng.standard_normal(scales.shape), rng)
    rotation, ica = learner.learn_pooled(torus, 300)
    neighbours = torus.together & ~np.eye(36, dtype=bool)

    def kept(rows):
        source = gains(rows).argmax(axis=1)
        return neighbours[np.ix_(source, source)][neighbours].mean()

    assert kept(rotation) > 0.6
    assert kept(ica) < 0.35


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_objectives_are_the_printed_formulas(contrast):
    responses = 3 * np.random.default_rng(0).laplace(size=(40, 300))
    if isinstance(contrast, LogCosh):
        expected = np.log(np.cosh(responses)).mean()
    else:
        expected = np.sqrt(ENERGY_FLOOR + (responses[contrast.pools] ** 2).sum(axis=1)).mean()
    assert contrast.objective(responses.astype(np.float32)) == pytest.approx(expected, rel=1e-5)


def test_log_cosh_does_not_overflow():
    assert LogCosh(300).objective(np.full((300, 2), 1e4, np.float32)) == pytest.approx(1e4 - np.log(2))


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize("pair", [(0, 1), (0, 20)])
def test_the_gradient_matches_finite_differences(contrast, pair):
    data = np.random.default_rng(0).laplace(size=(3000, 40))
    angles = np.zeros((40, 40))
    angles[pair], angles[pair[::-1]] = 1e-3, -1e-3
    low, high = (contrast.objective(orthogonal.cayley_step(np.eye(40), k * angles) @ data.T) for k in (-1, 1))
    products = orthogonal.evaluate(np.eye(40), data, contrast, JOB)[1]
    assert (products - products.T)[pair] == pytest.approx((high - low) / 2e-3, abs=1e-6)


def test_the_descent_ends_near_the_planted_optimum_and_stays_orthogonal():
    rng, contrast = np.random.default_rng(0), LogCosh(12)
    data = rng.laplace(0, 0.5**0.5, (3000, 12)).astype(np.float32)
    start = orthogonal.random_rotation(12, rng)
    rotations = [rotation for rotation, _ in orthogonal.minimize_contrast(start, data, contrast, 10, JOB)]
    assert len(rotations) == 11
    assert contrast.objective(rotations[-1] @ data.T) < contrast.objective(data.T) + 1e-4
    np.testing.assert_allclose(rotations[-1] @ rotations[-1].T, np.eye(12), atol=1e-9)


def test_arranging_undoes_a_shuffle_of_groups():
    rng, groups = np.random.default_rng(0), SubspaceEnergy(24, 3)
    shuffle = rng.permutation(24)
    order = arrange(groups.overlap[np.ix_(shuffle, shuffle)], groups.overlap, rng, JOB)
    assert sorted(map(sorted, shuffle[order].reshape(8, 3).tolist())) == groups.pools.tolist()


@pytest.mark.parametrize(("dimensions", "shape"), [(160, (10, 16)), (36, (6, 6)), (37, (6, 6)), (16, (4, 4))])
def test_torus_shape(dimensions, shape):
    assert torus_shape(dimensions) == shape
