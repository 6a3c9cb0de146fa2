"""Patches reduced by PCA and whitened, as in Hyvärinen and Hoyer (2000)."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.sampling import SampledWindows, sample_patches
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job, blocks

MIN_VARIANCE = 1e-9
"""Relative to the first component's; anything less is rounding error."""
BLOCK = 4096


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


def whitened_patches(
    images: GrayImages, side: int, dimensions: int, settings: WindowSettings, job: Job
) -> WhitenedPatches:
    """Patches of the images, whitened in so many principal components."""
    return whiten(sample_patches(images, side, settings, job), dimensions, job)


def second_moment(rows: np.ndarray, job: Job) -> np.ndarray:
    """(d, d) float64: the mean outer product of `rows` (n, d)."""
    parts = (rows[block].astype(np.float64) for block in blocks(len(rows), BLOCK))
    return sum(job.map(lambda part: part.T @ part, parts), np.zeros(1)) / len(rows)


def whiten(patches: SampledWindows, dimensions: int, job: Job, shape: tuple[int, ...] = ()) -> WhitenedPatches:
    """`shape` is that of a patch, if it is not a square of pixels."""
    pixels = patches.learning.shape[1]
    job.report("Whitening the patches")
    variances, axes = np.linalg.eigh(second_moment(patches.learning, job))
    variances, axes = variances[::-1], axes.T[::-1]
    usable = int((variances > MIN_VARIANCE * variances[0]).sum())
    if usable < dimensions:
        raise CompfeatError(f"The patches vary in only {usable} of the {dimensions} dimensions that the model needs.")
    spreads, axes = np.sqrt(variances[:dimensions, None]), axes[:dimensions]
    whitening = (axes / spreads).astype(np.float32)
    learning, held_out = job.map(lambda rows: rows @ whitening.T, (patches.learning, patches.held_out))
    shape = (dimensions, *(shape or (round(pixels**0.5), -1)))
    colouring = (axes * spreads).astype(np.float32).reshape(shape)
    return WhitenedPatches(learning, held_out, whitening.reshape(shape), colouring)
