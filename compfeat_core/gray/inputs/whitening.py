"""Patches reduced by PCA and whitened, as in Hyvärinen and Hoyer (2000)."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.sampling import SampledWindows, sample_patches
from compfeat_core.gray.model import GrayImages
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import blocks

MAX_SHARE = 5 / 8
"""Of a patch's dimensions. The finest hold noise and the corners of the pixel grid's spectrum."""
MIN_VARIANCE = 1e-9
"""Relative to the first component's; anything less is rounding error."""
BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Whitened:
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


def kept_dimensions(side: int, wanted: int) -> int:
    return min(wanted, int(MAX_SHARE * side * side))


def whitened_patches(images: GrayImages, side: int, dimensions: int, settings: WindowSettings, job: Job) -> Whitened:
    return whiten(sample_patches(images, side, settings, job), dimensions, job)


def whiten(patches: SampledWindows, dimensions: int, job: Job, shape: tuple[int, ...] = ()) -> Whitened:
    """`shape` is that of a patch, if it is not a square of pixels."""
    count, pixels = patches.learning.shape
    job.report("Whitening the patches")

    def moment(block: slice) -> np.ndarray:
        rows = patches.learning[block].astype(np.float64)
        return rows.T @ rows

    variances, axes = np.linalg.eigh(sum(job.map(moment, blocks(count, BLOCK)), np.zeros((pixels, pixels))) / count)
    variances, axes = variances[::-1], axes.T[::-1]
    usable = int((variances > MIN_VARIANCE * variances[0]).sum())
    if usable < dimensions:
        raise CompfeatError(f"The patches vary in only {usable} of the {dimensions} dimensions that the model needs.")
    spreads, axes = np.sqrt(variances[:dimensions, None]), axes[:dimensions]
    whitening = (axes / spreads).astype(np.float32)

    def project(rows: np.ndarray) -> np.ndarray:
        return np.concatenate(list(job.map(lambda block: rows[block] @ whitening.T, blocks(len(rows), BLOCK))))

    shape = (dimensions, *(shape or (round(pixels**0.5), -1)))
    colouring = (axes * spreads).astype(np.float32).reshape(shape)
    return Whitened(project(patches.learning), project(patches.held_out), whitening.reshape(shape), colouring)
