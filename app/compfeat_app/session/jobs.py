"""The one place that runs threads. Workers never touch Qt: the GUI thread collects what they leave."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from compfeat_app.widgets.basics import timer
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime.job import Job, Progress, cancellable

POLL_MS = 8
NEWS_SECONDS = 0.05
LATE_SECONDS, GIVE_WAY_SECONDS = 0.014, 0.25
STOP_SECONDS = 2
T = TypeVar("T")


def _ignore(*_: object) -> None:
    pass


@dataclass(kw_only=True)
class Task(Generic[T]):
    """`work` runs on a thread of its own; every other callable here runs on the GUI thread."""

    work: Callable[[Job], T]
    done: Callable[[T], object] = _ignore
    failed: Callable[[str], None] | None = None
    """By default the message goes to the banner."""
    progress: Callable[[Progress], None] = _ignore
    partial: Callable[[Any], None] = _ignore
    ended: Callable[[], None] = _ignore
    """Called last, however the work ended, unless the task was dropped."""
    title: str = ""
    """If it has one, the window lists it while it runs, with a button to cancel it."""
    writes: bool = False
    """Whether it writes a file that the user asked for, which closing must wait for."""


class Heartbeat:
    """When the GUI thread last had time for its timer.

    Not by `time.monotonic`, whose ticks on Windows before Python 3.13 are longer than LATE_SECONDS.
    """

    def __init__(self) -> None:
        self.beat()

    def beat(self) -> None:
        self._last = time.perf_counter()

    def give_way(self) -> None:
        """Wait while that thread is behind. Contending for the interpreter would make its work ten times slower."""
        while LATE_SECONDS < time.perf_counter() - self._last < GIVE_WAY_SECONDS:
            time.sleep(POLL_MS / 1000)


@dataclass(frozen=True, kw_only=True)
class _CourteousJob(Job):
    heartbeat: Heartbeat

    def check(self) -> None:
        self.heartbeat.give_way()
        super().check()

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], waiting: Callable[[], None] = lambda: None
    ) -> Iterator[Any]:
        def in_turn(item: Any) -> Any:
            self.heartbeat.give_way()
            return function(item)

        return super().map(in_turn, items, waiting)


class _Running:
    """A task on its thread, and what it has left for the GUI thread."""

    def __init__(self, task: Task, failed: Callable[[str], None], **options: Any) -> None:
        self.task, self._failed, self.dropped, self.told = task, task.failed or failed, False, 0.0
        self.outcome: Callable[[], object] | None = None
        """Once the work has ended, what is to be called."""
        self.warnings = deque[str]()
        # Only the newest report matters, so a fast worker cannot flood the window.
        self.progress, self.partial = deque[Progress](maxlen=1), deque[Any](maxlen=1)
        self.job = _CourteousJob(
            on_progress=self.progress.append, on_partial=self.partial.append, on_warning=self.warnings.append, **options
        )
        self.thread = threading.Thread(target=self._work, name="compfeat-task", daemon=True)
        self.thread.start()

    def _work(self) -> None:
        try:
            with cancellable(self.job):
                self.outcome = partial(self.task.done, self.task.work(self.job))
        except Cancelled:
            self.outcome = _ignore
        except Exception as error:
            self.outcome = partial(self._failed, plain_message(error))


def plain_message(error: BaseException) -> str:
    if isinstance(error, CompfeatError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory: use fewer images, or a smaller longest side."
    traceback.print_exception(error)
    return f"Compfeat has a fault ({type(error).__name__}: {error}). Your experiment is unharmed."


class Jobs(QObject):
    """Tasks run in named lanes. A lane runs one at a time, and a new task drops the one before it."""

    relisted = Signal()
    """A task with a title has begun or ended."""

    def __init__(self, parent: QObject, failed: Callable[[str], None], warned: Callable[[str], None]) -> None:
        super().__init__(parent)
        self._failed, self._warned = failed, warned
        self.resources: dict[str, Any] = {}
        """The threads and the scheduler that each job is given."""
        self._running: dict[Hashable, _Running] = {}
        self._waiting: dict[Hashable, Task] = {}
        self._closed, self._heartbeat = False, Heartbeat()
        self._timer = timer(self, POLL_MS, self._collect, repeats=True)

    def start(self, lane: Hashable, task: Task) -> None:
        if self._closed:
            return
        if lane in self._running:
            self.drop(lane)
            self._waiting[lane] = task
        else:
            self._running[lane] = _Running(task, self._failed, heartbeat=self._heartbeat, **self.resources)
            if not self._timer.isActive():
                self._heartbeat.beat()
                self._timer.start()
        if task.title:
            self.relisted.emit()

    def cancel(self, lane: Hashable) -> None:
        """Stop the lane's work, and still deliver what it had finished."""
        if waiting := self._waiting.pop(lane, None):
            waiting.ended()
        if lane in self._running:
            self._running[lane].job.cancel()

    def drop(self, lane: Hashable) -> None:
        """Stop the lane's work, and hear no more of it."""
        self._waiting.pop(lane, None)
        if running := self._running.get(lane):
            running.dropped = True
            running.job.cancel()

    def drop_those_of(self, owner: int) -> None:
        """A view's lanes are pairs of its id and a name."""
        for lane in list(self._running):
            if isinstance(lane, tuple) and lane[0] == owner:
                self.drop(lane)

    def busy(self, lane: Hashable) -> bool:
        return lane in self._waiting or (lane in self._running and not self._running[lane].dropped)

    @property
    def idle(self) -> bool:
        return not self._running

    @property
    def titles(self) -> dict[Hashable, str]:
        tasks = {lane: each.task for lane, each in self._running.items() if not each.dropped} | self._waiting
        return {lane: task.title for lane, task in tasks.items() if task.title}

    @property
    def writing(self) -> list[Hashable]:
        """The lanes that are writing a file."""
        return [lane for lane, each in self._running.items() if each.task.writes and not each.dropped]

    def shut_down(self) -> None:
        self._closed = True
        self._timer.stop()
        for lane in list(self._running):
            self.drop(lane)
        deadline = time.perf_counter() + STOP_SECONDS
        for running in self._running.values():
            running.thread.join(max(deadline - time.perf_counter(), 0))
        self._running.clear()

    def _collect(self) -> None:
        self._heartbeat.beat()
        began = time.perf_counter()
        for lane, running in list(self._running.items()):
            if time.perf_counter() - began > LATE_SECONDS:  # the rest wait, so that the window can be painted
                break
            if self._running.get(lane) is not running:  # a callback ran the event loop, which got here first
                continue
            ended = running.outcome
            # A last partial result and the end each refresh the whole window, so each has a tick of its own.
            outcome = None if running.partial and not running.dropped else ended
            if outcome:
                del self._running[lane]
                if waiting := self._waiting.pop(lane, None):
                    self.start(lane, waiting)
            if not running.dropped and (ended or time.perf_counter() - running.told > NEWS_SECONDS):
                self._deliver(running, outcome)
            if outcome and running.task.title:
                self.relisted.emit()
        if not self._running:
            self._timer.stop()

    def _deliver(self, running: _Running, outcome: Callable[[], object] | None) -> None:
        task = running.task
        while running.warnings:
            self._warned(running.warnings.popleft())
        if running.progress:
            task.progress(running.progress.pop())
        if running.partial:
            task.partial(running.partial.pop())
        if outcome:
            outcome()
            task.ended()
        running.told = time.perf_counter()
