"""Pictures of results, as plain data. The window draws them with Qt, and `figures.paper` with Matplotlib."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any, Literal, TypeGuard

import numpy as np

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442")
"""Okabe and Ito's colours, which stay apart for colour-blind readers."""

GROUP_COLOURS = (
    *PALETTE, "#8C564B", "#7B3FF2", "#E6194B", "#808080", "#9ACD32", "#F032E6", "#00D5C0", "#808000", "#FFB59E",
    "#C5B0F5", "#2E7D32", "#A4133C", "#3D5A80",
)  # fmt: skip
"""For many groups, more that show on both white and black."""

NEUTRAL = "#8C8C8C"
UNUSED_TINT = "#B9D3EE"
"""The colour of a glyph's unused cells: a blue, and so unlike any pixel value."""

MAX_DRAWN_PIXELS = 4_000_000
"""About a page at 300 dots per inch. A larger picture would cost memory, and show no more."""


def reduction_factor(shape: tuple[int, ...]) -> int:
    """The least whole factor that brings a picture (height, width, ...) within MAX_DRAWN_PIXELS."""
    return math.ceil(math.sqrt(shape[0] * shape[1] / MAX_DRAWN_PIXELS)) or 1


@dataclass(frozen=True)
class ColourScale:
    """Values from `low` to `high`, shown through a colour map, with a labelled bar."""

    label: str
    low: float
    high: float
    colours: Literal["gray", "viridis", "magma", "diverging", "cyclic"] = "viridis"


@dataclass(frozen=True, eq=False)
class Series:
    """Points `x`, `y`, each (n,). An empty label leaves it out of the legend."""

    label: str
    x: np.ndarray
    y: np.ndarray
    style: Literal["line", "dashed", "points", "bars"] = "line"
    """Bars stand at whole numbers, on linear axes."""
    colour: int | str | None = 0
    """An index into PALETTE, or "#RRGGBB"; None for a neutral gray."""
    values: np.ndarray | None = None
    """For points: (n,) values that colour them through the plot's scale."""
    items: np.ndarray | None = None
    """For points: (n,) the item that a click on each selects."""

    @property
    def hex_colour(self) -> str:
        """Its colour as "#RRGGBB"."""
        return PALETTE[self.colour % len(PALETTE)] if isinstance(self.colour, int) else self.colour or NEUTRAL


@dataclass(frozen=True, eq=False)
class Plot:
    """A pane with two axes and some series."""

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...] = ()
    log_x: bool = False
    log_y: bool = False
    scale: ColourScale | None = None
    backdrop: np.ndarray | None = None
    """(rows, columns) values behind the series, coloured by `scale`; row 0 is at the lowest y."""
    extent: tuple[float, float, float, float] | None = None
    """The axes' limits, which the backdrop fills: x low, x high, y low, y high."""
    square: bool = False
    """Whether a unit is as long on both axes."""
    y_names: tuple[str, ...] = ()
    """Names that stand on the axis for y = 0, 1 and so on, in place of numbers."""


