"""What the window says about its work: errors and warnings, and the jobs that are under way."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from compfeat_app.panels.view import View
from compfeat_app.session.runner import Listed
from compfeat_app.session.state import Notice, State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import ElidedLabel, button, label, show_text
from compfeat_app.widgets.layouts import as_widget, column, row
from compfeat_app.widgets.pixels import fill_rounded

MAX_ACTIONS = 2


class Banner(QWidget):
    """It shows the latest notice, with the earlier ones waiting behind it."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        state.noticed.connect(self.add)
        state.withdrawn.connect(self.remove)
        self.notices: list[Notice] = []
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.choices = [button("", partial(self._act, index)) for index in range(MAX_ACTIONS)]
        self.dismiss = button("Dismiss", self._drop)
        self.setLayout(row(self.text, *self.choices, self.dismiss, margin=6, stretch=self.text))
        self.hide()

    def add(self, notice: Notice) -> None:
        self._show([*(each for each in self.notices if each.text != notice.text), notice])

    def remove(self, text: str) -> None:
        self._show([each for each in self.notices if each.text != text])

    def clear(self) -> None:
        self._show([each for each in self.notices if each.lasting])

    def paintEvent(self, _: QPaintEvent) -> None:
        fill = theme.colour("error fill" if self.notices and self.notices[-1].error else "caution fill")
        with QPainter(self) as painter:
            fill_rounded(painter, self.rect(), fill)

    def _act(self, index: int) -> None:
        act = list(self.notices[-1].actions.values())[index]
        self._drop()
        act()

    def _drop(self) -> None:
        self._state.withdrawn.emit(self.notices[-1].text)

    def _show(self, notices: list[Notice]) -> None:
        self.notices = notices
        self.setVisible(bool(notices))
        if notices:
            self.text.setText(notices[-1].text)
            for choice, text in zip_longest(self.choices, notices[-1].actions):
                show_text(choice, text or "")
            self.dismiss.setText("Dismiss" if len(notices) == 1 else f"Next ({len(notices) - 1} more)")
            self.update()


class JobList(View):
    """The jobs that have a title, and after them whatever `waiting` lists."""

    def __init__(self, state: State, waiting: Callable[[], list[Listed]] = list) -> None:
        super().__init__(state)
        self._waiting, self._rows = waiting, column(spacing=2)
        self._listed: list[Listed] = []
        self._lines: list[tuple[QWidget, ElidedLabel]] = []
        self.setLayout(self._rows)
        state.jobs.relisted.connect(self._follow)

    def refresh(self) -> None:
        jobs = self.state.jobs
        self._listed = [(title, partial(jobs.cancel, lane)) for lane, title in jobs.titles.items()] + self._waiting()
        for place in range(len(self._lines), len(self._listed)):
            cancel = button("Cancel", partial(self._cancel, place), "Stop this one, and keep what it has finished.")
            self._rows.addWidget(line := as_widget(row(title := ElidedLabel(), cancel, stretch=title)))
            self._lines.append((line, title))
        for (line, title), listed in zip_longest(self._lines, self._listed):
            line.setVisible(listed is not None)
            title.setText(listed[0] if listed else "")

    def _cancel(self, place: int) -> None:
        self._listed[place][1]()
