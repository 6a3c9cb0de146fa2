"""Patches in other coordinates: whitened, as in Hyvärinen and Hoyer (2000), or as Haar coefficients."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import GrayImages, SampledWindows
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job, blocks

MIN_VARIANCE = 1e-9
"""Relative to the first component's; anything less is rounding error."""
BLOCK = 4096

SIDE, DIMENSIONS, WHITE = 8, 63, 255
"""Densities are compared on patches of 8×8 pixels less their mean, in gray levels of 255."""
BITS = -1 / (DIMENSIONS * log(2))
"""From a log density in nats to bits for each dimension."""
_WAVES = [np.kron(np.eye(SIDE // 2 // half), np.repeat([1, -1], half)) / (2 * half) ** 0.5 for half in (4, 2, 1)]
HAAR = np.kron(*[np.vstack([np.full(SIDE, SIDE**-0.5), *_WAVES])] * 2)[1:]
"""(63, 64) from pixels to coefficients. It is orthonormal, and so changes no density."""


@dataclass(frozen=True, eq=False)
class WhitenedPatches:
    learning: np.ndarray
    """(n, dimensions) float32, with the identity as its second moment."""
    held_out: np.ndarray
    """(m, dimensions) float32."""
    whitening: np.ndarray
    """(dimensions, side, side) filters, by falling variance."""
    colouring: np.ndarray
    """(dimensions, side, side) what each dimension adds to a patch."""

    def filters(self, rows: np.ndarray) -> np.ndarray:
        """(k, side, side) float32 weights on pixels, for (k, dimensions) weights on whitened patches."""
        return np.tensordot(rows, self.whitening, 1).astype(np.float32)

    def basis(self, rows: np.ndarray) -> np.ndarray:
        """(k, side, side) float32 patches, for (k, dimensions) whitened ones."""
        return np.tensordot(rows, self.colouring, 1).astype(np.float32)


def second_moment(rows: np.ndarray, job: Job) -> np.ndarray:
    """(d, d) float64: the mean outer product of `rows` (n, d)."""
    parts = (rows[block].astype(np.float64) for block in blocks(len(rows), BLOCK))
    return sum(job.map(lambda part: part.T @ part, parts), np.zeros(1)) / len(rows)


def whiten(patches: SampledWindows, dimensions: int, job: Job, shape: tuple[int, ...] = ()) -> WhitenedPatches:
    """Of patches (..., pixels), which become one row each. `shape` is that of a patch, if it is not a square."""
    pixels = patches.learning.shape[-1]
    parts = [each.reshape(-1, pixels) for each in (patches.learning, patches.held_out)]
    job.report("Whitening the patches")
    variances, axes = np.linalg.eigh(second_moment(parts[0], job))
    variances, axes = variances[::-1], axes.T[::-1]
    usable = int((variances > MIN_VARIANCE * variances[0]).sum())
    if usable < dimensions:
        raise CompfeatError(f"The patches vary in only {usable} of the {dimensions} dimensions that the model needs.")
    spreads, axes = np.sqrt(variances[:dimensions, None]), axes[:dimensions]
    whitening = (axes / spreads).astype(np.float32)
    learning, held_out = job.map(lambda rows: rows @ whitening.T, parts)
    shape = (dimensions, *(shape or (round(pixels**0.5), -1)))
    colouring = (axes * spreads).astype(np.float32).reshape(shape)
    return WhitenedPatches(learning, held_out, whitening.reshape(shape), colouring)


def sample_haar_patches(images: GrayImages, settings: WindowSettings, job: Job) -> SampledWindows:
    """(n, 63) each. Pixels are dithered within their gray level, or a flat patch's density would be infinite."""
    patches, rng = images.sample(SIDE, settings, job), np.random.default_rng([settings.seed, 2])
    parts = ((WHITE * each + rng.random(each.shape)) @ HAAR.T for each in (patches.learning, patches.held_out))
    return replace(patches, learning=next(parts), held_out=next(parts))
