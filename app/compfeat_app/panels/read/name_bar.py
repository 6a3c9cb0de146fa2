"""The name field, and the buttons that merge, split and reject."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, label, row, tip
from compfeat_app.widgets.typed_text import TypedLine
from compfeat_core.tasks.read.curation import edits
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.statements import Act
from compfeat_core.tasks.read.vocabulary import LETTER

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

        def work(_: object) -> CuratedAlphabet:
            return edits.split_off(alphabet, pieces) if pieces else edits.split(alphabet, chosen)

        self.fetch("split", work, done)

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
