"""The alphabet: its entries in lists, the occurrences of the selected ones, and the bar that names and mends them."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QTabBar

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.controls import PageView
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, label, note, tip
from compfeat_app.widgets.layouts import Splitter, column, row, scroll_area
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_app.widgets.typed_text import TypedLine
from compfeat_core.figures.sheets import Picture, Tiles
from compfeat_core.tasks.read.curation import edits
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import Pictures, entry_tiles, letter_tiles, mark_page
from compfeat_core.tasks.read.specimen import impressions
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.statements import Act
from compfeat_core.tasks.read.vocabulary import LETTER, STROKE, WORD

KINDS = (LETTER, WORD, STROKE)
TILE_HEIGHT = 44
APPLYING = "Read another folder of pages with these letters, learning nothing from it. That makes a new run."
LEARNING = "This appears when learning has finished."
VARIANTS_HEIGHT_IN_LINES = 7
NAMING = "What the selected letters read as. Enter goes on to the next without a name; Up and Down step through all."
MERGING = "List the selected letters as one. Ctrl-click to select several."
SPLITTING = (
    "Make a new letter of the selected occurrences. With none selected, set the selected variants apart, "
    "or cut a letter that has no variants in two by shape."
)
REJECTING = "Leave the selected occurrences, or else the selected letters, out of the text; or take them back."
TITLES = {
    Act.NAME: "Naming “{}”",
    Act.MERGE: "Merge",
    Act.SET_APART: "Split",
    Act.SPLIT_PIECES: "Split",
    Act.REJECT: "Reject",
    Act.REJECT_PIECES: "Reject",
    Act.RESTORE: "Restore",
}
STEPS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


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
        learned, moves = alphabet.vocabulary, alphabet.vocabulary.curation.moves.tobytes()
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


class NameBar(LettersView):
    stepped = Signal(int)

    def __init__(self, state: State, stage: str, shared: Shared, concordance: Concordance) -> None:
        super().__init__(state, stage, shared)
        self._concordance = concordance
        concordance.selection_changed.connect(self._follow)
        self.name = TypedLine("Name", STEPS, self._name)
        self.name.setMaxLength(edits.MAX_NAME_LENGTH)
        self.name.setPlaceholderText("Type, then Enter")
        self.name.setToolTip(tip(NAMING))
        self.name.typing.pause.timeout.connect(self.name.deselect)  # the name may not be finished
        self.name.pressed.connect(self._step)
        shared.moved.connect(self._take_keyboard)
        self.name.returnPressed.connect(self._go_on)
        self.merge, self.split = button("Merge", self._merge, MERGING), button("Split", self._split, SPLITTING)
        self.reject = button("Reject", self._reject, REJECTING)
        self.setLayout(row(label("Name"), self.name, self.merge, self.split, self.reject, stretch=self.name))

    @property
    def _pieces(self) -> list[int]:
        selected = self._concordance.selected if self._concordance.isVisible() else None
        return selected.pieces.tolist() if selected else []

    def refresh(self) -> None:
        alphabet, chosen = self.alphabet, list(self.chosen)
        self.setEnabled(self.editable and {alphabet.kinds[entry] for entry in chosen} == {LETTER})
        names = set(alphabet.names[chosen])
        if self.is_new("name", alphabet, chosen) and not self.name.typing.pending:
            self.name.setText(names.pop() if len(names) == 1 else "")
            self.name.selectAll()
        count = f" {len(self._pieces):,}" if self._pieces else ""
        self.merge.setEnabled(len(set(alphabet.roots[chosen])) > 1)
        self.split.setText(f"Split{count}")
        self.reject.setText("Restore" if chosen and alphabet.rejected[chosen].all() else f"Reject{count}")

    def _take_keyboard(self) -> None:
        self.name.setFocus()
        self.name.selectAll()

    def _step(self, key: int) -> None:
        self.name.typing.finish()
        self.stepped.emit(STEPS[key])

    def _name(self) -> bool:
        if not (self.ready and self.isEnabled()):
            return True
        chosen, name = self.chosen, self.name.text()
        self.shared.entries = chosen
        self.state.focus(entry=chosen[0])
        return self._edit(lambda: edits.name_letters(self.alphabet, chosen, name))

    def _go_on(self) -> None:
        if not self.name.typing.finish():
            return
        alphabet = self.alphabet
        here = alphabet.letters.index(alphabet.variants_of(self.chosen[0]))
        for group in [*alphabet.letters[here + 1 :], *alphabet.letters[:here]]:
            if alphabet.counts[group[0]] and not (
                alphabet.rejected[group[0]] or (alphabet.names[group[0]] and not alphabet.guessed[list(group)].all())
            ):
                self.choose(group)
                return
        self.state.said.emit("No other letter is without a name.")

    def _merge(self) -> None:
        chosen = sorted(self.chosen, key=lambda entry: -self.alphabet.counts[entry])
        self._edit(lambda: edits.merge_letters(self.alphabet, chosen), chosen)

    def _split(self) -> None:
        alphabet, chosen, pieces = self.alphabet, self.chosen, self._pieces

        def done(new: CuratedAlphabet) -> None:
            if self.ready and self.isEnabled() and self.alphabet is alphabet:
                self._edit(lambda: new, range(len(alphabet), len(new)) or chosen[-1:])

        work = partial(edits.split_off, alphabet, pieces) if pieces else partial(edits.split, alphabet, chosen)
        self.fetch("split", lambda _: work(), done)

    def _reject(self) -> None:
        alphabet, chosen, pieces = self.alphabet, self.chosen, self._pieces
        if alphabet.rejected[list(chosen)].all():
            self._edit(lambda: edits.reject_letters(alphabet, chosen, out=False), chosen)
        elif pieces:
            self._edit(lambda: edits.reject_pieces(alphabet, pieces), chosen)
        elif self._edit(lambda: edits.reject_letters(alphabet, chosen)):
            place = alphabet.letters.index(alphabet.variants_of(chosen[0]))
            later = (group for group in alphabet.letters[place:] if not self.alphabet.rejected[group[0]])
            self.choose(next(later, chosen))

    def _edit(self, make: Callable[[], CuratedAlphabet], then: Sequence[int] = ()) -> bool:
        with self.state.showing_errors():
            last = (edited := make()).statements[-1]
            self.edit(TITLES[last.act].format(last.text), edited)
            if then:
                self.choose(then)
            return True
        return False
