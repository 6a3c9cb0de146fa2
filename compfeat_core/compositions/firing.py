"""How alike two compositions fire: the cosine between their activations, each pooled over small squares of the images.

Posteriors exclude each other, so near-copies seldom fire in the very same cell, but they do fire side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.counting import Tally, tally_shard
from compfeat_core.compositions.hierarchy import Firing, Level
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.memory import require
from compfeat_core.compositions.parts import parts_for
from compfeat_core.compositions.pieces import SHARD_POSITIONS, Piece, shards_of
from compfeat_core.job import Job

POOL_SIDE = 16
"""In cells."""
SAMPLE_POSITIONS = 3_000_000
SKETCH_SIZE = 1024
"""The pooled activations are projected at random to so many numbers, which moves a cosine by 0.03 or less."""
COPIES = 8
"""Each square adds to several numbers, or two compositions that fire once each could look alike by collision."""
COMPOSITIONS_PER_SKETCH = 2048
COMPOSITIONS_PER_PRODUCT = 256


@dataclass(frozen=True, eq=False)
class Sketches(Tally):
    pairs: np.ndarray
    """(n, 2, 3) int32: the operands of each composition, from its centre."""

    def empty(self) -> np.ndarray:
        return np.zeros((len(self.pairs), SKETCH_SIZE), np.float32)

    def add(self, maps: np.ndarray, piece: Piece, sums: np.ndarray) -> None:
        from compfeat_core.compositions.firing_kernels import add_pooled

        random = np.random.default_rng(piece.contents[0][:3] + (piece.contents[0][3] + piece.reach,))
        shape = (-(-piece.rows // POOL_SIDE), -(-piece.width // POOL_SIDE), COPIES)
        slots = random.integers(SKETCH_SIZE, size=shape, dtype=np.uint32)
        signs = 2 * random.integers(2, size=shape).astype(np.float32) - 1
        add_pooled(maps, piece.width, piece.start, piece.rows, POOL_SIDE, self.pairs, slots, signs, sums)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """Of unit length, or zero for one that never fires."""
        wide = sums.astype(np.float64)
        lengths = np.linalg.norm(wide, axis=1, keepdims=True)
        wide /= np.where(lengths > 0, lengths, 1)
        return np.where(abs(wide) > 1e-9, wide, 0).astype(np.float32)  # products must not be denormal


def measure_firing(levels: Sequence[Level], level: Level, layer: Layer, job: Job) -> Firing:
    """`levels` are those below it. A large corpus is sampled, evenly, so this never needs a cluster."""
    if not len(level):
        return Firing(np.empty((0, 2), np.int32), np.empty(0, np.float32))
    require(4 * len(level) * (SKETCH_SIZE + COMPOSITIONS_PER_PRODUCT * job.workers))
    return _links(_sketches(levels, level, layer, job), level, job)


def _sketches(levels: Sequence[Level], level: Level, layer: Layer, job: Job) -> np.ndarray:
    """(n, SKETCH_SIZE)"""
    shards = shards_of(layer.grid_shapes)
    sampled = np.linspace(0, len(shards) - 1, min(len(shards), SAMPLE_POSITIONS // SHARD_POSITIONS)).astype(int)
    spans = np.concatenate([shards[number] for number in sampled])

    def sketch(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = parts_for(levels, level.parts[ranks, :, :2])
        pairs = parts.operands(level.parts[ranks])
        pairs[:, :, 1:] -= np.rint(level.cells[ranks, None, :, :2].mean(axis=2)).astype(np.int32)
        return ranks, tally_shard(layer, spans, Sketches(parts.recipes, level.order - 1, pairs), job.check)

    # Compositions that share a part read the same map, so they go together. No sketch depends on its company.
    together = np.lexsort(level.parts[:, 1, 1::-1].T)
    batches = min(-(-len(level) // (COMPOSITIONS_PER_SKETCH * job.workers)) * job.workers, len(level))
    sketches, done = np.empty((len(level), SKETCH_SIZE), np.float32), 0
    task = f"Measuring how level {level.order} fires"
    job.report(task, done, len(level))
    for ranks, rows in job.map(sketch, np.array_split(together, batches)):
        sketches[ranks] = rows
        done += len(ranks)
        job.report(task, done, len(level))
    return sketches


def _links(sketches: np.ndarray, level: Level, job: Job) -> Firing:
    from threadpoolctl import threadpool_limits

    from compfeat_core.compositions.firing_kernels import find_links

    counts = level.expected_count

    def links_from(first: int) -> tuple[np.ndarray, np.ndarray]:
        stop = first + COMPOSITIONS_PER_PRODUCT
        similarities = sketches[first:stop] @ sketches[:stop].T
        room = find_links(similarities, first, counts, np.empty((0, 2), np.int32), np.empty(0, np.float32))
        links, values = np.empty((room, 2), np.int32), np.empty(room, np.float32)
        find_links(similarities, first, counts, links, values)
        return links, values

    found = []
    with threadpool_limits(1, "blas"):  # the job supplies the threads
        for batch in job.map(links_from, range(0, len(level), COMPOSITIONS_PER_PRODUCT)):
            found.append(batch)
            done = min(len(found) * COMPOSITIONS_PER_PRODUCT, len(level))
            job.report(f"Comparing how level {level.order} fires", done**2, len(level) ** 2)
    return Firing(*map(np.concatenate, zip(*found, strict=True)))
