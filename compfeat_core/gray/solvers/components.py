"""Karklin and Lewicki's variance components: Laplacian coefficients v of scale σ = exp(bias + Bs), Laplacian s."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.gray.solvers import orthogonal
from compfeat_core.gray.solvers.contrasts import LogCosh
from compfeat_core.runtime.job import Job, blocks

FLOOR = 0.01
"""Added to every magnitude, or a blank patch would drive its scales to 0."""
PRIOR = 2.0**0.5
"""The cost of |s|, for a Laplacian of variance 1."""
NOISE = np.pi**2 / 6
"""The variance of a Laplacian's log magnitude."""
MIN_LENGTH = 1.3
"""The least length of a unit's weights; shorter units seldom outweigh the prior, and so never learn."""
BLOCK = 256
BATCH = 2 * BLOCK
LEARNING_ITERATIONS = 15
RATE = 0.3
STARTING_STEPS = 10


@dataclass(frozen=True, eq=False)
class VarianceComponents:
    weights: np.ndarray
    """(units, coefficients) float32: the columns of B."""
    bias: np.ndarray
    """(coefficients,) float32."""

    def part(self, kept: np.ndarray) -> "VarianceComponents":
        """The model of only those coefficients that the mask `kept` marks."""
        return VarianceComponents(self.weights[:, kept], self.bias[kept])

    def log_scales(self, causes: np.ndarray) -> np.ndarray:
        """log σ, as in Williams (2018, slide 12), with a bias."""
        return causes @ self.weights + self.bias

    def infer(self, sizes: np.ndarray, iterations: int = 40) -> np.ndarray:
        """(n, units) the most probable s (slide 12) for `magnitudes` (n, coefficients). The problem is convex."""
        # Accelerated proximal steps. Each patch has its own step length, halved whenever a step overshoots.
        lengths = np.linalg.norm(self.weights, axis=1) + 1e-6
        directions = self.weights / lengths[:, None]
        overlap = float(np.linalg.eigvalsh(directions @ directions.T)[-1])
        rates = np.full((len(sizes), 1), 1 / overlap, np.float32)
        penalties = PRIOR / lengths
        scaled = sizes * np.exp(-self.bias)

        def cost(causes: np.ndarray, logs: np.ndarray) -> np.ndarray:
            return (logs + _ratios(scaled, logs)).sum(axis=1) + np.abs(causes) @ penalties

        causes = np.zeros((len(sizes), len(lengths)), np.float32)
        causes[:, 0] = np.log(scaled.mean(axis=1)) * directions[0].sum()
        ahead, ahead_logs = causes, (logs := causes @ directions)
        least = cost(causes, logs)
        for _ in range(iterations):
            fresh = ahead + rates * ((_ratios(scaled, ahead_logs) - 1) @ directions.T)
            limit = rates * penalties
            fresh -= np.clip(fresh, -limit, limit)
            fresh_logs = fresh @ directions
            costs = cost(fresh, fresh_logs)
            worse = ~(costs <= least)
            fresh[worse], fresh_logs[worse], costs[worse] = causes[worse], logs[worse], least[worse]
            rates *= np.where(worse, np.float32(0.5), np.float32(1.1))[:, None]
            ahead, ahead_logs = fresh + 0.4 * (fresh - causes), fresh_logs + 0.4 * (fresh_logs - logs)
            causes, logs, least = fresh, fresh_logs, costs
        return causes / lengths


def magnitudes(coefficients: np.ndarray) -> np.ndarray:
    """Float32 absolute values, kept off 0."""
    return np.abs(coefficients).astype(np.float32) + FLOOR


def negative_log_density(sizes: np.ndarray, log_scales: np.ndarray) -> float:
    """The mean negative log density of a coefficient, in nats, when its expected magnitude is exp(`log_scales`)."""
    return float(np.mean(log_scales + _ratios(sizes, log_scales), dtype=np.float64) + np.log(2))


def _ratios(sizes: np.ndarray, log_scales: np.ndarray) -> np.ndarray:
    return sizes * np.exp(-np.maximum(log_scales, -30))


