"""Small images with the statistics of photographs."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from compfeat_core.gray.model import GrayImages
from compfeat_core.gray.stage import GrayStage
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import stages

MODELS = {stage.member: stage.model for stage in stages() if isinstance(stage, GrayStage)}
SMALL = {
    "gray_patches": 3000,
    "gray_patch_size": 8,
    "gray_steps": 12,
    "variance_patch_size": 8,
    "variance_units": 6,
    "wavelet_scales": 2,
}


def settings_of(name, **values):
    """A model's settings, with those of `values` that it has."""
    group = MODELS[name].settings
    return group(**{key: value for key, value in values.items() if key in group.declared()})


def small(name, **changes):
    return settings_of(name, **SMALL | changes)


class ArrayImages(GrayImages):
    """Gray images (height, width) that are in memory already."""

    def __init__(self, arrays):
        self.arrays = [np.asarray(array, np.float32) for array in arrays]
        super().__init__(Corpus.from_arrays([array > array.mean() for array in self.arrays]), ImageSettings())

    def gray(self, image):
        return self.arrays[image]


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
