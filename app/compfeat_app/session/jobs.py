"""The one place that runs threads. Workers never touch Qt: the GUI thread collects what they leave."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime.job import Job, Progress, cancellable

POLL_MS = 8
NEWS_SECONDS = 0.05
LATE_SECONDS, GIVE_WAY_SECONDS = 0.014, 0.25
STOP_SECONDS = 2
T = TypeVar("T")


@dataclass(kw_only=True)
class Task(Generic[T]):
    """`work` runs on a thread of its own; every other callable here runs on the GUI thread."""

    work: Callable[[Job], T]
    done: Callable[[T], object] | None = None
    failed: Callable[[str], None] | None = None
    """By default the message goes to `Jobs.failed`."""
    progress: Callable[[Progress], None] | None = None
    partial: Callable[[Any], None] | None = None
    ended: Callable[[], None] | None = None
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


@dataclass
class _Running:
    task: Task
    heartbeat: Heartbeat
    threads: int
    scheduler: str
    dropped: bool = False
    told: float = 0
    outcome: deque[tuple[str, Any]] = field(default_factory=deque)
    warnings: deque[str] = field(default_factory=deque)
    # Only the newest report matters, so a fast worker cannot flood the window.
    progress: deque[Progress] = field(default_factory=lambda: deque(maxlen=1))
    partial: deque[Any] = field(default_factory=lambda: deque(maxlen=1))

    def __post_init__(self) -> None:
        self.job = _CourteousJob(
            heartbeat=self.heartbeat,
            threads=self.threads,
            scheduler=self.scheduler,
            on_progress=self.progress.append,
            on_partial=self.partial.append,
            on_warning=self.warnings.append,
        )
        self.thread = threading.Thread(target=self._work, name="compfeat-task", daemon=True)
        self.thread.start()

    def _work(self) -> None:
        try:
            with cancellable(self.job):
                self.outcome.append(("done", self.task.work(self.job)))
        except Cancelled:
            self.outcome.append(("cancelled", None))
        except Exception as error:
            self.outcome.append(("failed", plain_message(error)))


def plain_message(error: BaseException) -> str:
    if isinstance(error, CompfeatError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory: use fewer images, or a smaller longest side."
    traceback.print_exception(error)
    return f"Compfeat has a fault ({type(error).__name__}: {error}). Your experiment is unharmed."


class Jobs(QObject):
    """Tasks run in named lanes. A lane runs one at a time, and a new task drops the one before it."""

    failed = Signal(str)
    warned = Signal(str)
    relisted = Signal()
    """A task with a title has begun or ended."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.threads, self.scheduler = 0, ""
        self._running: dict[Hashable, _Running] = {}
        self._waiting: dict[Hashable, Task] = {}
        self._closed, self._heartbeat = False, Heartbeat()
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._collect)

    def start(self, lane: Hashable, task: Task) -> None:
        if self._closed:
            return
        if lane in self._running:
            self.drop(lane)
            self._waiting[lane] = task
        else:
            self._running[lane] = _Running(task, self._heartbeat, self.threads, self.scheduler)
            if not self._timer.isActive():
                self._heartbeat.beat()
                self._timer.start()
        if task.title:
            self.relisted.emit()

    def cancel(self, lane: Hashable) -> None:
        """Stop the lane's work, and still deliver what it had finished."""
        if (waiting := self._waiting.pop(lane, None)) and waiting.ended:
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
        """A widget's lanes are its id, alone or first in a tuple."""
        for lane in list(self._running):
            if (lane[0] if isinstance(lane, tuple) else lane) == owner:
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
        for lane, running in list(self._running.items()):
            if self._running.get(lane) is not running:  # a callback ran the event loop, which got here first
                continue
            outcome = running.outcome.popleft() if running.outcome else None
            if outcome:
                del self._running[lane]
                if waiting := self._waiting.pop(lane, None):
                    self.start(lane, waiting)
            if not running.dropped and (outcome or time.perf_counter() - running.told > NEWS_SECONDS):
                self._deliver(running, outcome)
            if outcome and running.task.title:
                self.relisted.emit()
        if not self._running:
            self._timer.stop()

    def _deliver(self, running: _Running, outcome: tuple[str, Any] | None) -> None:
        task, running.told = running.task, time.perf_counter()
        while running.warnings:
            self.warned.emit(running.warnings.popleft())
        if running.progress and task.progress:
            task.progress(running.progress.pop())
        if running.partial and task.partial:
            task.partial(running.partial.pop())
        if outcome is None:
            return
        kind, value = outcome
        if kind == "done" and task.done:
            task.done(value)
        elif kind == "failed":
            (task.failed or self.failed.emit)(value)
        if task.ended:
            task.ended()
