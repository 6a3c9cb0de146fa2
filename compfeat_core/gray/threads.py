"""How the fits share the machine: threads for blocks of patches, and partial results at a watchable rate."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from compfeat_core.job import Job

PARTIAL_SECONDS = 0.3

_lock = threading.Lock()
_limits = ExitStack()
_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, so that `Job.map` alone sets the thread count and sums keep their order.

    The limit is the whole process's, so it is lifted only when the last of several overlapping users leaves.
    """
    from threadpoolctl import threadpool_limits

    global _users
    with _lock:
        if not _users:
            _limits.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


class Partials:
    """Hands over the first partial result at once, and then a few a second."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._due = 0.0

    def offer(self, make: Callable[..., Any], *arguments: Any) -> None:
        if time.monotonic() >= self._due:
            self._job.on_partial(make(*arguments))
            self._due = time.monotonic() + PARTIAL_SECONDS


def blocks(count: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]
