"""The first view: an example for each aim, images of one's own, and recent experiments."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QMenu, QPushButton, QWidget

from compfeat_app.dialogs import questions
from compfeat_app.panels.examples import COVERS, EXAMPLES, Example
from compfeat_app.session.documents import Documents
from compfeat_app.session.preferences import Profile
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import button, label, note
from compfeat_app.widgets.layouts import column, row, scroll_area
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import named
from compfeat_core.presentation import Aim, presenter_of

COLUMNS, CARD_LINES, COVER_LINES, PADDING = 5, 15, 9, 10
RECOVERED_SHOWN, RECENT_SHOWN = 2, 3
INVITATION = "Compfeat finds the structure in images. What do you want to do? Click one to see an example."
OPENERS = {"Open a folder of images…": "open_folder", "Open files…": "open_files", "Open an experiment…": "open"}


class Card(QAbstractButton):
    """An example's picture, under its aim and over its description."""

    def __init__(self, example: Example, cover: Path) -> None:
        super().__init__()
        step, line = presenter_of(example.stage).step, self.fontMetrics().height()
        assert step, "an example ends at a step"
        self.aim = step.aim
        self.setText(example.heading or step.aim)
        self._picture, self._cover = label(), QImage(str(cover))
        self._picture.setFixedSize(CARD_LINES * line - 2 * PADDING, COVER_LINES * line)
        words = note(example.description)
        self.setLayout(column(label(self.text(), size=1.25, bold=True), self._picture, words, None, margin=PADDING))
        self.setFixedSize(CARD_LINES * line, (COVER_LINES + 6) * line + 2 * PADDING)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, _: QPaintEvent) -> None:
        lit = self.underMouse() or self.hasFocus()
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(QPen(theme.colour("accent" if lit else "line"), 2 if lit else 1))
            painter.setBrush(theme.colour("base"))
            painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 7, 7)
            place = QRect(QPoint(), self._cover.size().scaled(self._picture.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(self._picture.geometry().center())
            painter.drawImage(place, self._cover)


class Welcome(QWidget):
    """A card for each aim, and beside the last of them the ways to begin with other images."""

    def __init__(self, state: State, runner: Runner, documents: Documents, profile: Profile, samples: QMenu) -> None:
        super().__init__()
        self._state, self._runner, self._documents, self._profile = state, runner, documents, profile
        self.examples = {name: Card(example, COVERS / f"{name}.png") for name, example in EXAMPLES.items()}
        grid = QGridLayout()
        grid.setSpacing(12)
        for place, name in enumerate(sorted(EXAMPLES, key=lambda name: list(Aim).index(self.examples[name].aim))):
            self.examples[name].clicked.connect(partial(self._begin, EXAMPLES[name]))
            grid.addWidget(self.examples[name], *divmod(place, COLUMNS))
        sample, self._earlier = QPushButton("Open a sample"), column(spacing=2)
        sample.setMenu(samples)
        openers = [button(text, partial(state.requested.emit, name)) for text, name in OPENERS.items()]
        own = column(
            label("Use your own images", size=1.25, bold=True),
            label("Drop files or folders on this window, or:", muted=True),
            row(*openers[:2], None),
            row(*openers[2:], sample, None),
            self._earlier,
            None,
            margin=PADDING,
        )
        down, across = divmod(len(EXAMPLES), COLUMNS)
        grid.addLayout(own, down, across, 1, COLUMNS - across)
        heading = label("Compfeat", size=2.2, bold=True)
        content = column(heading, label(INVITATION, size=1.1, wrap=True), grid, spacing=10)
        area = scroll_area(column(None, row(None, content, None), None, margin=12), paper=False)
        self.setLayout(column(area))
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def showEvent(self, _: QShowEvent) -> None:
        self.setFocus()
        self._list_earlier()

    def _list_earlier(self) -> None:
        while item := self._earlier.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        recovered = [(_recovered_title(file), file, True) for file in self._documents.recovery.orphans()]
        recent = [(f"{file.name}  —  {file.parent}", file, False) for file in self._profile.recent]
        if recovered or recent:
            self._earlier.addWidget(label("Continue", size=1.1, bold=True))
        for text, file, unsaved in [*recovered[:RECOVERED_SHOWN], *recent[:RECENT_SHOWN]]:
            self._earlier.addWidget(self._link(text, partial(self._documents.open, file, recovered=unsaved)))
        if recovered:
            self._earlier.addWidget(self._link("Discard the unsaved work…", self._discard))

    def _discard(self) -> None:
        if questions.confirm(self, "Delete all the work that was left unsaved?"):
            self._documents.recovery.forget_orphans()
            self._list_earlier()

    def _begin(self, example: Example, *_: object) -> None:
        self._state.in_example = True
        self._state.add_run(replace(new_run(example.paths, **example.settings), name=example.title))
        self._state.focus(**example.focus)
        self._state.show_stage(named(example.stage))
        self._runner.run()
        self._documents.note_example()
        self._state.said.emit("Help (F1) says what you see here. File ▸ New Experiment goes back to the examples.")

    def _link(self, text: str, clicked: Callable[[], None]) -> QWidget:
        link = button(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, 380), clicked, text)
        link.setStyleSheet("text-align: left; padding: 5px 10px")
        return link


def _recovered_title(file: Path) -> str:
    return f"Recover the unsaved work of {datetime.fromtimestamp(file.stat().st_mtime):%d %B, %H:%M}"
