"""The vocabulary as it grows, an entry's parts, and the page parsed with it."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.state import State
from compfeat_app.widgets.basics import Splitter, boxed, column, halves, label, scrolled
from compfeat_app.widgets.glyph_tree import GlyphTree
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.sheets import Sheet, Tiles
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.figures import entries_sheet, entry_tiles

SIDE = 60


class VocabularyPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.entries, self.tree, self.wholes = TileGrid(), GlyphTree(), TileGrid()
        self.caption, self.tabs = label(size=0.9, muted=True, wrap=True), QTabWidget()
        for source in (self.entries, self.tree, self.wholes):
            source.picked.connect(lambda entry, _: state.focus(entry=entry))
        self.page = FigureView(state, stage, "page", embedded=True)
        self.tabs.addTab(self.page, "On the page")
        self.tabs.addTab(halves(self.tree, scrolled(self.wholes)), "Parts")
        self.tabs.addTab(FigureView(state, stage, "growth"), "Growth")
        self.tabs.currentChanged.connect(self._follow)
        listing = scrolled(self.entries)
        left = boxed(column(listing, self.caption, stretch=listing))
        self.setLayout(column(Splitter("vocabulary", {left: 2, self.tabs: 3})))

    @property
    def figure_name(self) -> str:
        return "vocabulary"

    def refresh(self) -> None:
        vocabulary, entry = self.state.run.vocabulary, self.state.figures.entry
        if entry >= len(vocabulary.entries):  # chosen in an earlier round
            self.state.focus(entry=-1)
            return
        entry = vocabulary.ranked()[0] if entry < 0 else entry
        if self.is_new("entries", vocabulary):
            count = len(vocabulary.entries)
            self.fetch("entries", lambda _: entries_sheet(vocabulary, count), self._show, self.state.fail)
        self.entries.select([entry])
        if self.tree.isVisible() and self.is_new("family", vocabulary, entry):
            self.tree.show_tree(entry, partial(_parts, vocabulary), partial(_described, vocabulary))
            wholes = vocabulary.used_in(entry)
            tiles = entry_tiles("Used in", vocabulary, wholes)
            self.wholes.show_sections([Section.of(tiles, side=SIDE, note="" if wholes else "No larger entry.")])

    def _show(self, sheet: Sheet) -> None:
        self.caption.setText(sheet.caption)
        self.entries.show_sections([Section.of(pane, side=SIDE) for pane in sheet.panes if isinstance(pane, Tiles)])


def _parts(vocabulary: Vocabulary, entry: int) -> list[int]:
    return [part.entry for part in vocabulary.entries[entry].parts]


def _described(vocabulary: Vocabulary, entry: int) -> tuple[np.ndarray, str]:
    return entry_tiles("", vocabulary, [entry]).tiles[0], f"entry {entry}, ×{vocabulary.entries[entry].count:,}"
