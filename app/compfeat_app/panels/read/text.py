"""A page as the names read it. A click on a character selects its letter."""

from bisect import bisect
from itertools import accumulate
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QPlainTextEdit

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import ImageStepper
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, column, label, row, scale_font
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.read.figures import NO_NAME
from compfeat_core.tasks.read.text.export import UNNAMED, spell_page

HINT = f"{NO_NAME} is a letter without a name. Click any character to select its letter."


class ClickedText(QPlainTextEdit):
    clicked = Signal(int)
    """The place of a character, in UTF-16 units as Qt counts."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not self.textCursor().hasSelection():
            cursor = self.cursorForPosition(point := event.position().toPoint())
            self.clicked.emit(cursor.position() - (point.x() < self.cursorRect(cursor).x()))


class PageText(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.view = ClickedText(readOnly=True, placeholderText="No letters have been found on this page.")
        self.view.setFont(scale_font(self.view.font(), 1.2))
        self.view.clicked.connect(self._clicked)
        self._ends: list[int] = []
        self._pieces: list[int] = []
        self._exports = (
            button("Plain text…", lambda: self._save(".txt", "Text"), "Write the text of every page."),
            button("ALTO…", lambda: self._save(".xml", "ALTO"), "Write every page's words, with their boxes."),
        )
        stepper, hint = ImageStepper(state), label(HINT, muted=True, wrap=True)
        self.setLayout(column(row(stepper, *self._exports, stretch=stepper), self.view, hint, margin=4))

    def refresh(self) -> None:
        alphabet, image = self.alphabet, self.state.image
        for each in self._exports:
            each.setEnabled(parsed := alphabet.vocabulary.parsed)
        if self.is_new("text", alphabet, image):
            if self.is_new("page", image):
                self.view.verticalScrollBar().setValue(0)
            self._ends = []
            self.fetch(
                "text", lambda _: list(spell_page(alphabet, image)) if parsed else [], self._show, self.state.fail
            )

    def _show(self, bits: list[tuple[str, int]]) -> None:
        self._ends = list(accumulate(len(text.encode("utf-16-le")) // 2 for text, _ in bits))
        self._pieces, scroll = [piece for _, piece in bits], self.view.verticalScrollBar().value()
        self.view.setPlainText("".join(text for text, _ in bits).replace(UNNAMED, NO_NAME))
        self.view.verticalScrollBar().setValue(scroll)

    def _clicked(self, place: int) -> None:
        if (bit := bisect(self._ends, place)) < len(self._ends) and self._pieces[bit] >= 0:
            self.choose(self.alphabet.variants_of(int(self.alphabet.owners[self._pieces[bit]])))

    def _save(self, suffix: str, kind: str) -> None:
        run, runs = self.state.run, Experiment(self.state.runs, self.state.active)
        suggestion = Path(questions.file_name(run.name) + suffix)
        if path := questions.target(self, "Write the text", suggestion, f"{kind} (*{suffix})"):
            self.state.write(path, lambda guard, job: compfeat.transcribe(runs, out=path, force=guard.force, job=job))
