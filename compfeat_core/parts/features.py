"""Describing an image by its parts and wholes. A row depends on its image alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from compfeat_core.parts.detection import Detector
from compfeat_core.parts.edges import FIRES, FULL, edge_map, resize
from compfeat_core.parts.response import edges_for_pairs, lay_out, limit_scale, response
from compfeat_core.parts.result import PairLayer, PartHierarchy
from compfeat_core.parts.sample import Batch, all_of
from compfeat_core.runtime.job import Job

GRID = 4
STACK = 2**18
"""Images of one size are described together, up to about this many bytes of edges."""


@dataclass(frozen=True, eq=False)
class Features:
    """One image's description, in float32. Edges and pairs are indexed by id."""

    by_place: np.ndarray
    """(edges and pairs, grid, grid) the root of the mean response about each point of a grid over the image."""
    peaks: np.ndarray
    """(edges and pairs,) the greatest response anywhere."""
    means: np.ndarray
    """(edges and pairs,) the root of the mean response everywhere."""
    wholes: np.ndarray
    """(wholes,) each one's best fit as a share of its usual one, and no less than 0."""


def describe(hierarchy: PartHierarchy, images: Sequence[np.ndarray], job: Job, grid: int = GRID) -> Iterator[Features]:
    """The features of each image in turn. A hierarchy without its wholes describes over ten times as fast."""
    detector = Detector(hierarchy.wholes) if hierarchy.wholes else None
    usual = np.maximum(hierarchy.wholes.fits, 1) if hierarchy.wholes else np.empty(0)
    work = partial(_describe, hierarchy.layers, hierarchy.scale, grid, detector, usual.astype(np.float32))
    return all_of(images).map_batches(work, "Describing images", job)


def _describe(
    layers: tuple[PairLayer, ...], scale: float, grid: int, detector: Detector | None, usual: np.ndarray, batch: Batch
) -> list[Features]:
    alike = groupby((resize(channels, limit_scale(channels, scale)) for channels, _ in batch), np.shape)
    stacks = (edge_map(np.array(list(each))) for _, each in alike)
    stacks = (some for each in stacks for some in np.array_split(each, min(each.size // STACK + 1, len(each))))
    pooled = (row for edges in stacks for row in zip(*_pool(edges, layers, grid), strict=True))
    return [
        Features(by_place, peaks, means, np.maximum(detector.best_fits(channels) / usual, 0) if detector else usual)
        for (by_place, peaks, means), (channels, _) in zip(pooled, batch, strict=True)
    ]


def _pool(edges: np.ndarray, layers: tuple[PairLayer, ...], grid: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`by_place`, `peaks` and `means`, each with the images first, from edges (images, rows, columns, DIRECTIONS)."""
    from compfeat_core.parts.kernels import pool

    down, across = _shares(-(-edges.shape[1] // 2), grid) / (2 * FULL), _shares(edges.shape[2], grid)
    roots, peaks, totals = pool(*lay_out(edges, layers), down, across)
    return np.moveaxis(roots, -1, 0), peaks.T.astype(np.float32) / FULL, np.sqrt(totals / grid**2).T


def _shares(length: int, grid: int) -> np.ndarray:
    """(grid, length) weights that share each cell between the two nearest points of the grid; a row sums to about 1."""
    places = ((np.arange(length) + 0.5) / length * grid - 0.5).clip(0, grid - 1)
    return ((1 - np.abs(places - np.arange(grid)[:, None])).clip(0) * grid / length).astype(np.float32)


def count_parts(hierarchy: PartHierarchy, images: Sequence[np.ndarray], job: Job) -> Iterator[tuple[np.ndarray, int]]:
    """For each image: (parts,) the cells at which each edge and pair fires and each whole's detections; its cells."""
    detector = Detector(hierarchy.wholes) if hierarchy.wholes else None
    return all_of(images).map(partial(_count, hierarchy.layers, hierarchy.scale, detector), "Counting parts", job)


def _count(
    layers: tuple[PairLayer, ...], scale: float, detector: Detector | None, channels: np.ndarray, number: int
) -> tuple[np.ndarray, int]:
    maps = response(edges_for_pairs(channels, scale), layers)
    wholes = np.bincount(detector(channels, number).ids, minlength=len(detector.extents)) if detector else ()
    return np.array([*(np.count_nonzero(each >= FIRES) for each in maps), *wholes]), maps[0].size
