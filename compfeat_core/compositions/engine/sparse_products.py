"""Sparse dot products: counting a level's candidates only where their larger part, the anchor, is active.

The smaller parts are the members of blocks of sixteen, whose maps are interleaved. One product, of an anchor and a
block at one offset, counts a candidate for each member. Leaving out the sites where a is under some floor lowers ab's
count by at most that floor times b's count, so each anchor's floor loses a negligible share of what chance would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.candidates import Candidates, refs_of
from compfeat_core.compositions.engine.counter import MapRecipes, Tally, scratch
from compfeat_core.compositions.engine.pieces import Piece
from compfeat_core.compositions.hierarchy import Level

NEGLIGIBLE = 1e-5
SHIFTS = 256  # more than twice the highest order


@dataclass(frozen=True, eq=False)
class ProductPlan:
    """The dot products of the anchors of one order."""

    blocks: np.ndarray
    """(blocks, LANES) maps."""
    anchors: np.ndarray
    """(a, 8) the range of its products, in whole batches; that of its factors; the top, left, bottom and right cells
    that it and they cover."""
    floors: np.ndarray
    """(a,) float32: the scaled activation that is negligible."""
    factors: np.ndarray
    """(f, 3) a map, a row and a column. An anchor has no map of its own: it is the product of these."""
    places: np.ndarray
    """(n, 3) each product's block, and its row and column from the anchor."""


@dataclass(frozen=True, eq=False)
class CandidateCounts(Tally):
    """The summed activation of every candidate."""

    groups: list[ProductPlan]
    slots: np.ndarray
    """(candidates,) where each one's sum is among those of the products' lanes."""

    def empty(self) -> np.ndarray:
        return np.zeros(sum(len(group.places) for group in self.groups) * kernels.sparse_products.LANES)

    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        changes = kernels.sparse_products.find_changes(maps, self.states, 2 * self.reach + 1)
        counted = piece.width, piece.start, piece.stop
        for group in self.groups:
            table = scratch("table", group.blocks.size * piece.length)
            shifts = group.places[:, 1] * piece.width + group.places[:, 2]
            kernels.sparse_products.interleave(
                maps, group.blocks, piece.start + shifts.min(), piece.stop + shifts.max(), table
            )
            plan = group.anchors, group.floors, group.factors, group.places
            kernels.sparse_products.add_sparse_products(maps, table, changes, *counted, *plan, sums)
            sums = sums[len(group.places) * kernels.sparse_products.LANES :]

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return super().finish(sums[self.slots])


def plan_counts(levels: Sequence[Level], candidates: Candidates, by_chance: np.ndarray) -> CandidateCounts:
    """`by_chance` (n,) is the count that each candidate has to beat."""
    order, by_order = candidates.packed.shape[1], {level.order: level for level in levels}
    # Any of its pairs counts a candidate, and the largest anchor has the fewest sites.
    pairs = candidates.pairs[candidates.best_pairs(candidates.pairs[:, 0, 0])]
    largest = int(pairs[:, 0, 0].max())

    @cache
    def factors(order: int, rank: int) -> np.ndarray:
        """(k, 4) rows as in `Level.parts`, none larger than a member, so that few maps are made."""
        if order <= largest:
            return np.array([[order, rank, 0, 0]])
        parts = by_order[order].parts[rank].tolist()
        return np.vstack([factors(*part[:2]) + np.array([0, 0, *part[2:]]) for part in parts[::-1]])

    chosen = [np.flatnonzero(pairs[:, 0, 0] == size) for size in np.unique(pairs[:, 0, 0])]
    sides = [_Sides(by_order, pairs[each]) for each in chosen]
    made_of = [[factors(side.anchors.order, rank) for rank in side.anchor_ranks.tolist()] for side in sides]
    needed = [side.member_refs for side in sides] + [rows[:, :2] for group in made_of for rows in group]
    parts = MapRecipes(levels, np.vstack(needed))
    groups, slots, taken = [], np.empty(len(pairs), np.int64), 0
    for each, side, rows in zip(chosen, sides, made_of, strict=True):
        group, places = _plan_products(side, rows, parts, by_chance[each])
        slots[each], taken = taken + places, taken + len(group.places) * kernels.sparse_products.LANES
        groups.append(group)
    return CandidateCounts(len(levels[0]), parts.recipes, order - 1, groups, slots)


