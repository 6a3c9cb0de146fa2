"""Folders of pictures whose edges lean a known way."""

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.making import folder_of

SMOOTHNESS = {"upright": (12, 3), "lying": (3, 12), "round": (4, 4)}
UPRIGHT_EDGE, LYING_EDGE = [[0, 0, 219], [1, 0, 219]], [[0, 0, 448], [0, 1, 448]]


def pictures(smoothness, count, seed, shape=(72, 72)):
    random = np.random.default_rng(seed)
    fields = (gaussian_filter(random.normal(size=shape), smoothness) for _ in range(count))
    return [255 * (field - field.min()) / np.ptp(field) for field in fields]


def three_folders(parent, count=12):
    return [
        folder_of(parent / name, pictures(each, count, seed)) for seed, (name, each) in enumerate(SMOOTHNESS.items())
    ]
