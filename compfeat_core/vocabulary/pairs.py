"""Find the pairs of entries that meet at one offset more often than chance would have them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from compfeat_core.vocabulary import kernels

OFFSET_RANGE = 1 << 12
ENTRY_RANGE = 1 << 16
NEARBY = np.array([down * OFFSET_RANGE + across for down in (-1, 0, 1) for across in (-1, 0, 1)])
"""What a key gains when its offset moves by a pixel, as it does when print lands between pixels."""


@dataclass(frozen=True)
class Pair:
    """The second entry's corner lies `down` and `across` from the first's, give or take a pixel."""

    first: int
    second: int
    down: int
    across: int


class Meetings:
    """Neighbouring occurrences, indexed by (entry, entry, offset). Each occurrence can be taken into one pair."""

    def __init__(self, found: np.ndarray, neighbours: np.ndarray) -> None:
        """`found` is (m, 3) entry, top and left; `neighbours` (k, 2) indexes it, each pair once."""
        one, other = found[neighbours[:, 0]], found[neighbours[:, 1]]
        step = other - one
        # Two of a kind are ordered along the axis on which they lie further apart, so that jitter cannot swap them.
        backwards = np.where(step[:, 0] != 0, step[:, 0], np.where(abs(step[:, 1]) > abs(step[:, 2]), *step.T[1:])) < 0
        neighbours = np.where(backwards[:, None], neighbours[:, ::-1], neighbours)
        one, other = found[neighbours[:, 0]], found[neighbours[:, 1]]
        keys = _key(one[:, 0], other[:, 0], *(other - one).T[1:])
        order = np.argsort(keys, kind="stable")
        self._keys, self._neighbours = keys[order], neighbours[order]
        self._entries = found[:, 0]
        self.taken = np.zeros(len(found), bool)

    def suspicious(self, positions: float, least: int) -> Iterator[tuple[Pair, int]]:
        """Pairs met at least `least` times, with that count, by falling score: count × log(count / chance count)."""
        keys, exact = np.unique(self._keys, return_counts=True)
        running = np.concatenate([[0], exact.cumsum()])
        counts = np.zeros(len(keys), np.int64)
        for middle in NEARBY[1::3]:
            counts += (
                running[np.searchsorted(keys, keys + middle + 2)] - running[np.searchsorted(keys, keys + middle - 1)]
            )
        first, second, down, across = np.unravel_index(keys, (ENTRY_RANGE, ENTRY_RANGE, OFFSET_RANGE, OFFSET_RANGE))
        totals = np.bincount(self._entries).astype(float)
        chance = totals[first] * totals[second] * len(NEARBY) / positions
        # The exact count has a say too, which centres the offset on its mode.
        scores = (counts + exact) * np.log(counts / chance)
        for index in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]:
            if counts[index] >= least:
                offset = int(down[index]) - OFFSET_RANGE // 2, int(across[index]) - OFFSET_RANGE // 2
                yield Pair(int(first[index]), int(second[index]), *offset), int(counts[index])

    def free(self, pair: Pair) -> np.ndarray:
        """(n, 2) the occurrences that make up this pair, none taken yet and none twice."""
        middles = _key(pair.first, pair.second, pair.down, pair.across) + NEARBY[1::3]
        bounds = np.searchsorted(self._keys, [middles - 1, middles + 2])
        met = np.concatenate([self._neighbours[start:stop] for start, stop in bounds.T])
        return met[kernels.disjoint(met, self.taken)]

    def take(self, met: np.ndarray) -> None:
        self.taken[met] = True


def _key(
    first: np.ndarray | int, second: np.ndarray | int, down: np.ndarray | int, across: np.ndarray | int
) -> np.ndarray:
    entries = np.asarray(first, np.int64) * ENTRY_RANGE + second
    return (entries * OFFSET_RANGE + down + OFFSET_RANGE // 2) * OFFSET_RANGE + across + OFFSET_RANGE // 2
