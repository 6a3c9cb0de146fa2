"""The time left in a task, from its own rate so far."""

import time
from collections.abc import Callable

from compfeat_core.runtime.job import Progress

LONG_SECONDS = 10
MIN_EVIDENCE_SECONDS = 1


class TimeLeft:
    """One for each job, which hears all its reports."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._job_began = self._task_began = clock()
        self._first = Progress("")

    def after(self, report: Progress) -> str:
        """Words for the time left in this task; none unless the job is taking, or will take, over ten seconds."""
        now = self._clock()
        if (report.task, report.total) != (self._first.task, self._first.total):
            self._first, self._task_began = report, now
        spent, gained = now - self._task_began, report.done - self._first.done
        if not report.total or gained <= 0 or spent < MIN_EVIDENCE_SECONDS:
            return ""
        left = spent / gained * (report.total - report.done)
        if now - self._job_began + left < LONG_SECONDS:
            return ""
        return f"about {left / 60:.0f} min left" if left >= 90 else f"about {max(left, 1):.0f} s left"
