"""Computing runs in the background, and putting what arrives into the state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

import compfeat_core as compfeat
from compfeat_app.session import steps
from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_app.session.time_left import TimeLeft
from compfeat_core.figures.colours import colour_table
from compfeat_core.images.runs import new_run, with_assumed_kind
from compfeat_core.pipeline import Run, goal, named, shown_stages, stages
from compfeat_core.runtime.job import Job, Progress

COMPUTE, QUICK, WARM = "compute", "quick", "warm"
Listed = tuple[str, Callable[[], None]]
"""A job's title, and what cancels it."""


class Runner(QObject):
    """Computes one run at a time, and queues the rest."""

    progressed = Signal(Progress, str)
    """With words for the time left. An empty task means that nothing is running."""
    started = Signal()
    """Something new has begun, so the messages about what came before are out of date."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._state = state
        self._queue: list[tuple[int, tuple[str, ...]]] = []
        self._current: tuple[int, tuple[str, ...]] | None = None
        state.settings_changed.connect(self._update_quickly)

    @property
    def busy(self) -> bool:
        return self._current is not None

    def warm_up(self) -> None:
        """Load the kernels, or compile them if this is the first time, while the user chooses images."""

        def work(job: Job) -> None:
            goal().warm_up(job)
            colour_table("gray")  # or the first colour bar would import Matplotlib on the GUI thread

        self._state.jobs.start(WARM, Task(work=work, progress=self._state.tell, ended=self._state.hush))

    def add_images(self, paths: Sequence[str], **settings: Any) -> None:
        self.add_run(new_run(paths, **settings))

    def add_run(self, run: Run) -> None:
        """Show a new run, and load its images."""
        self.started.emit()
        index = self._state.add_run(run)
        self._state.show_stage(stages()[0])
        self.compute(index, (stages()[0].name,))

    def add_and_run(self, run: Run) -> None:
        self._state.add_run(run)
        self.run()

    def add_applied(self, run: Run) -> None:
        """Show a run that applies what another learned, and compute all of that."""
        self.started.emit()
        self.compute(self._state.add_run(run), tuple(run.default_stages()))

    def add_to_compare(self, paths: Sequence[str], **settings: Any) -> None:
        self._state.compare_with(self._state.add_run(new_run(paths, **settings), activate=False))
        self.run()

    def wanted(self) -> list[tuple[int, tuple[str, ...]]]:
        """What Run would compute now: for each run, its stages."""
        state = self._state
        if not state.experiment:
            return []
        wanted = [(state.active, steps.targets(state))]
        if steps.is_paired(state.step) and state.other_index is not None:
            wanted.append((state.other_index, (steps.stage_of(state).name,)))
        return [
            each for each in wanted if state.runs[each[0]].plan(*each[1]) and each not in (self._current, *self._queue)
        ]

    def run(self) -> None:
        """Compute what the step in view needs. From the images, go on to the main step of the aim."""
        self.started.emit()
        with self._state.showing_errors():  # a setting may not go with the preset that the step assumes
            self._assume_kind()
            for wanted in self.wanted():
                self.compute(*wanted)
            if steps.stage_of(self._state) is stages()[0]:
                self._state.show_stage(steps.main_stage(self._state.aim))

    def reload(self) -> None:
        """Read the sources again. The other results go stale only if the images turn out to have changed."""
        self.started.emit()
        self._begin(self._state.active, (stages()[0].name,), again=self._state.has_images)

    def compute(self, index: int, stages: tuple[str, ...]) -> None:
        """Bring some stages of the run of that index up to date, when its turn comes."""
        self._queue.append((index, stages))
        if self.busy:
            self._state.changed.emit()
        else:
            self._next()

    def waiting(self) -> list[Listed]:
        """The computations that wait their turn."""
        return [(f"Waiting: {self._title(*each)}", partial(self._unqueue, each)) for each in self._queue]

    def cancel(self) -> None:
        self._queue.clear()
        self._state.jobs.cancel(COMPUTE)

    def abandon(self) -> None:
        """Stop, and keep nothing: the runs are about to be replaced or renumbered."""
        self._queue.clear()
        self._state.jobs.drop(COMPUTE)
        self._state.jobs.drop(QUICK)
        self._next()

    def _assume_kind(self) -> None:
        """Images that were only loaded get the preset that the step assumes, as they do from the command line."""
        if self._state.experiment and len((run := self._state.run).results) <= 1 and not run.learned:
            kind = with_assumed_kind(run, steps.targets(self._state), run.settings.altered).settings.kind
            if kind != run.settings.kind:
                self._state.change_settings(kind=kind, **run.settings.altered)

    def _title(self, index: int, stages: tuple[str, ...]) -> str:
        runs = self._state.runs
        return named(stages[-1]).title + f" of {runs[index].name}" * (len(runs) > 1)

    def _unqueue(self, waiting: tuple[int, tuple[str, ...]]) -> None:
        self._queue[:] = [each for each in self._queue if each != waiting]
        self._state.changed.emit()

    def _next(self) -> None:
        state = self._state
        self._current = self._queue.pop(0) if self._queue else None
        if self._current is None:
            state.running = None
            self.progressed.emit(Progress(""), "")
            state.changed.emit()
        else:
            self._begin(*self._current)

    def _begin(self, index: int, stages: tuple[str, ...], *, again: bool = False, may_lose: bool = False) -> None:
        state, clock, self._current = self._state, TimeLeft(), (index, stages)
        before = state.runs[index]
        run = before.mark_for_redo(stages[0]) if again else before

        def work(job: Job) -> str:
            if not (loss := "" if may_lose else run.loss(*stages, job=job)):
                compfeat.learn(run, *stages, job=job)
            return loss

        def arrived(latest: Run) -> None:
            # The user may have changed settings meanwhile, so only the results are taken.
            state.running = next(((index, stage) for stage in latest.plan(*stages)), None)
            state.update_run(index, results=latest.results, unknown=latest.unknown)

        def ask(loss: str) -> None:
            if loss:
                self._queue[:] = [each for each in self._queue if each[0] != index]
                go_on = partial(self._go_on, state.runs[index], stages, again)
                state.warn(loss, {"Relink…": lambda: state.requested.emit("relink"), "Go on without them": go_on})

        def failed(message: str) -> None:
            self._queue[:] = [each for each in self._queue if each[0] != index]
            state.fail(message)

        task = Task(
            work=work,
            done=ask,
            progress=lambda report: self.progressed.emit(report, clock.after(report)),
            partial=arrived,
            failed=failed,
            ended=partial(self._ended, index, before, run.plan(*stages)),
            title=self._title(index, stages),
        )
        state.jobs.drop(QUICK)
        state.jobs.start(COMPUTE, task)
        state.running = (index, next(iter(run.plan(*stages)), stages[-1]))
        state.changed.emit()

    def _go_on(self, run: Run, stages: tuple[str, ...], again: bool) -> None:
        if self.busy or run not in self._state.runs:
            self._state.fail("The run has changed since that question was asked: press Run again.")
        else:
            self._begin(self._state.runs.index(run), stages, again=again, may_lose=True)

    def _ended(self, index: int, before: Run, planned: list[str]) -> None:
        self._state.settle(index, before, planned)
        self._next()
        self._update_quickly()

    def _update_quickly(self) -> None:
        state = self._state
        state.jobs.drop(QUICK)
        if self.busy or not state.experiment:
            return
        index, run = state.active, state.run

        def done(new: Run) -> None:
            changed = {name: result for name, result in new.results.items() if result is not run.results[name]}
            state.update_run(index, results=state.runs[index].results | changed)

        for work in filter(None, (stage.quick_update(run) for stage in shown_stages(run))):
            state.jobs.start(QUICK, Task(work=work, done=done))
