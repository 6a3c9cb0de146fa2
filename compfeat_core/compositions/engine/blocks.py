"""Arranging a level's dot products in blocks that share their operands, so that each load serves several.

Parts of one shape touch another part at the same offsets. So they are put in teams of up to four, which stay in place
as anchors while the other parts, shifted, pass by them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.candidates import Candidates
from compfeat_core.compositions.engine.counting import Tally
from compfeat_core.compositions.engine.parts import Parts
from compfeat_core.compositions.engine.pieces import Piece
from compfeat_core.compositions.hierarchy import Level

TEAM = 4
SHIFTS = 256  # more than twice the highest order


@dataclass(frozen=True, eq=False)
class BlockedCounts(Tally):
    """The summed activation of every candidate."""

    wide: np.ndarray
    """(w, 7, 3) int32: four operands against three."""
    narrow: np.ndarray
    """(n, 6, 3) int32: four operands against two."""
    slots: np.ndarray
    """(candidates,) where each one's sum is: among the 12 of each wide block, then the 8 of each narrow one."""

    def empty(self) -> np.ndarray:
        return np.zeros(12 * len(self.wide) + 8 * len(self.narrow))

    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        split = 12 * len(self.wide)
        counted = maps, piece.width, piece.start, piece.stop
        kernels.counting.add_wide_blocks(*counted, self.wide, sums[:split].reshape(-1, 12))
        kernels.counting.add_narrow_blocks(*counted, self.narrow, sums[split:].reshape(-1, 8))

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return super().finish(sums[self.slots])


def plan_blocks(levels: Sequence[Level], parts: Parts, candidates: Candidates) -> BlockedCounts:
    team, seat, peers = _teams(levels, parts)
    pairs = parts.operands(candidates.pairs)
    swapped = peers[pairs[:, 1, 0]] > peers[pairs[:, 0, 0]]
    pairs[swapped] = pairs[swapped, ::-1]
    # Any of its pairs counts a candidate. Taking the anchor with the most peers leaves the fewest gaps.
    pairs = pairs[candidates.best_pairs(-peers[pairs[:, 0, 0]])]
    anchor = pairs[:, 0, 0]
    shifted = np.column_stack([pairs[:, 1, 0], pairs[:, 1, 1:] - pairs[:, 0, 1:]])

    # A meeting is a team and one shifted operand. Its crew are the members that need that operand.
    keys = np.ravel_multi_index(
        (team[anchor], shifted[:, 0], *(shifted[:, 1:].T + SHIFTS // 2)), (len(team), len(team), SHIFTS, SHIFTS)
    )
    _, example, meeting = np.unique(keys, return_index=True, return_inverse=True)
    seats = np.bincount(meeting, 1 << seat[anchor]).astype(np.int64)
    crew, size = team[anchor[example]] << TEAM | seats, np.bitwise_count(seats)
    member = np.bitwise_count(seats[meeting] & ((1 << seat[anchor]) - 1)).astype(np.int64)

    # A crew of four takes its meetings three at a time, and a smaller one four at a time.
    block, turn = _runs(crew, np.where(size == 4, 3, 4))
    block, turn, size = block[meeting], turn[meeting], size[meeting]
    left, right = np.where(size == 4, member, turn), np.where(size == 4, turn, member)
    blocks = np.zeros((block.max() + 1, 7, 3), np.int32)
    blocks[block, np.where(size == 4, member, 4 + member), 0] = anchor
    blocks[block, np.where(size == 4, 4 + turn, turn)] = shifted

    wide = np.zeros(len(blocks), bool)
    wide[block] = size > 2
    starts = np.where(wide, 12 * (wide.cumsum() - 1), 12 * wide.sum() + 8 * ((~wide).cumsum() - 1))
    slots = starts[block] + left * np.where(size > 2, 3, 2) + right
    reach = candidates.packed.shape[1] - 1
    return BlockedCounts(parts.recipes, reach, blocks[wide], np.ascontiguousarray(blocks[~wide, :6]), slots)


def _teams(levels: Sequence[Level], parts: Parts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(maps,) each: a part's team, its seat in it, and the number of parts that have its shape."""
    by_order = {level.order: level for level in levels}
    shapes: dict[bytes, list[int]] = {}
    for number, (order, rank) in enumerate(parts.refs.tolist()):
        shapes.setdefault(by_order[order].cells[rank, :, :2].tobytes(), []).append(number)
    team, seat, peers = np.empty((3, len(parts.refs)), np.int64)
    for numbers in shapes.values():
        peers[numbers] = len(numbers)
        for members in np.array_split(numbers, -(-len(numbers) // TEAM)):
            team[members], seat[members] = members[0], np.arange(len(members))
    return team, seat, peers


def _runs(groups: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deal the items of each group (n,) into runs of its length (n,): each item's run, and its place in that."""
    order = np.argsort(groups, kind="stable")
    place = (np.arange(len(order)) - np.searchsorted(groups[order], groups[order])) % lengths[order]
    runs, places = np.empty((2, len(order)), np.int64)
    runs[order], places[order] = (place == 0).cumsum() - 1, place
    return runs, places
