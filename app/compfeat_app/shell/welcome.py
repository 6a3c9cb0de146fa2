"""The first view: examples, samples, a folder of one's own, and recent experiments."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QIcon, QImage, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from compfeat_app.dialogs import questions
from compfeat_app.panels.examples import COVERS, EXAMPLES, Example
from compfeat_app.session.documents import Documents
from compfeat_app.session.preferences import Profile
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import as_widget, button, column, label, row, scale_font, scroll_area
from compfeat_core.images.runs import new_run
from compfeat_core.images.samples import SAMPLES
from compfeat_core.pipeline import named
from compfeat_core.runtime.files import SAMPLE_PREFIX

CARD_LINES, COVER_LINES, PADDING = 17, 10, 10
ROOM_FOR_HELP_IN_LINES = 108
RECOVERED_SHOWN, RECENT_SHOWN = 2, 3
INVITATION = "A laboratory for the structure of images. Choose some, press Run, and watch parts grow into wholes."


class Card(QAbstractButton):
    def __init__(self, example: Example, cover: Path) -> None:
        super().__init__()
        self.setText(example.title)
        self._description, self._cover = example.description, QImage(str(cover))
        self._line = line = self.fontMetrics().height()
        self._bold = scale_font(self.font(), 1, bold=True)
        width = max(CARD_LINES * line, QFontMetrics(self._bold).horizontalAdvance(example.title) + 2 * PADDING)
        self.setFixedSize(width, (COVER_LINES + 4) * line + 3 * PADDING)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, _: QPaintEvent) -> None:
        lit, ratio = self.underMouse() or self.hasFocus(), self.devicePixelRatioF()
        cover = QRect(PADDING, PADDING, self.width() - 2 * PADDING, COVER_LINES * self._line)
        whole, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        picture = self._cover.scaled(cover.size() * ratio, whole, smooth)
        picture.setDevicePixelRatio(ratio)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour("accent" if lit else "line"), 2 if lit else 1))
            painter.setBrush(theme.colour("base"))
            painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 7, 7)
            painter.drawImage(cover.center() - picture.rect().center() / ratio, picture)
            text = self.rect().adjusted(PADDING, cover.bottom() + PADDING, -PADDING, 0)
            painter.setPen(theme.colour("muted"))
            below = text.adjusted(0, int(1.5 * self.fontMetrics().height()), 0, 0)
            painter.drawText(below, Qt.TextFlag.TextWordWrap, self._description)
            painter.setFont(self._bold)
            painter.setPen(theme.colour("text"))
            painter.drawText(text, Qt.TextFlag.TextSingleLine, self.text())


class Welcome(QWidget):
    def __init__(self, state: State, runner: Runner, documents: Documents, profile: Profile) -> None:
        super().__init__()
        self._state, self._runner, self._documents, self._profile = state, runner, documents, profile
        self.examples = {name: Card(example, COVERS / f"{name}.png") for name, example in EXAMPLES.items()}
        for name, card in self.examples.items():
            card.clicked.connect(partial(self._begin, EXAMPLES[name]))
        self.cards = {
            name: button(" " + sample.title, partial(documents.bring, [SAMPLE_PREFIX + name]), sample.description)
            for name, sample in SAMPLES.items()
        }
        for name, opener in self.cards.items():
            opener.setIcon(QIcon(str(SAMPLES[name].cover)))
            opener.setIconSize(QSize(3, 2) * self.fontMetrics().height())
        self._earlier = column(spacing=2)
        own = row(
            button("Open a folder of images…", lambda: state.requested.emit("open_folder")),
            button("Open a film, array or archive…", lambda: state.requested.emit("open_files")),
            button("Open an experiment…", lambda: state.requested.emit("open")),
            label("or drop any on this window", muted=True),
            None,
            spacing=10,
        )
        content = column(
            label("Compfeat", size=2.4, bold=True),
            label(INVITATION, size=1.1, muted=True, wrap=True),
            label("Try an example", size=1.1, bold=True),
            row(*self.examples.values(), None, spacing=14),
            label("Or start from a sample", size=1.1, bold=True),
            row(*self.cards.values(), None, spacing=10),
            label("Or from your own images", size=1.1, bold=True),
            own,
            self._earlier,
            spacing=10,
        )  # fmt: skip
        area = scroll_area(as_widget(column(None, row(None, content, None), None, margin=12)), paper=False)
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
            self._earlier.addWidget(label("Or carry on", size=1.1, bold=True))
        for text, file, unsaved in [*recovered[:RECOVERED_SHOWN], *recent[:RECENT_SHOWN]]:
            self._earlier.addWidget(self._link(text, partial(self._documents.open, file, recovered=unsaved)))
        if recovered:
            self._earlier.addWidget(self._link("Discard the unsaved work…", self._discard))

    def _discard(self) -> None:
        if questions.confirm(self, "Delete all the work that was left unsaved?"):
            self._documents.recovery.forget_orphans()
            self._list_earlier()

    def _begin(self, example: Example, *_: object) -> None:
        self._state.add_run(replace(new_run(example.paths, **example.settings), name=example.title))
        self._state.show_stage(named(example.stage))
        self._runner.run()
        if self.width() >= ROOM_FOR_HELP_IN_LINES * self.fontMetrics().height():
            self._state.help_asked.emit("")
        else:
            self._state.said.emit("Help (F1) says what you see here, and what to try.")

    def _link(self, text: str, clicked: Callable[[], None]) -> QWidget:
        link = button(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, 760), clicked, text)
        link.setStyleSheet("text-align: left; padding: 5px 10px")
        return link


def _recovered_title(file: Path) -> str:
    return f"Recover the unsaved work of {datetime.fromtimestamp(file.stat().st_mtime):%d %B, %H:%M}"
