"""How strongly the parts respond to an image: at each cell, pooled as features, or counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from compfeat_core.parts.detection import Detector
from compfeat_core.parts.edges import DIRECTIONS, FIRES, FULL, edge_map, resize
from compfeat_core.parts.result import PairLayer, PartHierarchy, first_ids
from compfeat_core.parts.sample import Batch, all_of
from compfeat_core.runtime.job import Job

MARGIN = 2
"""No child lies further than this many cells from its parent's centre, down or across."""
MOST_PIXELS = 2**20
"""An image that is larger than this at the pairs' scale is reduced further, since every part has a map of it."""
GRID = 4
STACK = 2**18
"""Images of one size are described together, up to about this many bytes of edges."""


def response(edges: np.ndarray, layers: Sequence[PairLayer]) -> np.ndarray:
    """(parts, rows, columns) uint8, by id, from edges (rows, columns, DIRECTIONS).

    A pair responds as the lesser of its two children, each at its offset. Nothing responds outside the image.
    """
    from compfeat_core.parts.kernels import respond

    maps, sources, inside = _lay_out(edges[None], layers)
    respond(maps.ravel(), sources, inside.ravel(), (1 + DIRECTIONS) * inside.size)
    return maps[1:-1, : edges.shape[0], : edges.shape[1], 0]


def _lay_out(edges: np.ndarray, layers: Sequence[PairLayer]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maps with only edges (images, rows, ...) filled in, where each pair's children start in them, and one's mask.

    The maps (parts + 2, rows + MARGIN + 1, columns + MARGIN, images) lie end to end, so a shift is an index. The images
    come last, so small ones fill the vectors.
    """
    images, rows, columns = edges.shape[:3]
    inside = np.zeros((rows + MARGIN + 1, columns + MARGIN, images), np.uint8)
    inside[:rows, :columns] = FULL
    firsts = np.array(first_ids(layers)) + 1  # a spare map at each end takes the shifts that leave the line
    maps = np.empty((firsts[-1] + 1, *inside.shape), np.uint8)
    maps[: 1 + DIRECTIONS] = 0
    maps[1 : 1 + DIRECTIONS, :rows, :columns] = edges.transpose(3, 1, 2, 0)
    sources = [np.empty((0, 2), int)]
    for first, layer in zip(firsts, layers, strict=False):
        sources.append((first + layer.children) * inside.size + layer.offsets @ inside.strides[:2])
    return maps, np.concatenate(sources), inside


def limit_scale(channels: np.ndarray, scale: float) -> float:
    """The scale at which the pairs see these channels (n, height, width): `scale`, unless they are very large."""
    return min(scale, (MOST_PIXELS / channels[0].size) ** 0.5)


def edges_for_pairs(channels: np.ndarray, scale: float) -> np.ndarray:
    """(rows, columns, DIRECTIONS) the edges of channels (n, height, width), as pairs of this scale see them."""
    return edge_map(resize(channels, limit_scale(channels, scale)))


@dataclass(frozen=True, eq=False)
class Features:
    """One image's description, in float32, which no other image affects. Edges and pairs are indexed by id."""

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
    work = partial(_describe, hierarchy.layers, hierarchy.scale, grid, detector)
    return all_of(images).map_batches(work, "Describing images", job)


def _describe(
    layers: tuple[PairLayer, ...], scale: float, grid: int, detector: Detector | None, batch: Batch
) -> list[Features]:
    alike = groupby((resize(channels, limit_scale(channels, scale)) for channels, _ in batch), np.shape)
    stacks = (edge_map(np.array(list(each))) for _, each in alike)
    stacks = (some for each in stacks for some in np.array_split(each, min(each.size // STACK + 1, len(each))))
    pooled = (row for edges in stacks for row in zip(*_pool(edges, layers, grid), strict=True))
    none = np.empty(0, np.float32)
    fits = (detector.best_fits(channels) / detector.usual_fits if detector else none for channels, _ in batch)
    return [Features(*row, np.maximum(own, 0)) for row, own in zip(pooled, fits, strict=True)]


def _pool(edges: np.ndarray, layers: tuple[PairLayer, ...], grid: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`by_place`, `peaks` and `means`, each with the images first, from edges (images, rows, columns, DIRECTIONS)."""
    from compfeat_core.parts.kernels import pool

    down, across = _shares(-(-edges.shape[1] // 2), grid) / (2 * FULL), _shares(edges.shape[2], grid)
    roots, peaks, totals = pool(*_lay_out(edges, layers), down, across)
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
