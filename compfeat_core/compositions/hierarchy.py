"""What the search finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Tiles
from compfeat_core.presentation.notebook import grids_png
from compfeat_core.text import format_short

NOISE_COUNT = 5
"""A composition expected fewer times than this in the corpus is probably noise."""


class Ref(NamedTuple):
    """A composition's place in a hierarchy: its order, and its rank from 0 among the suspicious of that order."""

    order: int
    rank: int

    @property
    def name(self) -> str:
        """What users call it: "4:7" is the seventh of level 4."""
        return f"{self.order}:{self.rank + 1}"

    @classmethod
    def parse(cls, name: object) -> "Ref | None":
        """The one with that name, or None if it is no name."""
        found = re.fullmatch(r"([0-9]{1,3}):([0-9]{1,9})", name) if isinstance(name, str) else None
        return cls(int(found[1]), int(found[2]) - 1) if found and int(found[2]) else None


@dataclass(frozen=True, eq=False)
class Alphabet:
    """The states of the first layer, as far as drawing and pixel sparsening need to know them."""

    labels: np.ndarray
    """(states,) what users call each state: a patch's code, or a unit's number."""
    pictures: np.ndarray
    """(states, side, side) float32, from black 0 to white 1."""
    stride: int
    """The side of a cell, in pixels of the image and of its picture."""
    symmetry: tuple[str, ...] = ()
    """What makes compositions of these states one family."""

    def plain(self, cells: np.ndarray) -> np.ndarray:
        """(n,) whether each of cells (n, order, 3) is one flat tone."""
        darkest, lightest = self.pictures.min(axis=(1, 2)), self.pictures.max(axis=(1, 2))
        return darkest[cells[:, :, 2]].min(axis=1) == lightest[cells[:, :, 2]].max(axis=1)


