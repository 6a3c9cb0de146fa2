"""How strongly each edge and pair responds at each cell of an image."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.parts.edges import DIRECTIONS, FULL, edge_map, resize
from compfeat_core.parts.result import PairLayer, first_ids

MARGIN = 2
"""No child lies further than this many cells from its parent's centre, down or across."""
MOST_PIXELS = 2**20
"""An image that is larger than this at the pairs' scale is reduced further, since every part has a map of it."""


def response(edges: np.ndarray, layers: Sequence[PairLayer]) -> np.ndarray:
    """(parts, rows, columns) uint8, by id, from edges (rows, columns, DIRECTIONS).

    A pair responds as the lesser of its two children, each at its offset. Nothing responds outside the image.
    """
    from compfeat_core.parts.kernels import respond

    maps, sources, inside = lay_out(edges[None], layers)
    respond(maps.ravel(), sources, inside.ravel(), (1 + DIRECTIONS) * inside.size)
    return maps[1:-1, : edges.shape[0], : edges.shape[1], 0]


def lay_out(edges: np.ndarray, layers: Sequence[PairLayer]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
