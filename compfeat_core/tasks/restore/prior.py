"""The mixture of Gaussians as a denoiser: a patch takes its components' Wiener filters, each by its probability."""

from functools import cache
from math import isqrt
from pathlib import Path

import numpy as np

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


@cache
def shipped_mixture() -> GaussianMixture:
    """Over 8×8 patches less their mean, in gray levels of 255. `compfeat_resources.make_mixture` makes it."""
    with np.load(SHIPPED) as file:
        weights, roots = file["weights"], file["roots"].astype(float)
    return GaussianMixture(weights, roots @ roots.mT)


class MixtureFilter:
    """Removes white noise of variance 1 from pictures in which that is `sigma` of the mixture's gray levels."""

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
