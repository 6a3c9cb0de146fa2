"""A mixture of zero-mean Gaussians with full covariances, the patch prior of Zoran and Weiss (2011)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job, blocks

BLOCK = 512
"""Vectors at a time: their products of pairs then stay in the processor's cache."""
BATCH = 40_000
"""The most vectors that one step of EM looks at."""
MEMORY = 0.5
"""The share of the old statistics that a step keeps when it sees only a part of the data."""
DIRECTIONS, JUDGES = 256, 4000
"""The most candidates by direction for the start of EM, and the most vectors that choose between candidates."""
RIDGE = 1e-4
"""Of the data's variance, added to each covariance: on blank paper the likelihood would grow without end."""


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    weights: np.ndarray
    """(components,) which sum to 1."""
    covariances: np.ndarray
    """(components, d, d)"""

    def log_joint(self, values: np.ndarray) -> np.ndarray:
        """(n, components) log of weight times density, in nats, for `values` (n, d). Float32 stays float32."""
        values = values.astype(np.result_type(values, np.float32), copy=False)
        forms, offsets = (each.astype(values.dtype, copy=False) for each in self._quadratic_forms)
        return np.vstack([pair_products(values[part]).T @ forms for part in blocks(len(values), BLOCK)]) + offsets

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """(n,) in nats, for `values` (n, d)."""
        return posterior(self.log_joint(values))[1]

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        """(count, d) independent draws."""
        chosen = random.choice(len(self.weights), count, p=self.weights)
        values = random.standard_normal((count, self.covariances.shape[1]))
        for component, root in enumerate(np.linalg.cholesky(self.covariances)):
            values[chosen == component] @= root.T
        return values

    def denoise(self, noisy: np.ndarray, sigma: float) -> np.ndarray:
        """(n, d) the posterior means of vectors that were seen through white noise of deviation `sigma`."""
        seen = self.transformed(np.eye(noisy.shape[1]), sigma**2)
        parts = zip(posterior(seen.log_joint(noisy))[0].T, np.linalg.inv(seen.covariances), strict=True)
        return noisy - sigma**2 * sum(share[:, None] * (noisy @ precision) for share, precision in parts)

    def transformed(self, matrix: np.ndarray, noise: float = 0) -> "GaussianMixture":
        """The mixture of `matrix` (e, d) times a draw, plus white noise of variance `noise`."""
        return GaussianMixture(self.weights, matrix @ self.covariances @ matrix.T + noise * np.eye(len(matrix)))

    @cached_property
    def _quadratic_forms(self) -> tuple[np.ndarray, np.ndarray]:
        """A log density is linear in the products of pairs, so one matrix product scores every component."""
        rows, columns = np.triu_indices(self.covariances.shape[1])
        forms = np.linalg.inv(self.covariances)[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        return forms.T, np.log(self.weights) - np.linalg.slogdet(2 * np.pi * self.covariances)[1] / 2


def pair_products(values: np.ndarray) -> np.ndarray:
    """(d (d + 1) / 2, n) the upper triangle of the outer product of each of `values` (n, d)."""
    columns, size = np.ascontiguousarray(values.T), values.shape[1]
    products, end = np.empty((size * (size + 1) // 2, len(values)), values.dtype), 0
    for row in range(size):
        start, end = end, end + size - row
        np.multiply(columns[row], columns[row:], out=products[start:end])
    return products


def posterior(log_joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Responsibilities (n, components) and log densities (n,), from `log_joint` (n, components)."""
    peak = log_joint.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(log_joint - peak, -50))  # denormal numbers would slow all that follows
    total = odds.sum(axis=1, keepdims=True)
    return odds / total, (peak + np.log(total))[:, 0]


def fit_mixture(
    values: np.ndarray, components: int, steps: int, random: np.random.Generator, job: Job
) -> Iterator[tuple[GaussianMixture, float]]:
    """Each of `steps` iterates of EM on `values` (n, d), with its mean log density on the vectors of that step.

    Beyond `BATCH` vectors, a step takes a new random batch and updates running statistics (stepwise EM).
    """
    if len(values) <= components or not values.any():
        raise CompfeatError(f"A mixture of {components} components needs more patches than that, not all blank.")
    ridge = RIDGE * float(np.square(values[:: 1 + len(values) // BATCH], dtype=float).mean())
    stepwise = len(values) > BATCH

    def next_batch() -> np.ndarray:
        return (values[random.choice(len(values), BATCH, replace=False)] if stepwise else values).astype(float)

    mixture = _initial_mixture(next_batch(), components, ridge, random)
    running = 0.0
    for _ in range(steps):
        batch = next_batch()
        statistics, log_density = _expectation(mixture, batch, job)
        yield mixture, log_density
        running = MEMORY * stepwise * running + statistics
        mixture = _maximization(running, values.shape[1], ridge)


def _initial_mixture(values: np.ndarray, components: int, ridge: float, random: np.random.Generator) -> GaussianMixture:
    """Of many candidates, take in turn the one that most helps held-out vectors. From chance EM would often stick."""
    judges, rest = np.split(random.permutation(values), [min(len(values) // 2, JUDGES)])
    shape = rest.T @ rest / len(rest) + ridge * np.eye(values.shape[1])
    # Candidates are vectors of like contrast, or of like direction.
    sets = np.array_split(values[np.argsort(np.square(values).sum(axis=1), kind="stable")], components)
    directions = rest / np.sqrt(np.square(rest).sum(axis=1, keepdims=True) + ridge)
    for seed in random.choice(directions, min(8 * components, DIRECTIONS)):
        sets.append(rest[np.argsort(-abs(directions @ seed))[: 1 + len(rest) // (3 * components)]])
    moments = np.array([members.T @ members / len(members) for members in sets])
    scales = np.einsum("kii->k", moments)[:, None, None] / shape.trace()
    candidates = moments + 0.02 * scales * shape + ridge * np.eye(len(shape))

    scores = GaussianMixture(np.ones(len(candidates)), candidates).log_joint(judges)
    best = GaussianMixture(np.ones(1), shape[None]).log_joint(judges)
    chosen: list[int] = []
    for _ in range(components):
        totals = np.maximum(scores, best).sum(axis=0)
        totals[chosen] = -np.inf
        chosen.append(int(totals.argmax()))
        best = np.maximum(best, scores[:, chosen[-1:]])
    return GaussianMixture(np.full(components, 1 / components), candidates[chosen])


def _expectation(mixture: GaussianMixture, values: np.ndarray, job: Job) -> tuple[np.ndarray, float]:
    """(components, 1 + pairs) expected counts beside expected sums of products; and the mean log density."""
    forms, offsets = mixture._quadratic_forms

    def of_block(part: slice) -> tuple[np.ndarray, float]:
        products = pair_products(values[part]).T
        shares, log_density = posterior(products @ forms + offsets)
        return np.column_stack([shares.sum(axis=0), shares.T @ products]), log_density.sum()

    statistics, total = np.zeros((len(offsets), 1 + len(forms))), 0.0
    for sums, log_density in job.map(of_block, blocks(len(values), BLOCK)):
        statistics += sums
        total += log_density
    return statistics, total / len(values)


def _maximization(statistics: np.ndarray, size: int, ridge: float) -> GaussianMixture:
    counts, (rows, columns) = statistics[:, 0], np.triu_indices(size)
    covariances = np.empty((len(counts), size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = statistics[:, 1:] / counts[:, None]
    return GaussianMixture(counts / counts.sum(), covariances + ridge * np.eye(size))
