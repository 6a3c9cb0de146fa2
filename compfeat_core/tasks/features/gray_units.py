"""How strongly gray-level units respond to each image."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.result import FilterFit, PooledFit
from compfeat_core.runtime.job import Job, checkpoint, serial_blas
from compfeat_core.runtime.parallel import parallel_map

STEP = 2
"""Pixels between windows: whitening leaves no finer detail to respond to."""
WINDOWS_PER_BLOCK = 4096


@serial_blas()
def unit_responses(fit: FilterFit, images: GrayImages, bands: int, job: Job) -> np.ndarray:
    """(images, bands, units) float32: the mean size of a filter's response, or of the root of a pool's energy."""
    pools = fit.pools if isinstance(fit, PooledFit) else np.arange(len(fit.filters))[:, None]
    responses = np.zeros((len(images), bands, len(pools)), np.float32)
    work = partial(_responses, fit.filters.astype(np.float32), pools, bands)
    for image, measured in enumerate(parallel_map(work, images.gray, range(len(images)), job)):
        responses[image] = measured
        job.report("Measuring the units' responses", image + 1, len(images))
    return responses


def _responses(filters: np.ndarray, pools: np.ndarray, bands: int, gray: np.ndarray) -> np.ndarray:
    side, responses = filters.shape[-1], np.zeros((bands, len(pools)), np.float32)
    if min(gray.shape) < side:
        return responses
    windows = sliding_window_view(gray - gray.mean(), (side, side))[::STEP, ::STEP]
    weights, rows = filters.reshape(len(filters), -1), max(WINDOWS_PER_BLOCK // windows.shape[1], 1)
    for band, within in enumerate(np.array_split(windows, bands)):
        for top in range(0, len(within), rows):
            checkpoint()
            energies = np.square(weights @ within[top : top + rows].reshape(-1, side * side).T)
            sizes = np.sqrt(sum(energies[members] for members in pools.T))
            responses[band] += sizes.sum(axis=1) / (len(within) * within.shape[1])
    return responses
