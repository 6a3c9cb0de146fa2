"""From compositions to contexts, and to a tree that finds the active ones quickly."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.hierarchy import Level


class ContextTree(NamedTuple):
    """Contexts merged by their nearest cells. Each array is (nodes,), in depth-first order."""

    row: np.ndarray
    column: np.ndarray
    state: np.ndarray
    depth: np.ndarray
    after: np.ndarray
    """The first node that is not below this one."""
    context: np.ndarray
    """The context that ends here, or −1."""


class Active(NamedTuple):
    """The contexts that are active at some sites: those of site i run from `ends[i]` up to `ends[i + 1]`."""

    ends: np.ndarray
    contexts: np.ndarray
    values: np.ndarray

    @classmethod
    def with_room(cls, sites: int, contexts: int) -> "Active":
        room = sites * contexts
        return cls(np.zeros(sites + 1, np.uint32), np.empty(room, np.uint32), np.empty(room, np.float32))

    def trimmed(self) -> "Active":
        return Active(self.ends, self.contexts[: self.ends[-1]].copy(), self.values[: self.ends[-1]].copy())


def level_contexts(level: Level) -> np.ndarray:
    """(contexts, order − 1, 3): the distinct contexts of the kept compositions."""
    return np.unique(contexts_of(level.cells[level.kept_members]), axis=0)


def contexts_of(cells: np.ndarray) -> np.ndarray:
    """(n, order − 1, 3): each of cells (n, order, 3) less its last cell, counted from that cell.

    Cells are sorted, so all that remain come before the last in raster order.
    """
    return (cells[:, :-1] - cells[:, -1:] * (1, 1, 0)).astype(np.int16)


def context_tree(contexts: Iterable[np.ndarray]) -> ContextTree:
    """The tree of some contexts, each (cells, 3), which are numbered in the order given."""
    numbers = {
        tuple(sorted(map(tuple, cells.tolist()), key=lambda cell: (cell[0] ** 2 + cell[1] ** 2, cell))): number
        for number, cells in enumerate(contexts)
    }
    paths = sorted({path[:length] for path in numbers for length in range(1, len(path) + 1)})
    last_below = {path[:length]: node for node, path in enumerate(paths) for length in range(1, len(path) + 1)}
    nodes = [(*path[-1], len(path) - 1, last_below[path] + 1, numbers.get(path, -1)) for path in paths]
    return ContextTree(*(column.copy() for column in np.array(nodes, np.int32).reshape(-1, 6).T))
