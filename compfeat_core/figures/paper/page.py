"""Blocks of a known height, and a page to draw them on. Lengths are in points, from the top left corner down."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import Affine2D, Transform

from compfeat_core.figures.paper.fonts import ASCENT, FAMILY, LEADING, font_for, literal, text_width, wrap_text
from compfeat_core.figures.paper.style import POINTS_PER_INCH, PaperFigure, SteadyLayout

POINTS_PER_MM = POINTS_PER_INCH / 25.4
INK = "#000000"
FAINT_INK = "#666666"
VECTOR_DPI = 2400
"""A PDF has no pixels to keep whole, so rounding should cost its pictures none of their size."""


@dataclass(frozen=True)
class Scale:
    """The sizes that panes are drawn at."""

    em: float
    dpi: float
    vector: bool = False
    columns: int = 0
    """Of a grid that would flow."""
    cell: float = 0
    """The side of a tile's pixel, if that is settled already."""
    squeeze: float = 1
    """The share of their usual size that is left to pictures, plots and bare tiles."""
    rows: int | None = None
    """The most that a grid or a list may have."""

    @property
    def line(self) -> float:
        return LEADING * self.em

    @property
    def pixel(self) -> float:
        return POINTS_PER_INCH / (VECTOR_DPI if self.vector else self.dpi)

    def snapped(self, position: float) -> float:
        """The nearest boundary between pixels."""
        return round(position / self.pixel) * self.pixel

    def whole_pixels(self, length: float) -> float:
        """`length` rounded down to whole pixels, unless it is less than one."""
        return math.floor(length / self.pixel + 1e-9) * self.pixel or length


@dataclass(frozen=True)
class Page:
    """A whole figure, or one Axes whose data are in points. Use it inside `house_style`."""

    surface: Any
    transform: Transform
    width: float
    height: float
    whole_rows: list[tuple[float, float]] = field(default_factory=list)
    """The top and bottom of what should not be cut, if the figure needs several pages."""
    order: Iterator[int] = field(default_factory=lambda: itertools.count(10))
    """Text is copied from a PDF in the order in which it was drawn."""

    @classmethod
    def blank(cls, width: float, height: float, dpi: float) -> "Page":
        figure = PaperFigure(figsize=(width / POINTS_PER_INCH, height / POINTS_PER_INCH), dpi=dpi, facecolor="white")
        figure.whole_rows = []
        to_fractions = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        return cls(figure, to_fractions + figure.transFigure, width, height, figure.whole_rows)

    @classmethod
    def on(cls, axes: Axes, left: float, top: float, width: float, height: float) -> "Page":
        """The Axes, made to show just that box."""
        axes.set(xlim=(left, left + width), ylim=(top + height, top), aspect="equal", anchor="N")
        axes.set_axis_off()
        return cls(axes, axes.transData, width, height)

    def add(self, artist: Artist) -> None:
        """Draw an artist whose coordinates are the page's."""
        self.surface.add_artist(artist)
        artist.set(transform=self.transform, zorder=next(self.order), clip_on=False, in_layout=False)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """Axes that fill the box."""
        box = (left / self.width, 1 - (top + height) / self.height, width / self.width, height / self.height)
        add = self.surface.add_axes if isinstance(self.surface, Figure) else self.surface.inset_axes
        return add(box, zorder=next(self.order))

    def subfigure(self, left: float, top: float, width: float, height: float) -> SubFigure:
        """A box into which Matplotlib's constrained layout fits Axes and all their labels."""
        figure = self.surface
        figure.set_layout_engine(SteadyLayout(w_pad=0, h_pad=0, wspace=0, hspace=0))
        across, down = (left, width, self.width - left - width), (top, height, self.height - top - height)
        ratios = [[max(length, 1e-3) for length in lengths] for lengths in (across, down)]
        grid = figure.add_gridspec(3, 3, width_ratios=ratios[0], height_ratios=ratios[1])
        return figure.add_subfigure(grid[1, 1], frameon=False, zorder=next(self.order))

    def write(self, line: str, x: float, top: float, size: float, align: str = "left", **look: Any) -> None:
        """Draw one line of text, as typed."""
        colour = look.pop("colour", INK)
        font = font_for(line, size, **look)
        properties = literal(line) | {"fontproperties": font, "ha": align, "color": colour, "in_layout": False}
        self.surface.text(x, top + ASCENT * size, line, transform=self.transform, zorder=next(self.order), **properties)
        self.whole_rows.append((top, top + LEADING * size))


@dataclass(frozen=True)
class Block:
    """Something of known height, which `draw` puts on a page at a left and a top."""

    height: float = 0
    draw: Callable[[Page, float, float], object] = lambda page, left, top: None
    head: float = 0
    """How much of it is a title. Blocks in a row are level under their titles."""


def stack_blocks(blocks: Sequence[Block], gap: float = 0) -> Block:
    """One block of several, each `gap` under the last."""
    blocks = [block for block in blocks if block.height]
    tops = list(itertools.accumulate((block.height + gap for block in blocks), initial=0.0))

    def draw(page: Page, left: float, top: float) -> None:
        for block, below in zip(blocks, tops, strict=False):
            block.draw(page, left, top + below)

    return Block(tops[-1] - gap, draw, blocks[0].head) if blocks else Block()


def join_blocks(blocks: Sequence[Block], lefts: Sequence[float]) -> Block:
    """One block of several side by side, at `lefts`."""
    head = max(block.head for block in blocks)

    def draw(page: Page, left: float, top: float) -> None:
        for block, x in zip(blocks, lefts, strict=False):
            block.draw(page, left + x, top + head - block.head)

    return Block(head + max(block.height - block.head for block in blocks), draw, head)


def paragraph(
    text: str, width: float, size: float, *, bold: bool = False, colour: str = INK, family: str = FAMILY
) -> Block:
    """A block of text, wrapped to `width`."""
    lines = wrap_text(text, width, size, bold, family)

    def draw(page: Page, left: float, top: float) -> None:
        for number, line in enumerate(lines):
            page.write(line, left, top + number * LEADING * size, size, bold=bold, colour=colour, family=family)

    return Block(len(lines) * LEADING * size, draw)


def left_out(what: object, width: float, size: float) -> Block:
    """How a figure says what it had no room for; nothing, if that is 0 or empty."""
    text = f"{what:,} more" if isinstance(what, int) else what
    return paragraph(f"Left out for room: {text}." if what else "", width, size, colour=FAINT_INK)


class Words:
    """An Axes' title or label, wrapped to `width`."""

    def __init__(self, text: str, width: float, size: float) -> None:
        lines = wrap_text(text, width, size)
        self.text, self.size = "\n".join(lines), size
        self.width, self.height = text_width(self.text, size), len(lines) * LEADING * size

    def put(self, setter: Callable[..., Any], **properties: Any) -> Any:
        """Hand the text to a setter such as `axes.set_xlabel`, and give what that makes."""
        return setter(self.text, fontsize=self.size, **literal(self.text), **properties)

    def head(self, axes: Axes, pad: float, **properties: Any) -> Any:
        """As a title, whose lines end `pad` above the axes."""
        return self.put(axes.set_title, y=1, pad=pad + (LEADING - ASCENT) * self.size, **properties)
