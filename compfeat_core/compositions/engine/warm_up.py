"""Getting the kernels ready: compiled the first time, and loaded from Numba's cache ever after."""

import threading
from functools import cache
from typing import Any

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.runtime.job import POLL_SECONDS, Job

_compiling = threading.Event()


def warm_up(job: Job | None = None) -> None:
    """Return when the kernels are ready. A job is told if they have to be compiled, and can cancel the wait."""
    thread, job = begin_warm_up(), job or Job()
    thread.join(POLL_SECONDS)
    while thread.is_alive():
        job.report("Compiling, once" if _compiling.is_set() else "Preparing to count")
        thread.join(POLL_SECONDS)


@cache
def begin_warm_up() -> threading.Thread:
    """The thread that gets them ready, started by the first call, so that images can load meanwhile."""
    thread = threading.Thread(target=_call_each, name="compfeat-warm-up", daemon=False)
    thread.start()
    return thread


def _call_each() -> None:
    for kernel, *arguments in _calls():
        if not threading.main_thread().is_alive():  # the program is leaving, and waits for this thread
            return
        kernel(*arguments)
        if kernel.stats.cache_misses:
            _compiling.set()


def _integers(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.int32)


def _calls() -> list[tuple[Any, ...]]:
    """Each kernel, then arguments that hold next to nothing but have the types of real ones."""
    maps, sums, operands = np.zeros((2, 16), np.float32), np.zeros(0), _integers(0, 2, 3)
    table, bits = np.zeros((0, 0), np.int64), np.zeros((0, 0), np.uint64)
    planes = np.zeros((1, 6, 1), np.uint8)
    planes.flags.writeable = False
    return [
        (kernels.candidates.first_equal_rows, _integers(0, 2)),  # the quickest comes first, to learn if it is cached
        (kernels.candidates.list_pairs, operands, operands, operands, _integers(0, 2)),
        (kernels.maps.paint_posteriors, planes, 3, 0, maps, np.zeros((2, 2, 3), np.float32)[:, :, :2]),
        (kernels.maps.build_maps, maps, 1, operands, 1),
        (kernels.maps.add_products, maps, 1, 0, 1, operands, sums),
        (kernels.sparse_products.find_changes, maps, 1, 1),
        (kernels.sparse_products.interleave, maps, table, 0, 0, maps[0]),
        (kernels.sparse_products.add_sparse_products, maps, maps[0], bits, 1, 0, 0, table, maps[0], table, table, sums),
        (kernels.neighbours.first_neighbours, _integers(1, 1), _integers(1, 1), _integers(1, 2), 0),
        (kernels.neighbours.draw_sites, maps, 1, 0, 1, operands, sums, sums),
        (kernels.neighbours.covered_shares, np.zeros((1, 1), np.uint8), operands, operands, 0, 0),
    ]
