"""Intervals as a forest plot: a row for each tile, with its name, its groups' marks, and its numbers."""

import math

import numpy as np
from matplotlib.lines import Line2D

from compfeat_core.colours import as_rgb
from compfeat_core.figures.paper.artists import PixelBoxes, Placed
from compfeat_core.figures.paper.lettering import text_width
from compfeat_core.figures.paper.page import INK, Page
from compfeat_core.figures.paper.ticks import ticks_across
from compfeat_core.sheets import PALETTE, Intervals

RULE = "#D8D8D8"
MARKERS = "osD^vP"
"""With the colours they tell 42 groups apart, and the first six even in gray."""
PITCH, MIN_ROW, MAX_GLYPH, MIN_AXIS = 0.5, 2.0, 4.0, 9.0
"""In font sizes. The pitch is from one group's interval to the next."""


def draw_intervals(page: Page, pane: Intervals, left: float, top: float, width: float) -> float:
    """The title goes above `top`. Returns the y under the axis and the key."""
    em, right = page.font_size, left + width
    page.write_above(pane.title, left, top, width, None)
    cell = page.whole_pixels(min(em / 4, MAX_GLYPH * em / max(max(tile.shape[:2]) for tile in pane.tiles)))
    glyph_width = cell * max(tile.shape[1] for tile in pane.tiles)
    start = left + glyph_width + max(text_width(label, em) for label in pane.labels) + 1.4 * em
    columns = [max(text_width(text, em) for text in each) + em for each in zip(pane.headings, *pane.cells, strict=True)]
    while columns and right - start - sum(columns) < MIN_AXIS * em:
        columns.pop()
    length = max(right - start - sum(columns) - em / 2, em)
    ticks = ticks_across(*pane.limits, length, em, log=True)

    def along(values: np.ndarray | float) -> np.ndarray:
        low, high = pane.limits
        return start + length * np.log(np.clip(values, low, high) / low) / math.log(high / low)

    def write_cells(texts: tuple[str, ...], y: float) -> None:
        for text, room, x in zip(texts, columns, right - sum(columns) + np.cumsum([0, *columns]), strict=False):
            page.write(text, x + em / 2, y, room, centre=x + (room + em) / 2)

    write_cells(pane.headings, top)
    y = top
    for row, tile in enumerate(pane.tiles):
        if row == 0 or pane.sections[row] != pane.sections[row - 1]:
            y = (
                page.write(pane.sections[row], left, y + 0.3 * em * bool(row), width - sum(columns), bold=True)
                + 0.1 * em
            )
        height = max(tile.shape[0] * cell + 0.5 * em, (len(pane.groups) + 1) * PITCH * em, MIN_ROW * em)
        middle = y + height / 2
        _line(page, [left, right], [y, y], RULE)
        for value in ticks:
            _line(page, [float(along(value))] * 2, [y, y + height], RULE)
        tall, wide = tile.shape[0] * cell, tile.shape[1] * cell
        corner = page.snapped(left + (glyph_width - wide) / 2), page.snapped(middle - tall / 2)
        page.add(PixelBoxes([Placed(as_rgb(tile), *corner, wide, tall)], tiles=True))
        page.write(pane.labels[row], left + glyph_width + 0.6 * em, middle - page.line_height / 2, width)
        write_cells(pane.cells[row], middle - page.line_height / 2)
        for group, values in enumerate(pane.values[row]):
            level = middle + (group - (len(pane.groups) - 1) / 2) * PITCH * em
            _interval(page, group, along(values), level, off_scale=values[1] < pane.limits[0])
        y += height

    _line(page, [start, start + length], [y, y], INK)
    for value, label in ticks.items():
        x = float(along(value))
        _line(page, [x, x], [y, y + 0.3 * em], INK)
        page.write(label, left, y + 0.4 * em, width, centre=x)
    note = "; an arrowhead lies further left" * bool((pane.values[..., 1] < pane.limits[0]).any())
    y = page.write(pane.x_label + note, left, y + 0.4 * em + page.line_height, width, centre=start + length / 2)
    return _key(page, pane.groups, left, y + 0.3 * em, right)


def _line(page: Page, x: list[float], y: list[float], colour: str, thickness: float = 0.4) -> None:
    page.add(Line2D(x, y, color=colour, linewidth=thickness, solid_capstyle="butt"))


def _interval(page: Page, group: int, x: np.ndarray, y: float, *, off_scale: bool = False) -> None:
    """x (3,) is its low end, its mark and its high end."""
    colour, marker = PALETTE[group % len(PALETTE)], "<" if off_scale else MARKERS[group % len(MARKERS)]
    _line(page, [x[0], x[2]], [y, y], colour, 0.9)
    page.add(Line2D([x[1]], [y], color=colour, marker=marker, markersize=0.38 * page.font_size, markeredgewidth=0))


def _key(page: Page, groups: tuple[str, ...], left: float, top: float, right: float) -> float:
    em, x, bottom = page.font_size, left, top
    for group, name in enumerate(groups):
        needed = 2 * em + text_width(name, em)
        if x > left and x + needed > right:
            x, top = left, bottom
        _interval(page, group, x + em * np.array([0, 0.8, 1.6]), top + 0.62 * em)
        bottom = max(bottom, page.write(name, x + 2 * em, top, right - x - 2 * em))
        x += needed + em
    return bottom
