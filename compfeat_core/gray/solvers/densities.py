"""The models of patches as densities, each of which can score vectors, draw them and denoise them.

All are Gaussian once some hidden variances are given, and they differ in how those variances go together.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture, posterior
from compfeat_core.runtime.job import Job

DRAWS = 32
"""For each vector's importance-weighted bound (Burda, Grosse and Salakhutdinov 2016), which more would tighten."""
PASSES, EM_STEPS, BATCH = 3, 12, 2000


@dataclass(frozen=True, eq=False)
class LinearDensity(ABC):
    """A sum of basis functions, whose Gaussian coefficients have random variances."""

    basis: np.ndarray
    """(k, d)."""

    @abstractmethod
    def draw_variances(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, k) from the prior."""

    @abstractmethod
    def wiener_variances(self, seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Those under which a Gaussian prior would shrink `seen` as this one does. All three are (n, k)."""

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, d) independent draws."""
        return rng.normal(0, np.sqrt(self.draw_variances(count, rng))) @ self.basis

    def denoise(self, noisy: np.ndarray, sigma: float) -> np.ndarray:
        """(n, d) about the posterior means of vectors that were seen through white noise of deviation `sigma`."""
        return self.propagate(noisy, sigma)[0]

    def propagate(self, noisy: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The denoised vectors (n, d); and what they say of each coefficient, as a value and its noise variance (n, k).

        This is expectation propagation (Minka 2001), with zero-mean sites that match the posterior means.
        """
        variances = np.square(noisy @ np.linalg.pinv(self.basis)).mean(axis=1, keepdims=True).repeat(len(self.basis), 1)
        for step in range(PASSES + 1):
            precisions = np.linalg.inv(self._covariances(variances, sigma))
            pulls = (precisions @ noisy[..., None])[..., 0]
            if step < PASSES:
                weights = precisions.reshape(len(noisy), -1) @ self._outer.T
                seen, noise = pulls @ self.basis.T / weights, np.maximum(1 / weights - variances, 1e-6 * variances)
                variances = self.wiener_variances(seen, noise)
        return noisy - sigma**2 * pulls, seen, noise

    @cached_property
    def _outer(self) -> np.ndarray:
        return np.einsum("ki,kj->kij", self.basis, self.basis).reshape(len(self.basis), -1)

    def _covariances(self, variances: np.ndarray, sigma: float) -> np.ndarray:
        size = self.basis.shape[1]
        return (variances @ self._outer).reshape(-1, size, size) + sigma**2 * np.eye(size)


