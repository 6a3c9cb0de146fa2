"""How matrix work shares the cores: in blocks on the job's threads, and none of BLAS's own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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


def blocks(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover `count` items."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]
