"""Errors and warnings, as a strip that leaves the window usable."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from compfeat_app import theme
from compfeat_app.state import Notice
from compfeat_app.widgets.basics import button, label, row


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.notices: list[Notice] = []
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action, self.dismiss = button("", self._act), button("Dismiss", self._drop)
        self.setLayout(layout := row(self.text, self.action, self.dismiss, margin=6))
        layout.setStretchFactor(self.text, 1)
        self.hide()

    def add(self, notice: Notice) -> None:
        self.notices = [*(each for each in self.notices if each.text != notice.text), notice]
        self._show_latest()

    def clear(self) -> None:
        self.notices = [each for each in self.notices if each.lasting]
        self._show_latest()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("error fill" if self.notices and self.notices[-1].error else "caution fill"))
            painter.drawRoundedRect(self.rect(), 5, 5)

    def _act(self) -> None:
        action = self.notices[-1].action
        self._drop()
        if action:
            action[1]()

    def _drop(self) -> None:
        self.notices.pop()
        self._show_latest()

    def _show_latest(self) -> None:
        self.setVisible(bool(self.notices))
        if self.notices:
            notice = self.notices[-1]
            self.text.setText(notice.text)
            self.action.setVisible(notice.action is not None)
            self.action.setText(notice.action[0] if notice.action else "")
            self.dismiss.setText("Dismiss" if len(self.notices) == 1 else f"Next ({len(self.notices) - 1} more)")
            self.update()
