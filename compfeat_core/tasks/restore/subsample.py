"""A few thousand blocks that stand for a whole picture, so that measuring a large one takes no longer."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.tasks.restore.patches import cosine_basis, cut_patches, grid

SIDE = 8
BLOCKS, INCOMPLETE_BLOCKS = 20_000, 3000
"""About the most that are taken."""
BANDS = (0, 0.35, 0.65, 1)
"""The edges of the coarse, middle and fine bands, as shares of a block's cosines."""


@dataclass(frozen=True, eq=False)
class BlockSample:
    values: np.ndarray
    """(channels, blocks, 64) float64. Those of missing pixels mean nothing."""
    known: np.ndarray
    """(blocks, 64)"""

    def means(self) -> np.ndarray:
        """(channels, blocks)"""
        return np.mean(self.values, axis=2, where=self.known)

    def band_powers(self) -> np.ndarray:
        """(channels, blocks, 3) the mean square of each block's coarse, middle and fine cosines."""
        basis = cosine_basis(SIDE).T
        if self.known.all():
            cosines = self.values @ basis
        else:
            # Made orthonormal over the known pixels, from coarse to fine, the cosines still leave white noise white.
            columns = np.dstack([np.broadcast_to(basis, (len(self.known), *basis.shape)), *self.values])
            known_first = np.argsort(~self.known, axis=1, kind="stable")[..., None]
            triangles = np.linalg.qr(np.take_along_axis(columns * self.known[..., None], known_first, 1), mode="r")
            cosines = np.moveaxis(np.asarray(triangles)[..., SIDE**2 :], 2, 0)
        bands = np.digitize(np.arange(SIDE**2) / (self.known.sum(axis=1, keepdims=True) - 1), BANDS, right=True)
        return np.dstack([np.mean(cosines**2, axis=2, where=bands == band) for band in (1, 2, 3)])

    def principal_axes(self) -> np.ndarray:
        """(channels, channels) orthonormal rows, by falling variance within blocks: brightness, then colours."""
        details = (self.values - self.means()[..., None])[:, self.known]
        axes = np.linalg.eigh(details @ details.T).eigenvectors.T[::-1]
        return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)


def sample_blocks(planes: np.ndarray, missing: np.ndarray) -> BlockSample:
    """From `planes` (channels, height, width). Blocks with `missing` pixels are taken only if few others exist."""
    if min(missing.shape) < SIDE:
        return BlockSample(np.empty((len(planes), 0, SIDE**2)), np.empty((0, SIDE**2), bool))
    stride = max(3, round((missing.size / BLOCKS) ** 0.5))
    rows, columns = (each.ravel() for each in np.meshgrid(*(grid(length, SIDE, stride) for length in missing.shape)))
    known = ~cut_patches(missing[None], SIDE, rows, columns)[0]
    chosen = np.flatnonzero(known.all(axis=1))
    if len(chosen) < len(known) / 5:
        chosen = np.flatnonzero(known.mean(axis=1) > 0.15)
        chosen = chosen[:: 1 + len(chosen) // INCOMPLETE_BLOCKS]
    values = cut_patches(planes, SIDE, rows[chosen], columns[chosen])
    return BlockSample(np.where(known[chosen], values, 0).astype(float), known[chosen])


def sample_pixels(plane: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """(n,) float64: up to about 100,000 known values of `plane` (height, width), with the least and the greatest."""
    values = plane[~missing]
    return np.append(values[:: 1 + len(values) // 100_000].astype(float), [values.min(), values.max()])