@dataclass(frozen=True, eq=False)
class PooledDensity(LinearDensity):
    """Consecutive coefficients form equal pools, and each pool draws its variance independently of the others."""

    variances: np.ndarray
    """(scales,) those that it may draw."""
    chances: np.ndarray
    """(pools, scales)."""

    @classmethod
    def fit(cls, basis: np.ndarray, size: int, values: np.ndarray) -> "PooledDensity":
        """With pools of `size`, and chances fitted by EM to `values` (n, d)."""
        coefficients, step = values @ np.linalg.pinv(basis), 1.3 / size**0.4
        variances = np.mean(coefficients**2) * np.exp(step * np.arange(-11 // step, 5 / step))
        pools = len(basis) // size
        start = cls(basis, variances, np.ones((pools, len(variances))))
        odds, chances = start.responsibilities(coefficients)[0].swapaxes(0, 1).astype(np.float32), start.chances
        for _ in range(10 * EM_STEPS):
            chances = chances * ((1 / (odds @ chances[..., None].astype(np.float32))).mT @ odds)[:, 0] / len(values)
            chances = np.maximum(chances, 1e-6)
        return replace(start, chances=chances / chances.sum(axis=1, keepdims=True))

    def responsibilities(self, seen: np.ndarray, noise: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
        """(n, pools, scales) each variance's posterior, and (n,) the log density, for coefficients (n, k)."""
        total = self.variances + np.expand_dims(noise, -1)
        logs = np.square(seen)[..., None] / total + np.log(2 * np.pi * total)
        logs = logs.reshape(len(seen), len(self.chances), -1, len(self.variances)).sum(axis=2)
        shares, log_density = posterior((np.log(self.chances) - logs / 2).reshape(-1, len(self.variances)))
        return shares.reshape(logs.shape), log_density.reshape(len(seen), -1).sum(axis=1)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """(n,) in nats, for `values` (n, d)."""
        return self.responsibilities(values @ np.linalg.inv(self.basis))[1] - np.linalg.slogdet(self.basis)[1]

    def draw_variances(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = np.column_stack([rng.choice(self.variances, count, p=each) for each in self.chances])
        return drawn.repeat(len(self.basis) // len(self.chances), axis=1)

    def wiener_variances(self, seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
        shares = self.responsibilities(seen, noise)[0].repeat(len(self.basis) // len(self.chances), axis=1)
        shares /= self.variances + noise[..., None]
        return shares @ self.variances / shares.sum(axis=2)


@dataclass(frozen=True, eq=False)
class OvercompleteDensity(PooledDensity):
    """More independent coefficients than dimensions, and white noise of deviation `residual`."""

    residual: float

    def refit(self, values: np.ndarray, job: Job) -> "OvercompleteDensity":
        """With one set of chances for all the coefficients, by EM on `values` (n, d)."""
        model = self
        for _ in range(EM_STEPS // 3):
            shares = job.call(lambda: model._propose(values[: BATCH // 2]))  # noqa: B023 (called at once)
            model = replace(model, chances=np.tile(shares.mean(axis=(0, 1)), (len(self.basis), 1)))
        return model

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """(n,) a lower bound in expectation. The variances are drawn, and the coefficients integrated out."""
        shares, rng, logs = self._propose(values), np.random.default_rng(0), []
        ends = shares.cumsum(axis=2)[..., :-1]
        for _ in range(DRAWS):
            drawn = (rng.random((*shares.shape[:2], 1)) > ends).sum(axis=2)
            odds = np.take_along_axis(self.chances / shares, drawn[..., None], 2)
            covariances = self._covariances(self.variances[drawn], self.residual)
            logs.append(_gaussian_log_density(covariances, values) + np.log(odds).sum(axis=(1, 2)))
        return posterior(np.column_stack(logs))[1] - np.log(DRAWS)

    def _propose(self, values: np.ndarray) -> np.ndarray:
        return self.responsibilities(*self.propagate(values, self.residual)[1:])[0]


@dataclass(frozen=True, eq=False)
class LogNormalDensity(LinearDensity):
    """The coefficients' log variances are bias + causes @ loadings, for standard Gaussian causes."""

    loadings: np.ndarray
    """(causes, k)."""
    bias: np.ndarray
    """(k,)."""

    @classmethod
    def fit(cls, basis: np.ndarray, reach: np.ndarray, values: np.ndarray, job: Job) -> "LogNormalDensity":
        """By Monte Carlo EM on `values` (n, d). The mask `reach` (causes, k) says which loadings are not 0."""
        squares = np.square(values @ np.linalg.inv(basis))
        logs, rng = np.log(squares), np.random.default_rng(0)
        # The log square of a standard Gaussian has mean −1.27 and variance π²/2.
        spreads, axes = np.linalg.eigh(np.cov(logs.T) - np.pi**2 / 2 * np.eye(len(basis)))
        spreads = spreads.clip(1e-3)
        strongest = (axes * spreads**0.5).T[::-1][: len(reach)]
        start = strongest if reach.all() else reach * (spreads.sum() / reach.sum()) ** 0.5
        model, free = cls(basis, start, logs.mean(axis=0) + 1.27), np.vstack([reach, np.ones(len(basis))]).T
        for _ in range(EM_STEPS):
            job.check()
            batch = squares[rng.integers(len(squares), size=min(BATCH, len(squares)))]
            causes, weights = model._draw_causes(batch, DRAWS // 8, rng)
            shares, terms = posterior(weights)[0].reshape(-1, 1), np.insert(np.vstack(list(causes)), len(reach), 1, 1)
            errors = np.minimum(batch[:, None] / model._variances(causes), 20).reshape(len(terms), -1) - 1
            # One step of Fisher scoring, for each coefficient over its own causes.
            gram = (terms.T @ (shares * terms)) * free[:, None] * free[..., None] + np.eye(free.shape[1])
            step = np.linalg.solve(gram, (errors.T @ (shares * terms) * free)[..., None])[..., 0].T
            model = replace(model, loadings=model.loadings + step[:-1], bias=model.bias + step[-1])
        return model

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """(n,) a lower bound in expectation, for `values` (n, d)."""
        weights = self._draw_causes(np.square(values @ np.linalg.inv(self.basis)), DRAWS, np.random.default_rng(0))[1]
        return posterior(weights)[1] - np.log(DRAWS) - np.linalg.slogdet(self.basis)[1]

    def draw_variances(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._variances(rng.standard_normal((count, len(self.loadings))))

    def wiener_variances(self, seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return self._variances(self._most_probable(seen**2, noise))

    def _variances(self, causes: np.ndarray) -> np.ndarray:
        return np.exp(self.bias + causes @ self.loadings)

    def _most_probable(self, squares: np.ndarray, noise: np.ndarray | float = 0) -> np.ndarray:
        """(n, causes) by damped Fisher scoring."""
        causes = np.zeros((len(squares), len(self.loadings)))
        rate = 0.5 * np.linalg.inv(np.eye(len(self.loadings)) + self.loadings @ self.loadings.T / 2)
        for _ in range(30):
            total = (variances := self._variances(causes)) + noise
            causes += ((variances / total * (np.minimum(squares / total, 8) - 1) / 2) @ self.loadings.T - causes) @ rate
        return causes

    def _draw_causes(self, squares: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(n, count, causes) from Laplace's approximation to the posterior, and (n, count) their log weights."""
        mode = self._most_probable(squares)
        bends = self.loadings * (squares / self._variances(mode) / 2)[:, None]
        root = np.linalg.cholesky(np.eye(len(self.loadings)) + bends @ self.loadings.T)
        white = rng.standard_normal((*mode.shape, count))
        causes = mode[:, None] + np.linalg.solve(root.mT, white).mT
        variances = self._variances(causes)
        costs = (squares[:, None] / variances + np.log(2 * np.pi * variances)).sum(axis=2)
        costs += np.square(causes).sum(axis=2)
        return causes, (np.square(white).sum(axis=1) - costs) / 2 - np.log(root.diagonal(0, 1, 2)).sum(axis=1)[:, None]


Density = GaussianMixture | PooledDensity | OvercompleteDensity | LogNormalDensity


def _gaussian_log_density(covariances: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n,) of each vector under its own covariance. The last row of a bordered Cholesky factor whitens it."""
    bordered = np.pad(covariances, ((0, 0), (0, 1), (0, 1)), constant_values=1e30)
    bordered[:, -1, :-1] = bordered[:, :-1, -1] = values
    root = np.linalg.cholesky(bordered)
    spreads = (2 * np.pi) ** 0.5 * root.diagonal(0, 1, 2)[:, :-1]
    return -(np.square(root[:, -1, :-1]) / 2 + np.log(spreads)).sum(axis=1)
