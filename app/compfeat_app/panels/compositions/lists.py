"""The compositions listed: every level as a ranked grid of glyphs, and all of them in a table."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit

from compfeat_app.panels.compositions.base import HierarchyView, level_section
from compfeat_app.panels.controls import FocusControls
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, check_box, label, note, tip
from compfeat_app.widgets.glyph_views import GLYPH_WIDTH, GlyphTable
from compfeat_app.widgets.layouts import column, row, scroll_area
from compfeat_app.widgets.pane import exportable
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.figures.table import CompositionColumns
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import Which
from compfeat_core.errors import CompfeatError

FILTERS: dict[str, Which] = {"Distinct": "distinct", "All kept": "kept", "All suspicious": "suspicious"}
FILTER_HELP = (
    "Distinct hides those that are plain, probably noise, or only another one with plain cells attached. "
    "All suspicious also shows those that sparsening dropped."
)
UNUSED = "Blue cells are unused."
QUERY_HELP = "Comparisons that must all hold, such as: level = 4, count >= 5, score > 0.001"


class LevelGrid(HierarchyView):
    """The levels, one below the other, with the filters that the other views follow."""

    detail_asked = Signal(str, bool)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.grid = TileGrid(self._pick)
        self.level = ComboBox("Show every level, or one.", self._ask)
        self.which = ComboBox(FILTER_HELP, self._ask, FILTERS)
        self.numbers = check_box("Numbers", lambda _: self._ask(), "Show each one's rank, score and count.")
        self.several = check_box("Several", lambda _: None, "Each click adds to the selection, as with Ctrl held.")
        self.more = button("One more level", self._add_level, "Go on from these levels.")
        self.more.setVisible(stage == "levels")
        self.key, self._area = note(size=0.88), scroll_area(self.grid)
        self._awaited = 0
        """The order of a level that was asked for, to scroll to when it comes."""
        self.stable, area = FocusControls(state, "min_stability"), exportable(self._area)
        above, below = row(self.level, self.which, None, self.numbers), row(self.several, None, self.more)
        self.setLayout(column(above, self.stable, area, self.key, below, spacing=4, stretch=area))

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
            sections = [level_section(result, order, which, least, numbers) for order in shown]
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


class CompositionTable(HierarchyView):
    """Every suspicious composition. Sorting and filtering are array operations, so size costs nothing."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._listing: CompositionColumns
        self.table, self.count = GlyphTable(self._glyph, self._cell, self._pick), label(muted=True)
        self.which = ComboBox("Which compositions to list.", self._follow, CompositionColumns.GROUPS)
        self.query = QLineEdit(placeholderText="Filter: level = 4, count >= 5", clearButtonEnabled=True)
        self.query.setToolTip(tip(QUERY_HELP))
        self.table.setAlternatingRowColors(True)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setHighlightSections(False)
        header.setSortIndicator(1, Qt.SortOrder.AscendingOrder)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(GLYPH_WIDTH)
        for signal in (header.sortIndicatorChanged, self.query.textChanged):
            signal.connect(self._follow)
        self.setLayout(column(row(self.which, self.query, self.count), self.table, margin=4, spacing=4))

    def refresh(self) -> None:
        result, header = self.result, self.table.horizontalHeader()
        if self.is_new("listing", result.hierarchy, result.validation, result.sweep):
            self._listing = CompositionColumns(result)
        listing, headings = self._listing, self._listing.headings
        by = headings[min(max(header.sortIndicatorSection(), 1), len(headings)) - 1]
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        query = (self.which.currentText(), self.query.text(), by, descending)
        if self.is_new("rows", listing, *query):
            try:
                rows = listing.rows(*query)
                self.count.setText(f"{len(rows):,} of {len(listing):,}")
            except CompfeatError as error:  # the user may be in the middle of typing
                rows = np.zeros(0, int)
                self.count.setText(str(error))
            self.table.listing.show_rows(headings, rows)
        self.table.select(listing.row_of(self.selection[-1]) if self.selection else None)

    def _glyph(self, row: int) -> np.ndarray:
        return self._listing.result.hierarchy.glyph(self._listing.ref(row))

    def _cell(self, row: int, column: int, role: int) -> str | None:
        shown = column and role == Qt.ItemDataRole.DisplayRole
        return self._listing.text(row, self._listing.headings[column - 1]) if shown else None

    def _pick(self, row: int) -> None:
        self.pick(self._listing.ref(row))
