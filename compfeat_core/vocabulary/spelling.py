"""Join neighbouring occurrences into syllables and words: the same suspicious pairs, now of whole shapes."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from compfeat_core.job import Job
from compfeat_core.vocabulary import kernels
from compfeat_core.vocabulary.dissecting import Dissection
from compfeat_core.vocabulary.entries import Entry, Part
from compfeat_core.vocabulary.pairs import Meetings, Pair
from compfeat_core.vocabulary.shapes import layered

MIN_MEETINGS = 6
MIN_SURPRISE = 2.0
"""A pair must be this many times commoner than chance."""
MIN_SHARE_OF_BEST = 0.25
"""One round takes no pair rarer than this share of its best; such a pair may yet lose its members to a better one."""
MAX_WORD_SIDE = 400
"""Pixels on the longer side of a word."""
PAIRS_TRIED = 5000


class Speller:
    """The entries so far, and the joins that made the words among them, round by round."""

    def __init__(self, dissection: Dissection, least_ink: float, reach: int) -> None:
        """Only entries with `least_ink` are joined, and only across gaps of up to `reach` pixels."""
        self.inks = list(dissection.inks)
        self.parts = list(dissection.parts)
        self._first_word = len(self.inks)
        self._least_ink, self._reach = least_ink, reach
        self._joins: list[list[tuple[Pair, int]]] = []

    def extend(self, found: np.ndarray, positions: int, most: int, job: Job) -> np.ndarray:
        """Add up to `most` words for a parse (m, 3) of entry, top and left, and give the parse that uses them."""
        meetings = job.call(lambda: self._meetings(found))
        joins: list[tuple[Pair, int]] = []
        words, least = [], float(MIN_MEETINGS)
        for pair, count in islice(meetings.suspicious(positions / MIN_SURPRISE, MIN_MEETINGS), PAIRS_TRIED):
            job.check()
            if len(joins) >= most:
                break
            if count < least or len(met := meetings.free(pair)) < max(least, 0.6 * count):
                continue
            corners = np.array([(0, 0), (pair.down, pair.across)])
            ink = layered([self.inks[pair.first], self.inks[pair.second]], corners).max(axis=0)
            if max(ink.shape) > MAX_WORD_SIDE:
                continue
            first, second = (corners - corners.min(axis=0)).tolist()
            joins.append((pair, len(self.inks)))
            self.inks.append(ink)
            self.parts.append((Part(pair.first, *first), Part(pair.second, *second)))
            words.append(self._join(found, meetings, met, len(self.inks) - 1))
            least = max(least, MIN_SHARE_OF_BEST * len(met))
        if joins:
            self._joins.append(joins)
        return np.vstack([found[~meetings.taken], *words])

    def spell(self, found: np.ndarray) -> np.ndarray:
        """A parse (m, 3) after every round of joins."""
        for joins in self._joins:
            meetings = self._meetings(found)
            words = [self._join(found, meetings, meetings.free(pair), word) for pair, word in joins]
            found = np.vstack([found[~meetings.taken], *words])
        return found

    def entries(self, alone: np.ndarray) -> tuple[Entry, ...]:
        """The entries, given how often (entries,) each stands in a parse."""
        counts, matched = alone.copy(), alone.copy()
        for whole in reversed(range(len(self.inks))):
            for part in self.parts[whole]:
                counts[part.entry] += counts[whole]
                if whole >= self._first_word:
                    matched[part.entry] += matched[whole]
        return tuple(
            Entry(ink, int(counts[number]), self.parts[number], int(alone[number]), int(matched[number]))
            for number, ink in enumerate(self.inks)
        )

    def _meetings(self, found: np.ndarray) -> Meetings:
        sides = np.array([ink.shape for ink in self.inks])
        large = np.array([np.count_nonzero(ink) >= self._least_ink for ink in self.inks])
        members = np.flatnonzero(large[found[:, 0]])
        members = members[np.argsort(found[members, 1], kind="stable")]
        corners = found[members, 1:]
        boxes = np.hstack([corners, corners + sides[found[members, 0]]])
        return Meetings(found, members[kernels.side_by_side(boxes, self._reach)])

    def _join(self, found: np.ndarray, meetings: Meetings, met: np.ndarray, word: int) -> np.ndarray:
        """(n, 3) the occurrences of a word, each placed by its larger part."""
        meetings.take(met)
        side = int(np.argmax([np.count_nonzero(self.inks[part.entry]) for part in self.parts[word]]))
        part = self.parts[word][side]
        return np.column_stack([np.full(len(met), word), found[met[:, side], 1:] - (part.row, part.column)])


def stacked(parses: Sequence[np.ndarray]) -> np.ndarray:
    """Parses (m, 3) of separate bands as one, with the bands too far apart to meet."""
    return np.vstack([parse + np.array([0, number * 10 * MAX_WORD_SIDE, 0]) for number, parse in enumerate(parses)])
