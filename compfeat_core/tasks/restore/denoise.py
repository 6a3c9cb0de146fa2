"""Noise is evened out, removed by the mixture, and then twice more by filters that the picture itself teaches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.restore.filters import SPAN, MixtureFilter, PatchGroupFilter
from compfeat_core.tasks.restore.noise import Noise, Stabilizer, relative_sigmas, sample_blocks, sample_pixels
from compfeat_core.tasks.restore.patches import SMALLEST, Tile, blend_tiles, extend

TILE = 330
STRIDE = 4
"""Between the patches that the mixture filters."""
FIRST = PatchGroupFilter(side=7, stride=7, members=48, ridge=0.7)
SECOND = PatchGroupFilter(side=9, stride=7, members=48, ridge=0.45)
BLUR = 2.5
"""In pixels: detail that is coarser than this comes from the picture at half the size."""
FEEDBACK = 0.4
"""The share of what the mixture removed that the first groups see again, to learn patterns that it does not know."""
MAX_NOISE = 5
"""In standard deviations. A greater change by the mixture is its ringing, around a star or a hot pixel."""


def noise_correction(
    planes: np.ndarray, noises: Sequence[Noise], mixture: GaussianMixture, missing: np.ndarray, job: Job
) -> np.ndarray:
    """Float32: what to add to `planes` (channels, height, width) to remove each one's noise.

    The `missing` pixels (height, width) must have been filled in, and are left out of all measurements.
    """
    pixels = [sample_pixels(plane, missing) for plane in planes]
    curves = [Stabilizer(noise, values) for noise, values in zip(noises, pixels, strict=True)]

    def stabilize(values: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.stack([curve.forward(channel) for curve, channel in zip(curves, values, strict=True)])

    sample = sample_blocks(planes, missing)
    sample = replace(sample, values=stabilize(sample.values))
    axes = sample.principal_axes()
    # The channels may share their noise, as do those of a gray picture that was saved in colour.
    if len(axes) > 1:
        axes /= relative_sigmas(sample, axes)[:, None]
    span = np.ptp(np.quantile(axes[0] @ stabilize(pixels), [0.001, 0.999]))
    first_filter = MixtureFilter(mixture, SPAN / max(span - 4, 2))  # the noise itself widens the span by about 4

    def correct(tile: Tile) -> np.ndarray:
        noisy = planes[:, *tile]
        turned = np.tensordot(axes, stabilize(extend(noisy)), 1)
        clean = np.tensordot(np.linalg.inv(axes), _remove_at_two_scales(turned, first_filter, job), 1)
        clean = clean[:, : noisy.shape[1], : noisy.shape[2]]
        return np.stack([curve.inverse(channel) for curve, channel in zip(curves, clean, strict=True)]) - noisy

    return blend_tiles(correct, planes.shape, TILE, job, "Removing noise")


def _remove_at_two_scales(planes: np.ndarray, first_filter: MixtureFilter, job: Job) -> np.ndarray:
    """Patches cannot see noise that is coarser than they are, so that is taken from the picture at half the size."""
    clean = _remove_white_noise(planes, first_filter, job)
    if min(planes.shape[1:]) < 2 * SMALLEST:
        return clean
    coarse = _remove_white_noise(2 * _halve(planes), first_filter, job) / 2  # halving halves the noise
    down, across = (_smooth_doubling(length) for length in planes.shape[1:])
    return clean + down @ (coarse - _halve(clean)) @ across.T


def _halve(planes: np.ndarray) -> np.ndarray:
    channels, height, width = len(planes), planes.shape[1] // 2, planes.shape[2] // 2
    return planes[:, : 2 * height, : 2 * width].reshape(channels, height, 2, width, 2).mean(axis=(2, 4))


def _smooth_doubling(length: int) -> np.ndarray:
    """(length, length // 2) enlarges one axis and blurs it."""
    distances = np.subtract.outer(np.arange(length), 2 * np.arange(length // 2) + 0.5) / BLUR
    weights = np.exp(-np.minimum(distances**2 / 2, 50))
    return weights / weights.sum(axis=1, keepdims=True)


def _remove_white_noise(planes: np.ndarray, first_filter: MixtureFilter, job: Job) -> np.ndarray:
    """Of variance 1, from (channels, height, width)."""
    means = planes.mean(axis=(1, 2), keepdims=True)
    # Single precision is twice as fast, but would lose the noise beside detail that is hundreds of times as strong.
    noisy = (planes - means).astype(np.float32 if np.ptp(planes[0]) < 300 else float)
    first = first_filter(noisy, STRIDE, job).clip(noisy - MAX_NOISE, noisy + MAX_NOISE)
    guide = FIRST(noisy, first + FEEDBACK * (noisy - first), job)
    return SECOND(noisy, guide, job, shift=3) + means
