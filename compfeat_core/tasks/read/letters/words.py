"""Join neighbouring letters into syllables and words, where they meet more often than chance would have them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.equations import chance_of, probability_of, score_of
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.vocabulary import WORD, Entry, EntryPart, stamp

MIN_MEETINGS = 5
MIN_SURPRISE = 2.0
"""A pair must be this many times commoner than chance."""
MAX_WORD_SIDE = 400
"""Pixels."""
ROUNDS = 6
SLACK = 0.12
"""X-heights by which a word's second part may lie out of place; at least a pixel."""


class WordLearner:
    """Entries, and the parse of all pages by them."""

    def __init__(self, entries: Sequence[Entry], parse: np.ndarray, size: float) -> None:
        """`parse` (m, 5) is entry, top, left, page and whether it starts a word, in reading order."""
        self.entries, self.parse, self._slack = list(entries), parse, max(1, round(SLACK * size))

    def learn(self, most: int, job: Job) -> Iterator[None]:
        """Add words until there are `most` entries, pausing after each round that adds any."""
        for left in range(ROUNDS, 0, -1):
            job.report("Learning syllables and words", ROUNDS - left, ROUNDS)
            before = len(self.entries)
            for first, second in self._suspicious()[: (most - before) // min(left, 3)].tolist():
                job.check()
                self._try(first, second)
            if len(self.entries) == before:
                return
            yield

    def spell(self, job: Job) -> None:
        """Use the words that there are."""
        for number, entry in enumerate(self.entries):
            if entry.kind == WORD:
                job.check()
                first, second = entry.parts
                step = np.array([second.row - first.row, second.column - first.column])
                self._join(self._at(self._meetings(first.entry, second.entry), step), number)

    def count_entries(self) -> tuple[Entry, ...]:
        """The entries, with their counts in the parse."""
        alone = np.bincount(self.parse[:, 0], minlength=len(self.entries))
        counts, matched = alone.copy(), alone.copy()
        for whole, entry in reversed(list(enumerate(self.entries))):
            for part in entry.parts:
                counts[part.entry] += counts[whole]
                matched[part.entry] += matched[whole] * (entry.kind == WORD)
        return tuple(
            replace(entry, count=int(counts[number]), alone=int(alone[number]), matched=int(matched[number]))
            for number, entry in enumerate(self.entries)
        )

    def _suspicious(self) -> np.ndarray:
        """(k, 2) pairs of entries, the best first by the score of Harrison (2005, section 3.5.2)."""
        entries, base = self.parse[:, 0].astype(np.int64), len(self.entries)
        keys, counts = np.unique((entries[:-1] * base + entries[1:])[self.parse[1:, 4] == 0], return_counts=True)
        pairs = np.column_stack(np.divmod(keys, base))
        probability = probability_of(counts, np.array(len(entries)))
        chance = chance_of(np.bincount(entries) / len(entries), pairs)
        order = np.argsort(-score_of(probability, chance), kind="stable")
        return pairs[order[((counts >= MIN_MEETINGS) & (probability >= MIN_SURPRISE * chance))[order]]]

    def _try(self, first: int, second: int) -> None:
        met = self._meetings(first, second)
        if len(met) < MIN_MEETINGS:
            return
        step = np.median(self.parse[met + 1, 1:3] - self.parse[met, 1:3], axis=0).round().astype(np.int64)
        corners = np.array([np.maximum(-step, 0), np.maximum(step, 0)])
        inks = self.entries[first].ink, self.entries[second].ink
        shape = np.add(corners, [ink.shape for ink in inks]).max(axis=0)
        if len(met := self._at(met, step)) >= MIN_MEETINGS and shape.max() <= MAX_WORD_SIDE:
            word = np.zeros(shape, bool)
            for ink, corner in zip(inks, corners, strict=True):
                stamp(word, ink, corner[None])
            parts = EntryPart(first, *corners[0].tolist()), EntryPart(second, *corners[1].tolist())
            self.entries.append(Entry(word, 0, parts, kind=WORD))
            self._join(met, len(self.entries) - 1)

    def _meetings(self, first: int, second: int) -> np.ndarray:
        met = np.flatnonzero(self.parse[:-1, 0] == first)
        return met[(self.parse[met + 1, 0] == second) & (self.parse[met + 1, 4] == 0)]

    def _at(self, met: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Those that lie `step` apart, with no letter used twice."""
        met = met[abs(self.parse[met + 1, 1:3] - self.parse[met, 1:3] - step).max(axis=1) <= self._slack]
        return met[np.diff(met, prepend=-2) > 1]

    def _join(self, met: np.ndarray, word: int) -> None:
        first = self.entries[word].parts[0]
        self.parse[met, 0] = word
        self.parse[met, 1:3] -= (first.row, first.column)
        self.parse = np.delete(self.parse, met + 1, axis=0)
