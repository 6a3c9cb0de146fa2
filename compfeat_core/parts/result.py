"""The result of the stage: what was learned, and where its wholes were found."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.parts.edges import DIRECTIONS
from compfeat_core.parts.graph import Part, PartHierarchy


@dataclass(frozen=True, eq=False)
class PartMatches:
    """Matches of parts or wholes, best first."""

    images: np.ndarray
    """(n,) the number of the image."""
    ids: np.ndarray
    """(n,)"""
    fits: np.ndarray
    """(n,) for a whole, the log likelihood ratio against the background, in nats; else the response, out of 1."""
    boxes: np.ndarray
    """(n, 4)"""
    places: np.ndarray
    """(n, 3) the level, row and column of the cell at which it was matched."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, chosen: np.ndarray) -> "PartMatches":
        return PartMatches(*(column[chosen] for column in vars(self).values()))

    def join(self, others: Iterable["PartMatches"]) -> "PartMatches":
        """These and the others, best first."""
        joined = PartMatches(*map(np.concatenate, zip(*(vars(each).values() for each in (self, *others)), strict=True)))
        return joined.take(np.argsort(-joined.fits, kind="stable"))


NOTHING = PartMatches(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty((0, 4)), np.empty((0, 3), int))


@dataclass(frozen=True, eq=False)
class Parts:
    """Edges, pairs and wholes. A partial result lacks what is still to come."""

    hierarchy: PartHierarchy
    rounds: tuple[np.ndarray, ...] = ()
    """For each round of EM, (wholes, side, side) uint8: the mean of each one's matches."""
    searched: tuple[int, ...] = ()
    """The images in which wholes were looked for: a bounded sample, to show."""
    found: PartMatches = NOTHING
    """The wholes in those, with boxes from the corner of what each image shows."""
    applied_counts: tuple[int, ...] = ()
    """By id, if the parts were learned from other images: their counts in these."""

    @cached_property
    def all(self) -> list[Part]:
        """Every part, in the order of the ids."""
        parts = self.hierarchy.parts()
        return [replace(part, count=n) for part, n in zip(parts, self.applied_counts, strict=False)] or parts

    @property
    def wholes(self) -> list[Part]:
        """The top layer, best first."""
        return self.all[self.hierarchy.first_whole :]

    def part(self, number: int) -> Part:
        """The part with this id. −1 is the best of the top layer."""
        if number >= len(self.all):
            raise CompfeatError(f"There is no part {number:,}: the ids run from 0 to {len(self.all) - 1:,}.")
        return self.all[number] if number >= 0 else next(p for p in self.all if p.layer == self.all[-1].layer)

    def name(self, number: int) -> str:
        """Such as "whole 712"."""
        return (
            f"{'edge' if number < DIRECTIONS else 'part' if number < self.hierarchy.first_whole else 'whole'} {number}"
        )
