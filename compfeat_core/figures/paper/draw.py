"""A Sheet as a Matplotlib figure of an exact width, whose height follows from what it holds."""

import math
from functools import partial
from itertools import groupby

from matplotlib.figure import Figure

from compfeat_core.figures.paper.intervals_pane import draw_intervals
from compfeat_core.figures.paper.page import POINTS_PER_MM, Page, house_style
from compfeat_core.figures.paper.picture_pane import draw_picture
from compfeat_core.figures.paper.plot_pane import draw_plot
from compfeat_core.figures.paper.tiles_pane import cell_size, columns_of, draw_tiles, widest_word
from compfeat_core.pipeline import Layout
from compfeat_core.sheets import Intervals, Pane, Picture, Plot, Sheet, Tiles

MARGIN = 1.5
"""Points around the figure, for frames and the overhang of letters."""
MIN_PLOT_WIDTH = 14
MIN_PICTURE_WIDTH = 8
"""In font sizes. A row that would make its panes narrower holds fewer of them."""


def sheet_figure(sheet: Sheet, layout: Layout | None = None) -> Figure:
    """The figure needs no pyplot, may be made on any thread, and saves rightly with its own `savefig`."""
    layout = layout or Layout()
    with house_style():
        page = Page(layout.width * POINTS_PER_MM, layout.font_size, layout.dpi)
        bottom = draw_sheet(page, sheet, layout, MARGIN, MARGIN, page.width - 2 * MARGIN)
        # Whole pixels, and a hair more so that rounding cannot drop the last row.
        return page.finish((math.ceil((bottom + MARGIN) / page.pixel) + 1e-6) * page.pixel)


def draw_sheet(
    page: Page, sheet: Sheet, layout: Layout, left: float, top: float, width: float, cell: float = 0
) -> float:
    """Draw the sheet from `top` down, and return the y under it. `cell` fixes the side of a tile's pixel."""
    em = page.font_size
    if layout.titles and sheet.title:
        top = page.write(sheet.title, left, top, width, bold=True) + 0.4 * em
    gutter = 1.2 * em
    rows = _rows(sheet, width / em)
    widths = {pane: (width + gutter) / places - gutter for row, places in rows for pane in row}
    cells = _cells(page, widths, layout, sheet.one_scale)
    bottom = top
    for row, _ in rows:
        pane_width = widths[row[0]]
        body = top + max(page.text_height(pane.title, pane_width) for pane in row)
        for place, pane in enumerate(row):
            x = left + place * (pane_width + gutter)
            if isinstance(pane, Plot):
                end = draw_plot(page, pane, x, body, pane_width)
            elif isinstance(pane, Picture):
                end = draw_picture(page, pane, x, body, pane_width)
            elif isinstance(pane, Intervals):
                end = draw_intervals(page, pane, x, body, pane_width)
            else:
                columns = columns_of(pane, layout.columns)
                end = draw_tiles(page, pane, x, body, pane_width, columns, cell or cells[pane])
            if not isinstance(pane, Tiles):
                page.keep_whole(top, end)
            bottom = max(bottom, end)
        top = bottom + 1.1 * em
    caption = layout.caption or (sheet.caption if layout.titles else "")
    return page.write(caption, left, top, width) if caption else bottom


def _flows(pane: Pane) -> bool:
    return isinstance(pane, Tiles) and not pane.columns


def _rows(sheet: Sheet, width_in_ems: float) -> list[tuple[list[Pane], int]]:
    """Each row's panes, and the number of places that share its width."""
    rows = []
    for flowing, group in groupby(sheet.panes, _flows):
        panes = list(group)
        usual = 1 if flowing else _places(panes, sheet.columns, width_in_ems)
        for places, run in groupby(panes, partial(_places_beside, usual, width_in_ems)):
            alike = list(run)
            rows += [(alike[start : start + places], places) for start in range(0, len(alike), places)]
    return rows


def _places_beside(usual: int, width_in_ems: float, pane: Pane) -> int:
    """A grid whose labels would have to shrink gets a row to itself."""
    cramped = isinstance(pane, Tiles) and pane.columns * (widest_word(pane) + 1) > width_in_ems / usual
    return 1 if cramped else usual


def _places(panes: list[Pane], asked: int, width_in_ems: float) -> int:
    most = max(1, int(width_in_ems / max(_narrowest(pane) for pane in panes)))
    if 0 < asked <= most:
        return min(asked, len(panes))
    wanted = asked or len(panes)
    # As few rows as will do, filled evenly: four panes make two rows of two, not three and one.
    return min(len(panes), math.ceil(wanted / math.ceil(wanted / min(most, asked or 4))))


def _narrowest(pane: Pane) -> float:
    if isinstance(pane, Tiles):
        return max(MIN_PICTURE_WIDTH, pane.columns)
    return MIN_PLOT_WIDTH if isinstance(pane, Plot) else MIN_PICTURE_WIDTH


def _cells(page: Page, widths: dict[Pane, float], layout: Layout, one_scale: bool) -> dict[Pane, float]:
    """The side of a pixel in each Tiles. If asked, or where any of them flows, all have the same."""
    cells: dict[Pane, float] = {
        pane: cell_size(page, pane, width, columns_of(pane, layout.columns))
        for pane, width in widths.items()
        if isinstance(pane, Tiles)
    }
    return dict.fromkeys(cells, min(cells.values())) if one_scale or any(map(_flows, cells)) else cells
