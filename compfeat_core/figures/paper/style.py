"""Matplotlib's settings for a paper, and a figure that saves with them, as a valid PDF too."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from compfeat_core.figures.paper.fonts import FAMILY, embeddable
from compfeat_core.runtime.files import EXPORT_MARK
from compfeat_core.runtime.job import POLL_SECONDS, checkpoint

TRUE_FONTS = {"pdf.fonttype": 42, "ps.fonttype": 42}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "compfeat",
    "font.family": [FAMILY, "sans-serif"],
    "font.sans-serif": [FAMILY],
    "text.hinting": "no_hinting",  # Text is then as wide at every resolution.
    "image.composite_image": False,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.04,
    "axes.ymargin": 0.04,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": EXPORT_MARK},
    "png": {"Software": EXPORT_MARK},
    "svg": {"Date": None, "Creator": EXPORT_MARK},
}

_style_lock = threading.RLock()
POINTS_PER_INCH = 72
MAX_PAGE_POINTS = 14_400
"""5,080 mm. Some readers refuse a longer page, and others cut it short."""


@contextmanager
def house_style(*, owns_file: bool = True) -> Iterator[None]:
    """Matplotlib's settings and its fonts are global, so one thread at a time borrows them.

    Fonts are embedded when a file closes, so in a file that someone else closes their type must stay as it is.
    """
    while not _style_lock.acquire(timeout=POLL_SECONDS):
        checkpoint()
    with ExitStack() as borrowed, warnings.catch_warnings():
        borrowed.callback(_style_lock.release)
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", "constrained_layout not applied")  # huge type on a tiny page
        fonts = TRUE_FONTS if owns_file else {name: cast(Any, matplotlib.rcParams)[name] for name in TRUE_FONTS}
        with matplotlib.style.context(["default", STYLE, fonts]):
            yield


class SteadyLayout(ConstrainedLayoutEngine):
    """Matplotlib's solver differs in the last digit from run to run, and an SVG's ids are hashed from those digits."""

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        for part in fig.subfigs:
            part.bbox_relative.set_points(part.bbox_relative.get_points().round(7))
            for axes in filter(Axes.get_in_layout, part.axes):
                axes.set_position(Bbox(axes.get_position(original=True).get_points().round(7)))
                axes.set_in_layout(True)


class PaperFigure(Figure):
    """A figure whose `savefig` embeds real fonts and no date, whatever Matplotlib's global settings are."""

    whole_rows: Sequence[tuple[float, float]] = ()
    """The top and bottom, in points from the top, of what should not be cut between two pages."""

    def draw(self, renderer: Any) -> None:
        if self.canvas.get_default_filetype() in ("pdf", "ps") and isinstance(renderer, MixedModeRenderer):
            cast(Any, renderer).draw_text = partial(_draw_pdf_text, renderer._vector_renderer)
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
            parts = page_boxes(self.get_figwidth(), self.get_figheight(), self.whole_rows) if kind == "pdf" else []
            if len(parts) < 2:
                super().savefig(fname, **options)
                return
            metadata = options.pop("metadata")
            with nullcontext(fname) if isinstance(fname, PdfPages) else PdfPages(fname, metadata=metadata) as document:
                for part in parts:
                    options.update(format="pdf", bbox_inches=part)
                    super().savefig(cast(Any, document), **options)

    def save_and_clear(self, file: Any, **options: Any) -> None:
        """The figure is of no use afterwards. Its artists refer to each other, and would await a full collection."""
        with house_style(owns_file=not isinstance(file, PdfPages)):
            self.savefig(file, **options)
            for artist in self.findobj():
                vars(artist).clear()

    def _repr_png_(self) -> bytes:
        """For notebooks, which show other figures only through pyplot."""
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=150)
        return file.getvalue()


def page_boxes(width: float, inches_tall: float, rows: Sequence[tuple[float, float]]) -> list[Bbox]:
    """The part of a figure, in inches, on each of its pages. A page ends above a row rather than through it."""
    height = inches_tall * POINTS_PER_INCH
    upwards, cuts = sorted(rows, reverse=True), [0.0]
    while (limit := cuts[-1] + MAX_PAGE_POINTS) < height:
        cut = limit
        for top, bottom in upwards:
            if top < cut < bottom - 1e-6:
                cut = top
        cuts.append(cut if cut > limit - MAX_PAGE_POINTS / 2 else limit)
    edges = [(height - cut) / POINTS_PER_INCH for cut in (*cuts, height)]
    return [Bbox.from_extents(0, bottom, width, top) for top, bottom in pairwise(edges)]


def _draw_pdf_text(
    renderer: Any, context: Any, x: float, y: float, text: str, font: FontProperties, angle: float, **options: Any
) -> None:
    """The renderer's own method, but that a line in a font that cannot be embedded is drawn as outlines."""
    if not 0 <= y <= renderer.get_canvas_width_height()[1]:
        return  # it is on another page
    if embeddable(text):
        renderer.draw_text(context, x, y, text, font, angle, **options)
        return
    RendererBase.draw_text(renderer, context, x, y, text, font, angle)
    # An invisible copy lets the line still be searched and copied.
    clear, stand_in = renderer.new_gc(), font.copy()
    clear.set_alpha(0)
    stand_in.set_family([FAMILY])
    renderer.draw_text(clear, x, y, text, stand_in, angle)
    clear.restore()
