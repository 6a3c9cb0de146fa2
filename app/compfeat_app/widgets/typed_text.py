"""What is typed into a field counts without Enter: after a pause, and before any command."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

PAUSE_MS = 350
Key, Modifier, Type = QKeySequence.StandardKey, Qt.KeyboardModifier, QEvent.Type
EDITING = (
    Key.Copy,
    Key.Cut,
    Key.Paste,
    Key.SelectAll,
    Key.DeleteStartOfWord,
    Key.MoveToPreviousWord,
    Key.MoveToNextWord,
)
MODIFIER_KEYS = (Qt.Key.Key_Control, Qt.Key.Key_Alt, Qt.Key.Key_Meta, Qt.Key.Key_Shift, Qt.Key.Key_AltGr)


class Typing(QObject):
    """Focus alone would not do: a shortcut takes none, and nor does a button on a Mac."""

    def __init__(self, field: QWidget, offer: Callable[[], None], commit: Callable[[], bool]) -> None:
        """`offer` takes the text if it is valid so far. `commit` takes it or refuses it, and says which."""
        super().__init__(field)
        self._field, self._commit, self.pending = field, commit, False
        self.pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self.pause.timeout.connect(offer)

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


def finish_typing(within: QWidget) -> bool:
    """For changes that come with no key or click of Qt's, as from a Mac's menu bar. Says whether anything was typed."""
    pending = [each for each in within.findChildren(Typing) if each.pending]
    for each in pending:
        each.finish()
    return bool(pending)


def _is_command(key: QKeyEvent) -> bool:
    held = key.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier | Modifier.MetaModifier)
    return bool(held) and key.key() not in MODIFIER_KEYS and not any(key.matches(each) for each in EDITING)
