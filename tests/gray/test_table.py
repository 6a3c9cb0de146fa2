"""The densities against independent truth, and the table that ranks them."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import compfeat_core as compfeat
from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.whitening import HAAR
from compfeat_core.gray.solvers import densities
from compfeat_core.gray.solvers.densities import LogNormalDensity, OvercompleteDensity, PooledDensity
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.gray.table import stage
from compfeat_core.gray.table.models import denoise_image
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.job import Job
from tests.gray.pictures import ArrayImages, dead_leaves, learn, settings_of

JOB = Job(threads=1)
BASIS = np.random.default_rng(0).normal(size=(4, 4)) + 2 * np.eye(4)
SCALES, CHANCES = np.array([0.1, 4.0]), np.array([0.7, 0.3])


def as_mixture(basis, variances, weights, residual=0):
    """Brute force: one Gaussian for each way of choosing the variances."""
    covariances = np.einsum("nk,ki,kj->nij", variances, basis, basis) + residual**2 * np.eye(basis.shape[1])
    return GaussianMixture(weights / weights.sum(), covariances)


def pooled(size):
    choices = np.array(list(np.ndindex(*[2] * (4 // size))))
    truth = as_mixture(BASIS, SCALES[choices].repeat(size, axis=1), CHANCES[choices].prod(axis=1))
    return PooledDensity(BASIS, SCALES, np.tile(CHANCES, (4 // size, 1))), truth


def overcomplete():
    basis, choices = np.vstack([BASIS, BASIS[:3] - BASIS[1:]]), np.array(list(np.ndindex(*[2] * 7)))
    truth = as_mixture(basis, SCALES[choices], CHANCES[choices].prod(axis=1), 0.1)
    return OvercompleteDensity(basis, SCALES, np.tile(CHANCES, (7, 1)), 0.1), truth


def log_normal():
    model = LogNormalDensity(BASIS, np.array([[1.0, 1, 0, 0], [0, 0.5, 1, 1]]), np.array([0, -1, 0.5, 0]))
    causes = np.array(list(np.ndindex(31, 31))) / 3 - 5
    return model, as_mixture(BASIS, np.exp(model.bias + causes @ model.loadings), norm.pdf(causes).prod(axis=1))


@pytest.mark.parametrize(
    ("model", "truth", "gap"), [(*pooled(1), 0), (*pooled(2), 0), (*overcomplete(), 0.12), (*log_normal(), 0.03)]
)
def test_densities_samples_and_denoising_agree_with_brute_force(model, truth, gap):
    rng = np.random.default_rng(1)
    clean = truth.sample(1500, rng)
    shortfall = np.mean(truth.log_density(clean) - model.log_density(clean))
    assert -gap / 10 - 1e-9 < shortfall < gap + 1e-9
    assert truth.log_density(model.sample(1500, rng)).mean() == pytest.approx(truth.log_density(clean).mean(), abs=0.3)
    noisy = clean + rng.normal(0, 2, clean.shape)
    own, best = (np.square(each.denoise(noisy, 2) - clean).mean() for each in (model, truth))
    assert best < own * 1.01 < best * 1.08


def test_a_mixture_denoises_to_the_posterior_mean():
    mixture, grid = GaussianMixture(CHANCES, SCALES[:, None, None]), np.linspace(-12, 12, 2001)[:, None]
    logs = mixture.log_density(grid) + norm.logpdf(2.5, grid[:, 0], 1.5)
    assert mixture.denoise(np.array([[2.5]]), 1.5)[0] == pytest.approx(np.exp(logs - logsumexp(logs)) @ grid)


def test_fits_come_near_the_densities_that_made_the_data():
    for truth, fit in (
        (pooled(2)[0], lambda values: PooledDensity.fit(BASIS, 2, values)),
        (log_normal()[0], lambda values: LogNormalDensity.fit(BASIS, log_normal()[0].loadings > 0, values, JOB)),
    ):
        seen, held_out = np.split(truth.sample(6000, np.random.default_rng(0)), 2)
        assert fit(seen).log_density(held_out).mean() == pytest.approx(truth.log_density(held_out).mean(), abs=0.05)


def test_the_mixture_recovers_stripes_of_two_directions_in_gray_levels():
    lines = np.random.default_rng(0).normal(0, 20, (60, 40, 1)).repeat(40, axis=2)
    images = ArrayImages(np.concatenate([lines[:40], lines[40:].mT / 2]) / 255 + 0.5)
    fit = learn("mixture", images, settings_of("mixture", gray_components=2, gray_patches=3000, gray_steps=4))
    level, upright = np.kron(np.eye(8) - 1 / 8, np.ones((8, 8))), np.kron(np.ones((8, 8)), np.eye(8) - 1 / 8)
    assert fit.weights == pytest.approx([2 / 3, 1 / 3], abs=0.08)
    for found, planted in zip(fit.covariances, (400 * level, 100 * upright), strict=True):
        assert np.linalg.norm(found - planted) < 0.2 * np.linalg.norm(planted)


def test_haar_coefficients_are_orthonormal_and_ignore_the_mean():
    np.testing.assert_allclose(HAAR.T @ HAAR, np.eye(64) - 1 / 64, atol=1e-12)


@pytest.fixture
def rank(short_solvers, monkeypatch):
    monkeypatch.setattr(densities, "EM_STEPS", 3)
    monkeypatch.setattr(densities, "DRAWS", 8)
    monkeypatch.setattr(stage, "MAX_SCORED", 200)
    return lambda images, **more: compfeat.learn(images, "gray-table", gray_patches=1000, gray_steps=2, **more)


def test_no_model_beats_the_entropy_of_white_noise(rank):
    run = rank(np.random.default_rng(0).normal(128, 20, (10, 100, 100)).round().clip(0, 255).astype(np.uint8))
    rows, entropy = run.gray_table.rows, np.log2(2 * np.pi * np.e * 400) / 2
    assert rows.keys() == set(stage.MODELS) and len({tuple(row) for row in rows.values()}) == 1
    assert all(row["bits_high"] > entropy and row["bits"] > entropy - 0.015 for row in rows.values())
    assert rows["whitening"]["bits"] < entropy + 0.05
    assert presenter_of("gray-table").finding(run).startswith("No model clearly beats")


def test_shapes_are_better_explained_and_denoised_than_by_the_gaussian(rank):
    shapes = [(255 * dead_leaves((100, 150), seed)).clip(0, 255).astype(np.uint8) for seed in range(5)]
    run = rank(shapes[:4], side_by_side=["gsm", "wavelets"])
    table, summary = run.gray_table, compfeat.summary(run)
    assert list(table.rows) == ["gsm", "wavelets", "whitening"] and table.rows["gsm"]["gain_bits_low"] > 0.3
    assert summary["findings"]["gray-table"].startswith("“Gaussian scale mixture”")
    noisy = shapes[4][:41, :53] + np.random.default_rng(0).normal(0, 25, (41, 53))
    best, plain = (
        np.std(denoise_image(table.densities[name], noisy, 25) - shapes[4][:41, :53]) for name in ("gsm", "whitening")
    )
    assert best < plain < 15
    with pytest.raises(CompfeatError, match="noise level above 0"):
        denoise_image(table.densities["gsm"], noisy, 0)


def test_intervals_cover_the_truth_although_patches_of_an_image_are_alike():
    rng, clusters = np.random.default_rng(0), np.arange(10).repeat(30)
    found = [stage._interval("", rng.normal(size=10)[clusters] + rng.normal(size=300), clusters) for _ in range(500)]
    assert np.mean([each["_low"] < 0 < each["_high"] for each in found]) == pytest.approx(0.95, abs=0.025)
