"""A job that reports to standard error, and that Ctrl-C cancels, as does a request to end or a closed terminal."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TextIO

from compfeat_app.session.time_left import TimeLeft
from compfeat_core.runtime.job import Job, Progress

QUIET_SECONDS = 2


def warn(message: str) -> None:
    print(f"compfeat: {message}", file=sys.stderr)


def ending_signals() -> list[signal.Signals]:
    """Under `nohup`, a closed terminal is still ignored."""
    others = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    return [signal.SIGINT, *(each for each in others if signal.getsignal(each) != signal.SIG_IGN)]


@contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    before = {number: signal.signal(number, lambda *_: action()) for number in ending_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class BrokenPipeSafeStream:
    """A stream whose reader may leave, as `head` does, without stopping the work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


@contextmanager
def terminal_job(
    threads: int = 0, scheduler: str = "", on_partial: Callable[[Any], None] | None = None
) -> Iterator[Job]:
    with ExitStack() as stack:
        show = _bar(stack) if sys.stderr.isatty() else stack.enter_context(_lines())
        job = Job(threads=threads, scheduler=scheduler, on_progress=show, on_warning=warn)
        stack.enter_context(on_interrupt(job.cancel))
        yield job.with_partials_to(on_partial) if on_partial else job


def _bar(stack: ExitStack) -> Callable[[Progress], None]:
    from rich import progress
    from rich.console import Console

    name, left = (progress.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}"))
    console = Console(stderr=True)
    bar = progress.Progress(name, progress.BarColumn(), left, console=console, transient=True, redirect_stdout=False)
    task, clock = stack.enter_context(bar).add_task("", left=""), TimeLeft()

    def show(report: Progress) -> None:
        share = report.done / report.total if report.total else 0
        bar.update(task, description=report.task, completed=100 * share, left=clock.after(report))

    return show


@contextmanager
def _lines() -> Iterator[Callable[[Progress], None]]:
    """For logs: a line for each task whose length is known. The first are held back, so a refusal stands alone."""
    seen: set[str] = set()
    held: list[str] = []
    began = time.monotonic()

    def release() -> None:
        while held:
            print(f"{held.pop(0)}…", file=sys.stderr, flush=True)

    def show(report: Progress) -> None:
        if report.total and report.task not in seen:
            seen.add(report.task)
            held.append(report.task)
        if time.monotonic() - began > QUIET_SECONDS:
            release()

    yield show
    release()
