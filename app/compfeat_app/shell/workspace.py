"""The step in view, under its title and the sentence on what it found."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QStackedWidget, QWidget

from compfeat_app.panels.catalogue import PAIRED_PANELS, panel_for
from compfeat_app.panels.view import StageView, View
from compfeat_app.session import steps
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.shell.sidebar import STATUS_WORDS
from compfeat_app.widgets.basics import ComboBox, ElidedLabel, button, label, literal, note, show_text
from compfeat_app.widgets.layouts import column, row
from compfeat_core.pipeline import Stage, goal, stages
from compfeat_core.presentation import presenter_of

WARNINGS = {
    "stale": "⚠ Some of these results are from earlier settings. Press Run to update them.",
    "older": "⚠ These results were made by an older version of the method. Press Run to make them anew.",
}


class FamilyPanel(View):
    def __init__(self, state: State, step: str) -> None:
        super().__init__(state)
        self._step, self._members = step, (members := steps.stages_of(step))
        self.list = ComboBox("All of them, in the order of the argument.", self._choose)
        self.list.setMaxVisibleItems(len(members))
        self.next = button("", lambda: self._choose(self._place + 1))
        self.blurb, self.pages = note(), QStackedWidget()
        for stage in members:
            self.pages.addWidget(panel_for(state, stage))
        above = row(self.list, self.blurb, self.next, stretch=self.blurb)
        self.setLayout(column(above, self.pages, stretch=self.pages))

    @property
    def _place(self) -> int:
        return self._members.index(steps.stage_of(self.state, self._step))

    def refresh(self) -> None:
        stage = self._members[place := self._place]
        self.list.offer([self._entry(member) for member in self._members], place)
        following = self._members[place + 1 :]
        show_text(self.next, literal(f"Next: {following[0].title}") if following else "")
        self.pages.setCurrentIndex(place)
        shown = presenter_of(stage)
        self.blurb.setText(shown.limitation if self.state.run.coherent(stage.name) else shown.help)

    def _entry(self, stage: Stage) -> str:
        state = self.state
        status = "running" if state.running == (state.active, stage.name) else state.run.status(stage.name)
        return stage.title + f" ({STATUS_WORDS[status][0]})" * (status != "missing")

    def _choose(self, place: int) -> None:
        if (stage := self._members[place]) is not (before := self._members[self._place]):
            self.state.show_stage(stage)
            own = (each for group in presenter_of(before).figure_settings for each in group.declared().items())
            pointers = {name: option.default for name, option in own if option.pointer}
            self.state.focus(**pointers | {"image": self.state.figures.image})  # its parts are not the next one's


class Workspace(View):
    """The right side of the window. Each step's panel is made when it is first shown."""

    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._runner, ask = runner, state.requested.emit
        self._pages: dict[str, QWidget] = {}
        self._stack = QStackedWidget()
        self.title, self.sentence = label(size=1.35, bold=True), ElidedLabel()
        self.export = button("Export…", lambda: ask("export"), "Export a figure (Ctrl+E).")
        self.plates = button("Plates…", lambda: ask("plates"), "Arrange and export the collected panes.")
        self.help = button("Help", lambda: ask("help"), "What you see, and what to try (F1).")
        tools = row(self.help, self.plates, self.export)
        header = row(self.title, self.sentence, tools, spacing=12, stretch=self.sentence)
        self.finding = label(size=1.1, wrap=True)
        self.finding.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.finding.setBackgroundRole(QPalette.ColorRole.Base)
        self.finding.setAutoFillBackground(True)
        self.finding.setMargin(6)
        self.setLayout(layout := column(header, self.finding, self._stack, stretch=self._stack))
        layout.setContentsMargins(2, 8, 8, 2)
        state.closing.connect(self._discard_pages)

    def refresh(self) -> None:
        state, key, stage = self.state, self.state.step, steps.stage_of(self.state)
        status = steps.status(state, key) if state.run.coherent(stage.name) else ""
        has_finding = bool(status)  # two runs side by side have none of their own
        compared = (state.run, state.other) if steps.is_paired(key) else ()
        if any(run and run.status(stage.name) == "stale" for run in compared):
            status = "stale"
        previews = status == "stale" and not state.run.needs(stage.name)  # the images show the new settings at once
        self.title.setText(steps.STEPS[key].title)
        self.sentence.setText(WARNINGS[status] if status in WARNINGS and not previews else steps.STEPS[key].sentence)
        if self.is_new("finding", stage, has_finding, state.run.results, state.run.statements):
            show_text(self.finding, presenter_of(stage).finding(state.run) if has_finding else "")
        self.export.setEnabled(state.has_images)
        self.plates.setVisible(state.has_images and bool(state.plates))
        self._stack.setCurrentWidget(self._page(key))

    def build_ahead(self) -> None:
        """Make the first and the busiest page now, rather than while the first search needs every core."""
        for stage in (stages()[0], goal()):
            if (step := presenter_of(stage).step) and isinstance(page := self._page(step.key), StageView):
                page.build()

    def _discard_pages(self) -> None:
        """A hidden panel would hold on to the closed experiment: its results, its pictures and its filters."""
        while self.state.experiment and self._pages:
            self._stack.removeWidget(page := self._pages.popitem()[1])
            page.hide()
            page.deleteLater()

    def _page(self, step: str) -> QWidget:
        if step not in self._pages:  # made on first use, so that the window opens at once
            self._pages[step] = self._make(step)
            self._stack.addWidget(self._pages[step])
        return self._pages[step]

    def _make(self, step: str) -> QWidget:
        first = steps.stages_of(step)[0]
        if steps.is_paired(step):
            return PAIRED_PANELS[first.result](self.state, self._runner)
        return FamilyPanel(self.state, step) if presenter_of(first).family else panel_for(self.state, first)
