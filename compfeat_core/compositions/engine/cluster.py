"""Counting on a Dask cluster. The shards are placed once; after that only tallies go out and sums come back."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from compfeat_core.compositions.engine.connection import Connection
from compfeat_core.compositions.engine.counting import Counter, Tally, tally_shard
from compfeat_core.compositions.engine.pieces import shards_of
from compfeat_core.compositions.layer import Layer
from compfeat_core.job import POLL_SECONDS, Job

TASKS_AHEAD = 4
"""For each thread of the cluster: enough to keep it busy, without piling up results."""


@contextmanager
def counter_for(layer: Layer, job: Job, shards: list[np.ndarray] | None = None) -> Iterator[Counter]:
    """A counter on the job's cluster, or here if it names no scheduler."""
    shards = shards_of(layer.grid_shapes) if shards is None else shards
    with closing((ClusterCounter if job.scheduler else Counter)(layer, shards, job)) as counter:
        yield counter


class ClusterCounter(Counter):
    def __init__(self, layer: Layer, shards: list[np.ndarray], job: Job) -> None:
        super().__init__(layer, shards, job)
        self.connection = Connection(job)
        self.client = self.connection.client
        self.fetcher = ThreadPoolExecutor(1, thread_name_prefix="compfeat")
        self.model: Any = None
        """The future of the layer without its images."""
        self.placed: list[tuple[Any, np.ndarray]] = []
        """For each shard, the future of its images, and its spans among those."""

    def close(self) -> None:
        self.fetcher.shutdown(wait=False)
        self.connection.close()

    def _results(self, tally: Tally, *_: object) -> Iterator[np.ndarray]:
        with self.connection.plain_errors():
            ahead = TASKS_AHEAD * self.connection.await_threads()
            if self.model is None:
                self.model, self.placed = self._hold(self.layer.subset([])), self._place()
            sent = self._hold(tally)
            pending: deque[Any] = deque()
            for portion, spans in self.placed:
                pending.append(self.client.submit(_tally_portion, self.model, portion, spans, sent, pure=False))
                if len(pending) > ahead:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())
            self.connection.await_threads()  # checks the workers that joined meanwhile, before their sums are used

    def _place(self) -> list[tuple[Any, np.ndarray]]:
        portions: dict[tuple[int, ...], Any] = {}  # the bands of one large image share it
        placed = []
        for done, spans in enumerate(self.shards):
            self.job.report("Sending the images to the cluster", done, len(self.shards))
            numbers, renumbered = np.unique(spans[:, 0], return_inverse=True)
            images = tuple(numbers.tolist())
            if images not in portions:
                portions[images] = self._hold(self.layer.portion(images))
            placed.append((portions[images], np.column_stack([renumbered, spans[:, 1:]])))
        return placed

    def _hold(self, value: Any) -> Any:
        """A future of the value. Unlike scattered data, the scheduler can make it again when its worker dies."""
        return self.client.submit(_Parcel(value).open, pure=False)

    def _result(self, future: Any) -> np.ndarray:
        # On a thread, because Dask's own timeout can fail when it falls just as the result arrives.
        fetched, checked = self.fetcher.submit(future.result), time.monotonic()
        while wait([fetched], POLL_SECONDS).not_done:
            self.job.check()
            if time.monotonic() - checked > 1:
                self.connection.await_threads()
                checked = time.monotonic()
        return fetched.result()


def _tally_portion(model: Layer, portion: Any, spans: np.ndarray, tally: Tally) -> np.ndarray:
    return tally_shard(model.with_portion(portion), spans, tally)


class _Parcel:
    """Hides a value from Dask, which would otherwise take dataclasses apart in search of futures."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return deepcopy(self.value)  # arrays arrive read-only, for which Numba would compile every kernel again
