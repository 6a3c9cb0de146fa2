"""Descent on the orthogonal group: the one solver of ICA, independent subspaces and topographic ICA.

A step is a skew matrix of angles, applied by Cayley's transform. Noisy steps on small batches cross the plateau
around a random start cheaply; then L-BFGS on all the patches, preconditioned by each pair's curvature, settles.
"""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np

from compfeat_core.gray.solvers.contrasts import ContrastFunction
from compfeat_core.runtime.job import Job, blocks

CHUNK = 512
"""Patches whose responses stay in the processor's cache."""
TASK = 2 * CHUNK
BATCH = 2 * TASK
ROUNDS = 6
BATCHES_PER_ROUND = 35
MOMENTUM = 0.7
FIRST_TURN = 0.7
"""The angle by which a batch's gradient would turn a typical unit, before the steps shrink."""
MEMORY = 10
RENEWAL = 10
"""Steps between estimates of the curvature."""
MAX_CURVATURE_PATCHES = 16 * TASK
CURVATURE_FLOOR = 0.2
"""Relative to the mean curvature; flatter pairs would take wild steps."""
MAX_ANGLE = 0.5
MAX_HALVINGS = 8
SETTLED = 5e-5
"""The fit ends when RENEWAL steps lower the objective by less than this share."""


def random_rotation(size: int, rng: np.random.Generator) -> np.ndarray:
    """(size, size) a random orthogonal matrix."""
    return np.linalg.qr(rng.standard_normal((size, size)))[0]


def evaluate(rotation: np.ndarray, data: np.ndarray, contrast: ContrastFunction, job: Job) -> tuple[float, np.ndarray]:
    """The objective on `data` (n, units), and (units, units) mean products of each slope with each response."""
    weights = rotation.astype(np.float32)

    def add_up(task: slice) -> tuple[float, np.ndarray]:
        rows, total, products = data[task], 0.0, np.zeros_like(weights)
        for chunk in _blocks(rows, CHUNK, contrast):
            responses = weights @ rows[chunk].T
            cost, slopes = contrast.cost_and_slopes(responses)
            total += cost
            products += slopes @ responses.T
        return total, products

    total, products = 0.0, np.zeros(rotation.shape)
    for cost, part in job.map(add_up, _blocks(data, TASK, contrast)):
        total += cost
        products += part
    count = len(data) * contrast.terms
    return total / count, products / count


def pair_curvature(rotation: np.ndarray, data: np.ndarray, contrast: ContrastFunction, job: Job) -> np.ndarray:
    """(units, units) the objective's second derivative by the angle between each two units."""
    weights = rotation.astype(np.float32)

    def add_up(task: slice) -> np.ndarray:
        rows = data[task]
        return np.sum([contrast.curvature(weights @ rows[chunk].T) for chunk in _blocks(rows, CHUNK, contrast)], axis=0)

    curvature = sum(job.map(add_up, _blocks(data, TASK, contrast)), np.zeros(rotation.shape))
    return (curvature + curvature.T) / (len(data) * contrast.terms)


def cayley_step(rotation: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The rotation, turned by a skew matrix of angles; both are (units, units)."""
    return np.linalg.solve(np.eye(len(angles)) - angles / 2, rotation + angles @ rotation / 2)


def minimize_contrast(
    start: np.ndarray, data: np.ndarray, contrast: ContrastFunction, job: Job
) -> Iterator[tuple[np.ndarray, float]]:
    """The rotation (units, units) and its objective, at the start and after each step, until it settles.

    The rows of `data` (n, units) must be white and in random order. A round of small batches counts as one step.
    """
    rotation, velocity = start, np.zeros_like(start)
    batches = ROUNDS * BATCHES_PER_ROUND
    for batch in range(batches):
        if batch % BATCHES_PER_ROUND == 0:
            yield rotation, evaluate(rotation, data, contrast, job)[0]
        first = _whole(batch * BATCH % max(len(data) - BATCH, 1), contrast)
        products = evaluate(rotation, data[first : first + BATCH // CHUNK * _whole(CHUNK, contrast)], contrast, job)[1]
        gradient = products - products.T
        gradient *= len(start) ** 0.5 / (np.linalg.norm(gradient) + 1e-30)
        velocity = MOMENTUM * velocity - (1 - MOMENTUM) * gradient
        rotation = cayley_step(rotation, FIRST_TURN * min(1, 1.5 * (1 - batch / batches)) * velocity)
    yield from minimize_lbfgs(rotation, data, contrast, job)


def minimize_lbfgs(
    start: np.ndarray, data: np.ndarray, contrast: ContrastFunction, job: Job
) -> Iterator[tuple[np.ndarray, float]]:
    """As `minimize_contrast`, by L-BFGS alone: the objective never rises."""
    rotation = start
    value, products = evaluate(rotation, data, contrast, job)
    gradient = products - products.T
    memory: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    recent = deque([value], maxlen=RENEWAL + 1)
    yield rotation, value
    for step in itertools.count():
        if step % RENEWAL == 0:
            curvature = np.abs(pair_curvature(rotation, data[: _whole(MAX_CURVATURE_PATCHES, contrast)], contrast, job))
            curvature = np.maximum(curvature, CURVATURE_FLOOR * curvature.mean() + 1e-12)
        angles = _direction(gradient, curvature, memory)
        angles *= MAX_ANGLE / max(np.abs(angles).max(), MAX_ANGLE)
        for _ in range(MAX_HALVINGS):
            trial = cayley_step(rotation, angles)
            trial_value, products = evaluate(trial, data, contrast, job)
            if trial_value < value:
                break
            angles /= 2
        else:
            return
        change = products - products.T - gradient
        if np.vdot(angles, change) > 0:
            memory.append((angles, change))
        rotation, value, gradient = trial, trial_value, gradient + change
        yield rotation, value
        recent.append(value)
        if len(recent) > RENEWAL and recent[0] - value < SETTLED * value:
            return


def _whole(count: int, contrast: ContrastFunction) -> int:
    return count - count % contrast.span


def _blocks(rows: np.ndarray, size: int, contrast: ContrastFunction) -> list[slice]:
    return blocks(len(rows), size // CHUNK * _whole(CHUNK, contrast))


def _direction(gradient: np.ndarray, curvature: np.ndarray, memory: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion, over remembered steps and the changes of gradient that they made."""
    direction = -gradient
    shares = []
    for step, change in reversed(memory):
        shares.append(np.vdot(step, direction) / np.vdot(step, change))
        direction -= shares[-1] * change
    direction /= curvature
    if memory:
        step, change = memory[-1]
        direction *= np.vdot(step, change) / np.vdot(change, change / curvature)
    for (step, change), share in zip(memory, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