@dataclass(frozen=True, eq=False)
class Outline:
    """Lines of one colour, over a Picture."""

    colour: str
    segments: np.ndarray
    """(m, 2, 2) each line's two ends as (x, y); pixel (row, column) spans x from column to column + 1."""


Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Picture:
    """An image with row 0 on top: (h, w) floats, from black 0 to white 1 or under `scale`; or (h, w, 3) uint8."""

    title: str
    pixels: np.ndarray
    scale: ColourScale | None = None
    legend: tuple[tuple[str, str], ...] = ()
    """Pairs of a "#RRGGBB" colour and its meaning."""
    size: tuple[int, int] | None = None
    """The height and width that outlines are measured in, if `pixels` show the same region more finely."""
    wash: np.ndarray | None = None
    """(height, width, 4) uint8 RGBA, laid over the whole picture."""
    outlines: tuple[Outline, ...] = ()
    dragged: Callable[[Point, Point], dict[str, Any]] | None = None
    """From the (x, y) where a drag began and where it is now, to the figure settings that it sets."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.size or (self.pixels.shape[0], self.pixels.shape[1])


@dataclass(frozen=True, eq=False)
class Tiles:
    """Small pictures at one scale, each (h, w) floats from black 0 to white 1, NaN if unused, or (h, w, 3) uint8."""

    title: str
    tiles: tuple[np.ndarray, ...]
    labels: tuple[str, ...] = ()
    """None, or one per tile; a label may have several lines."""
    items: tuple[int, ...] = ()
    """None, or for each tile the item that a click on it selects."""
    columns: int = 0
    """A fixed number where the arrangement has a meaning; 0 to flow."""
    dimmed: tuple[bool, ...] = ()
    scale: ColourScale | None = None
    """The key to tiles that were coloured by a value; `colours.apply_colours` gives such colours."""


@dataclass(frozen=True, eq=False)
class Intervals:
    """One or more rows, each with a tile, an interval for every group on one log axis, and a few numbers."""

    title: str
    x_label: str
    limits: tuple[float, float]
    groups: tuple[str, ...]
    values: np.ndarray
    """(rows, groups, 3) the low end, the estimate and the high end."""
    tiles: tuple[np.ndarray, ...]
    labels: tuple[str, ...]
    sections: tuple[str, ...]
    """For each row, the heading that it stands under."""
    headings: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    """For each row, its text under each of `headings`."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A small table of text."""

    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


Pane = Plot | Picture | Tiles | Intervals | Cells


Row = tuple[str | int | float | bool, ...]


@dataclass(frozen=True)
class LazyRows:
    """For a long table, whose rows are made only if it is written."""

    make: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.make()


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers behind a figure, for its CSV."""

    columns: tuple[str, ...]
    rows: Iterable[Row]

    @classmethod
    def from_columns(cls, columns: dict[str, np.ndarray]) -> "Table":
        return cls(tuple(columns), tuple(zip(*(values.tolist() for values in columns.values()), strict=True)))


@dataclass(frozen=True, eq=False)
class Animation:
    """The frames of a sheet that moves."""

    frames: int
    panes: Callable[[int], tuple[Pane, ...]]
    """Those of a frame, of the same kinds in each. The window calls it while it plays, so it only looks things up."""
    rate: int = 12
    """Frames a second."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """One figure: a few panes and a sentence on what they show."""

    title: str
    caption: str
    panes: tuple[Pane, ...]
    columns: int = 0
    """Panes in a row; 0 leaves it to whoever draws the sheet."""
    one_scale: bool = False
    """Whether tiles in fixed columns share one scale on paper, as flowing ones always do."""
    table: Table | None = None
    """The numbers behind the figure, where they are more than its plots' points."""
    animation: Animation | None = None
    """If it moves; `panes` are then the still that stands for it on paper."""
    pane_captions: dict[int, str] = field(default_factory=dict)
    """By index, for those panes of which the caption would be untrue if they stood alone."""
    panels: tuple[tuple["Sheet", float], ...] = ()
    """If it is a plate: the sheets that hold its panes, each with its share of the width, or 0 to leave that open."""

    def at(self, frame: int) -> "Sheet":
        """One frame of its animation, as a still."""
        return replace(self, panes=self.animation.panes(frame), animation=None) if self.animation else self

    def pane(self, index: int) -> "Sheet":
        """One pane alone."""
        if len(self.panes) == 1:
            return self
        moving = self.animation and replace(self.animation, panes=lambda frame: (self.at(frame).panes[index],))
        return Sheet(self.title, self.pane_captions.get(index, self.caption), (self.panes[index],), animation=moving)


def flows(pane: Pane) -> TypeGuard[Tiles]:
    """Whether it is a grid whose columns follow from its width."""
    return isinstance(pane, Tiles) and not pane.columns


def pane_titles(panes: Iterable[Pane]) -> list[str]:
    """ "1: Title" for each pane, for the user to choose among."""
    return [f"{number}: {pane.title or type(pane).__name__}" for number, pane in enumerate(panes, 1)]


def letter(index: int) -> str:
    """The letter of a plate's panel: a to z, and then aa."""
    rounds, place = divmod(index, len(ascii_lowercase))
    return ascii_lowercase[place] * (rounds + 1)
