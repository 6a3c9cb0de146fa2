"""What is learned: layers of pairs, the wholes above them, each as a numbered part, and where wholes were found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.parts.edges import CELL, DEGREES, DIRECTIONS

Kind = Literal["straight", "curved", "cornered"]
KINDS: tuple[Kind, ...] = ("straight", "curved", "cornered")
MOST_EDGES = 256
"""How many edges spell a whole out, at most."""


@dataclass(frozen=True, eq=False)
class PairLayer:
    """Pairs of parts of the layer below, best first."""

    children: np.ndarray
    """(n, 2) indices into the layer below."""
    offsets: np.ndarray
    """(n, 2, 2) each child's row and column from the pair's centre, in cells."""
    counts: np.ndarray
    """(n,) the cells of the learning sample at which each fires."""
    scores: np.ndarray
    """(n,) the thesis's score, in bits a cell."""


@dataclass(frozen=True, eq=False)
class Templates:
    """Square windows of edges, and what scores a window against each."""

    background: np.ndarray
    """(DIRECTIONS,) the mean response of each edge anywhere, out of 1."""
    means: np.ndarray
    """(n, side, side, DIRECTIONS) how far the mean of each one's matches exceeds the background."""
    weights: np.ndarray
    """(n, side, side, DIRECTIONS) the means, less what the background's own correlations explain."""
    coarse_weights: np.ndarray
    """(n, side / 2, side / 2, DIRECTIONS) the same for cells twice as large, which propose places."""


@dataclass(frozen=True, eq=False)
class Wholes:
    """The top layer, best first."""

    size: float
    """About the side of a whole, in source pixels."""
    scale: float
    """Pixels of a template to a source pixel, for a whole of that size."""
    templates: Templates
    counts: np.ndarray
    """(n,) the tiles of the learning sample that each explains best."""
    fits: np.ndarray
    """(n,) the median of its fit to those."""
    pictures: np.ndarray
    """(n, side · CELL, side · CELL) float32, the mean brightness of its matches."""
    curve: np.ndarray
    """(rounds,) the mean fit after each round of EM. No tile is scored by a template that it helped to make."""

    def take(self, chosen: np.ndarray) -> "Wholes":
        """Those that are marked in `chosen` (n,)."""
        background, *arrays = vars(self.templates).values()
        templates = Templates(background, *(each[chosen] for each in arrays))
        counts, fits, pictures = self.counts[chosen], self.fits[chosen], self.pictures[chosen]
        return Wholes(self.size, self.scale, templates, counts, fits, pictures, self.curve)


@dataclass(frozen=True, eq=False)
class Chance:
    """Each part's firings on held-out images, and on copies of them with random phases: arrays (parts,), by id."""

    held_out: np.ndarray
    control: np.ndarray
    beyond: np.ndarray


@dataclass(frozen=True, eq=False)
class Part:
    """An edge, a pair or a whole. Rows and columns are in source pixels, from its centre."""

    id: int
    layer: int
    count: int
    kind: Kind
    beyond_chance: bool
    children: np.ndarray
    """(n,) their ids."""
    offsets: np.ndarray
    """(n, 2) their rows and columns."""
    edges: np.ndarray
    """(m, 3) the row, column and degrees of each edge."""