class _Sides:
    """The members and the anchors of pairs (n, 2, 4), each side of one order."""

    def __init__(self, by_order: dict[int, Level], pairs: np.ndarray) -> None:
        self.members, self.anchors = (by_order[order] for order in pairs[0, :, 0].tolist())
        if self.members is self.anchors:  # the rarer has fewer sites
            probability = self.members.probability[pairs[:, :, 1]]
            pairs = np.where((probability[:, 0] < probability[:, 1])[:, None, None], pairs[:, ::-1], pairs)
        self.member_ranks, self.member = np.unique(pairs[:, 0, 1], return_inverse=True)
        self.anchor_ranks, self.anchor = np.unique(pairs[:, 1, 1], return_inverse=True)
        self.member_refs = refs_of(self.members, self.member_ranks)
        self.shift = pairs[:, 0, 2:] - pairs[:, 1, 2:]


def _plan_products(
    sides: _Sides, factors: list[np.ndarray], parts: MapRecipes, by_chance: np.ndarray
) -> tuple[ProductPlan, np.ndarray]:
    """And (n,) each pair's place among the lanes."""
    lanes, batch, count = kernels.sparse_products.LANES, kernels.sparse_products.BATCH, len(sides.anchor_ranks)
    shapes = sides.members.cells[sides.member_ranks, :, :2]
    # Parts of one shape touch an anchor at the same offsets, so they share blocks.
    lane_numbers = np.lexsort(shapes.reshape(len(shapes), -1).T).argsort()
    blocks = np.zeros(len(lane_numbers) + -len(lane_numbers) % lanes, np.int64)
    blocks[lane_numbers] = parts.operands(sides.member_refs)[:, 0]
    lane_number = lane_numbers[sides.member]

    bounds = count, len(blocks), SHIFTS, SHIFTS
    keys = np.ravel_multi_index((sides.anchor, lane_number // lanes, *(sides.shift.T + SHIFTS // 2)), bounds)
    keys, product = np.unique(keys, return_inverse=True)
    owners, block, rows, columns = np.unravel_index(keys, bounds)
    sizes = np.bincount(owners)
    padding = -sizes % batch
    stops = (sizes + padding).cumsum()
    numbers = np.arange(len(keys)) + (padding.cumsum() - padding)[owners]
    places = np.zeros((stops[-1], 3), np.int64)
    places[numbers] = np.column_stack([block, rows - SHIFTS // 2, columns - SHIFTS // 2])

    by_anchor, firsts = np.argsort(sides.anchor), np.bincount(sides.anchor).cumsum() - np.bincount(sides.anchor)
    low = np.minimum(np.minimum.reduceat(sides.shift[by_anchor], firsts), 0)
    high = np.maximum.reduceat((sides.shift + shapes.max(axis=1)[sides.member])[by_anchor], firsts)
    high = np.maximum(high, sides.anchors.cells[sides.anchor_ranks, :, :2].max(axis=1))
    member_counts = np.maximum(sides.members.expected_count[sides.member_ranks], 1e-300)
    floors = NEGLIGIBLE * np.minimum.reduceat((by_chance / member_counts[sides.member])[by_anchor], firsts)
    floors = (kernels.maps.SCALE * floors.clip(max=NEGLIGIBLE)).clip(kernels.maps.FLOOR).astype(np.float32)

    lengths, rows = np.array([len(each) for each in factors]), np.vstack(factors)
    ranges = stops - sizes - padding, stops, lengths.cumsum() - lengths, lengths.cumsum()
    operands = parts.operands(rows).astype(np.int64)
    group = ProductPlan(blocks.reshape(-1, lanes), np.column_stack([*ranges, low, high]), floors, operands, places)
    return group, numbers[product] * lanes + lane_number % lanes