def starting_components(sizes: np.ndarray, units: int, rng: np.random.Generator, job: Job) -> VarianceComponents:
    """ICA of the log magnitudes, which are Bs plus noise. The first unit is the strongest."""
    logs = job.call(lambda: np.log(sizes))
    mean = logs.mean(axis=0, dtype=np.float64).astype(np.float32)
    logs -= mean
    variances, axes = np.linalg.eigh(job.call(lambda: logs.T @ logs).astype(np.float64) / len(logs))
    variances, axes = np.maximum(variances[::-1][:units, None], 1e-6), axes.T[::-1][:units]
    weights = axes * np.sqrt(np.maximum(variances - NOISE, 0.05 * variances))
    # Overall contrast is far the strongest cause in photographs, and is not sparse: ICA would smear it over the rest.
    first = int(abs(axes[0].sum()) > 0.98 * len(mean) ** 0.5)
    if units - first > 1:
        white = job.call(lambda: logs @ (axes / np.sqrt(variances))[first:].T.astype(np.float32))
        start = orthogonal.random_rotation(units - first, rng)
        job.report("Starting the higher units")
        *_, (rotation, _) = orthogonal.minimize_contrast(start, white, LogCosh(len(start)), STARTING_STEPS, job)
        weights[first:] = rotation @ weights[first:]
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    weights *= np.maximum(lengths, MIN_LENGTH) / np.copysign(lengths, weights.sum(axis=1, keepdims=True))
    return VarianceComponents(weights[np.argsort(-lengths[:, 0])].astype(np.float32), mean + np.float32(np.euler_gamma))


def learn_components(
    start: VarianceComponents, sizes: np.ndarray, steps: int, rng: np.random.Generator, job: Job
) -> Iterator[tuple[VarianceComponents, float]]:
    """After each batch, the components and that batch's cost in bits a coefficient, at the most probable s.

    Each unit keeps its length: with s at its mode, longer weights always look better.
    """
    model, lengths = start, np.linalg.norm(start.weights, axis=1, keepdims=True)

    def pull(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        causes = model.infer(batch, LEARNING_ITERATIONS)
        logs = model.log_scales(causes)
        errors = np.minimum(_ratios(batch, logs) - 1, 20)
        cost = negative_log_density(batch, logs) + PRIOR * float(np.abs(causes).sum()) / batch.size
        return causes.T @ errors, (causes**2).sum(axis=0), errors.sum(axis=0), cost

    for step in range(steps):
        batch = sizes[rng.integers(len(sizes), size=BATCH)]
        parts = list(job.map(pull, [batch[block] for block in blocks(BATCH, BLOCK)]))
        slopes, use, errors, cost = (np.sum(column, axis=0) for column in zip(*parts, strict=True))
        rate = RATE * min(1, 2 * (1 - step / steps))
        weights = model.weights + rate * slopes / (use[:, None] + 0.02 * BATCH)
        weights *= lengths / np.linalg.norm(weights, axis=1, keepdims=True)
        model = replace(model, weights=weights, bias=model.bias + rate * errors / BATCH)
        yield model, float(cost / len(parts) / np.log(2))


def prediction_gain(
    model: VarianceComponents, learning: np.ndarray, sizes: np.ndarray, given: np.ndarray, job: Job
) -> float:
    """Bits saved on each coefficient outside `given` (a mask) when s is inferred from those inside it.

    The rival gives each patch one scale, from the same coefficients, and each coefficient its own mean from `learning`.
    """
    half = model.part(given)
    causes = np.concatenate(list(job.map(lambda block: half.infer(sizes[block][:, given]), blocks(len(sizes), BLOCK))))
    usual = (learning / learning.mean(axis=1, keepdims=True)).mean(axis=0)
    shared = np.log((sizes[:, given] / usual[given]).mean(axis=1, keepdims=True) * usual[~given])
    hidden = sizes[:, ~given]
    nats = negative_log_density(hidden, shared) - negative_log_density(hidden, model.part(~given).log_scales(causes))
    return nats / float(np.log(2))
