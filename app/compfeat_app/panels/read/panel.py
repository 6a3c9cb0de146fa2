"""A book's text to type and proofread, its blocks, and its letters to name and mend."""

from functools import partial

import numpy as np

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.read.alphabet import EntryList, EntryOccurrences, NameBar
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.panels.read.blocks import PageBlocks
from compfeat_app.panels.read.text import PageText
from compfeat_app.session.state import State
from compfeat_app.widgets.glyph_views import GlyphTree
from compfeat_app.widgets.layouts import Splitter, Tabs, column, halves, scroll_area
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import entry_tiles
from compfeat_core.tasks.read.stage import VOCABULARY

SIDE = 60


class VocabularyPanel(LettersView):
    figure_name = "vocabulary"

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage, shared := Shared())
        self.listing, self.occurrences = EntryList(state, stage, shared), EntryOccurrences(state, stage, shared)
        self.bar = NameBar(state, stage, shared, self.occurrences.concordance)
        self.bar.stepped.connect(self.listing.step)
        self.text, self.blocks = PageText(state, stage, shared), PageBlocks(state, stage, shared)
        self.tree, self.wholes = GlyphTree(self._pick), TileGrid(self._pick)
        parts = halves(self.tree, scroll_area(self.wholes))
        redrawn, growth = FigureView(state, stage, "page", embedded=True), FigureView(state, stage, "growth")
        self.details = Tabs({"Occurrences": self.occurrences, "Parts": parts, "Redrawn": redrawn, "Growth": growth})
        self.details.currentChanged.connect(self.bar.refresh)
        letters = Splitter("vocabulary", {column(self.bar, self.listing, stretch=self.listing): 4, self.details: 5})
        self.tabs = Tabs({"Text": self.text, "Blocks": self.blocks, "Alphabet": letters})
        for tabs in (self.tabs, self.details):
            tabs.currentChanged.connect(self._follow)
        self.setLayout(column(self.tabs))

    def refresh(self) -> None:
        alphabet, run = self.alphabet, self.state.run
        if not (self.editable and alphabet.vocabulary.has_unlearned_lines):
            self.forget("reading")
        elif self.is_new("reading", alphabet.vocabulary.entries, alphabet.vocabulary.typed_passages):
            self.start("reading", partial(VOCABULARY.read, run, alphabet), self._read, progress=self.state.tell)
        if self.state.figures.entry >= len(alphabet):  # chosen in an earlier round, or undone
            self.state.focus(entry=-1)
        elif self.tree.isVisible() and self.chosen and self.is_new("family", alphabet, entry := self.chosen[-1]):
            self.tree.show_tree(entry, partial(_parts, alphabet), partial(_described, alphabet))
            wholes = alphabet.vocabulary.used_in(alphabet.origins[entry])
            tiles = entry_tiles("Used in", alphabet, wholes)
            self.wholes.show_sections([Section.of(tiles, side=SIDE, note="" if wholes else "No larger entry.")])

    def _pick(self, entry: int) -> None:
        self.choose([entry])

    def _read(self, read: CuratedAlphabet) -> None:
        """Take the reading that typed lines led to. It is no edit, and the edits that were made meanwhile stay."""
        self.state.hush()
        if self.editable and self.alphabet.marks is read.marks:
            alphabet = self.alphabet.changed(reading=read.vocabulary.reading)
            self.state.update_run(self.state.active, results=VOCABULARY.with_alphabet(self.state.run, alphabet).results)


def _parts(alphabet: CuratedAlphabet, entry: int) -> list[int]:
    return [part.entry for part in alphabet.entries[entry].parts]


def _described(alphabet: CuratedAlphabet, entry: int) -> tuple[np.ndarray, str]:
    return entry_tiles("", alphabet, [entry]).tiles[0], f"{alphabet.title(entry)}, ×{alphabet.counts[entry]:,}"
