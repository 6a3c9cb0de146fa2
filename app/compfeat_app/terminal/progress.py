"""A job that reports to standard error, and that Ctrl-C cancels."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from compfeat_app.timing import TimeLeft
from compfeat_core.job import Job, Progress


def warn(message: str) -> None:
    print(f"compfeat: {message}", file=sys.stderr)


@contextmanager
def terminal_job(
    threads: int = 0, scheduler: str = "", on_partial: Callable[[Any], None] | None = None
) -> Iterator[Job]:
    with ExitStack() as stack:
        show = _bar(stack) if sys.stderr.isatty() else _lines()
        job = Job(threads=threads, scheduler=scheduler, on_progress=show, on_warning=warn)
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: job.cancel()))
        yield job.with_partials_to(on_partial) if on_partial else job


def _bar(stack: ExitStack) -> Callable[[Progress], None]:
    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}")]
    bar = progress.Progress(
        columns[0],
        progress.BarColumn(),
        columns[1],
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, clock = stack.enter_context(bar).add_task("", left=""), TimeLeft()

    def show(report: Progress) -> None:
        share = report.done / report.total if report.total else 0
        bar.update(task, description=report.task, completed=100 * share, left=clock.after(report))

    return show


def _lines() -> Callable[[Progress], None]:
    """For logs: a line for each task whose length is known."""
    seen: set[str] = set()

    def show(report: Progress) -> None:
        if report.total and report.task not in seen:
            seen.add(report.task)
            print(f"{report.task}…", file=sys.stderr, flush=True)

    return show
