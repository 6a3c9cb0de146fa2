"""A sheet or a plate as a Matplotlib figure of an exact width, or one pane on someone else's Axes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.fonts import literal, printable
from compfeat_core.figures.paper.guides import Keys
from compfeat_core.figures.paper.page import POINTS_PER_MM, Block, Page, Scale, paragraph, stack_blocks
from compfeat_core.figures.paper.picture_pane import paint_picture, picture_keys
from compfeat_core.figures.paper.plot_pane import paint_plot, plot_keys
from compfeat_core.figures.paper.rows import panes_block, plate_block
from compfeat_core.figures.paper.style import POINTS_PER_INCH, PaperFigure, house_style
from compfeat_core.figures.sheets import Pane, Picture, Plot, Sheet, Tiles, pane_titles

MARGIN, SLIDE_MARGIN = 1.5, 24
"""Points around the figure. The first is for frames and the overhang of letters."""


def sheet_figure(sheet: Sheet, layout: Layout | None = None, *, vector: bool = False) -> PaperFigure:
    """A sheet or plate as a Figure. It needs no pyplot, may be made on any thread, and has its own `savefig`.

    Unless it is meant for a `vector` format, its pictures are a whole number of pixels large at the layout's dpi.
    """
    layout = (layout or Layout()).settled()
    scale = Scale(layout.font_size, layout.dpi, vector, layout.columns)
    margin = SLIDE_MARGIN if layout.slide else MARGIN
    width, most = layout.width * POINTS_PER_MM, layout.height * POINTS_PER_MM
    with house_style():
        block = whole_block(sheet, layout, width - 2 * margin, most - 2 * margin - scale.pixel, scale)
        # Whole pixels, and a hair more so that rounding cannot drop the last row.
        height = (math.ceil((block.height + 2 * margin) / scale.pixel) + 1e-6) * scale.pixel
        page = Page.blank(width, max(height, most) if layout.slide else height, layout.dpi)
        block.draw(page, margin, margin + (page.height - height) / 2)
        return page.surface


def whole_block(sheet: Sheet, layout: Layout, width: float, height: float, scale: Scale) -> Block:
    """A sheet or plate with its title and caption, within a width and a height in points."""
    em = scale.em
    title = paragraph(sheet.title if layout.titles else "", width, em, bold=True)
    caption = paragraph(layout.caption or (sheet.caption if layout.titles else ""), width, em)
    room = height - (title.height + 0.4 * em) - (caption.height + 1.1 * em)
    body = (plate_block if sheet.panels else panes_block)(sheet, width, room, scale)
    return stack_blocks([stack_blocks([title, body], 0.4 * em), caption], 1.1 * em)


def draw_into(given: Any, panes: Sequence[Pane], layout: Layout) -> Figure:
    """Draw each pane in one of the user's Axes, in their style, and give their figure."""
    axes = list(np.array(given, object).flat)
    if not all(isinstance(each, Axes) for each in axes):
        raise CompfeatError("`ax` must be Matplotlib's Axes, or a list of them.")
    if len(axes) != len(panes):
        titles = "; ".join(pane_titles(panes))
        raise CompfeatError(f"Give one Axes for each pane, or choose a pane as FIGURE.1. They are {titles}.")
    for each, pane in zip(axes, panes, strict=True):
        _paint_pane(each, pane, layout)
    return axes[0].get_figure(root=True)


def _paint_pane(axes: Axes, pane: Pane, layout: Layout) -> None:
    """A grid has as many rows as the Axes have room for."""
    if layout.titles:
        axes.set_title(printable(pane.title), **literal(pane.title))
    if isinstance(pane, Tiles):
        Keys((), pane.scale).inside(axes)
        pane = replace(pane, scale=None)
    width, height = np.array(axes.bbox.size) * POINTS_PER_INCH / axes.figure.dpi
    if isinstance(pane, Plot):
        keys = plot_keys(pane)
        keys.inside(axes, paint_plot(axes, pane, keys))
        axes.set_xlabel(printable(pane.x_label), **literal(pane.x_label))
        axes.set_ylabel(printable(pane.y_label), **literal(pane.y_label))
    elif isinstance(pane, Picture):
        keys = picture_keys(pane)
        keys.inside(axes, paint_picture(axes, pane, keys, width / pane.shape[1], layout.dpi))
    else:
        em = layout.altered.get("font_size", matplotlib.rcParams["font.size"])
        untitled = Sheet("", "", (replace(pane, title=""),))
        block = panes_block(untitled, width, height, Scale(em, layout.dpi, True, layout.columns))
        block.draw(Page.on(axes, 0, 0, width, max(height, block.height)), 0, 0)
