"""The counts that `equations.probability_of` takes. Maps are made piece by piece, and never for a whole corpus."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.pieces import Piece, fitting_positions, pieces_of, shards_of, span_positions
from compfeat_core.compositions.hierarchy import Level
from compfeat_core.compositions.layer import Layer, Portion
from compfeat_core.runtime.cluster import Connection
from compfeat_core.runtime.job import Job


@dataclass(frozen=True, eq=False)
class MapRecipes:
    """Which activation maps to make, and from which two maps each is made."""

    refs: np.ndarray
    """(maps, 2) order and rank, ascending. The states come first, all of them."""
    recipes: np.ndarray
    """(maps − states, 2, 3) int32: the two operands of each of the rest. An operand is a map, a row and a column."""

    def operands(self, parts: np.ndarray) -> np.ndarray:
        """(n, 2, 3) int32, for rows (n, 2, 4) of `Level.parts`."""
        return _operands(self.refs, parts)

    def numbers(self, refs: np.ndarray) -> np.ndarray:
        """(...,) the maps of refs (..., 2 or more)."""
        return np.searchsorted(_keys(self.refs), _keys(refs))


def parts_for(levels: Sequence[Level], wanted: np.ndarray) -> MapRecipes:
    """The states, the wanted refs (..., 2), and all that those are made of."""
    wanted = wanted.reshape(-1, 2)
    refs, made_of = [], []
    for level in reversed(levels):
        needed = np.full(len(level), level.order == 1)
        needed[wanted[wanted[:, 0] == level.order, 1]] = True
        refs.append(refs_of(level, np.flatnonzero(needed)))
        made_of.append(level.parts[needed].reshape(-1, 2, 4))
        wanted = np.concatenate([wanted, made_of[-1][:, :, :2].reshape(-1, 2)])
    ascending = np.concatenate(refs[::-1])
    return MapRecipes(ascending, _operands(ascending, np.concatenate(made_of[::-1])))


def refs_of(level: Level, ranks: np.ndarray) -> np.ndarray:
    """(n, 2) int32 order and rank."""
    return np.column_stack([np.full(len(ranks), level.order), ranks]).astype(np.int32)


def _keys(refs: np.ndarray) -> np.ndarray:
    return refs[..., 0].astype(np.int64) << 32 | refs[..., 1]


def _operands(known: np.ndarray, parts: np.ndarray) -> np.ndarray:
    operands = np.array(parts[:, :, 1:], np.int32, order="C")
    operands[:, :, 0] = np.searchsorted(_keys(known), _keys(parts))
    return operands


CACHE_LINE = 64

_scratch = threading.local()


@dataclass(frozen=True, eq=False)
class Tally(ABC):
    """Something that adds up over pieces. It holds no images: it is all that a cluster is sent for a level."""

    recipes: np.ndarray
    """The maps that it reads, beyond those of the states, as in `MapRecipes`."""
    reach: int
    """How many rows or columns from a counted position it reads, at most."""

    @abstractmethod
    def empty(self) -> np.ndarray: ...

    @abstractmethod
    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None: ...

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """A shard's result, from its sums of products of two scaled maps."""
        return sums / kernels.maps.SCALE**2


@dataclass(frozen=True, eq=False)
class Counts(Tally):
    """The summed activation of every state, and then of some compositions, each at its own corner."""

    states: int
    pairs: np.ndarray
    """(n, 2, 3) int32: the operands of each composition."""

    def empty(self) -> np.ndarray:
        return np.zeros(self.states + len(self.pairs))

    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        alone = maps[: self.states, piece.start : piece.stop].sum(axis=1)
        sums[: self.states] += kernels.maps.SCALE * alone.astype(float)
        kernels.products.add_products(maps, piece.width, piece.start, piece.stop, self.pairs, sums[self.states :])


def tally_shard(
    layer: Layer, spans: np.ndarray, tally: Tally, passed: Callable[[int], None] = lambda _: None
) -> np.ndarray:
    """What a thread or a cluster's worker does with a shard. `passed` hears of each piece's size, and may raise."""
    sums = tally.empty()
    for piece, maps in build_pieces(layer, spans, tally.recipes, tally.reach):
        tally.add(maps, piece, sums)
        passed(piece.stop - piece.start)
    return tally.finish(sums)


def build_pieces(
    layer: Layer, spans: np.ndarray, recipes: np.ndarray, reach: int
) -> Iterator[tuple[Piece, np.ndarray]]:
    """Each piece with its scaled maps (states + recipes, length), which the next one overwrites."""
    states = layer.states
    count = states + len(recipes)
    for piece in pieces_of(spans, layer.grid_shapes, reach):
        maps = scratch("maps", count * piece.length).reshape(count, piece.length)
        maps[:states] = 0
        for image, first, stop, row in piece.contents:
            start = piece.start + row * piece.width
            rows = maps[:states, start : start + (stop - first) * piece.width].reshape(states, -1, piece.width)
            layer.paint(image, first, rows[:, :, : layer.grid_shapes[image, 1]])
        kernels.maps.build_maps(maps, states, recipes, piece.width)
        yield piece, maps


