"""Descent on the orthogonal group: the one solver of ICA, independent subspaces and topographic ICA.

It is stochastic gradient descent with momentum. Each batch gives a skew matrix of angles, applied by Cayley's
transform. Large turns first carry it across plateaus and out of shallow minima, and then they shrink to nothing.
"""

from collections.abc import Iterator

import numpy as np

from compfeat_core.gray.solvers.contrasts import ContrastFunction
from compfeat_core.runtime.job import Job, blocks

BLOCK = 1024
"""Patches that one thread takes at a time."""
BATCH = 2 * BLOCK
BATCHES_PER_STEP, MAX_STEPS = 20, 50
MOMENTUM = 0.7
FIRST_TURN = 0.7
"""The angle by which a batch's gradient would turn a typical unit, before the steps shrink."""


def random_rotation(size: int, rng: np.random.Generator) -> np.ndarray:
    """(size, size) a random orthogonal matrix."""
    return np.linalg.qr(rng.standard_normal((size, size)))[0]


def evaluate(rotation: np.ndarray, data: np.ndarray, contrast: ContrastFunction, job: Job) -> tuple[float, np.ndarray]:
    """The objective on `data` (n, units), and (units, units) mean products of each slope with each response."""
    weights = rotation.astype(np.float32)

    def add_up(block: slice) -> tuple[float, np.ndarray]:
        responses = weights @ data[block].T
        cost, slopes = contrast.cost_and_slopes(responses)
        return cost, slopes @ responses.T

    costs, products = zip(*job.map(add_up, blocks(len(data), _whole(BLOCK, contrast))), strict=True)
    count = len(data) * contrast.terms
    return sum(costs) / count, np.sum(products, axis=0, dtype=float) / count


def cayley_step(rotation: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The rotation, turned by a skew matrix of angles; both are (units, units)."""
    return np.linalg.solve(np.eye(len(angles)) - angles / 2, rotation + angles @ rotation / 2)


def minimize_contrast(
    start: np.ndarray, data: np.ndarray, contrast: ContrastFunction, steps: int, job: Job
) -> Iterator[tuple[np.ndarray, float]]:
    """The rotation (units, units) and its objective, at the start and after each of up to MAX_STEPS `steps`.

    The rows of `data` (n, units) must be white and in random order. A step's objective is the mean over its batches.
    """
    rotation, velocity, values = start, np.zeros_like(start), []
    batches, size = min(steps, MAX_STEPS) * BATCHES_PER_STEP, BATCH // BLOCK * _whole(BLOCK, contrast)
    yield rotation, evaluate(rotation, data, contrast, job)[0]
    for batch in range(batches):
        first = _whole(batch * BATCH % max(len(data) - BATCH, 1), contrast)
        value, products = evaluate(rotation, data[first : first + size], contrast, job)
        values.append(value)
        gradient = products - products.T
        gradient *= len(start) ** 0.5 / (np.linalg.norm(gradient) + 1e-30)
        velocity = MOMENTUM * velocity - (1 - MOMENTUM) * gradient
        rotation = cayley_step(rotation, FIRST_TURN * min(1, 1.5 * (1 - batch / batches)) * velocity)
        if len(values) == BATCHES_PER_STEP:
            yield rotation, float(np.mean(values))
            values.clear()


def _whole(count: int, contrast: ContrastFunction) -> int:
    """Rounded down, so that patches that belong together are not parted."""
    return count - count % contrast.span
