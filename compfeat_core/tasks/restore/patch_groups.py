"""Filters learned from the picture itself, one for each group of similar patches.

A guide, which is an earlier estimate, finds the groups and gives their covariances, as in Lebrun, Buades and Morel
(2013). A group is a matrix with a patch in each row, and is Wiener filtered both along its rows and down its columns.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.runtime.job import Job, blocks
from compfeat_core.tasks.restore.patches import PatchAverage, cut_patches, grid

RADIUS = 12
"""Similar patches are sought at least so many pixels away."""
NEIGHBOURS = 5
"""So many groups each way share one search region, and so one matrix product."""
DITHER = 0.2
"""The share of the noise that is put back for the search, lest a group gather copies of one of the guide's faults."""
FLAT_VARIANCE, FLAT_RIDGE = 0.03, 3
"""A guide that varies this little holds mostly left-over noise, so its ridge grows by up to so many times."""
BATCH = 100
"""Groups that are filtered at once."""


@dataclass(frozen=True)
class PatchGroupFilter:
    side: int
    stride: int
    """Between the patches that found a group."""
    members: int
    ridge: float
    """The variance of the guide, in units of the noise's, at which each of the two filters passes half."""

    def __call__(self, planes: np.ndarray, guide: np.ndarray, job: Job, shift: int = 0) -> np.ndarray:
        """Removes white noise of variance 1. All are (channels, height, width); the first channel finds the groups."""
        all_rows, all_columns = self._match(guide[0] + DITHER * (planes[0] - guide[0]), shift)
        average = PatchAverage(planes, self.side)
        for part in blocks(len(all_rows), BATCH):
            job.check()
            rows, columns = all_rows[part], all_columns[part]
            noisy, guiding = (cut_patches(each, self.side, rows, columns) for each in (planes, guide))
            average.add(self._filter(noisy, guiding), rows, columns)
        return average.mean()

    def _match(self, plane: np.ndarray, shift: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns (groups, members) of the patches nearest to each patch of a grid, itself among them."""
        windows = sliding_window_view(plane, (self.side, self.side))
        starts = [grid(length, self.side, self.stride, shift) for length in plane.shape]
        found = []
        for rows, columns in product(*([each[part] for part in blocks(len(each), NEIGHBOURS)] for each in starts)):
            top, left = max(rows[0] - RADIUS, 0), max(columns[0] - RADIUS, 0)
            region = windows[top : rows[-1] + RADIUS + 1, left : columns[-1] + RADIUS + 1]
            candidates, width = region.reshape(-1, self.side**2), region.shape[1]
            own = np.add.outer((rows - top) * width, columns - left).ravel()
            distances = np.einsum("ij,ij->i", candidates, candidates) - 2 * candidates[own] @ candidates.T
            distances[np.arange(len(own)), own] = -np.inf
            nearest = np.argpartition(distances, self.members, axis=1)[:, : self.members]
            found.append([top + nearest // width, left + nearest % width])
        rows, columns = np.concatenate(found, axis=1)
        return rows, columns

    def _filter(self, noisy: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """Both are (..., members, pixels)."""
        averaging = np.full((1, self.members), 1 / self.members, noisy.dtype)
        mean = averaging @ noisy
        guide = guide - averaging @ guide
        gram = guide @ np.ascontiguousarray(guide.mT)
        diagonal = np.einsum("...ii->...i", gram)
        trace = diagonal.sum(axis=-1, keepdims=True)
        flatness = FLAT_VARIANCE / (FLAT_VARIANCE + trace / (self.members * guide.shape[-1]))
        ridge = self.ridge * self.members * (1 + FLAT_RIDGE * flatness)
        ridge += 4 * np.finfo(gram.dtype).eps * trace  # so that rounding leaves the matrix positive definite
        diagonal += ridge
        # With G the guide, the filters are Gᵀ (G Gᵀ + ridge)⁻¹ G on the right, and G Gᵀ (G Gᵀ + ridge)⁻¹ on the left.
        whitening = _inverse_cholesky(gram)
        patterns = whitening @ guide
        amounts = (noisy - mean) @ np.ascontiguousarray(patterns.mT)
        amounts -= ridge[..., None] * (whitening.mT @ (whitening @ amounts))
        return mean + amounts @ patterns


def _inverse_cholesky(matrices: np.ndarray) -> np.ndarray:
    """L⁻¹ for each L Lᵀ of `matrices` (..., n, n). Row by row across the stack is several times faster than LAPACK."""
    lower = np.linalg.cholesky(matrices)
    reciprocals = 1 / np.einsum("...ii->...i", lower)
    lower *= -reciprocals[..., None]
    inverse = np.zeros_like(lower)
    for row in range(lower.shape[-1]):
        inverse[..., row, :row] = (lower[..., row, None, :row] @ inverse[..., :row, :row])[..., 0, :]
        inverse[..., row, row] = reciprocals[..., row]
    return inverse
