"""The counts that `equations.probability_of` takes. Maps are made piece by piece, and never for a whole corpus."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.pieces import Piece, fitting_positions, pieces_of, shards_of, span_positions
from compfeat_core.compositions.engine.warm_up import warm_up
from compfeat_core.compositions.hierarchy import Level, by_level, flat_numbers
from compfeat_core.compositions.layer import Layer
from compfeat_core.pipeline import Data
from compfeat_core.runtime.cluster import Connection
from compfeat_core.runtime.job import Job

CACHE_LINE = 64

_scratch = threading.local()


class MapRecipes:
    """Which activation maps to make: those of the states, of some wanted refs (..., 2), and of all their parts."""

    def __init__(self, levels: Sequence[Level], wanted: np.ndarray) -> None:
        self.levels, self.made = levels, np.zeros(sum(map(len, levels)), bool)
        """Over the levels laid end to end. Maps are numbered in that order, so each comes after its parts."""
        self.made[: len(levels[0])] = self.made[flat_numbers(levels, wanted)] = True
        made_of: list[np.ndarray] = []
        for level, made in zip(levels[::-1], by_level(levels, self.made)[::-1], strict=True):
            made_of.insert(0, level.parts[made].reshape(-1, 2, 4))
            self.made[flat_numbers(levels, made_of[0])] = True
        self.recipes = self.operands(np.concatenate(made_of))
        """(maps − states, 2, 3): the two operands of each map after the states'."""

    def operands(self, parts: np.ndarray) -> np.ndarray:
        """(..., 3) int32 a map, a row and a column, for rows (..., 4) of `Level.parts`."""
        operands = np.array(parts[..., 1:], np.int32, order="C")
        operands[..., 0] = self.made.cumsum()[flat_numbers(self.levels, parts)] - 1
        return operands


@dataclass(frozen=True, eq=False)
class Tally(ABC):
    """Something that adds up over pieces. It holds no images: it is all that a cluster is sent for a level."""

    states: int
    """How many maps `paint` fills."""
    recipes: np.ndarray
    """The further maps that it reads, as in `MapRecipes`."""
    reach: int
    """How many rows or columns from a counted position it reads, at most."""

    @abstractmethod
    def empty(self) -> np.ndarray:
        """Its sums, all 0."""

    @abstractmethod
    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        """Add one piece to the sums."""

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """A shard's result, from its sums of products of two scaled maps."""
        return sums / kernels.maps.SCALE**2

    def paint(self, layer: Layer, grid: int, first_row: int, out: np.ndarray) -> None:
        """Fill the first maps, as `Layer.paint` does."""
        layer.paint(grid, first_row, out)

    def pieces(self, layer: Layer, spans: np.ndarray) -> Iterator[tuple[Piece, np.ndarray]]:
        """Each piece with its scaled maps (states + recipes, length), which the next one overwrites."""
        states, count = self.states, self.states + len(self.recipes)
        for piece in pieces_of(spans, layer.counted_shapes, self.reach):
            maps = scratch("maps", count * piece.length).reshape(count, piece.length)
            maps[:states] = 0
            for grid, first, stop, row in piece.contents:
                start = piece.start + row * piece.width
                rows = maps[:states, start : start + (stop - first) * piece.width].reshape(states, -1, piece.width)
                self.paint(layer, grid, first, rows[:, :, : layer.counted_shapes[grid, 1]])
            kernels.maps.build_maps(maps, states, self.recipes, piece.width)
            yield piece, maps

    def count(self, layer: Layer, spans: np.ndarray, passed: Callable[[int], None] = lambda _: None) -> np.ndarray:
        """The result for one shard. `passed` hears of each piece's size, and may raise."""
        sums = self.empty()
        for piece, maps in self.pieces(layer, spans):
            self.add(maps, piece, sums)
            passed(piece.stop - piece.start)
        return self.finish(sums)


@dataclass(frozen=True, eq=False)
class Counts(Tally):
    """The summed activation of every state, and then of some compositions, each at its own corner."""

    pairs: np.ndarray
    """(n, 2, 3) int32: the operands of each composition."""

    @classmethod
    def of(cls, levels: Sequence[Level], parts: np.ndarray, order: int) -> "Counts":
        """For compositions of up to that order, whose parts (n, 2, 4) are in the levels."""
        maps = MapRecipes(levels, parts)
        return cls(len(levels[0]), maps.recipes, order - 1, maps.operands(parts))

    def empty(self) -> np.ndarray:
        return np.zeros(self.states + len(self.pairs))

    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        alone = maps[: self.states, piece.start : piece.stop].sum(axis=1)
        sums[: self.states] += kernels.maps.SCALE * alone.astype(float)
        kernels.maps.add_products(maps, piece.width, piece.start, piece.stop, self.pairs, sums[self.states :])


