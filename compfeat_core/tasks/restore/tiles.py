"""Work on a large picture in overlapping tiles, which fade into each other so that no seam shows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from compfeat_core.runtime.job import Job

Tile = tuple[slice, slice]
OVERLAP = 12
"""A tile reaches so far into each neighbour."""
MAX_THREADS = 8
"""Each holds about 60 MB."""
SMALLEST = 24
"""A smaller picture is extended to this side, to hold enough patches."""


def blend_tiles(
    function: Callable[[Tile], np.ndarray | None], shape: tuple[int, ...], side: int, job: Job, task: str
) -> np.ndarray:
    """Float32 of `shape` (channels, height, width), from what `function` gives for each tile. None stands for zeros.

    The tiles depend on the shape alone and are added in order, so the number of threads changes nothing.
    """
    tiles = list(product(_spans(shape[1], side), _spans(shape[2], side)))
    blend = np.zeros(shape, np.float32)
    job = replace(job, threads=min(job.workers, MAX_THREADS))
    job.report(task, 0, len(tiles))
    for done, values in enumerate(job.map(function, [(rows, columns) for (rows, _), (columns, _) in tiles])):
        (rows, down), (columns, across) = tiles[done]
        if values is not None:
            blend[:, rows, columns] += values * np.outer(down, across)
        job.report(task, done + 1, len(tiles))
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
