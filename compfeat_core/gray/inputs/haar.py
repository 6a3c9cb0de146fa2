"""The patches on which densities are compared: 8×8 pixels less their mean, in gray levels of 255.

Each is held as its 63 orthonormal Haar coefficients, so its density is the same as that of its pixels.
"""

from dataclasses import replace
from math import log

import numpy as np

from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.sampling import SampledWindows, sample_patches
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job

SIDE, DIMENSIONS, WHITE = 8, 63, 255
BITS = -1 / (DIMENSIONS * log(2))
"""From a log density in nats to bits for each dimension."""
_WAVES = [np.kron(np.eye(SIDE // 2 // half), np.repeat([1, -1], half)) / (2 * half) ** 0.5 for half in (4, 2, 1)]
HAAR = np.kron(*[np.vstack([np.full(SIDE, SIDE**-0.5), *_WAVES])] * 2)[1:]
"""(63, 64) from pixels to coefficients."""


def sample_haar_patches(images: GrayImages, settings: WindowSettings, job: Job) -> SampledWindows:
    """(n, 63) each. Pixels are dithered within their gray level, or a flat patch's density would be infinite."""
    patches, rng = sample_patches(images, SIDE, settings, job), np.random.default_rng([settings.seed, 2])
    parts = ((WHITE * each + rng.random(each.shape)) @ HAAR.T for each in (patches.learning, patches.held_out))
    return replace(patches, learning=next(parts), held_out=next(parts))
