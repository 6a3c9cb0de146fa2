"""How strongly gray-level units respond to each image."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.gray.model import GrayImages
from compfeat_core.gray.models.rotations import FilterFit, PooledFit
from compfeat_core.job import Job
from compfeat_core.threads import serial_blas

STEP = 2
"""Pixels between windows: whitening leaves no finer detail to respond to."""
WINDOWS_PER_BLOCK = 4096


@serial_blas()
def unit_responses(fit: FilterFit, images: GrayImages, bands: int, job: Job) -> np.ndarray:
    """(images, bands, units) float32: the mean size of a filter's response, or of the root of a pool's energy."""
    side, weights = fit.filters.shape[-1], fit.filters.reshape(len(fit.filters), -1).astype(np.float32)
    pools = fit.pools if isinstance(fit, PooledFit) else np.arange(len(weights))[:, None]
    responses = np.zeros((len(images), bands, len(pools)), np.float32)

    def measure(image: int) -> None:
        gray = images.gray(image)
        if min(gray.shape) < side:
            return
        windows = sliding_window_view(gray - gray.mean(), (side, side))[::STEP, ::STEP]
        rows = max(WINDOWS_PER_BLOCK // windows.shape[1], 1)
        for band, within in enumerate(np.array_split(windows, bands)):
            for top in range(0, len(within), rows):
                job.check()
                energies = np.square(weights @ within[top : top + rows].reshape(-1, side * side).T)
                sizes = np.sqrt(sum(energies[members] for members in pools.T))
                responses[image, band] += sizes.sum(axis=1) / (len(within) * within.shape[1])

    for done, _ in enumerate(job.map(measure, range(len(images))), 1):
        job.report("Measuring the units' responses", done, len(images))
    return responses
