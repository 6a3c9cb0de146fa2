"""Letters, words and strokes in their lists, and the occurrences of those that are selected."""

from functools import partial

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QTabBar

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.controls import PageView
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, button, column, note, row, scroll_area
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.tile_grid import Section, TileGrid
from compfeat_core.figures.sheets import Picture, Tiles
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import Pictures, entry_tiles, letter_tiles, mark_page
from compfeat_core.tasks.read.specimen import impressions
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.vocabulary import LETTER, STROKE, WORD

KINDS = (LETTER, WORD, STROKE)
TILE_HEIGHT = 44
APPLYING = "Read another folder of pages with these letters, learning nothing from it. That makes a new run."
LEARNING = "This appears when learning has finished."
VARIANTS_HEIGHT_IN_LINES = 7


class EntryList(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.kinds, self.grid, self.progress = QTabBar(), TileGrid(self.choose_letter), note()
        self._groups: list[tuple[int, ...]] = []
        for kind in KINDS:
            self.kinds.addTab(f"{kind.title()}s")
        self.kinds.setExpanding(False)
        self._area = scroll_area(self.grid)
        PaneButton(self._area, "vocabulary")
        self.kinds.currentChanged.connect(self._turned)
        shared.moved.connect(self._reveal)
        self.apply = button("Read other pages…", lambda: state.requested.emit("apply"), APPLYING)
        below = row(self.progress, self.apply, stretch=self.progress)
        self.setLayout(column(self.kinds, self._area, below, spacing=2, stretch=self._area))

    def refresh(self) -> None:
        alphabet, kind = self.alphabet, KINDS[self.kinds.currentIndex()]
        if self.is_new("entries", alphabet, kind, self.shared.pictures_made):
            self._list(alphabet, kind)
            learning = f"So far, from {alphabet.vocabulary.sample.describe()}."
            self.progress.setText(alphabet.progress() if alphabet.vocabulary.parsed else learning)
        learned = alphabet.vocabulary
        moves = learned.curation.moves.tobytes()
        if self.is_new("pictures", self.state.run.corpus, learned.entries, learned.parsed, moves):
            self.stop("pictures")
            if alphabet.vocabulary.parsed:
                self.fetch("pictures", partial(impressions, alphabet, self.state.run), self._pictured)
        self.apply.setEnabled(VOCABULARY.can_apply(self.state.run))
        self.grid.select(self._selected(), reveal=False)  # only the user's own choice may scroll the list

    def step(self, by: int) -> None:
        if self._groups:
            here = next((at for at, group in enumerate(self._groups) if group[0] in self._selected()), -by)
            self.choose(self._groups[min(max(here + by, 0), len(self._groups) - 1)])

    def _pictured(self, pictures: Pictures) -> None:
        self.shared.pictures = pictures
        self.shared.pictures_made += 1
        self.shared.pictured.emit()

    def _list(self, alphabet: CuratedAlphabet, kind: str) -> None:
        if kind != LETTER:
            self._groups = [(entry,) for entry in alphabet.of_kind(kind)]
            self.grid.show_sections([section_of(entry_tiles("", alphabet, alphabet.of_kind(kind)))])
            return
        used = [group for group in alphabet.letters if alphabet.counts[group[0]]]
        kept, out = ([group for group in used if alphabet.rejected[group[0]] == wanted] for wanted in (False, True))
        self._groups = kept + out
        rejected = [section_of(letter_tiles("Rejected", alphabet, out, self.shared.pictures))] if out else []
        self.grid.show_sections([section_of(letter_tiles("", alphabet, kept, self.shared.pictures)), *rejected])

    def _selected(self) -> list[int]:
        chosen = set(self.chosen)
        return [group[0] for group in self._groups if not chosen.isdisjoint(group)]

    def _turned(self) -> None:
        self._area.verticalScrollBar().setValue(0)
        self._follow()

    def _reveal(self) -> None:
        self.kinds.setCurrentIndex(KINDS.index(self.alphabet.kinds[self.chosen[-1]]))
        self.grid.select([])
        self.grid.select([self.alphabet.variants_of(self.chosen[-1])[0]])
        self._follow()


def section_of(tiles: Tiles) -> Section:
    """At one scale, which suits the usual height, whatever the widest or tallest tile is."""
    return Section.flowing(tiles, TILE_HEIGHT, note="" if tiles.tiles else "There are none.")


class EntryOccurrences(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.variants = TileGrid(lambda entry, adding: self.choose([entry], adding=adding))
        self.concordance, self.page = Concordance(state, stage), PageView(state, close_zoom=1)
        self.concordance.chosen.connect(self.page.go_to)
        self.page.clicked.connect(self._clicked)
        self._strip = scroll_area(self.variants)
        self._strip.setFixedHeight(VARIANTS_HEIGHT_IN_LINES * self.fontMetrics().height())
        page = column(self.page.tools(margin=2), self.page, self.page.key, spacing=2, stretch=self.page)
        below = Splitter("vocabulary-occurrences", {self.concordance: 1, page: 1}, vertical=True)
        self.setLayout(column(self._strip, below, spacing=2, stretch=below))

    def refresh(self) -> None:
        alphabet, chosen, image = self.alphabet, self.chosen, self.state.image
        variants = list(dict.fromkeys(each for entry in chosen for each in alphabet.variants_of(entry)))
        if self.is_new("variants", alphabet, variants, self.shared.pictures_made):
            self.variants.show_sections([section_of(entry_tiles("", alphabet, variants, self.shared.pictures))])
        self.variants.select(chosen, reveal=False)
        if not (alphabet.vocabulary.parsed and chosen):
            self.forget("page")
            for view in (self.concordance, self.page):
                view.show_message("No letter was found." if alphabet.vocabulary.parsed else LEARNING)
            return
        self.concordance.search(lambda job: alphabet.occurrences(job, chosen), chosen, alphabet)
        if self.is_new("page", alphabet, chosen, image):
            self.fetch("page", lambda _: mark_page(alphabet, image, chosen), self._show)
        if self.is_new("place", alphabet.corpus, chosen):
            self.page.place = None

    def _show(self, picture: Picture) -> None:
        self.page.show_picture(picture)
        self.page.fit_width_if_tall()

    def _clicked(self, point: QPointF, adding: bool) -> None:
        alphabet, image = self.alphabet, self.state.image
        piece = alphabet.piece_at(image, int(point.y()), int(point.x()))
        if piece is None:
            self.state.said.emit("No letter was found there.")
        else:
            self.choose_letter(int(alphabet.owners[piece]), adding)
