"""Small images with the statistics of photographs."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from compfeat_core.gray.model import ArrayImages
from compfeat_core.gray.settings import GraySettings

SMALL = GraySettings(
    gray_patches=3000, gray_patch_size=8, gray_steps=12, variance_patch_size=8, variance_units=6, wavelet_scales=2
)


def dead_leaves(shape, seed, leaves=40):
    """Turned rectangles that hide each other."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    gray = np.zeros(shape)
    for _ in range(leaves):
        offsets = (columns - rng.uniform(0, shape[1]) + 1j * (rows - rng.uniform(0, shape[0]))) * np.exp(
            1j * rng.uniform(0, np.pi)
        )
        gray[(abs(offsets.real) < rng.uniform(10, 70)) & (abs(offsets.imag) < rng.uniform(5, 25))] = rng.random()
    return gaussian_filter(gray, 0.6) + 0.01 * rng.standard_normal(shape)


@cache
def leaf_images():
    return ArrayImages([dead_leaves((100 + 7 * seed, 150), seed) for seed in range(4)])
