"""Getting the kernels ready: compiled the first time, and loaded from Numba's cache ever after."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import numpy as np

from compfeat_core.job import POLL_SECONDS, Job

_compiling = threading.Event()


def warm_up(job: Job | None = None) -> None:
    """Return when the kernels are ready. A job is told if they have to be compiled, and can cancel the wait."""
    job = job or Job()
    ready = begin_warm_up()
    while wait([ready], POLL_SECONDS).not_done:
        job.report("Compiling, once" if _compiling.is_set() else "Preparing to count")
    ready.result()


@cache
def begin_warm_up() -> Future[None]:
    """Start on a thread of its own, so that images can load meanwhile."""
    pool = ThreadPoolExecutor(1, thread_name_prefix="compfeat-warm-up")
    ready = pool.submit(_call_every_kernel)
    pool.shutdown(wait=False)
    return ready


def _call_every_kernel() -> None:
    """On next to nothing, with the types of real calls."""
    from compfeat_core.compositions import counting_kernels, listing_kernels, map_kernels, sparsening_kernels

    def integers(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.int32)

    maps, sums, planes = np.zeros((2, 16), np.float32), np.zeros((0, 0)), np.zeros((1, 6, 1), np.uint8)
    planes.flags.writeable = False
    operands = integers(0, 2, 3)
    calls = [
        (map_kernels.paint_posteriors, planes, 3, 0, maps, np.zeros((2, 2, 3), np.float32)[:, :, :2]),
        (map_kernels.build_maps, maps, 1, operands, 1),
        (counting_kernels.add_products, maps, 1, 0, 1, operands, sums.ravel()),
        (counting_kernels.add_wide_blocks, maps, 1, 0, 1, operands, sums),
        (counting_kernels.add_narrow_blocks, maps, 1, 0, 1, operands, sums),
        (listing_kernels.list_pairs, operands, operands, operands, integers(0, 2)),
        (listing_kernels.first_equal_rows, integers(0, 2)),
        (sparsening_kernels.first_neighbours, integers(1, 1), integers(1, 1), integers(1, 2), 0),
    ]
    for function, *arguments in calls:
        if not threading.main_thread().is_alive():  # the program is leaving, and waits for this thread
            return
        function(*arguments)
        if function.stats.cache_misses:
            _compiling.set()