@dataclass(frozen=True, eq=False)
class Firing:
    """Which better composition each one fires most like. That depends on the least count, so some have several."""

    links: np.ndarray
    """(k, 2) a rank and a better one; those of one composition are together, the most alike first."""
    similarity: np.ndarray
    """(k,) float32, up to 1."""

    def rivals(self, frequent: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """`Level.rival` and `Level.distance` when only the frequent (n,) compositions take part."""
        close = np.flatnonzero(frequent[self.links].all(axis=1) & (self.similarity > threshold))
        beaten, first = np.unique(self.links[close, 0], return_index=True)
        rival, distance = np.full(len(frequent), -1, np.int32), np.zeros(len(frequent))
        rival[beaten], distance[beaten] = self.links[close[first], 1], 1 - self.similarity[close[first]]
        return rival, distance


@dataclass(frozen=True, eq=False)
class Terms:
    """What the model learns from one level: how its contexts shift the log odds of each state in a cell."""

    contexts: np.ndarray
    """(k, order − 1, 3) row and column, counted from that cell, and state."""
    weights: np.ndarray
    """(k + 1, states) float32, added in proportion to each context's activation; the last is added everywhere."""
    fitted: int
    """The number of cells that they were fitted to."""


@dataclass(frozen=True, eq=False)
class Explained:
    """The candidates of a level that clearly beat their parts but not the model. Under a symmetry, only heads."""

    count: int
    score_share: float
    """The share of the score of all that clearly beat their parts which the model takes away."""
    cells: np.ndarray
    """(k, order, 3) those that scored best against their parts."""
    numbers: np.ndarray
    """(k, 3) their probability, their parts' chance and the model's."""


@dataclass(frozen=True, eq=False)
class Composition:
    """One composition on its own, for a script or a notebook."""

    name: str
    score: float
    expected_count: float
    cells: np.ndarray = field(repr=False)
    """(order, 3) row, column and state."""
    pixels: np.ndarray = field(repr=False)
    """(h, w) from black 0 to white 1, and NaN where it has no cell."""

    def _repr_png_(self) -> bytes:
        title = f"{self.name}: {format_short(self.score)} bits, expected {format_short(self.expected_count)} times"
        return grids_png(Tiles(title, (self.pixels.repeat(4, 0).repeat(4, 1),)))


@dataclass(frozen=True, eq=False)
class Level:
    """The n suspicious compositions of one order, best first. At order 1 they are the states, in their own order."""

    order: int
    candidates: int
    cells: np.ndarray
    """(n, order, 3) row, column and state, sorted, pushed into the top-left corner."""
    probability: np.ndarray
    """(n,)"""
    chance: np.ndarray
    """(n,) the product of the two parts' probabilities; or, if more, that in shuffled images or under the model."""
    score: np.ndarray
    """(n,) bits: probability · log2(probability / chance)."""
    positions: np.ndarray
    """(n,) the places in the corpus where its bounding box fits."""
    parts: np.ndarray
    """(n, 2, 4) each part's order and rank, and the row and column of its corner; (n, 0, 4) at order 1."""
    kept: np.ndarray
    """(n,) bool."""
    rival: np.ndarray
    """(n,) the rank of the better neighbour that pruned it; −1 if none did."""
    distance: np.ndarray
    """(n,) to that rival: by pixels, or one less the similarity of their firing."""
    offered: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int32))
    """(k, 2) order and rank of the parts that its candidates were listed from."""
    firing: Firing | None = None
    """Measured when the level is first sparsened statistically."""
    family: np.ndarray | None = None
    """Under a symmetry, (n,) the rank of each one's head. Members share its numbers, and only it is marked as kept."""
    terms: Terms | None = None
    """If a model judged it: what that learned from the level below, on top of the terms of the lower levels."""
    explained: Explained | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"<Level {self.order}: {self.kept.sum():,} kept of {self.families:,}>"

    def _repr_png_(self) -> bytes | None:
        return grids_png(self._grid(vars(self)["alphabet"])) if "alphabet" in vars(self) else None

    def _composition(self, rank: int, alphabet: Alphabet) -> Composition:
        numbers, cells = (float(self.score[rank]), float(self.expected_count[rank])), self.cells[rank]
        return Composition(Ref(self.order, rank).name, *numbers, cells, glyph(cells, alphabet))

    def _grid(self, alphabet: Alphabet) -> Tiles:
        kept = [self._composition(rank, alphabet) for rank in self.kept_ranks.tolist()]
        return Tiles(repr(self).strip("<>"), tuple(each.pixels for each in kept), tuple(each.name for each in kept))

    @cached_property
    def expected_count(self) -> np.ndarray:
        """(n,) how often each occurs in the corpus."""
        return self.probability * self.positions

    @cached_property
    def probable_noise(self) -> np.ndarray:
        """(n,) bool: expected fewer than NOISE_COUNT times."""
        return self.expected_count < NOISE_COUNT

    @property
    def kept_ranks(self) -> np.ndarray:
        """The ranks of those that are kept, ascending."""
        return np.flatnonzero(self.kept)

    @cached_property
    def heads(self) -> np.ndarray:
        """(n,) with no symmetry, each is its own."""
        return np.arange(len(self)) if self.family is None else self.family

    @cached_property
    def listed(self) -> np.ndarray:
        """(n,) bool: the heads, which stand for their families wherever a level is shown."""
        return self.heads == np.arange(len(self))

    @property
    def families(self) -> int:
        """How many are suspicious, counting a family as one."""
        return int(self.listed.sum())

    @property
    def kept_members(self) -> np.ndarray:
        """(n,) bool: the kept, with the rest of their families."""
        return self.kept[self.heads]

    def take(self, ranks: np.ndarray) -> "Level":
        """The level with only some ranks (k,), in that order. They hold whole families. Rivals keep their old ranks."""
        names = "cells", "probability", "chance", "score", "positions", "parts", "kept", "rival", "distance"
        places = np.empty(len(self), np.int64)
        places[ranks] = np.arange(len(ranks))
        family = None if self.family is None else places[self.family[ranks]]
        return replace(self, family=family, **{name: getattr(self, name)[ranks] for name in names})


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The levels that a search found, and the states that they are made of."""

    alphabet: Alphabet
    settings: SearchSettings
    """Those that every level was last sparsened with."""
    levels: tuple[Level, ...]
    """From order 1, ascending."""
    current: int
    """How many of the levels were built from the parts that are kept now. Re-sparsening outdates the rest."""
    stopped: str = ""
    """Why the search ended below the order asked for, as a sentence; empty if it did not."""
    controlled: bool = False
    """Whether compositions had to be commoner than in shuffled images too."""

    def __post_init__(self) -> None:
        for level in self.levels:  # so that it can draw itself; being no field, this is not saved twice
            vars(level)["alphabet"] = self.alphabet

    def _repr_png_(self) -> bytes:
        return grids_png(*(level._grid(self.alphabet) for level in self.levels))

    def composition(self, name: str) -> Composition:
        """The one that is called `name`, as in "4:7"."""
        if not (ref := Ref.parse(name)) or ref.rank >= len(level := self.level(ref.order)):
            raise CompfeatError(f"There is no composition called {name}; name one as LEVEL:RANK.")
        return level._composition(ref.rank, self.alphabet)

    @property
    def orders(self) -> list[int]:
        """The number of cells at each level, ascending."""
        return [level.order for level in self.levels]

    @property
    def kept_refs(self) -> list[Ref]:
        """The kept compositions of every level, from level 1, each level's best first."""
        return [Ref(level.order, rank) for level in self.levels for rank in level.kept_ranks.tolist()]

    def labelled(self, cells: np.ndarray) -> list[list[int]]:
        """Row, column and code (or unit number) for cells (order, 3), as JSON and CSV have them."""
        return [[row, column, int(self.alphabet.labels[state])] for row, column, state in cells.tolist()]

    def level(self, order: int) -> Level:
        """The level of that many cells, or a CompfeatError."""
        for level in self.levels:
            if level.order == order:
                return level
        raise CompfeatError(f"There is no level {order}: the levels are {', '.join(map(str, self.orders))}.")

    def cells(self, ref: Ref) -> np.ndarray:
        """(order, 3) row, column and state."""
        return self.level(ref.order).cells[ref.rank]

    def parts(self, ref: Ref) -> list[Ref]:
        """The two that a composition is made of; none for a state."""
        return [self.head(Ref(int(order), int(rank))) for order, rank, _, _ in self.level(ref.order).parts[ref.rank]]

    def head(self, ref: Ref) -> Ref:
        """The member that stands for a composition's family."""
        return Ref(ref.order, int(self.level(ref.order).heads[ref.rank]))

    def members(self, ref: Ref) -> list[Ref]:
        """Its whole family, the head first."""
        heads = self.level(ref.order).heads
        return [Ref(ref.order, int(rank)) for rank in np.flatnonzero(heads == heads[ref.rank])]

    def used_in(self, ref: Ref) -> list[Ref]:
        """The kept compositions that have this one as a part."""
        family = np.array(self.members(ref))[:, None, None]
        return [
            Ref(level.order, int(rank))
            for level in self.levels
            for rank in level.kept_ranks[(level.parts[level.kept, :, :2] == family).all(axis=3).any(axis=(0, 2))]
        ]

    def pruned_by(self, ref: Ref) -> list[Ref]:
        """Those that were dropped for being this one's neighbours."""
        return [Ref(ref.order, int(rank)) for rank in np.flatnonzero(self.level(ref.order).rival == ref.rank)]

    def plain(self, order: int) -> np.ndarray:
        """(n,) whether each composition is one flat tone."""
        return self.alphabet.plain(self.level(order).cells)

    def glyph(self, ref: Ref) -> np.ndarray:
        """A composition's picture (h, w), NaN where it has no cell."""
        return glyph(self.cells(ref), self.alphabet)

    def why_empty(self, order: int) -> str:
        """A sentence, for a level that keeps nothing."""
        level = self.level(order)
        if not level.candidates:
            return "The lower levels keep no two parts that add up to this level."
        if not len(level) and level.explained:
            return f"None of the {level.candidates:,} candidates clearly beats the model of the levels below."
        if not len(level) and self.controlled:
            return f"None of the {level.candidates:,} candidates clearly beats both its parts and shuffled images."
        if not len(level):
            return f"None of the {level.candidates:,} candidates occurs more often than its parts would by chance."
        return f"None of the {level.families:,} suspicious compositions is expected {self.settings.min_count:g} times."


