"""How a computation is watched and shares the cores. Nothing here changes a result."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypeVar, cast

from compfeat_core.errors import Cancelled, CompfeatError

T = TypeVar("T")
U = TypeVar("U")

POLL_SECONDS = 0.05
MAX_THREADS_PER_CORE = 4
"""More would gain nothing, and each takes memory."""


@dataclass(frozen=True)
class Progress:
    """`done` out of `total` units of a task; `total` is 0 when it cannot be known."""

    task: str
    done: float = 0
    total: float = 0


def _ignore(_: Any) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Job:
    """Threads, listeners and a cancel switch. Listeners are called on the thread that does the work."""

    threads: int = 0
    """0 means one per core."""
    scheduler: str = ""
    """The address of a Dask scheduler to count on; empty to count here."""
    on_progress: Callable[[Progress], None] = _ignore
    on_partial: Callable[[Any], None] = _ignore
    on_warning: Callable[[str], None] = _ignore
    _stop: threading.Event = field(default_factory=threading.Event, repr=False)

    def __post_init__(self) -> None:
        threads = 0 if self.threads is None else self.threads
        if not isinstance(threads, Real) or threads < 0 or threads % 1:
            raise CompfeatError(f"The number of threads cannot be {self.threads!r}.")
        if not isinstance(self.scheduler or "", str):
            raise CompfeatError("`scheduler` must be an address as text, such as tcp://127.0.0.1:8786.")
        listeners = {name: getattr(self, name) or _ignore for name in ("on_progress", "on_partial", "on_warning")}
        if not all(map(callable, listeners.values())):
            raise CompfeatError("A job's on_progress, on_partial and on_warning must be functions.")
        for name, value in {"threads": int(threads), "scheduler": self.scheduler or "", **listeners}.items():
            object.__setattr__(self, name, value)

    def cancel(self) -> None:
        """Ask the work to stop; safe from any thread."""
        self._stop.set()

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()

    @property
    def workers(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(self.threads, MAX_THREADS_PER_CORE * (cores or 1)) or cores or 1

    def check(self) -> None:
        """Raise Cancelled if the job was cancelled."""
        if self.cancelled:
            raise Cancelled

    def report(self, task: str, done: float = 0, total: float = 0) -> None:
        """Say how far the work is, and stop here if it was cancelled."""
        self.check()
        self.on_progress(Progress(task, done, total))

    def track(self, task: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
        """The items, with a report at the start and after each. Those that have no length need a `total`."""
        total = len(cast(Sized, items)) if total is None else total
        self.report(task, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.report(task, done, total)

    def with_partials_to(self, listener: Callable[[Any], None] = _ignore) -> "Job":
        """The same job, with the same cancel switch, for a step whose partial results go elsewhere."""
        return replace(self, on_partial=listener)

    def quiet(self) -> "Job":
        """The same job, for a small step of a task whose progress is reported as a whole."""
        return replace(self, on_progress=_ignore)

    def map(
        self, function: Callable[[T], U], items: Iterable[T], waiting: Callable[[], None] = lambda: None
    ) -> Iterator[U]:
        """Results in the order of `items`, made a few ahead on the job's threads.

        A failure waits for the calls in flight, so that none writes a file after it. Cancelling abandons them.
        `waiting` is called now and then meanwhile.
        """
        pool = ThreadPoolExecutor(self.workers, thread_name_prefix="compfeat")
        pending: deque[Future[U]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, function, item))
                if len(pending) > 2 * self.workers:
                    yield self._result(pending.popleft(), waiting)
            while pending:
                yield self._result(pending.popleft(), waiting)
        except Cancelled:
            raise
        except Exception:
            for future in [each for each in pending if not each.cancel()]:
                self._await(future, waiting)
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def call(self, function: Callable[[], U], waiting: Callable[[], None] = lambda: None) -> U:
        """Run something that cannot be interrupted, such as compiling, so that cancelling abandons it."""
        (result,) = self.map(lambda call: call(), [function], waiting)
        return result

    def _result(self, future: Future[U], waiting: Callable[[], None]) -> U:
        self._await(future, waiting)
        return future.result()

    def _await(self, future: Future[U], waiting: Callable[[], None]) -> None:
        self.check()
        while not future.done():
            wait([future], POLL_SECONDS)
            waiting()
            self.check()


_surrounding: ContextVar[Job | None] = ContextVar("job", default=None)


@contextmanager
def cancellable(job: Job) -> Iterator[None]:
    """For work that cannot be handed a job, as when Matplotlib calls our artists: `checkpoint` then checks this one."""
    token = _surrounding.set(job)
    try:
        yield
    finally:
        _surrounding.reset(token)


def checkpoint() -> None:
    """Raise Cancelled if the job of the surrounding `cancellable` was cancelled."""
    if job := _surrounding.get():
        job.check()


_blas_lock = threading.Lock()
_blas_limits = ExitStack()
_blas_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, so that `Job.map` alone sets the thread count and sums keep their order.

    The limit is the whole process's, so it is lifted only when the last of several overlapping users leaves.
    """
    from threadpoolctl import threadpool_limits

    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limits.enter_context(threadpool_limits(1, "blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limits.close()


def blocks(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover `count` items."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]
