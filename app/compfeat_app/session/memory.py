"""Collecting garbage on the GUI thread, and giving freed memory back to the system."""

import ctypes
import gc
import platform

from PySide6.QtCore import QTimer

from compfeat_app.session.jobs import Jobs

GARBAGE_MS, TICKS_PER_TRIM, TICKS_PER_FULL_COLLECTION = 100, 10, 1200
MAX_YOUNG = 100_000
"""So many objects take about 20 ms to walk."""
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts. glibc would give each a heap of its own, whose free top it never trims."""
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, 1)


class GarbageCollector(QTimer):
    """Python would finalize widgets on whichever thread happens to collect them, and Qt would crash."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs, interval=GARBAGE_MS)
        self._jobs, self._ticks, self._young = jobs, 0, 0
        self.timeout.connect(self._collect)
        gc.disable()
        gc.freeze()
        self.start()

    def _collect(self) -> None:
        self._ticks, self._young = self._ticks + 1, self._young + gc.get_count()[0]
        # A full collection walks all of Numba's objects: a pause that waits until nothing is being watched.
        if self._ticks > TICKS_PER_FULL_COLLECTION and self._jobs.idle:
            self._ticks = 0
            gc.collect()
        elif self._jobs.idle or self._young > MAX_YOUNG:  # a job that imports or compiles would leave too many at once
            self._young = 0
            gc.collect(1)
        else:
            gc.collect(0)  # so what a job leaves, such as a figure, has not yet grown old
        if self._ticks % TICKS_PER_TRIM == 0 and self._jobs.idle and GLIBC:
            GLIBC.malloc_trim(0)