def glyph(cells: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """(rows · side, columns · side) float32 for cells (order, 3), NaN where there is no cell."""
    side = alphabet.stride
    rows, columns = cells[:, :2].max(axis=0).astype(int) + 1
    blocks = np.full((rows, columns, side, side), np.nan, np.float32)
    blocks[cells[:, 0], cells[:, 1]] = alphabet.pictures[cells[:, 2]]
    return blocks.swapaxes(1, 2).reshape(rows * side, columns * side)


def glyph_shape(cells: np.ndarray, alphabet: Alphabet) -> tuple[int, int]:
    """The height and width in pixels that hold the glyph of any of cells (..., 3)."""
    rows, columns, _ = cells.reshape(-1, 3).max(axis=0, initial=0).tolist()
    return (rows + 1) * alphabet.stride, (columns + 1) * alphabet.stride


def flat_numbers(levels: Sequence[Level], refs: np.ndarray) -> np.ndarray:
    """(...,) the places of refs (..., 2 or more) when the levels are laid end to end."""
    starts = np.zeros(levels[-1].order + 1, np.int64)
    starts[[level.order for level in levels]] = np.cumsum([0, *map(len, levels[:-1])])
    return starts[refs[..., 0]] + refs[..., 1]


def by_level(levels: Sequence[Level], values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Split values (m,) of the levels laid end to end into one array for each level."""
    return tuple(np.split(values, np.cumsum([len(level) for level in levels[:-1]], dtype=int)))
