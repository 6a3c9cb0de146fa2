"""The runs, the steps with their status, the Run button, and the settings of the step in view."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QMenu, QToolButton

from compfeat_app import steps, theme
from compfeat_app.panels.view import View
from compfeat_app.runner import Runner
from compfeat_app.state import State
from compfeat_app.widgets.basics import ComboBox, PrimaryButton, button, column, label, row, scrolled, sized, tip
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.painting import fill_rounded
from compfeat_core.pipeline import Settings, Step

WIDTH_IN_LINES = 17.5
STATUS_WORDS = {
    "done": ("done", "good"),
    "running": ("running", "link"),
    "stale": ("stale", "caution"),
    "older": ("older", "caution"),
    "partial": ("unfinished", "caution"),
    "missing": ("not run", "muted"),
    "": ("", "muted"),
}


class StepButton(QAbstractButton):
    def __init__(self, number: int, step: Step) -> None:
        super().__init__()
        self.status, self._number = "", number
        self.setText(step.title)
        self.setToolTip(tip(step.sentence + f" (Ctrl+{number})" * (number < 10)))
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 7)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def show_status(self, status: str) -> None:
        if status != self.status:
            self.status = status
            self.setAccessibleDescription(STATUS_WORDS[status][0])
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        word, colour = STATUS_WORDS[self.status]
        area, middle = QRectF(self.rect()), Qt.AlignmentFlag.AlignVCenter
        filled = self.status in ("done", "running")
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.isChecked() or self.underMouse() or self.hasFocus():
                fill_rounded(painter, self.rect(), theme.colour("chosen" if self.isChecked() else "canvas"))
            painter.setPen(QPen(theme.colour(colour), 1.3))
            painter.setBrush(theme.colour(colour) if filled else Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QPointF(16, area.center().y()), 9, 9)
            painter.setFont(sized(self.font(), 0.9))
            painter.drawText(area.adjusted(0, 0, -8, 0), middle | Qt.AlignmentFlag.AlignRight, word)
            painter.setPen(theme.colour("base" if filled else colour))
            painter.drawText(QRectF(0, 0, 32, area.height()), Qt.AlignmentFlag.AlignCenter, str(self._number))
            painter.setFont(sized(self.font(), 1.05, bold=self.isChecked()))
            painter.setPen(theme.colour("text"))
            painter.drawText(area.adjusted(34, 0, 0, 0), middle, self.text())


class Sidebar(View):
    def __init__(self, state: State, runner: Runner, run_menu: QMenu) -> None:
        super().__init__(state)
        self._runner = runner
        self.runs = ComboBox("The run in view. An experiment can hold several.", shrinks=True)
        self.runs.activated.connect(state.activate)
        more = QToolButton()
        more.setText("Runs  ")
        more.setToolTip("Add, copy, rename or remove a run")
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        more.setMenu(run_menu)
        self.steps = {key: StepButton(number, step) for number, (key, step) in enumerate(steps.STEPS.items(), 1)}
        for key, step in self.steps.items():
            step.clicked.connect(partial(self._show, key))
        self.run = PrimaryButton("Run")
        self.run.clicked.connect(runner.run)
        self.run.setToolTip(tip("Compute whatever this step still needs (Ctrl+R)."))
        self.cancel = button("Cancel", runner.cancel, "Stop, and keep what is finished.")
        self.cancel.setMinimumHeight(32)
        self.heading, self.form = label(bold=True, wrap=True), Form(Settings.declared())
        self.form.edited.connect(lambda name, value: state.change_settings(**{name: value}))
        runs = row(self.runs, more, spacing=4, stretch=self.runs)
        buttons = row(self.run, self.cancel, stretch=self.run)
        settings = scrolled(self.form, paper=False)
        thesis = [self.steps[key] for key, step in steps.STEPS.items() if not step.further]
        further = [self.steps[key] for key, step in steps.STEPS.items() if step.further]
        divider = label("Going further", size=0.9, muted=True)
        divider.setContentsMargins(6, 5, 0, 2)
        listing = column(*thesis, divider, *further, spacing=0)
        self.setLayout(column(runs, listing, buttons, self.heading, settings, margin=8, spacing=8, stretch=settings))
        self.setFixedWidth(max(int(WIDTH_IN_LINES * self.fontMetrics().height()), 264))

    def refresh(self) -> None:
        state, stage = self.state, steps.stage_of(self.state)
        self.runs.offer([run.name for run in state.runs], state.active)
        for key, step in self.steps.items():
            step.show_status(steps.status(state, key))
        self.steps[state.step].setChecked(True)
        wanted, busy = bool(self._runner.wanted()), self._runner.busy
        self.run.setEnabled(wanted)
        self.run.setText("Run" if wanted else "Running…" if busy else "Up to date")
        self.cancel.setVisible(busy)
        comparing = state.step == steps.COMPARE.key
        offered = {} if comparing else stage.offered(state.run)
        fixed = "This run applies another's hierarchy as it is." if stage.applied and not comparing else ""
        self.heading.setText("Settings" if offered else fixed)
        self.form.show_values(state.run.settings, offered)

    def _show(self, step: str, *_: object) -> None:
        self.state.show(step)
