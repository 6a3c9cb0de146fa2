"""The runs, the steps, the Run button, the jobs, and the settings of the step in view."""

from compfeat_app.panels.job_list import JobList
from compfeat_app.panels.step_list import StepList
from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import (
    ComboBox,
    PrimaryButton,
    column,
    label,
    scroll_area,
    tip,
)
from compfeat_app.widgets.form import Form
from compfeat_core.pipeline import Settings
from compfeat_core.presentation import presenter_of

WIDTH_IN_LINES, FIRST_SETTINGS = 17.5, 3


class Sidebar(View):
    """The left side of the window."""

    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._runner = runner
        self.runs = ComboBox("The run in view. An experiment can hold several.", shrinks=True)
        self.runs.activated.connect(state.activate)
        self.listing, self.jobs = StepList(state), JobList(state, runner.waiting)
        self.steps = self.listing.steps
        self.run = PrimaryButton("Run")
        self.run.clicked.connect(runner.run)
        self.run.setToolTip(tip("Compute whatever this step still needs (Ctrl+R)."))
        self.heading, self.form = label(bold=True, wrap=True), Form(Settings.declared())
        self.form.edited.connect(lambda name, value: state.change_settings(**{name: value}))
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
        fixed = (
            "This run applies what another run learned, unchanged."
            if stage.is_applied(state.run) and not comparing
            else ""
        )
        self.heading.setText("Settings" if offered and not state.in_example else fixed)
        self.form.show_values(state.run.settings, offered, 0 if state.in_example else FIRST_SETTINGS)
