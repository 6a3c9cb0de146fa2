"""The methods paragraph and its references, to copy into a paper."""

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from compfeat_app.widgets.basics import button, label
from compfeat_app.widgets.layouts import column, row
from compfeat_core.api import export
from compfeat_core.pipeline import Run


class MethodsDialog(QDialog):
    """Both texts, each with a button that copies it."""

    def __init__(self, parent: QWidget, run: Run) -> None:
        super().__init__(parent)
        self.setWindowTitle("Methods and references")
        self.paragraph = QPlainTextEdit(export.methods(run), readOnly=True)
        self.references = QPlainTextEdit(export.references(run), readOnly=True)
        self.references.setPlaceholderText("The paragraph cites nothing.")
        self.references.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        heading = label(f"How the results of {run.name} were made", bold=True, wrap=True)
        parts = heading, self.paragraph, label("The works that it cites", bold=True), self.references
        paragraph = button("Copy the paragraph", lambda: _copy(self.paragraph))
        references = button("Copy the BibTeX", lambda: _copy(self.references))
        self.setLayout(column(*parts, row(paragraph, references, None, button("Close", self.reject)), margin=12))
        self.resize(44 * self.fontMetrics().height(), 32 * self.fontMetrics().height())


def _copy(box: QPlainTextEdit) -> None:
    box.selectAll()
    QGuiApplication.clipboard().setText(box.toPlainText())
