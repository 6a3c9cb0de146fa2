"""What every view of the state has in common."""

import sys
from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from compfeat_app.session.jobs import T, Task
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, placeholder
from compfeat_app.widgets.layouts import as_widget, column, row
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import named
from compfeat_core.runtime.job import Job

Failed = Callable[[str], None] | None


class View(QWidget):
    """Refreshes when the state changes, but only while it is in sight and the result that it shows exists."""

    def __init__(self, state: State, stage: str = "") -> None:
        super().__init__()
        self.state, self.stage = state, stage
        self._shown: dict[str, tuple[object, ...]] = {}
        state.changed.connect(self._follow)
        state.closing.connect(self._forget_all)
        jobs, owner = state.jobs, id(self)
        self.destroyed.connect(lambda: jobs.drop_those_of(owner))

    @property
    def ready(self) -> bool:
        return self.state.experiment is not None and (not self.stage or self.state.run.coherent(self.stage))

    @property
    def figure_name(self) -> str:
        """The catalogue's figure of what it shows, if it has one. The outermost view in sight is exported."""
        return ""

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""

    def is_new(self, part: str, *inputs: object) -> bool:
        """Whether `part` of the view was last made from other inputs. Results compare by identity."""
        new = self._shown.get(part) != inputs
        self._shown[part] = inputs
        return new

    def fetch(
        self, part: str, work: Callable[[Job], T], done: Callable[[T], object], failed: Failed = None, **more: Any
    ) -> None:
        """Make a part to be shown. If the view's result has gone meanwhile, it starts afresh when that is back."""
        self.start(part, work, lambda made: done(made) if self.ready else self._forget_all(), failed, **more)

    def start(
        self, part: str, work: Callable[[Job], T], done: Callable[[T], object], failed: Failed = None, **more: Any
    ) -> None:
        """Work off the GUI thread, as a `Task`. Only the answer to the latest request arrives."""
        self.state.jobs.start((id(self), part), Task(work=work, done=done, failed=failed, **more))

    def is_fetching(self, part: str) -> bool:
        return self.state.jobs.busy((id(self), part))

    def stop(self, part: str) -> None:
        """Stop fetching a part."""
        self.state.jobs.drop((id(self), part))

    def forget(self, part: str) -> None:
        """Stop fetching a part, and count its next inputs as new."""
        self._shown.pop(part, None)
        self.stop(part)

    def showEvent(self, _: QShowEvent) -> None:
        try:
            self._follow()
        except Exception:  # PySide 6.12 can crash on one that leaves an event handler
            sys.excepthook(*sys.exc_info())

    def _forget_all(self) -> None:
        for part in list(self._shown):
            self.forget(part)

    def _follow(self) -> None:
        if self.isVisible() and self.ready:
            self.refresh()


class StageView(View):
    """A step's content, or, until there is a result, what to do to get one."""

    def __init__(self, state: State, stage: str, content: Callable[[], QWidget], guidance: str) -> None:
        super().__init__(state)
        self._awaited, self._guidance, self._make = stage, guidance, content
        self.content: QWidget | None = None
        self.message = placeholder(size=1.1)
        self.message.setContentsMargins(120, 0, 120, 40)
        self._stack = QStackedLayout(self)
        self._sample = named(stage).sample
        self.offer = button("Try it on the sample", lambda: state.run_asked.emit(new_run(self._sample)), self._sample)
        self._stack.addWidget(as_widget(column(None, self.message, row(None, self.offer, None), None)))

    def build(self) -> None:
        if self.content is None:
            self.content = self._make()
            self._stack.addWidget(self.content)
            self.content.ensurePolished()

    def refresh(self) -> None:
        state = self.state
        if state.run.coherent(self._awaited):
            self.build()
            self._stack.setCurrentIndex(1)
        else:
            self.message.setText("Working: results appear here as they arrive." if state.computing else self._guidance)
            self.offer.setVisible(bool(self._sample) and not state.computing and state.run.paths != (self._sample,))
            self._stack.setCurrentIndex(0)
