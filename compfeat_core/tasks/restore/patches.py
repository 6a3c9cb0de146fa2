"""Square patches of a picture: their basis, where they are cut, and how they are put back."""

from functools import cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@cache
def cosine_basis(side: int) -> np.ndarray:
    """(side², side²) the orthonormal DCT, a pattern in each row, from the constant one to the finest."""
    frequencies = np.arange(side)
    waves = np.cos(np.pi * np.outer(frequencies, frequencies + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return np.kron(waves, waves)[np.argsort(np.add.outer(frequencies**2, frequencies**2).ravel(), kind="stable")]


def grid(length: int, side: int, stride: int, shift: int = 0) -> np.ndarray:
    """Where patches start along one axis: at every `stride` pixels from `shift`, and at both ends."""
    return np.unique([0, *range(shift % stride, length - side, stride), length - side])


def cut_patches(planes: np.ndarray, side: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(channels, ..., side²) from `planes` (channels, height, width), at top left corners `rows`, `columns` (...)."""
    patches = np.stack([sliding_window_view(plane, (side, side))[rows, columns] for plane in planes])
    return patches.reshape(*patches.shape[:-2], side * side)


class PatchAverage:
    """The mean of overlapping patches, in which a patch's middle counts for more than its rim."""

    def __init__(self, planes: np.ndarray, side: int) -> None:
        self._sums = np.zeros(planes.shape, planes.dtype)
        self._corners = np.zeros(planes.shape[1:], planes.dtype)
        self._taper = np.kaiser(side, 2).astype(planes.dtype)
        self._window = np.outer(self._taper, self._taper).ravel()
        self._offsets = np.add.outer(np.arange(side) * planes.shape[2], np.arange(side)).ravel()

    def add(self, patches: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        """Takes patches as `cut_patches` gives them."""
        corners = (rows * self._corners.shape[1] + columns).ravel()
        pixels = (corners[:, None] + self._offsets).ravel()
        np.add.at(self._corners.ravel(), corners, np.ones(len(corners), self._corners.dtype))
        for sums, values in zip(self._sums, patches, strict=True):
            np.add.at(sums.ravel(), pixels, (values * self._window).ravel())

    def mean(self) -> np.ndarray:
        """(channels, height, width). Every pixel must have been covered."""
        weights = self._corners
        for axis in (0, 1):
            weights = reduce(np.add, (share * np.roll(weights, step, axis) for step, share in enumerate(self._taper)))
        return self._sums / weights