def scratch(name: str, size: int) -> np.ndarray:
    """(size,) float32 from the start of a cache line. A thread gets the same memory again: fresh pages are slow."""
    if len(getattr(_scratch, name, ())) < size:
        memory = np.empty(size + size // 4 + CACHE_LINE, np.float32)
        setattr(_scratch, name, memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :])
    return getattr(_scratch, name)[:size]


class ShardCounter:
    """Runs tallies over the shards of one layer, on the job's threads."""

    def __init__(self, layer: Layer, shards: list[np.ndarray], job: Job) -> None:
        self.layer, self.shards, self.job = layer, shards, job

    def each(self, tally: Tally, task: str) -> Iterator[np.ndarray]:
        """Every shard's result, in their order."""
        sizes = [int(span_positions(spans, self.layer.grid_shapes).sum()) for spans in self.shards]
        done, total = [0] * len(sizes), sum(sizes)

        def report() -> None:
            self.job.report(task, sum(done), total)

        def passed(shard: int, positions: int) -> None:
            self.job.check()
            done[shard] = min(done[shard] + positions, sizes[shard])  # a piece counts its padding too

        report()
        for shard, result in enumerate(self._results(tally, passed, report)):
            done[shard] = sizes[shard]
            report()
            yield result

    def total(self, tally: Tally, task: str) -> np.ndarray:
        """The sum of every shard's result, added in their order."""
        total = tally.finish(tally.empty())
        for result in self.each(tally, task):
            total += result
        return total

    def positions(self, longest: int) -> np.ndarray:
        """(longest + 1, longest + 1): the places where a box fits, by its height and width."""
        total = np.zeros((longest + 1, longest + 1), np.int64)
        for spans in self.shards:
            self.job.check()
            total += fitting_positions(spans, self.layer.grid_shapes, longest)
        return total

    def close(self) -> None:
        """Give back whatever holds the shards."""

    def _results(
        self, tally: Tally, passed: Callable[[int, int], None], waiting: Callable[[], None]
    ) -> Iterator[np.ndarray]:
        def count(shard: int) -> np.ndarray:
            return tally_shard(self.layer, self.shards[shard], tally, partial(passed, shard))

        return self.job.map(count, range(len(self.shards)), waiting)


@contextmanager
def counter_for(layer: Layer, job: Job, shards: list[np.ndarray] | None = None) -> Iterator[ShardCounter]:
    """A counter on the job's cluster, or here if it names no scheduler."""
    shards = shards_of(layer.grid_shapes) if shards is None else shards
    with closing((ClusterCounter if job.scheduler else ShardCounter)(layer, shards, job)) as counter:
        yield counter


class ClusterCounter(ShardCounter):
    """Runs tallies on a Dask cluster, which holds the shards until it is closed."""

    def __init__(self, layer: Layer, shards: list[np.ndarray], job: Job) -> None:
        super().__init__(layer, shards, job)
        self.connection = Connection(job)
        self.model: Any = None
        """The future of the layer without its images."""
        self.placed: list[tuple[Any, np.ndarray]] = []
        """For each shard, the future of its images, and its spans among those."""

    def close(self) -> None:
        self.connection.close()

    def _results(self, tally: Tally, *_: object) -> Iterator[np.ndarray]:
        with self.connection.plain_errors():
            self.connection.await_threads()
            if self.model is None:
                self.model, self.placed = self.connection.hold(self.layer.subset([])), self._place()
            sent = self.connection.hold(tally)
            calls = ((self.model, portion, spans, sent) for portion, spans in self.placed)
            yield from self.connection.results(_tally_portion, calls)

    def _place(self) -> list[tuple[Any, np.ndarray]]:
        portions: dict[tuple[int, ...], Any] = {}  # the bands of one large image share it
        placed = []
        for done, spans in enumerate(self.shards):
            self.job.report("Sending the images to the cluster", done, len(self.shards))
            numbers, renumbered = np.unique(spans[:, 0], return_inverse=True)
            images = tuple(numbers.tolist())
            if images not in portions:
                portions[images] = self.connection.hold(self.layer.portion(images))
            placed.append((portions[images], np.column_stack([renumbered, spans[:, 1:]])))
        return placed


def _tally_portion(model: Layer, portion: Portion, spans: np.ndarray, tally: Tally) -> np.ndarray:
    return tally_shard(model.with_portion(portion), spans, tally)
