"""A small table of text."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from compfeat_core.sheets import Cells


class CellsPane(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_pane(self, cells: Cells) -> None:
        def line(texts: tuple[str, ...], tag: str) -> str:
            parts = (f"<{tag} align=left>{html.escape(text)}</{tag}>" for text in texts)
            return f"<tr valign=bottom>{''.join(parts)}</tr>"

        rows = line(cells.headings, "th") + "".join(line(row, "td") for row in cells.rows)
        style = "<style>table {border-collapse: collapse} th {border-bottom: 1px solid gray}</style>"
        self.setText(f"{style}<table cellpadding=4 width=100%>{rows}</table>")
