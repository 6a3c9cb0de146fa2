"""The open experiment and the selection. Every change goes through here, and every view hears of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from compfeat_app.history import History
from compfeat_app.jobs import Jobs
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.findings import Findings
from compfeat_core.experiment.run import Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.storage import Experiment
from compfeat_core.figures.overlay import OVERLAY_COLOURS

RUN_BOUND_FOCUS = ("select", "image", "state", "entry", "unit", "second_unit")
DRAGGED = {"radius", "penalty", "similarity"}


@dataclass(frozen=True)
class Notice:
    text: str
    error: bool = False
    actions: tuple[tuple[str, Callable[[], None]], ...] = ()
    lasting: bool = False
    """Whether it outlives the start of another run."""


class State(QObject):
    changed = Signal()
    settings_changed = Signal()
    noticed = Signal(Notice)
    said = Signal(str)
    """A passing word for the status bar."""
    requested = Signal(str)
    """A view asks for one of the window's commands, by name."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.fail)
        self.jobs.warned.connect(lambda text: self.noticed.emit(Notice(text)))
        self.experiment: Experiment | None = None
        self.history = History()
        self.step = "images"
        self.gray_model = "ica"
        self.compared = -1
        self.running: tuple[int, str] | None = None
        """The index of the run that is being computed, and the stage."""
        self._findings: dict[str, Findings] = {}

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
        """The run that the one in view is compared with."""
        others = [index for index in range(len(self.runs)) if index != self.active]
        return self.compared if self.compared in others else others[-1] if others else None

    @property
    def other(self) -> Run | None:
        return None if self.other_index is None else self.runs[self.other_index]

    @property
    def figures(self) -> FigureSettings:
        return self.experiment.figures if self.experiment else FigureSettings()

    @property
    def image(self) -> int:
        return min(self.figures.image, len(self.run.corpus)) - 1

    def fail(self, text: str) -> None:
        self.noticed.emit(Notice(text, error=True))

    def open(self, experiment: Experiment | None) -> None:
        self.history, self.compared, self._findings = History(), -1, {}
        self._set(experiment)

    def show(self, step: str, gray_model: str = "") -> None:
        self.step, self.gray_model = step, gray_model or self.gray_model
        self.changed.emit()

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
            self.compared = self.active
            self._set(replace(self.experiment, active=index, figures=self._unfocused()))

    def remove_run(self, index: int) -> None:
        runs = self.runs[:index] + self.runs[index + 1 :]
        self.history.forget(index)
        self.compared = -1
        figures = self._unfocused() if index == self.active else self.figures
        active = max(self.active - (index <= self.active), 0)
        self._set(Experiment(runs, active, figures) if runs else None)

    def update_run(self, index: int, **fields: Any) -> None:
        assert self.experiment is not None
        runs = tuple(replace(run, **fields) if at == index else run for at, run in enumerate(self.runs))
        self._set(replace(self.experiment, runs=runs))

    def change_settings(self, **changes: Any) -> None:
        before = self.run.settings
        try:
            after = before.changed(**changes)
        except CompfeatError as error:
            self.fail(str(error))
            after = before
        if after != before:
            self.history.record(self.active, tuple(changes), before, after, dragged=changes.keys() <= DRAGGED)
        self._use_settings(self.active, after)

    def undo(self) -> None:
        self._use_settings(*self.history.undo())

    def redo(self) -> None:
        self._use_settings(*self.history.redo())

    def focus(self, **changes: Any) -> None:
        """Change the selection, or how figures are drawn."""
        if self.experiment:
            try:
                self._set(replace(self.experiment, figures=self.figures.changed(**changes)))
            except CompfeatError as error:
                self.fail(str(error))

    def tidy_focus(self) -> None:
        """Forget what no longer exists. The views pass over it, but figures would refuse it."""
        focus, changes = self.figures, dict[str, Any]()
        if self.experiment and self.run.coherent("images"):
            changes["image"] = self.image + 1
        gray = (self.step, self.gray_model) == ("gray", "compositions")
        if findings := self.findings("gray-compositions" if gray else "levels"):
            changes["select"] = [name for name in focus.select if findings.find(name)]
            changes["state"] = min(focus.state, len(findings.hierarchy.alphabet.labels))
        if focus.changed(**changes) != focus:
            self.focus(**changes)

    def turn_image(self, by: int) -> None:
        if self.experiment and self.run.coherent("images"):
            self.focus(image=(self.image + by) % len(self.run.corpus) + 1)

    def findings(self, stage: str) -> Findings | None:
        """One object for as long as the results last, so that views can tell when there is nothing new."""
        if not self.experiment or not self.run.coherent(stage):
            return None
        known = self._findings.get(stage)
        if known is None or known.run.results is not self.run.results:
            known = self._findings[stage] = Findings(self.run, stage)
        return known

    def selection(self, findings: Findings) -> list[Ref]:
        """The selected compositions, the latest last; the best one until the user chooses."""
        refs = [ref for name in self.figures.select if (ref := findings.find(name))]
        return refs or ([findings.best] if findings.best else [])

    def select(self, findings: Findings, ref: Ref, *, toggle: bool = False) -> None:
        refs: Sequence[Ref] = [ref]
        if toggle:
            before = self.selection(findings)
            refs = [each for each in before if each != ref] if ref in before else [*before, ref]
        if len(refs) > len(OVERLAY_COLOURS):
            self.said.emit(f"{len(OVERLAY_COLOURS)} compositions can be told apart at once; the earliest made way.")
        overlay = self.figures.overlay if self.figures.overlay in ("outlines", "heat") else "outlines"
        self.focus(select=tuple(findings.name(each) for each in refs[-len(OVERLAY_COLOURS) :]), overlay=overlay)

    def _unfocused(self) -> FigureSettings:
        return self.figures.changed(**{name: getattr(FigureSettings(), name) for name in RUN_BOUND_FOCUS})

    def _use_settings(self, index: int, settings: Settings) -> None:
        self.activate(index)
        self.update_run(index, settings=settings)
        self.settings_changed.emit()

    def _set(self, experiment: Experiment | None) -> None:
        self.experiment = experiment
        self.changed.emit()
