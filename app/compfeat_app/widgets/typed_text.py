"""What is typed into a field counts without Enter: after a pause, and before any command."""

from collections.abc import Callable, Collection
from typing import cast

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QWidget

from compfeat_app.widgets.basics import Slot, timer

PAUSE_MS, TEXT_PAUSE_MS = 350, 2000
"""How long until a typed number counts, and typed words, which then reach the recovery copy."""
Key, Modifier, Type = QKeySequence.StandardKey, Qt.KeyboardModifier, QEvent.Type
CLIPBOARD = (Key.Copy, Key.Cut, Key.Paste, Key.SelectAll)
EDITING = (*CLIPBOARD, Key.DeleteStartOfWord, Key.MoveToPreviousWord, Key.MoveToNextWord)
MODIFIER_KEYS = (Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_Meta, Qt.Key.Key_Shift, Qt.Key.Key_AltGr)


class Typing(QObject):
    """Focus alone would not do: a shortcut takes none, and nor does a button on a Mac."""

    def __init__(self, field: QWidget, editor: QLineEdit, commit: Callable[[], bool], paused: Slot) -> None:
        """`commit` takes the text or refuses it, and says which. `editor` is the field, or a part of it."""
        super().__init__(field)
        self._field, self._commit, self.pending = field, commit, False
        self.pause = timer(self, PAUSE_MS, paused)
        editor.textEdited.connect(self.begin)
        for each in {field, editor}:
            each.installEventFilter(_UndoPassesThrough(each))

    def begin(self) -> None:
        self.pending = True
        self.pause.start()
        cast(QCoreApplication, QCoreApplication.instance()).installEventFilter(self)

    def finish(self) -> bool:
        typed, self.pending = self.pending, False
        self.pause.stop()
        cast(QCoreApplication, QCoreApplication.instance()).removeEventFilter(self)
        return not typed or self._commit()

    def eventFilter(self, receiver: QObject, event: QEvent) -> bool:
        if event.type() == Type.ShortcutOverride and _is_command(cast(QKeyEvent, event)):
            if not self.finish():
                event.accept()  # the command must not go ahead with a value that the user meant to replace
                return True
        elif event.type() in (Type.Close, Type.Drop) or (
            event.type() == Type.MouseButtonPress and not self._holds(receiver)
        ):
            self.finish()
        return False

    def _holds(self, receiver: QObject) -> bool:
        return not isinstance(receiver, QWidget) or self._field.isAncestorOf(receiver)


class _UndoPassesThrough(QObject):
    """Undo means the last setting, name or correction, and not the last letter typed."""

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() != Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        return event.matches(Key.Undo) or event.matches(Key.Redo)


class TypedLine(QLineEdit):
    """A line of words, which `commit` takes or refuses. Some `keys` go to its owner, and not into the text."""

    pressed = Signal(int, bool)
    """One of those keys, and whether Ctrl was held."""

    def __init__(self, name: str, keys: Collection[int], commit: Callable[[], bool]) -> None:
        super().__init__()
        self._keys = keys
        self.typing: Typing = Typing(self, self, commit, lambda: self.typing.finish())
        self.typing.pause.setInterval(TEXT_PAUSE_MS)
        self.setAccessibleName(name)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == Type.KeyPress and event.key() in self._keys:
            self.pressed.emit(event.key(), bool(event.modifiers() & Modifier.ControlModifier))
            return True
        return super().event(event)


def finish_typing(within: QWidget) -> bool:
    """For changes that come with no key or click of Qt's, as from a Mac's menu bar. Says whether anything was typed."""
    pending = [each for each in within.findChildren(Typing) if each.pending]
    for each in pending:
        each.finish()
    return bool(pending)


def _is_command(key: QKeyEvent) -> bool:
    held = key.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier | Modifier.MetaModifier)
    return bool(held) and key.key() not in MODIFIER_KEYS and not any(key.matches(each) for each in EDITING)
