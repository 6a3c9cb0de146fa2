"""Getting the kernels ready: compiled the first time, and loaded from Numba's cache ever after."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.runtime.job import POLL_SECONDS, Job

Call = tuple[Any, ...]
"""A kernel, then arguments that hold next to nothing but have the types of real ones."""

_compiling = threading.Event()


def warm_up(job: Job | None = None, *, statistical: bool = True) -> None:
    """Return when the kernels are ready. A job is told if they have to be compiled, and can cancel the wait."""
    job = job or Job()
    for calls in [_counting_calls, _firing_calls] if statistical else [_counting_calls]:
        thread = _started(calls)
        thread.join(POLL_SECONDS)
        while thread.is_alive():
            job.report("Compiling, once" if _compiling.is_set() else "Preparing to count")
            thread.join(POLL_SECONDS)


def begin_warm_up() -> None:
    """Start on the kernels that every search needs, and return at once, so that images can load meanwhile."""
    _started(_counting_calls)


@cache
def _started(calls: Callable[[], list[Call]]) -> threading.Thread:
    thread = threading.Thread(target=_make, args=[calls], name="compfeat-warm-up", daemon=False)
    thread.start()
    return thread


def _make(calls: Callable[[], list[Call]]) -> None:
    for kernel, *arguments in calls():
        if not threading.main_thread().is_alive():  # the program is leaving, and waits for this thread
            return
        kernel(*arguments)
        if kernel.stats.cache_misses:
            _compiling.set()


def _integers(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.int32)


def _counting_calls() -> list[Call]:
    maps, sums, operands = np.zeros((2, 16), np.float32), np.zeros(0), _integers(0, 2, 3)
    table, bits = np.zeros((0, 0), np.int64), np.zeros((0, 0), np.uint64)
    planes = np.zeros((1, 6, 1), np.uint8)
    planes.flags.writeable = False
    return [
        (kernels.candidates.first_equal_rows, _integers(0, 2)),  # the quickest comes first, to learn if it is cached
        (kernels.candidates.list_pairs, operands, operands, operands, _integers(0, 2)),
        (kernels.maps.paint_posteriors, planes, 3, 0, maps, np.zeros((2, 2, 3), np.float32)[:, :, :2]),
        (kernels.maps.build_maps, maps, 1, operands, 1),
        (kernels.products.add_products, maps, 1, 0, 1, operands, sums),
        (kernels.sparse_products.find_changes, maps, 1, 1),
        (kernels.sparse_products.interleave, maps, table, 0, 0, maps[0]),
        (kernels.sparse_products.add_sparse_products, maps, maps[0], bits, 1, 0, 0, table, maps[0], table, table, sums),
        (kernels.distances.first_neighbours, _integers(1, 1), _integers(1, 1), _integers(1, 2), 0),
    ]


def _firing_calls() -> list[Call]:
    maps, nothing, operands = np.zeros((0, 0), np.float32), np.zeros(0), _integers(0, 2, 3)
    return [
        (kernels.overlap.draw_sites, maps, 1, 0, 1, operands, nothing, nothing),
        (kernels.overlap.covered_shares, np.zeros((1, 1), np.uint8), operands, operands, 0, 0),
    ]
