"""A Matplotlib figure to draw on from the top down, in points, whose height is settled last."""

import io
import itertools
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, cast

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox

from compfeat_core.figures.paper import pdf
from compfeat_core.figures.paper.lettering import ASCENT, FAMILY, LEADING, font_for, text_width, wrapped
from compfeat_core.files import EXPORT_MARK

POINTS_PER_INCH = 72
POINTS_PER_MM = POINTS_PER_INCH / 25.4
INK = "#000000"
FAINT_INK = "#777777"

TRUE_FONTS = {"pdf.fonttype": 42, "ps.fonttype": 42}
STYLE = {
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
METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": EXPORT_MARK},
    "png": {"Software": EXPORT_MARK},
    "svg": {"Date": None},
}

_style_lock = threading.RLock()


@contextmanager
def house_style(*, owns_file: bool = True) -> Iterator[None]:
    """Matplotlib's settings and its fonts are global, so one thread at a time borrows them.

    Fonts are embedded when a file closes, so in a file that someone else closes their type must stay as it is.
    """
    with _style_lock, warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        fonts = TRUE_FONTS if owns_file else {name: cast(Any, matplotlib.rcParams)[name] for name in TRUE_FONTS}
        with matplotlib.style.context(["default", STYLE, fonts]):
            yield


class PaperFigure(Figure):
    """A figure whose `savefig` embeds real fonts and no date, whatever Matplotlib's global settings are."""

    rows: Sequence[tuple[float, float]] = ()
    """The top and bottom, in points from the top, of what should not be cut between two pages."""

    def draw(self, renderer: Any) -> None:
        if self.canvas.get_default_filetype() in ("pdf", "ps") and isinstance(renderer, MixedModeRenderer):
            cast(Any, renderer).draw_text = partial(pdf.draw_text, renderer._vector_renderer)
        with house_style(owns_file=False):
            super().draw(renderer)

    def get_tightbbox(self, *_: Any, **__: Any) -> Bbox:
        """The layout is tight already, and Matplotlib cannot measure the grids."""
        return Bbox.from_bounds(0, 0, *self.get_size_inches())

    def savefig(self, fname: Any, **options: Any) -> None:
        kind = str(options.get("format") or Path(str(fname)).suffix[1:]).lower()
        if kind in METADATA:
            options["metadata"] = METADATA[kind] | (options.get("metadata") or {})
        with house_style(owns_file=not isinstance(fname, PdfPages)):
            parts = pdf.page_boxes(self.get_figwidth(), self.get_figheight(), self.rows) if kind == "pdf" else []
            if len(parts) < 2:
                super().savefig(fname, **options)
                return
            metadata = options.pop("metadata")
            with nullcontext(fname) if isinstance(fname, PdfPages) else PdfPages(fname, metadata=metadata) as document:
                for part in parts:
                    options.update(format="pdf", bbox_inches=part)
                    super().savefig(cast(Any, document), **options)

    def _repr_png_(self) -> bytes:
        """For notebooks, which show other figures only through pyplot."""
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=150)
        return file.getvalue()


class Page:
    """Use it inside `house_style`. x runs right and y down from the top left corner."""

    def __init__(self, width: float, font_size: float, dpi: int) -> None:
        self.width, self.font_size = width, font_size
        self.line_height = LEADING * font_size
        self.pixel = POINTS_PER_INCH / dpi
        """The side of one pixel of a PNG."""
        self.figure = PaperFigure(figsize=(width / POINTS_PER_INCH, 1), dpi=dpi, facecolor="white")
        self._to_fractions = Affine2D()
        self._transform = self._to_fractions + self.figure.transFigure
        self._order = itertools.count()  # Text is then copied from a PDF in reading order.
        self._axes: list[tuple[Axes, tuple[float, float, float, float]]] = []
        self._rows: list[tuple[float, float]] = []

    def snapped(self, position: float) -> float:
        """The nearest boundary between pixels."""
        return round(position / self.pixel) * self.pixel

    def whole_pixels(self, length: float) -> float:
        """`length` rounded down to whole pixels, unless it is less than one."""
        return math.floor(length / self.pixel + 1e-9) * self.pixel or length

    def add(self, artist: Artist) -> None:
        artist.set_transform(self._transform)
        artist.set_zorder(next(self._order))
        self.figure.add_artist(artist)

    def keep_whole(self, top: float, bottom: float) -> None:
        """If the figure needs several pages, none should end between these."""
        self._rows.append((top, bottom))

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1), zorder=next(self._order))
        self._axes.append((axes, (left, top, width, height)))
        return axes

    def write(
        self,
        text: str,
        left: float,
        top: float,
        width: float,
        *,
        centre: float | None = None,
        bold: bool = False,
        colour: str = INK,
        family: str = FAMILY,
    ) -> float:
        """Wrap `text` to `width`, centred as near to `centre` as fits, and return the y under its last line."""
        lines = wrapped(text, width, self.font_size, bold, family)
        if centre is not None:
            half = text_width("\n".join(lines), self.font_size, bold, family) / 2
            left = max(left + half, min(centre, left + width - half))
        for line in lines:
            self.figure.text(
                left,
                top + ASCENT * self.font_size,
                line,
                transform=self._transform,
                fontproperties=font_for(line, self.font_size, bold, family),
                horizontalalignment="left" if centre is None else "center",
                color=colour,
                zorder=next(self._order),
            )
            self.keep_whole(top, top + self.line_height)
            top += self.line_height
        return top

    def text_height(self, text: str, width: float) -> float:
        return len(wrapped(text, width, self.font_size)) * self.line_height

    def write_above(self, text: str, left: float, bottom: float, width: float, centre: float | None) -> None:
        self.write(text, left, bottom - self.text_height(text, width), width, centre=centre)

    def finish(self, height: float) -> Figure:
        self.figure.set_figheight(height / POINTS_PER_INCH)
        self.figure.rows = self._rows
        self._to_fractions.scale(1 / self.width, -1 / height).translate(0, 1)
        for axes, (left, top, box_width, box_height) in self._axes:
            bottom = height - top - box_height
            axes.set_position((left / self.width, bottom / height, box_width / self.width, box_height / height))
        return self.figure
