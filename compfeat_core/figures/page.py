"""A Matplotlib figure to draw on from the top down, in points, whose height is settled last."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from compfeat_core.figures.lettering import ASCENT, FAMILY, LEADING, font_for, wrapped

POINTS_PER_INCH = 72
POINTS_PER_MM = POINTS_PER_INCH / 25.4
INK = "#000000"
FAINT_INK = "#777777"

STYLE = {
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "compfeat",
    "font.sans-serif": [FAMILY],
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Text is then as wide at every resolution.
    "image.composite_image": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
NO_DATE: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

_style_lock = threading.RLock()


@contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's settings and its fonts are global, so one thread at a time borrows them."""
    with _style_lock, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


class PaperFigure(Figure):
    """A figure whose `savefig` embeds real fonts and no date, whatever Matplotlib's global settings are."""

    def draw(self, renderer: Any) -> None:
        with house_style():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:  # type: ignore[override]
        kind = str(options.get("format") or Path(str(fname)).suffix[1:]).lower()
        if kind in NO_DATE:
            options["metadata"] = NO_DATE[kind] | (options.get("metadata") or {})
        with house_style():
            super().savefig(fname, **options)


class Page:
    """Use it inside `house_style`. x runs right and y down from the top left corner."""

    def __init__(self, width: float, font_size: float, dpi: int) -> None:
        self.width, self.font_size = width, font_size
        self.line_height = LEADING * font_size
        self.pixel = POINTS_PER_INCH / dpi
        """The side of one pixel of a PNG."""
        self.figure = PaperFigure(figsize=(width / POINTS_PER_INCH, 1), dpi=dpi, facecolor="white")
        self._to_inches = Affine2D().scale(1 / POINTS_PER_INCH, -1 / POINTS_PER_INCH)
        self._transform = self._to_inches + self.figure.dpi_scale_trans
        self._axes: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def snapped(self, position: float) -> float:
        """The nearest boundary between pixels."""
        return round(position / self.pixel) * self.pixel

    def whole_pixels(self, length: float) -> float:
        """`length` rounded down to whole pixels, unless it is less than one."""
        return math.floor(length / self.pixel + 1e-9) * self.pixel or length

    def add(self, artist: Artist) -> None:
        artist.set_transform(self._transform)
        artist.set_zorder(1)
        self.figure.add_artist(artist)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._axes.append((axes, (left, top, width, height)))
        return axes

    def write(
        self,
        text: str,
        left: float,
        top: float,
        width: float,
        *,
        centred: bool = False,
        bold: bool = False,
        colour: str = INK,
        family: str = FAMILY,
    ) -> float:
        """Wrap `text` to `width`, and return the y under its last line."""
        for line in wrapped(text, width, self.font_size, bold, family):
            self.figure.text(
                left + width / 2 if centred else left,
                top + ASCENT * self.font_size,
                line,
                transform=self._transform,
                fontproperties=font_for(line, self.font_size, bold, family),
                horizontalalignment="center" if centred else "left",
                color=colour,
            )
            top += self.line_height
        return top

    def finish(self, height: float) -> Figure:
        self.figure.set_figheight(height / POINTS_PER_INCH)
        self._to_inches.translate(0, height / POINTS_PER_INCH)
        for axes, (left, top, box_width, box_height) in self._axes:
            bottom = height - top - box_height
            axes.set_position((left / self.width, bottom / height, box_width / self.width, box_height / height))
        return self.figure
