"""Cutting a picture into overlapping patches or tiles, and putting them back so that no seam shows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.runtime.job import Job

Tile = tuple[slice, slice]
OVERLAP = 12
"""A tile reaches so far into each neighbour."""
MAX_THREADS = 8
"""Each holds about 60 MB."""
SMALLEST = 24
"""A smaller picture is extended to this side, to hold enough patches."""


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


def blend_tiles(
    function: Callable[[Tile], np.ndarray | None], shape: tuple[int, ...], side: int, job: Job, task: str
) -> np.ndarray:
    """Float32 of `shape` (channels, height, width), from what `function` gives for each tile. None stands for zeros.

    The tiles depend on the shape alone and are added in order, so the number of threads changes nothing.
    """
    tiles = list(product(_spans(shape[1], side), _spans(shape[2], side)))
    blend = np.zeros(shape, np.float32)
    job = replace(job, threads=min(job.workers, MAX_THREADS))
    made = job.map(function, [(rows, columns) for (rows, _), (columns, _) in tiles])
    for ((rows, down), (columns, across)), values in zip(job.track(task, tiles), made, strict=True):
        if values is not None:
            blend[:, rows, columns] += values * np.outer(down, across)
    return blend


def _spans(length: int, side: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Nearly equal spans along one axis, each with its weights. At every pixel the weights sum to 1."""
    fade = np.sin(np.pi * (np.arange(2 * OVERLAP) + 0.5) / (4 * OVERLAP)) ** 2
    for start, stop in pairwise(np.linspace(0, length, -(-length // side) + 1).astype(int)):
        span = slice(max(start - OVERLAP, 0), min(stop + OVERLAP, length))
        weights = np.ones(span.stop - span.start)
        if start > 0:
            weights[: len(fade)] = fade
        if stop < length:
            weights[-len(fade) :] = fade[::-1]
        yield span, weights


def extend(planes: np.ndarray) -> np.ndarray:
    """`planes` (channels, height, width), mirrored at the bottom and the right if they are smaller than `SMALLEST`."""
    return np.pad(planes, [(0, 0), *((0, max(SMALLEST - length, 0)) for length in planes.shape[1:])], "symmetric")
