"""Two filters of patches that remove white noise: by a mixture of Gaussians, and by groups of similar patches."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from math import isqrt
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.solvers.gaussian_mixture import BLOCK, GaussianMixture, posterior
from compfeat_core.runtime.job import Job, blocks
from compfeat_core.tasks.restore.patches import PatchAverage, cosine_basis, cut_patches, grid

SHIPPED = Path(__file__).with_name("photographs.npz")
SPAN = 230
"""A picture is scaled to span so many of the mixture's gray levels, as a well exposed photograph does."""
SCORED = 40
"""Only so many of a patch's coarsest cosines choose its components: the finer ones are mostly noise."""
NEGLIGIBLE = 0.1
"""Of a patch's best component: less probable ones are left out."""
ADAPTATIONS = 2
"""Steps of EM that refit the mixture's weights to the picture."""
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


@cache
def shipped_mixture() -> GaussianMixture:
    """Over 8×8 patches less their mean, in gray levels of 255. `compfeat_resources.make_mixture` makes it."""
    with np.load(SHIPPED) as file:
        weights, roots = file["weights"], file["roots"].astype(float)
    return GaussianMixture(weights, roots @ roots.mT)


class MixtureFilter:
    """Removes white noise of variance 1 from pictures in which that is `sigma` of the mixture's gray levels.

    A patch takes its components' Wiener filters, each by its probability.
    """

    def __init__(self, mixture: GaussianMixture, sigma: float) -> None:
        size = mixture.covariances.shape[1]
        self.side = isqrt(size)
        if self.side**2 != size or not 4 <= self.side <= 16:
            raise CompfeatError("To restore, a mixture must be over the pixels of square patches of side 4 to 16.")
        basis = cosine_basis(self.side)[1:]
        noisy = mixture.transformed(basis / sigma, noise=1)
        self._filters = (np.eye(size) - basis.T @ np.linalg.inv(noisy.covariances) @ basis).astype(np.float32)
        self._scored = basis[:SCORED].T.astype(np.float32)
        self._scorer = noisy.transformed(np.eye(size - 1)[:SCORED])
        self._weights = mixture.weights.astype(np.float32)

    def __call__(self, planes: np.ndarray, stride: int, job: Job, shift: int = 0) -> np.ndarray:
        """Takes and gives (channels, height, width). Each channel is filtered alone."""
        starts = [grid(length, self.side, stride, shift) for length in planes.shape[1:]]
        rows, columns = (each.ravel() for each in np.meshgrid(*starts, indexing="ij"))
        patches = cut_patches(planes, self.side, rows, columns)
        for channel in patches:
            job.check()
            channel[:] = self._filter(channel)
        average = PatchAverage(planes, self.side)
        for part in blocks(len(rows), 4 * BLOCK):
            average.add(patches[:, part], rows[part], columns[part])
        return average.mean()

    def _filter(self, patches: np.ndarray) -> np.ndarray:
        shares = self._responsibilities(patches @ self._scored)
        shares *= shares >= NEGLIGIBLE * shares.max(axis=1, keepdims=True)
        shares /= shares.sum(axis=1, keepdims=True)
        estimates = np.zeros_like(patches)
        for share, wiener in zip(np.ascontiguousarray(shares.T), self._filters, strict=True):
            members = np.flatnonzero(share > 0)
            estimates[members] += share[members, None] * (patches[members] @ wiener)
        return estimates

    def _responsibilities(self, cosines: np.ndarray) -> np.ndarray:
        """(n, components), not yet summing to 1, under weights that are refitted to these patches."""
        shares, _ = posterior(self._scorer.log_joint(cosines))
        gains = np.ones_like(self._weights)
        for _ in range(ADAPTATIONS):
            usage = gains * (1 / (shares @ gains) @ shares) / len(shares)
            gains = usage / self._weights + 0.01  # no component is ruled out
        return shares * gains


@dataclass(frozen=True)
class PatchGroupFilter:
    """A filter for each group of similar patches, learned from the picture itself (Lebrun, Buades and Morel 2013).

    A guide, which is an earlier estimate, finds the groups and gives their covariances. A group is a matrix with a
    patch in each row, and is Wiener filtered both along its rows and down its columns.
    """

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
