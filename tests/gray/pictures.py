"""Small images with the statistics of photographs."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.stage import GrayStage
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import stages
from compfeat_core.runtime.job import Job, serial_blas

MODELS = {stage.model: stage for stage in stages() if isinstance(stage, GrayStage)}
SMALL = {
    "gray_patches": 3000,
    "gray_patch_size": 8,
    "gray_steps": 12,
    "variance_patch_size": 8,
    "variance_units": 6,
    "wavelet_scales": 2,
    "slow_patch_size": 8,
    "slow_dimensions": 10,
    "slow_units": 5,
    "module_side": 8,
    "cell_places": 3,
    "sprite_side": 80,
}


def settings_of(name, **values):
    """A model's settings, with those of `values` that it has."""
    group = MODELS[name].settings
    return group(**{key: value for key, value in values.items() if key in group.declared()})


def learn(name, images, settings):
    """A fit without its control, which would take as long again."""
    with serial_blas():
        return MODELS[name].learn(images, settings, Job(threads=1))


def small(name, **changes):
    return settings_of(name, **SMALL | changes)


class ArrayImages(GrayImages):
    """Gray images (height, width) that are in memory already."""

    def __init__(self, arrays, film=False):
        self.arrays = [np.asarray(array, np.float32) for array in arrays]
        corpus = Corpus.from_arrays([array > array.mean() for array in self.arrays])
        super().__init__(replace(corpus, previous=np.arange(len(corpus)) - 1) if film else corpus, ImageSettings())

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


def planted_film(seed, shape=(64, 80), frames=40, noise=0.01):
    """Frames; and for a ring in front of a cross, the mask and its corners. Both jump about, and often overlap."""
    rng = np.random.default_rng(seed)

    def texture(size):
        field = gaussian_filter(rng.standard_normal(size), 1)
        return (0.5 + 0.2 * field / field.std()).clip(0, 1)

    rows, columns = np.abs(np.indices((25, 25)) - 12)
    masks = (np.hypot(rows, columns) <= 12) & (np.hypot(rows, columns) > 3), (rows < 5) | (columns < 5)
    corners = rng.integers(-4, np.subtract(shape, 21), (2, frames, 2))
    film = np.pad(texture(shape), 4)[None].repeat(frames, axis=0)
    for mask, path in zip(masks[::-1], corners[::-1], strict=True):
        grays = texture(mask.shape)
        for frame, (top, left) in zip(film, path + 4, strict=True):
            frame[top : top + 25, left : left + 25][mask] = grays[mask]
    film = film[:, 4:-4, 4:-4] + noise * rng.standard_normal((frames, *shape))
    return film.clip(0, 1), list(zip(masks, corners, strict=True))


@cache
def images_for(name):
    return ArrayImages(planted_film(0, frames=20)[0], film=True) if MODELS[name].sample else leaf_images()
