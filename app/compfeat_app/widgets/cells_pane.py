"""A small table of text."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from compfeat_app.widgets.pane_button import SIDE as BUTTON_SIDE
from compfeat_core.figures.sheets import Cells


class CellsPane(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setContentsMargins(0, 0, BUTTON_SIDE, 0)

    def show_pane(self, cells: Cells) -> None:
        def line(texts: tuple[str, ...], tag: str) -> str:
            parts = (f"<{tag} align=left>{html.escape(text)}</{tag}>" for text in texts)
            return f"<tr valign=bottom>{''.join(parts)}</tr>"

        rows = line(cells.headings, "th") + "".join(line(row, "td") for row in cells.rows)
        style = "<style>table {border-collapse: collapse} th {border-bottom: 1px solid gray}</style>"
        self.setText(f"{style}<table cellpadding=4 width=100%>{rows}</table>")
