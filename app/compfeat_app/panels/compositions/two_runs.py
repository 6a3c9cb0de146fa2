"""Two runs side by side."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer

from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.view import View
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import (
    ComboBox,
    ElidedLabel,
    Entry,
    MenuButton,
    button,
    label,
    note,
    placeholder,
    show_text,
)
from compfeat_app.widgets.layouts import Splitter, as_widget, column, row, scroll_area
from compfeat_app.widgets.pane import exportable
from compfeat_app.widgets.plot_pane import PlotPane
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.comparison import Comparison, compare_runs
from compfeat_core.compositions.figures.comparison import KEY, score_plot, side_tiles
from compfeat_core.compositions.figures.levels import CAUTIONS
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.figures.sheets import Plot
from compfeat_core.images.samples import SAMPLES
from compfeat_core.runtime.files import SAMPLE_PREFIX
from compfeat_core.runtime.job import Job, Progress

PLOT_DELAY_MS = 30  # the grids and the plot together would be too much for one frame
FOLDER_KINDS = {"natural": "photographs", "handwriting": "handwriting", "typeset": "print"}


class TwoRunsPanel(View):
    """What each of two runs keeps, beside a plot of the scores on both corpora."""

    figure_name = "comparison"

    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._runner = runner
        self.comparison: Comparison | None = None
        self._refs, self._stand_ins = list[Ref](), np.zeros(0, int)
        """For each item in view, its place in the first run, and the point that stands for it."""
        self.choose, self.plain = MenuButton("Compare with", self._others), FocusControls(state, "hide_plain")
        self.level = ComboBox("Show every level, or one.", self._draw)
        self.cancel = button("Cancel", self._cancel, "Stop scoring. Both runs stay as they are.")
        self.again = button("Score again", self._again, "Score each run's compositions on the other's images.")
        self.names, self.grids = [ElidedLabel(bold=True) for _ in "AB"], [TileGrid(self._pick) for _ in "AB"]
        self.plot, self.warnings, self.message = PlotPane(), label(wrap=True, bold=True), placeholder(size=1.1)
        self.plot.picked.connect(self._pick)
        first, second = (
            exportable(as_widget(column(name, scroll_area(grid), spacing=3)))
            for name, grid in zip(self.names, self.grids, strict=True)
        )
        right = column(exportable(self.plot, pane=1), note(KEY, 0.9), stretch=self.plot)
        self.content = Splitter("compare", {first: 3, second: 3, right: 4})
        bar = row(self.choose, self.level, self.plain, self.cancel, self.again, None)
        self.setLayout(column(bar, self.warnings, self.content, self.message, stretch=[self.content, self.message]))

    def refresh(self) -> None:
        state, first, second = self.state, self.state.run, self.state.other
        if second is None:
            self._say("Choose something to compare this run with: a sample, a folder, or another run.")
        elif state.running:
            self._say(f"Computing {state.runs[state.running[0]].name}…")
        elif lacking := [run.name for run in (first, second) if not run.coherent("levels")]:
            self._say(f"Press Run: there are no compositions yet for {' or '.join(lacking)}.")
        elif self.is_new("comparison", first.hierarchy, second.hierarchy, first.name, second.name):
            self._show_content("Scoring each run's compositions on the other's images…")
            self.cancel.show()
            for name, side, run in zip(self.names, "AB", (first, second), strict=True):
                name.setText(f"{side}: {run.name}")
            work = partial(compare_runs, first, second)
            self.fetch("comparison", work, self._show, self._show_content, progress=self._tell)
        elif self.content.isVisible():
            self._draw()

    def _tell(self, report: Progress) -> None:
        self.message.setText(f"{report.task}: {report.done / report.total:.0%}" if report.total else f"{report.task}…")

    def _cancel(self) -> None:
        self.stop("comparison")
        self._show_content("The scoring was cancelled.")
        self.again.show()

    def _again(self) -> None:
        self.forget("comparison")
        self.refresh()

    def _say(self, message: str) -> None:
        self.forget("comparison")
        self._show_content(message)

    def _show_content(self, message: str = "") -> None:
        self.forget("sides")
        show_text(self.message, message)
        for passing in (self.warnings, self.cancel, self.again):
            passing.hide()
        for widget in (self.content, self.level, self.plain):
            widget.setVisible(not message)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._show_content("" if comparison.levels else "The two runs have no level in common.")
        show_text(self.warnings, " ".join(f"⚠ {warning}" for warning in comparison.warnings))
        self.level.offer(["All levels", *(f"Level {level.order}" for level in comparison.levels)], 0)
        self._draw()

    def _draw(self) -> None:
        chosen, hide_plain = self.level.currentIndex(), self.state.figures.hide_plain
        if not self.comparison or not self.comparison.levels:
            return
        levels = self.comparison.levels[chosen - 1 : chosen] if chosen else self.comparison.levels

        def work(_: Job) -> tuple[list[list[Section]], Plot, np.ndarray]:
            tiles = (side_tiles(levels, side, hide_plain) for side in (0, 1))
            sides = [[replace(Section.of(each, side=44), cautions=CAUTIONS) for each in side] for side in tiles]
            return sides, *score_plot(levels, hide_plain)

        def show(made: tuple[list[list[Section]], Plot, np.ndarray]) -> None:
            sides, plot, self._stand_ins = made
            self._refs = [Ref(level.order, rank) for level in levels for rank in level.ranks[:, 0].tolist()]
            self.plot.select([])
            QTimer.singleShot(PLOT_DELAY_MS, self, lambda: self.plot.show_pane(plot))
            for grid, sections in zip(self.grids, sides, strict=True):
                grid.select([])
                grid.show_sections(sections)

        if self.is_new("sides", levels, hide_plain):
            self.fetch("sides", work, show, self._show_content)

    def _pick(self, item: int) -> None:
        for grid in self.grids:
            grid.select([item])
        self.plot.select([int(self._stand_ins[item])])
        if (ref := self._refs[item]).rank >= 0:
            self.state.focus(select=(ref.name,))

    def _others(self) -> Iterator[Entry]:
        for index, run in enumerate(self.state.runs):
            if index != self.state.active:
                yield run.name, partial(self.state.compare_with, index)
        yield None
        for name in SAMPLES:
            yield f"The {name} sample", partial(self._runner.add_to_compare, [SAMPLE_PREFIX + name])
        yield None
        for kind, contents in FOLDER_KINDS.items():
            yield f"A folder of {contents}…", partial(self._add_folder, kind)

    def _add_folder(self, kind: str) -> None:
        if folder := questions.folder(self, "Compare with a folder of images"):
            self._runner.add_to_compare([folder], kind=kind)
