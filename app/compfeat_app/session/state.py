"""The open experiment and the selection. Every change goes through here, and every view hears of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from compfeat_app.session.history import Edit, History, Snapshot, Value
from compfeat_app.session.jobs import Jobs, Task
from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard, Protected
from compfeat_core.pipeline import Run, Stage, goal, named, stages
from compfeat_core.presentation import Aim, FigureSettings, presenter_of, presenters, shown_presenters
from compfeat_core.presentation.command_line import with_labels_for_flags
from compfeat_core.presentation.plates import Plate
from compfeat_core.runtime.caches import release_caches
from compfeat_core.runtime.job import Job, Progress
from compfeat_core.storage.experiments import Experiment
from compfeat_core.text import format_names

Actions = Mapping[str, Callable[[], object]]
"""By the words on their buttons."""


@dataclass(frozen=True)
class Notice:
    """A message for the banner, with any buttons that act on it."""

    text: str
    error: bool = False
    actions: Actions = field(default_factory=dict)
    lasting: bool = False
    """Whether it outlives the start of another run."""


class State(QObject):
    """The experiment, its undo history, and what is in view."""

    changed = Signal()
    settings_changed = Signal()
    closing = Signal()
    """The experiment is about to be replaced."""
    noticed = Signal(Notice)
    withdrawn = Signal(str)
    """The text of a notice that no longer holds."""
    said = Signal(str)
    """A passing word for the status bar."""
    run_asked = Signal(object)
    """A view asks for a new run to be added, and computed as far as the step in view."""
    help_asked = Signal(str)
    """For a page or a term; if empty, for the page of the step in view."""
    pane_chosen = Signal(str, int, object)
    """A pane's button was pressed: its figure, its number there, and the place on the screen for a menu."""
    requested = Signal(str)
    """A view asks for one of the window's commands, by name."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self, self.fail, lambda text: self.warn(with_labels_for_flags(text)))
        self.experiment: Experiment | None = None
        self.history = History()
        self.step = stages()[0].name
        self.aim = _usual_aim()
        """That of the steps in the sidebar: the last one's that had any."""
        self.in_example = False
        """Whether the experiment began as an example, whose settings are ready and so stay folded."""
        self.members: dict[str, str] = {}
        """For a step of several stages, the one in view."""
        self.compared = -1
        self.running: tuple[int, str] | None = None
        """The index of the run that is being computed, and the stage."""
        self.derived: dict[str, Any] = {}
        """By stage, whatever its views work out once and share."""

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.experiment.runs if self.experiment else ()

    @property
    def active(self) -> int:
        return self.experiment.active if self.experiment else -1

    @property
    def run(self) -> Run:
        assert self.experiment is not None
        return self.experiment.run

    @property
    def other_index(self) -> int | None:
        """The run that the one in view is compared with: the one chosen, or else another on the same images."""
        others = [index for index in range(len(self.runs)) if index != self.active]
        twins = [index for index in others if self.runs[index].paths == self.run.paths]
        return self.compared if self.compared in others else max(twins or others, default=None)

    @property
    def other(self) -> Run | None:
        return None if self.other_index is None else self.runs[self.other_index]

    @property
    def figures(self) -> FigureSettings:
        return self.experiment.figures if self.experiment else FigureSettings()

    @property
    def plates(self) -> tuple[Plate, ...]:
        return self.experiment.plates if self.experiment else ()

    @property
    def has_images(self) -> bool:
        return self.experiment is not None and self.run.coherent(stages()[0].name)

    @property
    def computing(self) -> bool:
        """Whether the run in view is being computed. What that hands over would take the place of an edit."""
        return self.running is not None and self.running[0] == self.active

    @property
    def bare(self) -> Experiment:
        """The runs without the selection, for a verb that should act on all of the images."""
        return Experiment(self.runs, self.active)

    @property
    def image(self) -> int:
        return min(self.figures.image, len(self.run.corpus)) - 1

    def warn(self, text: str, actions: Actions | None = None, *, lasting: bool = False) -> None:
        self.noticed.emit(Notice(text, actions=actions or {}, lasting=lasting))

    def fail(self, text: str) -> None:
        self.hush()
        self.noticed.emit(Notice(text, error=True))

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Bad input ends the block, and goes to the banner."""
        try:
            yield
        except CompfeatError as error:
            self.fail(str(error))

    def hush(self) -> None:
        """Whatever the status bar said to be under way is not."""
        self.said.emit("")

    def tell(self, report: Progress) -> None:
        self.said.emit(f"{report.task}…")

    def write(self, path: Path, work: Callable[[Guard, Job], object], *, force: bool = False) -> None:
        """Make a file that the user asked for, beside whatever else is running."""
        guard = Guard(self.runs, force=force)

        def attempt(job: Job) -> Protected | None:
            try:
                work(guard, job)
            except Protected as refusal:
                return refusal
            return None

        def done(refusal: Protected | None) -> None:
            if refusal:
                self.offer_to_replace(refusal, lambda: self.write(path, work, force=True))
            else:
                self.said.emit(f"Wrote {path}")

        task = Task(work=attempt, done=done, progress=self.tell, title=f"Writing {path.name}", writes=True)
        self.jobs.start(id(task), task)

    def write_by(self, path: str | Path, verb: Callable[..., object], *arguments: Any, **named: Any) -> None:
        """As `write`, by a call of one of the verbs."""
        self.write(Path(path), lambda guard, job: verb(*arguments, **named, force=guard.force, job=job))

    def offer_to_replace(self, refusal: Protected, write_anyway: Callable[[], None]) -> None:
        """A file dialog asks only whether the name is taken; this says what would be lost."""
        self.hush()
        self.warn(f"{refusal.reason}, so it was not replaced.", {"Replace it": write_anyway})

    def open(self, experiment: Experiment | None, stage: Stage | None = None) -> None:
        """Replace the experiment, and turn to `stage`."""
        self.closing.emit()
        release_caches()
        self.history, self.compared, self.derived = History(), -1, {}
        self.aim, self.in_example = _usual_aim(), False
        self.experiment = experiment
        self.show_stage(stage) if stage else self.show(self.step)

    def show(self, step: str) -> None:
        """Turn to the step of this key."""
        offered = (one for each in presenters() for one in (each.step, each.paired_step) if one)
        self.step, self.aim = step, next(one.aim for one in offered if one.key == step) or self.aim
        self.changed.emit()

    def show_stage(self, stage: Stage) -> None:
        step = presenter_of(stage).step
        assert step is not None
        self.members[step.key] = stage.name
        self.show(step.key)

    def compare_with(self, index: int) -> None:
        self.compared = index
        self.changed.emit()

    def add_run(self, run: Run, *, activate: bool = True) -> int:
        names, number, name = {each.name for each in self.runs}, 1, run.name
        while name in names:
            number += 1
            name = f"{run.name} ({number})"
        runs = (*self.runs, replace(run, name=name))
        self._set(replace(self.experiment, runs=runs) if self.experiment else Experiment(runs))
        if activate:
            self.activate(len(runs) - 1)
        return len(runs) - 1

    def activate(self, index: int) -> None:
        if self.experiment and index != self.active:
            paired = index == self.compared or self.runs[index].paths == self.run.paths
            self.compared = self.active if paired else -1
            self._set(replace(self.experiment, active=index, figures=self.figures.without_selection()))

    def remove_run(self, index: int) -> None:
        if self.experiment and len(self.runs) > 1:
            self.history.forget(index)
            self.compared = -1
            self._set(self.experiment.without_run(index))
        else:
            self.open(None)

    def set_plate(self, index: int, plate: Plate) -> None:
        """One past the last is a new one. A plate with no panels is dropped."""
        assert self.experiment is not None
        plates = (*self.plates[:index], *[plate] * bool(plate.panels), *self.plates[index + 1 :])
        self._set(replace(self.experiment, plates=plates))

    def update_run(self, index: int, **fields: Any) -> None:
        assert self.experiment is not None
        runs = tuple(replace(run, **fields) if at == index else run for at, run in enumerate(self.runs))
        self._set(replace(self.experiment, runs=runs))

    def change_settings(self, **changes: Any) -> None:
        if not self.experiment:  # a field's last words, after its experiment was closed
            return
        before = after = self.run.settings
        with self.showing_errors():
            after = before.changed(**changes)
        if after != before:
            dragged = all(before.declared()[name].slider for name in changes)
            title = "Change of " + format_names([before.declared()[name].label for name in changes])
            self.history.record(self.active, title, before, after, dragged=dragged)
        self._restore(self.active, after)

    def edit_run(self, title: str, edited: Run) -> None:
        """Take the results and statements of the run in view as the user edited them, in a way that can be undone."""
        self.history.record(self.active, title, Snapshot.of(self.run, edited), after := Snapshot.of(edited, self.run))
        self._restore(self.active, after)

    def settle(self, index: int, before: Run, planned: list[str]) -> None:
        """After computing. A result that is edited by hand comes back if it was left unfinished, or else by Undo."""
        after = self.runs[index]
        earlier = Snapshot.of(before, after)
        edited = [name for name, each in before.results.items() if named(name).statement and each.complete]
        touched = [name for name in edited if name in earlier.results or before.coherent(name) != after.coherent(name)]
        if any(name in planned and not (after.coherent(name) and after.results[name].complete) for name in touched):
            self.update_run(index, results=after.results | earlier.results)
        elif touched:
            title = "Learning Again" if earlier.results.keys() & touched else "Reading the Images Again"
            self.history.record(index, title, earlier, Snapshot.of(after, before))

    def can_restore(self, edits: list[Edit]) -> bool:
        """Whether the last can be undone or redone now. What a computation hands over would take a result's place."""
        busy = self.running[0] if self.running else None
        return bool(edits) and not (isinstance(edits[-1].before, Snapshot) and edits[-1].run == busy)

    def undo(self) -> None:
        self._restore(*self.history.undo())

    def redo(self) -> None:
        self._restore(*self.history.redo())

    def focus(self, **changes: Any) -> None:
        """Change the selection, or how figures are drawn."""
        if self.experiment:
            with self.showing_errors():
                self._set(replace(self.experiment, figures=self.figures.changed(**changes)))

    def tidy_focus(self, in_view: Stage) -> None:
        """Forget what no longer exists. The views pass over it, but figures would refuse it."""
        changes: dict[str, Any] = {}
        for each in sorted(shown_presenters(self.run), key=lambda each: each.stage is not in_view):
            changes = each.repair_focus(self.run, self.figures) | changes
        if self.figures.changed(**changes) != self.figures:
            self.focus(**changes)

    def show_image(self, image: int) -> None:
        self.focus(image=int(image) + 1)

    def turn_image(self, by: int) -> None:
        if self.has_images:
            self.show_image((self.image + by) % len(self.run.corpus))

    def _restore(self, index: int, value: Value) -> None:
        self.activate(index)
        if isinstance(value, Snapshot):
            self.update_run(index, results=self.run.results | value.results, statements=value.statements)
        else:
            self.update_run(index, settings=value)
        self.settings_changed.emit()  # a result may follow the statements as it does the settings

    def _set(self, experiment: Experiment | None) -> None:
        self.experiment = experiment
        self.changed.emit()


def _usual_aim() -> Aim:
    step = presenter_of(goal()).step
    return step.aim if step else Aim.OTHER
