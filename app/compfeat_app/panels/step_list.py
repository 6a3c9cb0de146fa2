"""The steps with their status, under what each is for. Only the group in view is open, so the list stays short."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton

from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import column, scale_font, tip
from compfeat_app.widgets.pixels import fill_rounded
from compfeat_core.stages import Aim

STATUS_WORDS = {
    "done": ("done", "good"),
    "running": ("running", "link"),
    "stale": ("stale", "caution"),
    "older": ("older", "caution"),
    "partial": ("unfinished", "caution"),
    "missing": ("not run", "muted"),
    "": ("", "muted"),
}
MIDDLE = Qt.AlignmentFlag.AlignVCenter


class Line(QAbstractButton):
    """A mark, a name and a status."""

    def __init__(self, text: str, tooltip: str, indent: float) -> None:
        super().__init__()
        self.status, self._indent = "", indent
        self.setText(text)
        self.setToolTip(tip(tooltip))
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 7)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def nextCheckState(self) -> None:
        """The step in view decides what is checked, and a click does not."""

    def show_status(self, status: str) -> None:
        if status != self.status:
            self.status = status
            self.setAccessibleDescription(STATUS_WORDS[status][0])
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        word, colour = STATUS_WORDS[self.status]
        area, unit = QRectF(self.rect()), self.fontMetrics().height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._is_chosen() or self.underMouse() or self.hasFocus():
                fill_rounded(painter, self.rect(), theme.colour("chosen" if self._is_chosen() else "canvas"))
            painter.setPen(QPen(theme.colour(colour), 1.4))
            self._mark(painter, QPointF((self._indent + 0.7) * unit, area.center().y()), 0.28 * unit)
            painter.setFont(scale_font(self.font(), 0.9))
            painter.drawText(area.adjusted(0, 0, -8, 0), MIDDLE | Qt.AlignmentFlag.AlignRight, word)
            painter.setFont(scale_font(self.font(), 1.05, bold=self.isChecked()))
            painter.setPen(theme.colour("text"))
            painter.drawText(area.adjusted((self._indent + 1.4) * unit, 0, 0, 0), MIDDLE, self.text())

    def _is_chosen(self) -> bool:
        return self.isChecked()

    def _mark(self, painter: QPainter, centre: QPointF, radius: float) -> None:
        if self.status in ("done", "running"):
            painter.setBrush(painter.pen().color())
        painter.drawEllipse(centre, radius, radius)


class Heading(Line):
    """Checked while its group is open."""

    def _is_chosen(self) -> bool:
        return False

    def _mark(self, painter: QPainter, centre: QPointF, radius: float) -> None:
        corners = [(-1, -0.5), (0, 0.5), (1, -0.5)] if self.isChecked() else [(-0.5, -1), (0.5, 0), (-0.5, 1)]
        painter.drawPolyline([centre + QPointF(*corner) * radius for corner in corners])


class StepList(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.steps: dict[str, Line] = {}
        self.headings: dict[Aim, Heading] = {}
        self._open = Aim.THESIS
        self._latest: dict[Aim, str] = {}
        """The step that was last in view, in each group."""
        self.setLayout(layout := column(spacing=0))
        for number, (key, step) in enumerate(steps.STEPS.items(), 1):
            if step.aim and step.aim not in self.headings:
                titles = ", ".join(each.title for each in steps.STEPS.values() if each.aim == step.aim)
                heading = self.headings[step.aim] = Heading(step.aim, titles, 0)
                heading.clicked.connect(partial(self._enter, step.aim))
                layout.addWidget(heading)
                self._latest[step.aim] = key
            shortcut = f" (Ctrl+{number})" * (number < 10)
            line = self.steps[key] = Line(step.title, step.sentence + shortcut, 0.8 if step.aim else 0)
            line.clicked.connect(partial(self._show, key))
            layout.addWidget(line)

    def refresh(self) -> None:
        shown = steps.STEPS[self.state.step]
        self._open, self._latest[shown.aim] = shown.aim or self._open, shown.key
        for key, line in self.steps.items():
            line.show_status(steps.status(self.state, key))
            line.setChecked(key == shown.key)
            line.setVisible(steps.STEPS[key].aim in (Aim.BEGIN, self._open))
        for aim, heading in self.headings.items():
            hidden = [line.status for key, line in self.steps.items() if steps.STEPS[key].aim == aim != self._open]
            heading.show_status("running" * ("running" in hidden))
            heading.setChecked(aim == self._open)

    def _enter(self, aim: Aim, *_: object) -> None:
        self.state.show(self._latest[aim])

    def _show(self, step: str, *_: object) -> None:
        self.state.show(step)
