"""What the views of a vocabulary share: its alphabet, and the selected entries."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import Pictures
from compfeat_core.tasks.read.vocabulary import Vocabulary


class Shared(QObject):
    moved = Signal()
    """The user chose entries, and may be about to type their name."""

    pictured = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.known: tuple[Vocabulary, CuratedAlphabet] | None = None
        self.entries: tuple[int, ...] = ()
        self.pictures: Pictures = {}
        self.pictures_made = 0


class LettersView(View):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage)
        self.shared = shared
        shared.pictured.connect(self._follow)

    @property
    def alphabet(self) -> CuratedAlphabet:
        """One object for as long as the result lasts."""
        run, shared = self.state.run, self.shared
        if shared.known is None or shared.known[0] is not run.vocabulary:
            if shared.known and shared.known[0].entries is not run.vocabulary.entries:
                shared.entries, shared.pictures = (), {}
            shared.known = (
                run.vocabulary,
                CuratedAlphabet.on(run.vocabulary, run.corpus, run.statements.get(self.stage, ())),
            )
        return shared.known[1]

    @property
    def chosen(self) -> tuple[int, ...]:
        """The figures' entry with its variants, unless others were chosen with it; at first, the commonest letter."""
        alphabet, entry = self.alphabet, self.state.figures.entry
        if entry in self.shared.entries and max(self.shared.entries) < len(alphabet):
            return self.shared.entries
        return alphabet.variants_of(entry) if 0 <= entry < len(alphabet) else next(iter(alphabet.letters), ())

    def choose(self, entries: Sequence[int], *, adding: bool = False) -> None:
        """Adding those that are chosen already takes them away."""
        before = self.chosen if adding else ()
        rest = [entry for entry in before if entry not in entries]
        if chosen := tuple(rest if set(entries) <= set(before) else [*rest, *entries]):
            self.shared.entries = chosen
            self.state.focus(entry=entries[0] if entries[0] in chosen else chosen[0])
            self.shared.moved.emit()
