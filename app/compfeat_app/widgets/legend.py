"""A legend and a colour bar, under the picture that they explain, so that they never cover it."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from compfeat_app.widgets.basics import height_for_width, scale_font
from compfeat_core.figures.colours import colour_table
from compfeat_core.figures.sheets import ColourScale
from compfeat_core.text import format_number

SWATCH_SPACES, COLOURS_PER_SPACE = 3, 10


class Key(QLabel):
    """Swatches and a colour bar, wrapped to its width."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.legend: Sequence[tuple[str, str]] = ()
        self.scale: ColourScale | None = None
        self.setFont(scale_font(self.font(), 0.92))
        self.setSizePolicy(height_for_width(QSizePolicy.Policy.Ignored))
        self.hide()

    def show_key(self, legend: Sequence[tuple[str, str]] = (), scale: ColourScale | None = None) -> None:
        """`legend` has pairs of a "#RRGGBB" colour and its meaning."""
        self.legend, self.scale = legend, scale
        entries = [f"{_patch(colour, SWATCH_SPACES)}&nbsp;{html.escape(text)}" for colour, text in legend]
        if scale:
            bar = "".join(_patch(f"#{rgb.tobytes().hex()}") for rgb in colour_table(scale.colours)[::COLOURS_PER_SPACE])
            entries += [
                html.escape(scale.label),
                f"{format_number(scale.low)}&nbsp;{bar}&nbsp;{format_number(scale.high)}",
            ]
        self.setText(f"{'&nbsp;' * SWATCH_SPACES} ".join(entries) or "&nbsp;")
        self.setVisible(bool(entries))


def _patch(colour: str, spaces: int = 1) -> str:
    return f'<span style="background-color: {colour}">{"&nbsp;" * spaces}</span>'
