"""What tells the groups apart, and where a composition fires in each."""

import numpy as np
from PySide6.QtCore import QModelIndex, QRectF
from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.compare.table import DifferenceTable
from compfeat_app.panels.compositions.on_image import OnImage
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, Splitter, as_widget, column, label, row, scroll_area
from compfeat_app.widgets.legend import Key
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.detection import BestMatch
from compfeat_core.compositions.figures.gallery import match_box
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.figures.sheets import GROUP_COLOURS
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.figures import KEY, group_matches, shown_rows
from compfeat_core.tasks.compare.parts import part_matches
from compfeat_core.tasks.compare.result import Differences

CHOICES = ("All {}s", "Those that differ")


class GroupsPanel(View):
    """The table of differences, beside the selected row's matches in each group."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._following = False
        self.warnings = label(wrap=True)
        self.which, self.key = ComboBox("Which compositions to list.", shrinks=True), Key()
        self.table, self.matches, self.on_image = DifferenceTable(), TileGrid(), OnImage(state, LEVELS.name)
        self.tabs, self.plain = QTabWidget(), FocusControls(state, ["hide_plain"])
        self.tabs.addTab(matches := scroll_area(self.matches), "Matches")
        PaneButton(matches, "group-matches")
        self.tabs.addTab(self.on_image, "On the image")
        self.tabs.addTab(FigureView(state, stage, "control"), "Control")
        self.which.setMinimumContentsLength(24)
        self.which.activated.connect(self._follow)
        self.table.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.matches.picked.connect(self._go_to)
        above, below = (
            row(self.which, self.plain, None),
            label(KEY, size=0.88, muted=True, wrap=True),
        )
        left = as_widget(column(above, self.table, self.key, below, spacing=4, stretch=self.table))
        content = Splitter(stage, {left: 3, self.tabs: 2})
        self.setLayout(column(self.warnings, content, stretch=content))

    @property
    def figure_name(self) -> str:
        return "differences"

    @property
    def _result(self) -> SearchResult:
        return self.on_image.result

    def refresh(self) -> None:
        found: Differences = self.state.run.value(self.stage)
        run, hide_plain = self.state.run, self.state.figures.hide_plain
        if self.is_new("words", found):
            self.warnings.setText("\n".join(f"⚠ {warning}" for warning in found.warnings))
            self.tabs.setTabVisible(self.tabs.indexOf(self.on_image), not found.of_parts)
            self.plain.setVisible(not found.of_parts)
            self.warnings.setVisible(bool(found.warnings))
            self.which.offer(
                [*(each.format(found.noun) for each in CHOICES), *(f"Commonest in {name}" for name in found.groups)], 0
            )
            self.key.show_key(
                [(GROUP_COLOURS[at % len(GROUP_COLOURS)], name) for at, name in enumerate(found.groups)], None
            )
        if self.is_new("rows", found, chosen := self.which.currentIndex(), hide_plain):
            rows = shown_rows(found, run, hide_plain)
            rows = rows[found.differs[rows]] if chosen else rows
            rows = rows[found.commonest[rows] == chosen - len(CHOICES)] if chosen >= len(CHOICES) else rows
            self.table.show_rows(found, run, rows)
        ref = self._in_view(found)
        listed = np.flatnonzero(self.table.listing.rows == (found.row_of(ref) if ref else None))
        self._following = True
        self.table.selectRow(int(listed[0])) if len(listed) else self.table.clearSelection()
        self._following = False
        if self.is_new("matches", found, ref, backdrop := self.state.figures.backdrop):
            self.stop("matches")
            self._say("Looking through the groups…" if ref else "No composition is listed.")
            if ref:
                self.fetch(
                    "matches",
                    lambda job: _sections(found, run, ref, backdrop, job),
                    self.matches.show_sections,
                    self._say,
                )

    def _in_view(self, found: Differences) -> Ref | None:
        """The latest selected; or, until the user chooses, the first listed."""
        if found.of_parts:
            refs = list(map(found.ref, np.flatnonzero(found.refs[:, 1] == self.state.figures.part).tolist()))
        else:
            refs = [ref for name in self.state.figures.select if (ref := self._result.find(name))]
        return next(iter(refs[-1:] or map(found.ref, self.table.listing.rows[:1])), None)

    def _say(self, note: str) -> None:
        self.matches.show_sections([Section(note=note)])

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            found = self.table.listing.found
            ref = found.ref(self.table.listing.rows[index.row()])
            self.state.focus(part=ref.rank) if found.of_parts else self.on_image.pick(ref)

    def _go_to(self, item: tuple[Ref, BestMatch], _: bool) -> None:
        (ref, match), result = item, self._result
        self.on_image.pick(ref)
        self.tabs.setCurrentWidget(self.on_image)
        self.on_image.go_to(match.image, QRectF(*match_box(result, ref, match)))


def _sections(found: Differences, run: Run, ref: Ref, backdrop: str, job: Job) -> list[Section]:
    if found.of_parts:
        return [
            Section.of(tiles, note="" if tiles.tiles else "No match.") for tiles in part_matches(run, ref.rank, job)
        ]
    sections = [
        Section.of(tiles, side=50, items=[(ref, match) for match in matches], note="" if matches else "No match.")
        for matches, tiles in group_matches(found, SearchResult(run), ref, backdrop, job)
    ]
    return [
        Section(note=f"The strongest matches of {ref.name}. Click one to see it in its image."),
        *sections,
    ]
