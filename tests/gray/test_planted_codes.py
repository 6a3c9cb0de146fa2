"""Sparse coding and variance components, against planted atoms and independent solvers."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Lasso as PeerLasso

from compfeat_core.gray.solvers import components
from compfeat_core.gray.solvers.components import VarianceComponents, magnitudes
from compfeat_core.gray.solvers.lasso import Lasso, learn_atoms, unit_rows
from compfeat_core.runtime.job import Job

JOB = Job(threads=1)


def best_cosines(truth, found):
    return abs(unit_rows(truth) @ unit_rows(found).T).max(axis=1)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_sparse_coding_finds_planted_atoms(nonnegative):
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.standard_normal((128, 64)))
    codes = rng.laplace(size=(10_000, 128)) * (rng.random((10_000, 128)).argsort(axis=1) < 5)
    data = ((abs(codes) if nonnegative else codes) @ atoms).astype(np.float32)
    start = Lasso(unit_rows(rng.standard_normal((128, 64))), 0.3, nonnegative)
    *_, (learned, _) = learn_atoms(start, data, 90, rng, JOB)
    assert (best_cosines(atoms, learned.atoms) > 0.95).mean() >= 0.95
    assert best_cosines(atoms, start.atoms).max() < 0.6
    np.testing.assert_allclose(np.linalg.norm(learned.atoms, axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_codes_cost_what_scikit_learns_do(nonnegative):
    rng = np.random.default_rng(1)
    lasso = Lasso(unit_rows(rng.standard_normal((256, 64))), 0.5, nonnegative)
    data = rng.laplace(size=(30, 64)).astype(np.float32)
    peer = PeerLasso(0.5 / 64, fit_intercept=False, positive=nonnegative, tol=1e-9, max_iter=100_000)
    least = lasso.cost(data, peer.fit(lasso.atoms.T.astype(float), data.T.astype(float)).coef_)
    codes, rough = lasso.encode(data, tolerance=5e-5), lasso.encode(data, 0, iterations=5)
    assert lasso.cost(data, codes) == pytest.approx(least, rel=1e-4)
    assert (codes.min() >= 0) == nonnegative
    assert lasso.gap(data, rough) >= 1 - least / lasso.cost(data, rough) > 1e-3


def planted_sizes(weights, count, rng):
    causes = rng.laplace(size=(count, len(weights))) / 2**0.5
    return magnitudes(rng.laplace(size=(count, weights.shape[1])) * np.exp(causes @ weights))


def test_variance_components_find_planted_columns_and_predict():
    rng = np.random.default_rng(0)
    weights = 0.3 * rng.standard_normal((5, 100))
    sizes, held_out = planted_sizes(weights, 8000, rng), planted_sizes(weights, 1000, rng)
    *_, (model, _) = components.learn_components(
        components.starting_components(sizes, 5, rng, JOB), sizes, 40, rng, JOB
    )
    assert best_cosines(weights, model.weights).min() > 0.95
    given = np.arange(100) % 2 == 0
    shuffled = VarianceComponents(rng.permuted(model.weights, axis=1), model.bias)
    assert components.prediction_gain(model, sizes, held_out, given, JOB) > 0.1
    assert components.prediction_gain(shuffled, sizes, held_out, given, JOB) < 0.01


def test_likelihood_alone_mends_a_poor_start():
    rng = np.random.default_rng(0)
    weights = 0.3 * rng.standard_normal((5, 100))
    start = VarianceComponents(3 * unit_rows(weights + 0.5 * rng.standard_normal((5, 100))), np.zeros(100, np.float32))
    *_, (model, _) = components.learn_components(start, planted_sizes(weights, 8000, rng), 60, rng, JOB)
    assert best_cosines(weights, start.weights).max() < 0.7
    assert best_cosines(weights, model.weights).min() > 0.95


def test_one_shared_scale_leaves_nothing_to_gain():
    rng = np.random.default_rng(0)
    sizes = planted_sizes(np.full((1, 100), 0.7), 6000, rng)
    *_, (model, _) = components.learn_components(
        components.starting_components(sizes, 5, rng, JOB), sizes, 30, rng, JOB
    )
    assert components.prediction_gain(model, sizes, sizes[:1000], np.arange(100) < 50, JOB) < 0.01


def test_inference_finds_the_most_probable_causes():
    rng = np.random.default_rng(2)
    model = VarianceComponents((0.4 * rng.standard_normal((6, 50))).astype(np.float32), np.zeros(50, np.float32))
    sizes = planted_sizes(model.weights, 8, rng)
    for size, causes in zip(sizes, model.infer(sizes), strict=True):

        def cost(parts, size=size):
            logs = (parts[:6] - parts[6:]) @ model.weights
            return np.sum(logs + size * np.exp(-logs)) + 2**0.5 * parts.sum()

        best = minimize(cost, np.zeros(12), bounds=[(0, 10)] * 12).x
        np.testing.assert_allclose(causes, best[:6] - best[6:], atol=0.02)
