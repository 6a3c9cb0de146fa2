"""What the views of a vocabulary share: its alphabet, and the selected entries."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import Pictures
from compfeat_core.tasks.read.stage import VOCABULARY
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
        if shared.known is None or shared.known[0] is not run.vocabulary or shared.known[1].corpus is not run.corpus:
            if shared.known and shared.known[0].entries is not run.vocabulary.entries:
                shared.entries, shared.pictures = (), {}
            shared.known = run.vocabulary, VOCABULARY.alphabet(run)
        return shared.known[1]

    @property
    def editable(self) -> bool:
        return self.ready and self.alphabet.vocabulary.parsed and not self.state.computing

    def edit(self, title: str, alphabet: CuratedAlphabet) -> None:
        """Make `alphabet` the run's, in a way that can be undone."""
        if alphabet is not self.alphabet:
            self.state.edit_run(title, VOCABULARY.with_alphabet(self.state.run, alphabet))

    def edit_slowly(self, title: str, work: Callable[[Run, CuratedAlphabet, Job], CuratedAlphabet]) -> None:
        """As `edit`, off the GUI thread. If there is another edit meanwhile, this one is made again after it."""
        run, alphabet = self.state.run, self.alphabet

        def done(edited: CuratedAlphabet) -> None:
            self.state.hush()
            if self.editable and self.alphabet is alphabet:
                self.edit(title, edited)
            elif self.editable and self.state.run.corpus is run.corpus:
                self.edit_slowly(title, work)
            else:
                self.state.fail(f"{title} was not done, since the run changed meanwhile: do it again.")

        self.start(f"edit {id(work)}", partial(work, run, alphabet), done, progress=self.state.tell)

    @property
    def chosen(self) -> tuple[int, ...]:
        """The figures' entry with its variants, unless others were chosen with it; at first, the commonest letter."""
        alphabet, entry = self.alphabet, self.state.figures.entry
        if entry in self.shared.entries and max(self.shared.entries) < len(alphabet):
            return self.shared.entries
        return alphabet.variants_of(entry) if 0 <= entry < len(alphabet) else next(iter(alphabet.letters), ())

    def choose_letter(self, entry: int, adding: bool = False) -> None:
        """An entry with all its variants."""
        self.choose(self.alphabet.variants_of(entry), adding=adding)

    def choose(self, entries: Sequence[int], *, adding: bool = False) -> None:
        """Adding those that are chosen already takes them away."""
        before = self.chosen if adding else ()
        rest = [entry for entry in before if entry not in entries]
        if chosen := tuple(rest if set(entries) <= set(before) else [*rest, *entries]):
            self.shared.entries = chosen
            self.state.focus(entry=entries[0] if entries[0] in chosen else chosen[0])
            self.shared.moved.emit()
