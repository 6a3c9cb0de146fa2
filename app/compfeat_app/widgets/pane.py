"""What surrounds a pane: its title, its key, and the button by which it is exported."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractScrollArea, QLabel, QSizePolicy, QToolButton, QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import label, scale_font
from compfeat_app.widgets.layouts import height_for_width
from compfeat_app.widgets.pixels import fill_rounded
from compfeat_core.figures.colours import colour_table
from compfeat_core.figures.sheets import ColourScale
from compfeat_core.text import format_number

SWATCH_SPACES, COLOURS_PER_SPACE = 3, 10
SIDE = 20
ARROW_FROM_TRAY = (((10, 12), (10, 4)), ((7, 7), (10, 4), (13, 7)), ((5, 11), (5, 15), (15, 15), (15, 11)))


class Key(QLabel):
    """Swatches and a colour bar. It stands under the picture that it explains, so that it never covers it."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.legend: Sequence[tuple[str, str]] = ()
        self.scale: ColourScale | None = None
        self.setFont(scale_font(self.font(), 0.92))
        self.setSizePolicy(height_for_width(QSizePolicy.Policy.Ignored))
        self.hide()

    def show_key(self, legend: Sequence[tuple[str, str]] = (), scale: ColourScale | None = None) -> None:
        """`legend` has pairs of a "#RRGGBB" colour and its meaning. A short one never breaks between lines."""
        self.legend, self.scale = legend, scale
        entries = [f"{_patch(colour, SWATCH_SPACES)}&nbsp;{html.escape(text)}" for colour, text in legend]
        entries = [f"<nobr>{each}</nobr>" if len(legend[at][1]) <= 30 else each for at, each in enumerate(entries)]
        if scale:
            bar = "".join(_patch(f"#{rgb.tobytes().hex()}") for rgb in colour_table(scale.colours)[::COLOURS_PER_SPACE])
            low, high = format_number(scale.low), format_number(scale.high)
            entries += [html.escape(scale.label), f"{low}&nbsp;{bar}&nbsp;{high}"]
        self.setText(f"{'&nbsp;' * SWATCH_SPACES} ".join(entries) or "&nbsp;")
        self.setVisible(bool(entries))


def _patch(colour: str, spaces: int = 1) -> str:
    return f'<span style="background-color: {colour}">{"&nbsp;" * spaces}</span>'


def pane_title(text: str = "") -> QLabel:
    """It wraps before it reaches the button."""
    title = label(text, bold=True, wrap=True)
    title.setContentsMargins(0, 0, SIDE, 0)
    return title


class PaneButton(QToolButton):
    """It shows while the pointer is over its host.

    By default it stands for the figure of the view around it. `pane` counts from 1, and 0 is the whole figure.
    """

    def __init__(self, host: QWidget, figure: str | Callable[[], str] = "", pane: int = 0) -> None:
        super().__init__(host := host.viewport() if isinstance(host, QAbstractScrollArea) else host)
        self.figure, self.pane = figure, pane
        self.setToolTip("Export this pane, or put it on a plate.")
        self.setAccessibleName("Export this pane")
        self.setFixedSize(SIDE, SIDE)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(self._ask)
        self.hide()
        host.installEventFilter(self)

    def eventFilter(self, host: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(host, QWidget):
            self.move(host.width() - SIDE, 0)
            self.raise_()
        elif event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            self.setVisible(event.type() == QEvent.Type.Enter)
        return False

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            fill_rounded(painter, self.rect(), theme.colour("canvas"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.colour("accent" if self.underMouse() or self.hasFocus() else "muted"), 1.5))
            for stroke in ARROW_FROM_TRAY:
                painter.drawPolyline([QPointF(*point) for point in stroke])

    def _ask(self) -> None:
        view: Any = self.parent()
        while not hasattr(view, "figure_name"):
            view = view.parent()
        if figure := (self.figure() if callable(self.figure) else self.figure) or view.figure_name:
            view.state.pane_chosen.emit(figure, self.pane, self.mapToGlobal(self.rect().bottomLeft()))
        else:
            view.state.said.emit("There is nothing here to export.")


def exportable(host: QWidget, figure: str | Callable[[], str] = "", pane: int = 0) -> QWidget:
    """The host, now with a `PaneButton`."""
    PaneButton(host, figure, pane)
    return host
