import numpy as np
import pytest
from scipy.stats import multivariate_normal

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.solvers import gaussian_mixture
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture, fit_mixture
from compfeat_core.runtime.job import Job


def planted():
    """Three components of equal contrast, so that only their shapes tell them apart."""
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0].reshape(3, 2, 6)
    return GaussianMixture(np.array([0.5, 0.3, 0.2]), 9 * directions.mT @ directions + 0.2 * np.eye(6))


def fit(values, components, steps, threads=1):
    return list(fit_mixture(values, components, steps, np.random.default_rng(2), Job(threads=threads)))


def test_the_density_is_scipys():
    mixture = planted()
    values = np.random.default_rng(1).normal(0, 2, (600, 6))
    densities = [multivariate_normal(cov=covariance).pdf(values) for covariance in mixture.covariances]
    assert np.allclose(mixture.log_density(values), np.log(mixture.weights @ densities))


@pytest.mark.parametrize("batch", [10_000, 3000])
def test_planted_components_are_recovered(batch, monkeypatch):
    monkeypatch.setattr(gaussian_mixture, "BATCH", batch)
    truth = planted()
    found, _ = fit(truth.sample(6000, np.random.default_rng(1)), 3, 25)[-1]
    order = np.argsort(-found.weights)
    assert np.allclose(found.weights[order], truth.weights, atol=0.03)
    errors = np.linalg.norm(found.covariances[order] - truth.covariances, axis=(1, 2))
    assert (errors < 0.12 * np.linalg.norm(truth.covariances, axis=(1, 2))).all()


def test_the_likelihood_rises_alike_on_any_number_of_threads():
    values = planted().sample(2000, np.random.default_rng(1))
    one, three = ([log_density for _, log_density in fit(values, 4, 10, threads)] for threads in (1, 3))
    assert one == three
    assert np.diff(one).min() > -1e-6


def test_white_noise_is_not_coded_below_its_entropy():
    seen, held_out = np.random.default_rng(1).normal(0, 20, (2, 4000, 8))
    mixture, _ = fit(seen, 5, 10)[-1]
    bits = -mixture.log_density(held_out).mean() / 8 / np.log(2)
    assert bits == pytest.approx(6.37, abs=0.02)
    assert bits > -multivariate_normal(cov=400 * np.eye(8)).logpdf(held_out).mean() / 8 / np.log(2)


def test_mostly_blank_patches_are_fitted_and_wholly_blank_ones_refused():
    values = np.zeros((500, 4))
    with pytest.raises(CompfeatError, match="blank"):
        fit(values, 3, 5)
    values[:20] = np.random.default_rng(1).normal(size=(20, 4))
    assert np.isfinite(fit(values, 6, 8)[-1][0].log_density(values)).all()
