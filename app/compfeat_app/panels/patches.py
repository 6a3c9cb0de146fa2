"""Step 2: the histogram of codes, the suspicious patches and the representatives."""

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.layouts import Splitter, column, scroll_area
from compfeat_app.widgets.pane import exportable
from compfeat_app.widgets.plot_pane import PlotPane
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.sheets import Plot
from compfeat_core.patches.presenter import histogram_plot, representative_tiles, suspicious_tiles

SIDE = 30
SUSPICIOUS = "More frequent than chance, the commonest first. Labels give the code and the frequency."
LEARNED = "Each is more frequent than all of its one-pixel changes. They become the states of the mixture."
GIVEN = "These were given, not learned from these images. They become the states of the mixture."


class PatchesPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.histogram, self.grid = PlotPane(), TileGrid(self._pick)
        self.histogram.picked.connect(self._pick)
        above, below = exportable(self.histogram, "histogram"), exportable(scroll_area(self.grid), "patches")
        self.setLayout(column(Splitter("patches", {above: 4, below: 5}, vertical=True)))

    def refresh(self) -> None:
        run, patches = self.state.run, self.state.run.patches
        if not self.is_new("patches", patches):
            return
        learned = run.results["patches"].settings.patches == "learn" and not run.learned

        def work(_: object) -> tuple[Plot, list[Section]]:
            return histogram_plot(patches), [
                Section.of(representative_tiles(patches), side=SIDE, note=LEARNED if learned else GIVEN),
                Section.of(suspicious_tiles(patches), side=SIDE, note=SUSPICIOUS),
            ]

        self.fetch("patches", work, self._show)

    def _show(self, made: tuple[Plot, list[Section]]) -> None:
        self.histogram.show_pane(made[0])
        self.grid.show_sections(made[1])

    def _pick(self, code: int) -> None:
        self.grid.select([code])
        self.histogram.select([code])
        if code in (codes := self.state.run.patches.representatives.tolist()):
            self.state.focus(state=codes.index(code) + 1)
