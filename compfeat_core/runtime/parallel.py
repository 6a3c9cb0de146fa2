"""The same work for each of many items, on the job's threads or on its cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from compfeat_core.runtime.job import Job, serial_blas

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")


def parallel_map(work: Callable[[U], V], prepare: Callable[[T], U], items: Iterable[T], job: Job) -> Iterator[V]:
    """`work(prepare(item))` for each, in order. Only `work` goes to a cluster, so only `prepare` may read files."""
    if not job.scheduler:
        yield from job.map(lambda item: work(prepare(item)), items)
        return
    from compfeat_core.runtime.cluster import Connection

    with closing(Connection(job)) as connection, connection.plain_errors():
        connection.await_threads()
        held = connection.hold(work)
        yield from connection.results(_call, ((held, connection.hold(each)) for each in job.map(prepare, items)))


@serial_blas()
def _call(work: Callable[[U], V], item: U) -> V:
    return work(item)
