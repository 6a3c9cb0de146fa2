"""Every level as a ranked grid of glyphs."""

from PySide6.QtCore import Signal

from compfeat_app.panels.compositions.base import HierarchyView, level_section
from compfeat_app.panels.controls import FocusControls
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, check_box, column, label, row, scroll_area
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.figures.levels import hidden_note
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import Which

FILTERS: dict[str, Which] = {"Distinct": "distinct", "All kept": "kept", "All suspicious": "suspicious"}
FILTER_HELP = (
    "Distinct hides those that are plain, probably noise, or only another one with plain cells attached. "
    "All suspicious also shows those that sparsening dropped."
)
UNUSED = "Blue cells are unused."


class LevelGrid(HierarchyView):
    """The levels, one below the other, with the filters that the other views follow."""

    detail_asked = Signal(str, bool)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.grid = TileGrid()
        self.grid.picked.connect(self._pick)
        self.level, self.which = ComboBox("Show every level, or one."), ComboBox(FILTER_HELP)
        self.which.addItems(list(FILTERS))
        self.numbers = check_box("Numbers", lambda _: self._ask(), "Show each one's rank, score and count.")
        for box in (self.level, self.which):
            box.activated.connect(lambda _: self._ask())
        self.several = check_box("Several", lambda _: None, "Each click adds to the selection, as with Ctrl held.")
        self.more = button("One more level", self._add_level, "Go on from these levels.")
        self.more.setVisible(stage == "levels")
        self.key = label(size=0.88, muted=True, wrap=True)
        self._area = area = scroll_area(self.grid)
        PaneButton(area)
        self._awaited = 0
        """The order of a level that was asked for, to scroll to when it comes."""
        above = row(self.level, self.which, None, self.numbers)
        self.stable = FocusControls(state, ["min_stability"])
        self.setLayout(
            column(above, self.stable, area, self.key, row(self.several, None, self.more), spacing=4, stretch=area)
        )

    def refresh(self) -> None:
        result, state, which, numbers = self.result, self.state, self.filter, self.shows_numbers
        orders, chosen = result.hierarchy.orders, self.level.currentText()
        choices = ["All levels", *(f"Level {order}" for order in orders)]
        same_images = not self.is_new("images", result.run.corpus)
        self.level.offer(choices, choices.index(chosen) if same_images and chosen in choices else 0)
        self.more.setEnabled(not state.running and not state.run.learned and state.run.status(self.stage) == "done")
        shown = [orders[self.level.currentIndex() - 1]] if self.level.currentIndex() else orders
        least = state.figures.min_stability
        self.several.setVisible(bool(state.figures.select))
        self.stable.setVisible(bool(result.stability))
        if self.is_new("sections", result.hierarchy, result.validation, result.sweep, shown, which, numbers, least):
            sections = [
                level_section(result, n, result.ranks(n, which, False, least), numbers, self._note(n)) for n in shown
            ]
            self.grid.show_sections([*sections, Section(note=result.hierarchy.stopped)])
            held_out = ", h held-out score" if result.validation else ""
            swept = ", the share of the sweep's runs that keep it" if result.stability else ""
            self.key.setText(f"# rank, score in bits, × expected count{held_out}{swept}. " * numbers + UNUSED)
        if self.is_new("list", result.run.corpus, self.level.currentIndex(), which):
            self._area.verticalScrollBar().setValue(0)
            self.grid.select([])
        self.grid.select(self.highlights, reveal=bool(state.figures.select))
        if self._awaited and orders[-1] >= self._awaited:
            self._awaited = 0
            self.grid.scroll_to_section(len(shown) - 1)

    def _ask(self) -> None:
        self.detail_asked.emit(FILTERS[self.which.currentText()], self.numbers.isChecked())

    def _note(self, order: int) -> str:
        return hidden_note(self.result, order) if self.filter == "distinct" else ""

    @property
    def figure_name(self) -> str:
        prefix, order = self.result.maker.figure_prefix, self.level.currentText().removeprefix("Level ")
        if not self.level.currentIndex():
            return prefix + ("distinct" if self.filter == "distinct" else "hierarchy")
        return f"{prefix}{'suspicious' if self.filter == 'suspicious' and order != '1' else 'level'}-{order}"

    def _add_level(self) -> None:
        self._awaited = self.result.hierarchy.orders[-1] + 1
        self.state.requested.emit("add_level")

    def _pick(self, ref: Ref, adding: bool) -> None:
        self.pick(ref, adding or self.several.isChecked())


def add_level(state: State, runner: Runner) -> None:
    """Search one level higher than the run has."""
    last = state.run.hierarchy.orders[-1]
    state.change_settings(levels=2 * last if state.run.settings.search == "doubling" else last + 1)
    runner.run()
