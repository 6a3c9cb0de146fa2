"""The vocabulary as it grows: its letters to name and mend, where they occur, and the text that they read."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.panels.read.entry_list import EntryList
from compfeat_app.panels.read.name_bar import NameBar
from compfeat_app.panels.read.occurrences import EntryOccurrences
from compfeat_app.panels.read.text import PageText
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, column, halves, scroll_area
from compfeat_app.widgets.glyph_tree import GlyphTree
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import entry_tiles

SIDE = 60


class VocabularyPanel(LettersView):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage, shared := Shared())
        self.listing, self.occurrences = EntryList(state, stage, shared), EntryOccurrences(state, stage, shared)
        self.bar = NameBar(state, stage, shared, self.occurrences.concordance)
        self.text, self.tree, self.wholes = PageText(state, stage, shared), GlyphTree(), TileGrid()
        for source in (self.tree, self.wholes):
            source.picked.connect(lambda entry, _: self.choose([entry]))
        shared.moved.connect(self.bar.name.begin)
        self.bar.name.stepped.connect(self.listing.step)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.occurrences, "Occurrences")
        self.tabs.addTab(self.text, "Text")
        self.tabs.addTab(halves(self.tree, scroll_area(self.wholes)), "Parts")
        self.tabs.addTab(FigureView(state, stage, "page", embedded=True), "Redrawn")
        self.tabs.addTab(FigureView(state, stage, "growth"), "Growth")
        self.tabs.currentChanged.connect(self._follow)
        self.tabs.currentChanged.connect(self.bar.refresh)
        left = as_widget(column(self.bar, self.listing, stretch=self.listing))
        self.setLayout(column(Splitter("vocabulary", {left: 4, self.tabs: 5})))

    @property
    def figure_name(self) -> str:
        return "vocabulary"

    def refresh(self) -> None:
        alphabet = self.alphabet
        if self.state.figures.entry >= len(alphabet):  # chosen in an earlier round, or undone
            self.state.focus(entry=-1)
        elif self.tree.isVisible() and self.chosen and self.is_new("family", alphabet, entry := self.chosen[-1]):
            self.tree.show_tree(entry, partial(_parts, alphabet), partial(_described, alphabet))
            wholes = alphabet.vocabulary.used_in(alphabet.origins[entry])
            tiles = entry_tiles("Used in", alphabet, wholes)
            self.wholes.show_sections([Section.of(tiles, side=SIDE, note="" if wholes else "No larger entry.")])


def _parts(alphabet: CuratedAlphabet, entry: int) -> list[int]:
    return [part.entry for part in alphabet.entries[entry].parts]


def _described(alphabet: CuratedAlphabet, entry: int) -> tuple[np.ndarray, str]:
    return entry_tiles("", alphabet, [entry]).tiles[0], f"{alphabet.title(entry)}, ×{alphabet.counts[entry]:,}"
