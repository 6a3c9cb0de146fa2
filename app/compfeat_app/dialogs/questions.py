"""Short questions to the user."""

import mimetypes
import re
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton
FILE_TYPES = {*mimetypes.types_map, ".npz", ".mat", ".bib", ".docx", ".xlsx", ".compfeat"}
"""Any other ending is a part of the name, as in "run.v2"."""


def folder(parent: QWidget, title: str) -> str:
    return QFileDialog.getExistingDirectory(parent, title)


def files(parent: QWidget, title: str) -> list[str]:
    return QFileDialog.getOpenFileNames(parent, title)[0]


def file(parent: QWidget, title: str, filter: str = "") -> str:
    return QFileDialog.getOpenFileName(parent, title, "", filter)[0]


def target(parent: QWidget, title: str, suggestion: Path, kind: str, others: tuple[str, ...] = ()) -> Path | None:
    """A file of some `kind` to write, with the suffix of `suggestion`, or one of `others` if the user types that."""
    name = QFileDialog.getSaveFileName(parent, title, str(suggestion), f"{kind} (*{suggestion.suffix})")[0]
    if not name:
        return None
    typed = Path(name)
    if name.lower().endswith((suggestion.suffix, *others)):
        return typed
    if typed.suffix.lower() in FILE_TYPES:
        path = typed.with_suffix(suggestion.suffix)
        if not confirm(parent, f"This cannot be written as a {typed.suffix} file. Write {path.name} instead?"):
            return None
    else:
        path = Path(name + suggestion.suffix)
    # The dialog has not asked about this name.
    return path if not path.exists() or confirm(parent, f"{path.name} exists already. Replace it?") else None


def file_name(stem: str, ending: str) -> Path:
    """The stem is rid of what some disks refuse in a name."""
    return Path(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", stem)[:100] + ending)


def text(parent: QWidget, title: str, label: str, value: str) -> str:
    answer, accepted = QInputDialog.getText(parent, title, label, text=value)
    return answer.strip() if accepted else ""


def confirm(parent: QWidget, question: str) -> bool:
    return _ask(parent, question, Button.Yes | Button.Cancel, Button.Cancel) == Button.Yes


def save_or_discard(parent: QWidget) -> str:
    """One of "save", "discard" and "cancel"."""
    question = "This experiment has unsaved work. Save it first?"
    answer = _ask(parent, question, Button.Save | Button.Discard | Button.Cancel, Button.Save)
    return {Button.Save: "save", Button.Discard: "discard"}.get(answer, "cancel")


def _ask(parent: QWidget, question: str, buttons: Button, default: Button) -> Button:
    box = QMessageBox(QMessageBox.Icon.Question, "Compfeat", question, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(default)
    answer = Button(box.exec())
    box.deleteLater()
    return answer