@dataclass(frozen=True, eq=False)
class PartHierarchy:
    """Edges, pairs and wholes. Ids count from 0 through the layers. A partial result lacks what is still to come."""

    scale: float
    """Pixels of the pairs' maps to a source pixel."""
    edge_counts: np.ndarray
    """(DIRECTIONS,) the cells of the learning sample at which each edge fires."""
    layers: tuple[PairLayer, ...] = ()
    wholes: Wholes | None = None
    chance: Chance | None = None

    def __len__(self) -> int:
        return self.first_whole + (len(self.wholes.counts) if self.wholes else 0)

    @cached_property
    def first_whole(self) -> int:
        """The id of the best whole, and so the number of edges and pairs."""
        return first_ids(self.layers)[-1]

    def cell_of(self, part: int) -> float:
        """The source pixels to a cell of the part with this id."""
        return CELL / (self.wholes.scale if self.wholes and part >= self.first_whole else self.scale)

    def parts(self) -> list[Part]:
        """Every part, in the order of the ids."""
        parts: list[Part] = []

        def add(layer: int, count: int, children: np.ndarray, cells: np.ndarray, edges: np.ndarray) -> None:
            beyond = self.chance is not None and bool(self.chance.beyond[len(parts)])
            kind, step = KINDS[int(kinds_of(edges))], self.cell_of(len(parts))
            spelled = np.column_stack([edges[:, :2] * step, DEGREES[edges[:, 2].astype(int)]])
            parts.append(Part(len(parts), layer, int(count), kind, beyond, children, cells * step, spelled))

        spellings, firsts = spell_layers(self.layers), first_ids(self.layers)
        for count, edges in zip(self.edge_counts, spellings[0], strict=True):
            add(1, count, np.empty(0, int), np.empty((0, 2)), edges)
        for below, layer in enumerate(self.layers):
            for index, edges in enumerate(spellings[below + 1]):
                children = firsts[below] + layer.children[index]
                add(below + 2, layer.counts[index], children, layer.offsets[index], np.unique(edges, axis=0))
        if self.wholes:
            for count, mean in zip(self.wholes.counts, self.wholes.templates.means, strict=True):
                edges = spell_whole(mean) - np.array([1, 1, 0]) * (len(mean) - 1) / 2
                add(len(self.layers) + 2, count, edges[:, 2].astype(int), edges[:, :2], edges)
        return parts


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

    def take(self, chosen: np.ndarray | slice) -> "PartMatches":
        """Those of some rows."""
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
        noun = "edge" if number < DIRECTIONS else "part" if number < self.hierarchy.first_whole else "whole"
        return f"{noun} {number}"


def first_ids(layers: Sequence[PairLayer]) -> list[int]:
    """The id of the first edge, of the first pair of each layer, and of the first whole."""
    return np.cumsum([0, DIRECTIONS, *(len(layer.children) for layer in layers)]).tolist()


def spell_layers(layers: Sequence[PairLayer]) -> list[np.ndarray]:
    """For the edges and then each layer, (parts, edges, 3): each edge's row and column in cells, and direction."""
    spellings = [np.array([[[0, 0, direction]] for direction in range(DIRECTIONS)])]
    for layer in layers:
        spellings.append(spell_pairs(spellings[-1], layer.children, layer.offsets))
    return spellings


def spell_pairs(below: np.ndarray, children: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(..., 2n, 3) the edges of pairs (..., 2) at offsets (..., 2, 2), of parts spelled as (parts, n, 3)."""
    edges = below[children]
    edges[..., :2] += offsets[..., None, :]
    return edges.reshape(*children.shape[:-1], -1, 3)


def spell_whole(mean: np.ndarray) -> np.ndarray:
    """(edges, 3) the row, column and direction of the strongest edges of a mean (side, side, DIRECTIONS)."""
    strongest = np.where(mean == mean.max(axis=2, keepdims=True), mean, -np.inf).ravel()
    order = np.argsort(-strongest, kind="stable")[:MOST_EDGES]
    kept = order[: max(np.count_nonzero(strongest[order] > 0.4 * strongest.max()), 1)]
    return np.column_stack(np.unravel_index(kept, mean.shape))


def kinds_of(edges: np.ndarray) -> np.ndarray:
    """(...) indices into KINDS, for parts spelled as edges (..., n, 3).

    A straight part's edges are nearly all parallel. A cornered one's lie at right angles, with few in between, and
    not along one line, as those of a ragged edge do.
    """
    turns = np.array([1, 1j, -1, -1j])[edges[..., 2].astype(int) % 4]  # twice each angle, so that opposites agree
    parallel, square = np.abs(turns.mean(axis=-1)), np.abs((turns**2).mean(axis=-1))
    places = edges[..., 0] + 1j * edges[..., 1]
    places -= places.mean(axis=-1, keepdims=True)
    in_line = (np.abs((places**2).sum(axis=-1)) > 0.85 * (np.abs(places) ** 2).sum(axis=-1)) & (edges.shape[-2] > 2)
    return np.select([parallel > 0.85, (parallel < 0.45) & (square >= 0.5) & ~in_line], [0, 2], 1)
