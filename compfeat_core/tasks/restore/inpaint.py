"""Missing pixels are guessed from a picture of half the size, then refined by removing less and less "noise"."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.restore.filters import SPAN, MixtureFilter
from compfeat_core.tasks.restore.noise import sample_blocks, sample_pixels
from compfeat_core.tasks.restore.patches import Tile, blend_tiles, extend

TILE = 250
STRIDE = 4
SIGMAS = np.geomspace(50, 3, 16)
"""In the mixture's gray levels."""
AVERAGED = 4
"""The result is the mean of so many last steps, whose patches lie on different grids."""
RELAXATION = 1.8
"""Known pixels are put back with this much overshoot, which pulls their missing neighbours along faster."""

_cached_filter = lru_cache(len(SIGMAS) + 1)(MixtureFilter)


def inpaint(
    planes: np.ndarray, missing: np.ndarray, sigma: float, mixture: GaussianMixture, job: Job
) -> Iterator[np.ndarray]:
    """Row by row, values (channels, n) for the `missing` pixels of `planes` (channels, height, width).

    `sigma` is the noise of the known pixels, in their own units.
    """
    pixels = np.stack([sample_pixels(plane, missing) for plane in planes])
    low, high = pixels.min(axis=1, keepdims=True), pixels.max(axis=1, keepdims=True)
    axes, centre = sample_blocks(planes, missing).principal_axes(), pixels.mean(axis=1, keepdims=True)
    unit = (np.ptp(np.quantile(axes[0] @ pixels, [0.001, 0.999])) or np.max(high - low) or 1) / SPAN
    levels = np.empty(planes.shape, np.float32)
    for row, lacking in enumerate(missing):
        levels[:, row] = axes @ np.where(lacking, 0, planes[:, row] - centre) / unit
    steps = [(each, _cached_filter(mixture, each)) for each in np.maximum(SIGMAS, sigma / unit).tolist()]
    _fill(levels, missing, steps, job)
    for row, lacking in enumerate(missing):
        yield np.clip(unit * axes.T @ levels[:, row, lacking] + centre, low, high)


def _fill(planes: np.ndarray, missing: np.ndarray, steps: list[tuple[float, MixtureFilter]], job: Job) -> None:
    """In place. The missing pixels start as 0."""
    half, counts = _block_sums(planes), _block_sums((~missing).astype(np.uint8))
    half /= np.maximum(counts, 1)
    if not counts.all():
        _fill(half, counts == 0, steps[::2], job)
    for plane, coarse in zip(planes, half, strict=True):
        np.copyto(plane, coarse.repeat(2, 0).repeat(2, 1)[: len(plane), : plane.shape[1]], where=missing)

    def correct(tile: Tile) -> np.ndarray | None:
        start, lacking = planes[:, *tile], missing[tile]
        if not lacking.any():
            return None
        refined = _anneal(extend(start), extend(~lacking[None]), steps, job)
        return lacking * (refined[:, : len(lacking), : lacking.shape[1]] - start)

    planes += blend_tiles(correct, planes.shape, TILE, job, "Filling in")


def _block_sums(values: np.ndarray) -> np.ndarray:
    """Over 2×2 blocks of the last two axes."""
    for axis in (-2, -1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], 2), axis, values.dtype)
    return values


def _anneal(start: np.ndarray, known: np.ndarray, steps: list[tuple[float, MixtureFilter]], job: Job) -> np.ndarray:
    estimate, estimates = start, []
    for step, (sigma, mixture_filter) in enumerate(steps):
        noisy = (estimate + RELAXATION * known * (start - estimate)) / sigma
        estimate = sigma * mixture_filter(noisy, STRIDE, job, shift=step)
        estimates.append(estimate)
    return np.mean(estimates[-AVERAGED:], axis=0)
