"""Noticing pages of text that were loaded as photographs, and offering the right preset."""

from functools import partial

from PySide6.QtCore import QObject

from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_core.images.preset_advice import look_like_pages
from compfeat_core.pipeline import Run

QUESTION = "The images of {name} look like pages of text, but they are being read as photographs. Which are they?"
KINDS = {"Handwriting": "handwriting", "Print": "typeset"}


class Advice(QObject):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._state = state
        self._examined: set[tuple[str, ...]] = set()
        self._asked: dict[tuple[str, ...], str] = {}
        """By a run's paths, the question about it. That stays, through any run, until it is answered or is moot."""
        state.changed.connect(self._examine)

    def _examine(self) -> None:
        for paths in self._asked.keys() - {run.paths for run in self._state.runs if run.settings.kind == "natural"}:
            self._state.withdrawn.emit(self._asked.pop(paths))
        self._examined &= {run.paths for run in self._state.runs}
        if not self._state.experiment or (run := self._state.run).paths in self._examined:
            return
        if self._state.has_images and run.settings.kind == "natural" and not run.learned:
            self._examined.add(run.paths)
            task = Task(
                work=partial(look_like_pages, run.corpus, run.image_settings),
                done=lambda pages: self._ask(run) if pages else None,
                failed=lambda _: None,  # its images are gone, which is said elsewhere
            )
            self._state.jobs.start("advice", task)

    def _ask(self, run: Run) -> None:
        actions = {text: partial(self._choose, run, kind) for text, kind in KINDS.items()}
        question = self._asked[run.paths] = QUESTION.format(name=run.name)
        self._state.warn(question, actions, lasting=True)

    def _choose(self, examined: Run, kind: str) -> None:
        for index, run in enumerate(self._state.runs):
            if run.paths == examined.paths and run.settings.kind == "natural":
                self._state.activate(index)
                self._state.change_settings(kind=kind)
                return
