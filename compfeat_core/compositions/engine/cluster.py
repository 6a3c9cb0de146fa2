"""Counting on a Dask cluster. The shards are placed once; after that only tallies go out and sums come back."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from compfeat_core.compositions.engine.counter import ShardCounter, Tally, tally_shard
from compfeat_core.compositions.engine.pieces import shards_of
from compfeat_core.compositions.layer import Layer, Portion
from compfeat_core.runtime.cluster import Connection
from compfeat_core.runtime.job import Job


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
