"""Every way of joining two kept parts into a composition of some order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.counter import refs_of
from compfeat_core.compositions.hierarchy import Level


@dataclass(frozen=True, eq=False)
class Candidates:
    """n distinct sets of cells, and the p ≥ n pairs of parts that make them."""

    packed: np.ndarray
    """(n, order) int32 cells, sorted; rows compare as their cells do."""
    pairs: np.ndarray
    """(p, 2, 4) int32, as in `Level.parts`."""
    made: np.ndarray
    """(p,) the candidate that each pair makes."""

    def __len__(self) -> int:
        return len(self.packed)

    def only(self, cells: np.ndarray) -> "Candidates":
        """Those that have some cells (k, order, 3)."""
        shifts = kernels.candidates.ROW_SHIFT, kernels.candidates.COLUMN_SHIFT, 0
        wanted = (cells << shifts).sum(axis=2).astype(np.int32)
        chosen = kernels.candidates.first_equal_rows(np.vstack([wanted, self.packed]))[len(wanted) :] < len(wanted)
        own = chosen[self.made]
        return Candidates(self.packed[chosen], self.pairs[own], (chosen.cumsum() - 1)[self.made[own]])

    def best_pairs(self, cost: np.ndarray) -> np.ndarray:
        """(n,) each candidate's pair of least cost (p,); of equals, the first."""
        least = np.full(len(self), cost.max(initial=0))
        np.minimum.at(least, self.made, cost)
        cheapest = np.flatnonzero(cost == least[self.made])
        first = np.full(len(self), len(cost))
        np.minimum.at(first, self.made[cheapest], cheapest)
        return first


def unpack_cells(packed: np.ndarray) -> np.ndarray:
    """(n, order, 3) int32 row, column and state."""
    rows, columns = kernels.candidates.ROW_SHIFT, kernels.candidates.COLUMN_SHIFT
    return np.stack([packed >> rows, (packed & (1 << rows) - 1) >> columns, packed & (1 << columns) - 1], axis=2)


def offered_parts(levels: Sequence[Level], order: int, search: str) -> np.ndarray:
    """(k, 2) order and rank of the kept compositions that have a partner with which to make this order."""
    keeping = {level.order for level in levels if level.kept.any()}
    offered = [
        refs_of(level, np.flatnonzero(level.kept_members))
        for level in levels
        if order - level.order in keeping and (search == "levels" or 2 * level.order == order)
    ]
    return np.concatenate([np.empty((0, 2), np.int32), *offered])


def count_pairs(levels: Sequence[Level], offered: np.ndarray, order: int, limit: int) -> int:
    """How many pairs `list_candidates` would list, or some number above `limit` if it is more than that."""
    total, no_room = 0, (np.empty((0, 2, 3), np.int32), np.empty((0, order), np.int32))
    for (_, first), (_, second) in _splits(levels, offered, order):
        at_least = 2 * len(first) * len(second)
        if total + at_least > limit:
            return total + at_least
        total += kernels.candidates.list_pairs(first, second, *no_room)
    return total


def list_candidates(levels: Sequence[Level], offered: np.ndarray, order: int, pair_count: int) -> Candidates:
    """Each pair of offered parts, at each offset where they touch, rewritten as one set of cells (equation 9)."""
    places = np.empty((pair_count, 2, 3), np.int32)
    packed = np.empty((pair_count, order), np.int32)
    pairs = np.empty((pair_count, 2, 4), np.int32)
    start = 0
    for (first_refs, first), (second_refs, second) in _splits(levels, offered, order):
        stop = start + kernels.candidates.list_pairs(first, second, places[start:], packed[start:])
        for side, refs in enumerate([first_refs, second_refs]):
            pairs[start:stop, side, :2] = refs[places[start:stop, side, 0]]
        start = stop
    pairs[:, :, 2:] = places[:, :, 1:]
    firsts = kernels.candidates.first_equal_rows(packed)
    distinct = firsts == np.arange(pair_count)
    return Candidates(packed[distinct], pairs, (distinct.cumsum() - 1)[firsts])


def _splits(levels: Sequence[Level], offered: np.ndarray, order: int) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """For each two orders that add up, the refs and the cells of the parts of both."""
    by_order = {}
    for level in levels:
        refs = offered[offered[:, 0] == level.order]
        if len(refs):
            by_order[level.order] = refs, np.ascontiguousarray(level.cells[refs[:, 1]], np.int32)
    return ([by_order[low], by_order[order - low]] for low in by_order if 2 * low <= order)
