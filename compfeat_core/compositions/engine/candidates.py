"""Every way of joining two kept parts into a composition of some order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.engine import kernels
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
        chosen = find_rows(unpack_cells(self.packed), cells) >= 0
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


def find_rows(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(m,) the place of each of cells (m, order, 3) among others (n, order, 3); −1 if it is not there."""
    both = np.concatenate([among, rows]).astype(np.int32, copy=False).reshape(-1, 3 * rows.shape[1])
    firsts = kernels.candidates.first_equal_rows(both)[len(among) :]
    return np.where(firsts < len(among), firsts, -1)


def refs_of(level: Level, ranks: np.ndarray) -> np.ndarray:
    """(n, 2) int32 order and rank."""
    return np.column_stack([np.full(len(ranks), level.order), ranks]).astype(np.int32)


def offered_parts(levels: Sequence[Level], order: int, search: str) -> np.ndarray:
    """(k, 2) order and rank of the kept compositions that have a partner with which to make this order."""
    keeping = {level.order for level in levels if level.kept.any()}
    offered = [
        refs_of(level, np.flatnonzero(level.kept_members))
        for level in levels
        if order - level.order in keeping and (search == "levels" or 2 * level.order == order)
    ]
    return np.concatenate([np.empty((0, 2), np.int32), *offered])


def list_candidates(levels: Sequence[Level], offered: np.ndarray, order: int, limit: float = np.inf) -> Candidates:
    """Each pair of offered parts, at each offset where they touch, rewritten as one set of cells (equation 9).

    Raises MemoryError, before it takes the memory, if there are more than `limit` pairs.
    """
    refs, cells = {}, {}
    for level in levels:
        if len(own := offered[offered[:, 0] == level.order]):
            refs[level.order], cells[level.order] = own, np.ascontiguousarray(level.cells[own[:, 1]], np.int32)
    splits = [(low, order - low) for low in refs if 2 * low <= order]
    pair_count, no_room = 0, (np.empty((0, 2, 3), np.int32), np.empty((0, order), np.int32))
    for low, high in splits:
        at_least = 2 * len(refs[low]) * len(refs[high])  # even counting them takes long if there are far too many
        affordable = pair_count + at_least <= limit
        pair_count += kernels.candidates.list_pairs(cells[low], cells[high], *no_room) if affordable else at_least
    if pair_count > limit:
        raise MemoryError
    places = np.empty((pair_count, 2, 3), np.int32)
    packed = np.empty((pair_count, order), np.int32)
    pairs = np.empty((pair_count, 2, 4), np.int32)
    start = 0
    for low, high in splits:
        stop = start + kernels.candidates.list_pairs(cells[low], cells[high], places[start:], packed[start:])
        for side, own in enumerate([refs[low], refs[high]]):
            pairs[start:stop, side, :2] = own[places[start:stop, side, 0]]
        start = stop
    pairs[:, :, 2:] = places[:, :, 1:]
    firsts = kernels.candidates.first_equal_rows(packed)
    distinct = firsts == np.arange(pair_count)
    return Candidates(packed[distinct], pairs, (distinct.cumsum() - 1)[firsts])
