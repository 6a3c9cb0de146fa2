"""A book's text to type and proofread, its blocks, and its letters to name and mend."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.read.alphabet import EntryList, EntryOccurrences
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.panels.read.blocks import PageBlocks
from compfeat_app.panels.read.name_bar import NameBar
from compfeat_app.panels.read.text import PageText
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, column, halves, scroll_area
from compfeat_app.widgets.glyph_views import GlyphTree
from compfeat_app.widgets.tile_grid import Section, TileGrid
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import entry_tiles
from compfeat_core.tasks.read.stage import VOCABULARY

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
        self.details = QTabWidget()
        self.details.addTab(self.occurrences, "Occurrences")
        self.details.addTab(halves(self.tree, scroll_area(self.wholes)), "Parts")
        self.details.addTab(FigureView(state, stage, "page", embedded=True), "Redrawn")
        self.details.addTab(FigureView(state, stage, "growth"), "Growth")
        self.details.currentChanged.connect(self.bar.refresh)
        left = as_widget(column(self.bar, self.listing, stretch=self.listing))
        self.blocks, self.tabs = PageBlocks(state, stage, shared), QTabWidget()
        self.tabs.addTab(self.text, "Text")
        self.tabs.addTab(self.blocks, "Blocks")
        self.tabs.addTab(Splitter("vocabulary", {left: 4, self.details: 5}), "Alphabet")
        for tabs in (self.tabs, self.details):
            tabs.currentChanged.connect(self._follow)
        self.setLayout(column(self.tabs))

    @property
    def figure_name(self) -> str:
        return "vocabulary"

    def refresh(self) -> None:
        alphabet, run = self.alphabet, self.state.run
        if not (self.editable and alphabet.vocabulary.has_unlearned_lines):
            self.forget("reading")
        elif self.is_new("reading", alphabet.vocabulary.entries, alphabet.vocabulary.typed_passages):
            self.fetch("reading", partial(VOCABULARY.read, run, alphabet), self._read, self.state.fail, self.tell)
        if self.state.figures.entry >= len(alphabet):  # chosen in an earlier round, or undone
            self.state.focus(entry=-1)
        elif self.tree.isVisible() and self.chosen and self.is_new("family", alphabet, entry := self.chosen[-1]):
            self.tree.show_tree(entry, partial(_parts, alphabet), partial(_described, alphabet))
            wholes = alphabet.vocabulary.used_in(alphabet.origins[entry])
            tiles = entry_tiles("Used in", alphabet, wholes)
            self.wholes.show_sections([Section.of(tiles, side=SIDE, note="" if wholes else "No larger entry.")])

    def _read(self, read: CuratedAlphabet) -> None:
        """Take the reading that typed lines led to. It is no edit, and the edits that were made meanwhile stay."""
        self.state.said.emit("")
        if self.editable and self.alphabet.marks is read.marks:
            alphabet = self.alphabet.changed(reading=read.vocabulary.reading)
            self.state.update_run(self.state.active, results=VOCABULARY.with_alphabet(self.state.run, alphabet).results)


def _parts(alphabet: CuratedAlphabet, entry: int) -> list[int]:
    return [part.entry for part in alphabet.entries[entry].parts]


def _described(alphabet: CuratedAlphabet, entry: int) -> tuple[np.ndarray, str]:
    return entry_tiles("", alphabet, [entry]).tiles[0], f"{alphabet.title(entry)}, ×{alphabet.counts[entry]:,}"
