"""The runs, the steps, the Run button, the jobs, and the settings of the step in view."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QPen, QShortcut
from PySide6.QtWidgets import QAbstractButton

from compfeat_app.panels.notices import JobList
from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import ComboBox, PrimaryButton, label, scale_font, tip
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.layouts import column, scroll_area
from compfeat_app.widgets.pixels import fill_rounded
from compfeat_core.pipeline import Settings
from compfeat_core.presentation import Aim, presenter_of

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
APPLIED = "This run applies what another run learned, unchanged."
WIDTH_IN_LINES, FIRST_SETTINGS = 17.5, 3


class StepButton(QAbstractButton):
    """A mark, a name and a status."""

    def __init__(self, text: str, tooltip: str) -> None:
        super().__init__()
        self.status = ""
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
            if self.isChecked() or self.underMouse() or self.hasFocus():
                fill_rounded(painter, self.rect(), theme.colour("chosen" if self.isChecked() else "canvas"))
            painter.setPen(QPen(theme.colour(colour), 1.4))
            if self.status in ("done", "running"):
                painter.setBrush(theme.colour(colour))
            painter.drawEllipse(QPointF(0.7 * unit, area.center().y()), 0.28 * unit, 0.28 * unit)
            painter.setFont(scale_font(self.font(), 0.9))
            painter.drawText(area.adjusted(0, 0, -8, 0), MIDDLE | Qt.AlignmentFlag.AlignRight, word)
            painter.setFont(scale_font(self.font(), 1.05, bold=self.isChecked()))
            painter.setPen(theme.colour("text"))
            painter.drawText(area.adjusted(1.4 * unit, 0, 0, 0), MIDDLE, self.text())


class StepList(View):
    """The choice of an aim, over the images and that aim's steps."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._aims = list(dict.fromkeys(step.aim for step in steps.STEPS.values() if step.aim))
        self.aims = ComboBox("What you want to do with the images.", self._choose_aim, self._aims, shrinks_to=8)
        self.aims.setFont(scale_font(self.font(), 1.1, bold=True))
        self.steps = {key: StepButton(step.title, step.sentence) for key, step in steps.STEPS.items()}
        for key, line in self.steps.items():
            line.clicked.connect(lambda _=False, key=key: state.show(key))
        for place in range(9):
            QShortcut(QKeySequence(f"Ctrl+{place + 1}"), self, partial(self._show_nth, place))
        heading = label("I want to", muted=True)
        self.setLayout(column(heading, self.aims, column(*self.steps.values(), spacing=0), spacing=4))

    def refresh(self) -> None:
        self.aims.setCurrentIndex(self._aims.index(self.state.aim))
        for key, line in self.steps.items():
            idle = steps.is_paired(key) and len(self.state.runs) < 2 and key != self.state.step
            line.setVisible(listed := steps.STEPS[key].aim in (Aim.BEGIN, self.state.aim) and not idle)
            line.setChecked(key == self.state.step)
            if listed:
                line.show_status(steps.status(self.state, key))

    def _choose_aim(self, index: int) -> None:
        self.state.show_stage(steps.main_stage(self._aims[index]))

    def _show_nth(self, place: int) -> None:
        if listed := [key for key, line in self.steps.items() if line.isVisible()][place:]:
            self.state.show(listed[0])


class Sidebar(View):
    """The left side of the window."""

    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._runner = runner
        self.runs = ComboBox("The run in view. An experiment can hold several.", state.activate, shrinks_to=8)
        self.listing, self.jobs = StepList(state), JobList(state, runner.waiting)
        self.steps = self.listing.steps
        self.run = PrimaryButton("Run", runner.run)
        self.run.setToolTip(tip("Compute whatever this step still needs (Ctrl+R)."))
        self.heading, self.form = label(bold=True, wrap=True), Form(Settings.declared(), state.change_settings)
        settings = scroll_area(self.form, paper=False)
        parts = self.runs, self.listing, column(self.run, self.jobs, spacing=3), self.heading, settings
        self.setLayout(column(*parts, margin=8, spacing=8, stretch=settings))
        self.setFixedWidth(max(int(WIDTH_IN_LINES * self.fontMetrics().height()), 264))

    def refresh(self) -> None:
        state, stage = self.state, steps.stage_of(self.state)
        self.runs.offer([run.name for run in state.runs], state.active)
        self.runs.setVisible(len(state.runs) > 1)
        wanted = bool(self._runner.wanted())
        self.run.setEnabled(wanted)
        self.run.setText("Run" if wanted else "Running…" if self._runner.busy else "Up to date")
        comparing = steps.is_paired(state.step)
        offered = {} if comparing else presenter_of(stage).form_settings(state.run)
        fixed = APPLIED if stage.is_applied(state.run) and not comparing else ""
        self.heading.setText("Settings" if offered and not state.in_example else fixed)
        self.form.show_values(state.run.settings, offered, 0 if state.in_example else FIRST_SETTINGS)