def scratch(name: str, size: int) -> np.ndarray:
    """(size,) float32 from the start of a cache line. A thread gets the same memory again: fresh pages are slow."""
    if len(getattr(_scratch, name, ())) < size:
        memory = np.empty(size + size // 4 + CACHE_LINE, np.float32)
        setattr(_scratch, name, memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :])
    return getattr(_scratch, name)[:size]


class Counter:
    """Runs tallies over some shards of a layer, on the job's threads. It adds them in order, or keeps them `apart`."""

    def __init__(self, layer: Layer, shards: list[np.ndarray], job: Job, apart: bool = False) -> None:
        self.layer, self.shards, self.job, self.apart = layer, shards, job, apart

    def count(self, tally: Tally, task: str) -> np.ndarray:
        """The tally's result (n,); or (shards, n) if they are kept apart."""
        sizes = [int(span_positions(spans, self.layer.counted_shapes).sum()) for spans in self.shards]
        done, total = [0] * len(sizes), sum(sizes)

        def report() -> None:
            self.job.report(task, sum(done), total)

        def passed(shard: int, positions: int) -> None:
            self.job.check()
            done[shard] = min(done[shard] + positions, sizes[shard])  # a piece counts its padding too

        def results() -> Iterator[np.ndarray]:
            for shard, result in enumerate(self._results(tally, passed, report)):
                done[shard] = sizes[shard]
                report()
                yield result

        report()
        return self._gather(results(), tally.finish(tally.empty()))

    def positions(self, longest: int) -> np.ndarray:
        """(..., longest + 1, longest + 1): the places where a box fits, by its height and width."""
        tables = (fitting_positions(spans, self.layer.counted_shapes, longest) for spans in self.shards)
        return self.job.call(lambda: self._gather(tables, np.zeros((longest + 1, longest + 1), np.int64)))

    def close(self) -> None:
        """Give back whatever holds the shards."""

    def _gather(self, results: Iterable[np.ndarray], zeros: np.ndarray) -> np.ndarray:
        return np.array(list(results)) if self.apart else sum(results, zeros)

    def _results(
        self, tally: Tally, passed: Callable[[int, int], None], waiting: Callable[[], None]
    ) -> Iterator[np.ndarray]:
        def count(shard: int) -> np.ndarray:
            return tally.count(self.layer, self.shards[shard], partial(passed, shard))

        return self.job.map(count, range(len(self.shards)), waiting)


class ClusterCounter(Counter):
    """Runs tallies on a Dask cluster. It is sent the images once; after that tallies go out and sums come back."""

    connection: Connection | None = None

    def close(self) -> None:
        if self.connection:
            self.connection.close()

    def _results(self, tally: Tally, *_: object) -> Iterator[np.ndarray]:
        first, self.connection = self.connection is None, self.connection or Connection(self.job)
        with self.connection.plain_errors():
            self.connection.await_threads()
            if first:
                self.placed = list(self._place(self.connection))
            sent = self.connection.hold(tally)
            yield from self.connection.results(_count_portion, ((sent, *each) for each in self.placed))

    def _place(self, connection: Connection) -> Iterator[tuple[Any, Any, np.ndarray]]:
        """For each shard, futures of the layer without images and of the shard's own, and its spans among those."""
        bare, each = connection.hold(self.layer.subset([])), len(self.layer.grids)
        portions: dict[tuple[int, ...], Any] = {}  # the bands of one large image share it
        for done, spans in enumerate(self.shards):
            self.job.report("Sending the images to the cluster", done, len(self.shards))
            numbers, renumbered = np.unique(spans[:, 0] // each, return_inverse=True)
            images = tuple(numbers.tolist())
            if images not in portions:
                portions[images] = connection.hold(self.layer.portion(images))
            yield bare, portions[images], np.column_stack([renumbered * each + spans[:, 0] % each, spans[:, 1:]])


def _count_portion(tally: Tally, bare: Layer, portion: Data, spans: np.ndarray) -> np.ndarray:
    return tally.count(replace(bare, **portion), spans)


def counter_for(layer: Layer, job: Job, units: list[np.ndarray] | None = None) -> closing[Counter]:
    """A counter here or on the job's cluster, for the whole layer or for each of some `units`, arrays of spans."""
    warm_up(job)
    kind = ClusterCounter if job.scheduler else Counter
    return closing(kind(layer, units or shards_of(layer.counted_shapes), job, apart=bool(units)))
