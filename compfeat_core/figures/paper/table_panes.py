"""The panes that are tables: of text, and of intervals, which make a forest plot."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.paper.artists import PixelBoxes, PositionedImage
from compfeat_core.figures.paper.fonts import text_width
from compfeat_core.figures.paper.guides import Keys, set_ticks
from compfeat_core.figures.paper.page import Block, Page, Scale, Words, join_blocks, left_out, paragraph, stack_blocks
from compfeat_core.figures.paper.tiles_pane import MIN_LABEL_SIZE, widest_word
from compfeat_core.figures.sheets import GROUP_COLOURS, Cells, Intervals
from compfeat_core.text import format_count

RULE = {"color": "#D8D8D8", "linewidth": 0.4}
COLUMN_GAP = 1.2
MARKERS, MAX_GROUPS = "osD^vP", 60
"""With the colours they tell so many groups apart, and the first six even in gray."""
PITCH, MIN_ROW, MAX_GLYPH, MIN_AXIS = 0.5, 2.0, 4.0, 9.0
"""In font sizes. The pitch is from one group's interval to the next."""


def cells_block(pane: Cells, width: float, scale: Scale) -> Block:
    """A table under its title, `width` points wide."""
    rows = table_rows([pane.headings, *pane.rows], width, scale.em, headed=True)
    return stack_blocks([paragraph(pane.title, width, scale.em), *rows], 0.3 * scale.em)


def table_rows(rows: Sequence[Sequence[str]], width: float, em: float, *, headed: bool = False) -> list[Block]:
    """A block for each row of text. Where room is short the cells wrap, and the type shrinks before a word is cut."""
    columns = list(zip_longest(*rows, fillvalue=""))
    # The least and the most that each column needs, in font sizes.
    words = np.array([max(widest_word(each[:1], headed), widest_word(each)) for each in columns])
    lines = np.array([max(text_width(each[0], 1, headed), text_width("\n".join(each), 1)) for each in columns])
    em = min(em, max(width / (words.sum() + COLUMN_GAP * len(columns) or 1), MIN_LABEL_SIZE))
    gap = COLUMN_GAP * em
    room = (width - gap * (len(columns) - 1)) / em
    totals = 0, words.sum(), lines.sum()
    widths = em * np.array([np.interp(room, totals, (0, *needs)) for needs in zip(words, lines, strict=True)])
    lefts = np.cumsum([0, *widths + gap]).tolist()
    return [
        join_blocks([paragraph(cell, widths[at], em, bold=headed and not number) for at, cell in enumerate(row)], lefts)
        for number, row in enumerate(rows)
    ]


def intervals_block(pane: Intervals, width: float, scale: Scale) -> Block:
    """As many rows as `scale` allows, and the first MAX_GROUPS groups."""
    more_groups = max(len(pane.groups) - MAX_GROUPS, 0)
    pane = replace(pane, groups=pane.groups[:MAX_GROUPS], values=pane.values[:, :MAX_GROUPS])
    em, tiles, keys = scale.em, pane.tiles[: scale.rows], Keys(pane.groups, None)
    cell = scale.whole_pixels(min(em / 4, MAX_GLYPH * em / max(max(tile.shape[:2]) for tile in tiles)))
    glyph_width = cell * max(tile.shape[1] for tile in tiles)
    start = glyph_width + max(text_width(label, em) for label in pane.labels) + 1.4 * em
    columns = [max(text_width(text, em) for text in each) + em for each in zip(pane.headings, *pane.cells, strict=True)]
    while columns and width - start - sum(columns) < MIN_AXIS * em:
        columns.pop()
    length = max(width - start - sum(columns) - em, em)
    sections = [
        paragraph(name * (not row or name != pane.sections[row - 1]), width - sum(columns), em, bold=True)
        for row, name in enumerate(pane.sections[: len(tiles)])
    ]
    least = max((len(pane.groups) + 1) * PITCH, MIN_ROW) * em
    heights = np.array([max(tile.shape[0] * cell + 0.5 * em, least) for tile in tiles])
    bottoms = np.cumsum(heights + [section.height and section.height + 0.4 * em for section in sections])
    tops, middles, body = bottoms - heights, bottoms - heights / 2, bottoms[-1]
    note = "; an arrowhead lies further left" * bool((pane.values[: len(tiles), :, 1] < pane.limits[0]).any())
    x_label = Words(pane.x_label + note, min(2 * start + length, 2 * (width - start) - length), em)
    height = body + 2 * em + x_label.height

    def draw(page: Page, left: float, top: float) -> None:
        def write_cells(texts: tuple[str, ...], y: float) -> None:
            for text, right in zip(texts, width - sum(columns) + np.cumsum(columns), strict=False):
                page.write(text, left + right, top + y, em, "right")

        axes = page.axes(left + start, top, length, body)
        axes.set(xscale="log", xlim=pane.limits, ylim=(body, 0), yticks=[], facecolor="none")
        axes.spines[["left", "top", "right"]].set_visible(False)
        set_ticks(axes.xaxis, em)
        x_label.put(axes.set_xlabel, labelpad=0.25 * em)
        for tick in axes.get_xticks():
            axes.vlines([tick] * len(tops), tops, bottoms, zorder=0, **RULE)  # type: ignore[arg-type]
        marks = [_paint_group(axes, pane, group, middles, em) for group in range(len(pane.groups))]
        keys.block(width, em, axes, marks).draw(page, left, top + height)
        write_cells(pane.headings, 0.3 * em)
        boxes = []
        for row, tile in enumerate(tiles):
            sections[row].draw(page, left, top + tops[row] - sections[row].height - 0.1 * em)
            page.add(Line2D([left, left + width], [top + tops[row]] * 2, **RULE))  # type: ignore[arg-type]
            tall, wide = tile.shape[0] * cell, tile.shape[1] * cell
            corner = scale.snapped(left + (glyph_width - wide) / 2), scale.snapped(top + middles[row] - tall / 2)
            boxes.append(PositionedImage(as_rgb(tile), *corner, wide, tall))
            page.write(pane.labels[row], left + glyph_width + 0.6 * em, top + middles[row] - scale.line / 2, em)
            write_cells(pane.cells[row], middles[row] - scale.line / 2)
        page.add(PixelBoxes(boxes))

    counts = {"row": len(pane.tiles) - len(tiles), "group": more_groups}
    missing = left_out(" and ".join(format_count(n, f"more {noun}") for noun, n in counts.items() if n), width, em)
    rows = Block(height + keys.block(width, em).height, draw)
    return stack_blocks([paragraph(pane.title, width, em), rows, missing])


def _paint_group(axes: Axes, pane: Intervals, group: int, middles: np.ndarray, em: float) -> Line2D:
    values, y = pane.values[: len(middles), group], middles + (group - (len(pane.groups) - 1) / 2) * PITCH * em
    (low, mark, high), off = np.clip(values, *pane.limits).T, values[:, 1] < pane.limits[0]
    colour = GROUP_COLOURS[group % len(GROUP_COLOURS)]
    axes.hlines(y, low, high, color=colour, linewidth=0.9)
    look: dict = {"color": colour, "markersize": 0.38 * em, "markeredgewidth": 0, "clip_on": False}
    axes.plot(mark[off], y[off], "<", **look)
    return axes.plot(mark[~off], y[~off], MARKERS[group % len(MARKERS)], label=pane.groups[group], **look)[0]
