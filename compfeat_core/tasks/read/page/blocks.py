"""A page's blocks: what is read, in which order, and what is left out."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np


class BlockKind(IntEnum):
    """Experiments hold these numbers, so none may change. The first three are read."""

    TEXT = 0
    NOTE = 1
    TABLE = 2
    PICTURE = 3
    RULE = 4
    SPECKS = 5


Block = tuple[BlockKind, tuple[int, ...]]
"""Its kind, and its top, left, height and width in the source."""
Drawn = dict[int, np.ndarray]
"""By image, the blocks (b, 5) that the user drew: kind, and top, left, height and width in the source."""


def block_around(kind: int, boxes: np.ndarray) -> list[int]:
    """The kind, and the top, left, bottom and right of what holds all `boxes` (n, 4), which are given likewise."""
    return [kind, *boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]


def lie_in(boxes: np.ndarray, region: np.ndarray) -> np.ndarray:
    """(n,) bool: whether the middle of each of `boxes` (n, 4) is in `region`. All are top, left, bottom and right."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    return ((middles >= region[:2]) & (middles <= region[2:])).all(axis=1)


def in_line(boxes: np.ndarray, lines: np.ndarray, box: Sequence[int]) -> np.ndarray:
    """The indices of `boxes` (n, 4) that lie in `box`, and in the one of `lines` (n,) that spans most of it.

    All are top, left, height and width. The box of a line with a drop capital holds the next lines too.
    """
    inside = np.flatnonzero(lie_in(corners(boxes), corners(np.array(box))))
    each_line = (inside[lines[inside] == line] for line in np.unique(lines[inside]))
    return max(each_line, key=lambda own: np.prod(bounds(boxes[own])[2:]), default=inside)


def bounds(boxes: np.ndarray) -> tuple[int, int, int, int]:
    """The top, left, height and width of what holds all `boxes` (n, 4), which are given likewise."""
    return tuple(extents(np.array(block_around(0, corners(boxes))[1:])).tolist())


def corners(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) top, left, bottom and right, from top, left, height and width."""
    boxes = np.asarray(boxes, np.int64)
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def extents(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) top, left, height and width, from top, left, bottom and right."""
    return np.concatenate([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], axis=-1)
