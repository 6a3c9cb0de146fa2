"""Legends and colour bars. They go under their pane, where they cover nothing, and return the y below them."""

from collections.abc import Sequence

from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from compfeat_core.colours import colour_table
from compfeat_core.figures.paper.artists import PixelBoxes, Placed
from compfeat_core.figures.paper.lettering import text_width
from compfeat_core.figures.paper.page import FAINT_INK, INK, Page
from compfeat_core.figures.paper.ticks import ticks_across, widest
from compfeat_core.sheets import ColourScale

LINE_WIDTH = 1.1


def draw_legend(
    page: Page, entries: Sequence[tuple[str, str, str]], left: float, top: float, width: float, start: float
) -> float:
    """Each entry is a colour, its meaning, and the style of a Series. Rows begin at `start` if the entries fit."""
    if not entries:
        return top
    em = page.font_size
    longest = 2 * em + max(text_width(meaning, em) for _, meaning, _ in entries)
    right = left + width
    left = max(left, min(start, right - longest))
    x, y = left, top + 0.3 * em
    bottom = y
    for colour, meaning, style in entries:
        mark_width = (1.6 if style in ("line", "dashed") else 0.8) * em
        indent = mark_width + 0.4 * em
        needed = indent + text_width(meaning, em)
        if x > left and x + needed > right:
            x, y = left, bottom
        middle = y + 0.62 * em
        if style == "bars":
            corner = (x, middle - mark_width / 2)
            page.add(Rectangle(corner, mark_width, mark_width, facecolor=colour, edgecolor=FAINT_INK, linewidth=0.25))
        elif style == "points":
            page.add(Line2D([x + mark_width / 2], [middle], color=colour, marker="o", markersize=0.45 * em))
        else:
            ends = ([x, x + mark_width], [middle, middle])
            page.add(Line2D(*ends, color=colour, linestyle="--" if style == "dashed" else "-", linewidth=LINE_WIDTH))
        bottom = max(bottom, page.write(meaning, x + indent, y, right - x - indent))
        x += needed + em
    return bottom


def draw_colour_bar(page: Page, scale: ColourScale | None, left: float, top: float, width: float) -> float:
    if scale is None:
        return top
    em = page.font_size
    top, thickness = top + 0.6 * em, 0.7 * em
    length = min(width, 18 * em)
    high = scale.high if scale.high != scale.low else scale.low + 1
    length = max(length / 3, min(length, width - widest(ticks_across(scale.low, high, length, em), em)))
    start = left + (width - length) / 2
    page.add(PixelBoxes([Placed(colour_table(scale.colours)[None], start, top, length, thickness)]))
    top += thickness
    for value, label in ticks_across(scale.low, high, length, em).items():
        x = start + length * (value - scale.low) / (high - scale.low)
        page.add(Line2D([x, x], [top, top + 0.25 * em], color=INK, linewidth=0.5))
        room = text_width(label, em) + 1
        page.write(label, x - room / 2, top + 0.3 * em, room, centre=x)
    return page.write(scale.label, left, top + 0.3 * em + page.line_height, width, centre=left + width / 2)
