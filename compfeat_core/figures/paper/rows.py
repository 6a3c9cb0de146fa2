"""Panes in rows, and a plate's lettered panels in rows, within a width and a height."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from compfeat_core.figures.paper.fonts import text_width
from compfeat_core.figures.paper.page import Block, Scale, join_blocks, left_out, paragraph, stack_blocks
from compfeat_core.figures.paper.picture_pane import picture_block
from compfeat_core.figures.paper.plot_pane import plot_block
from compfeat_core.figures.paper.table_panes import cells_block, intervals_block
from compfeat_core.figures.paper.tiles_pane import cell_size, tiles_block, widest_word
from compfeat_core.figures.sheets import Cells, Intervals, Pane, Picture, Plot, Sheet, Tiles, flows, letter
from compfeat_core.runtime.job import checkpoint
from compfeat_core.text import format_names

MIN_PLOT_WIDTH, MIN_PICTURE_WIDTH, GUTTER = 14, 8, 1.2
"""In font sizes. A row that would make its panes narrower holds fewer of them."""
SQUEEZES = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
MILD_SQUEEZE = 0.7
MAX_ROWS = 128
"""More than any page holds."""
Rows = Sequence[tuple[list[Pane], float]]
"""Each row's panes, and the width of one."""
MIN_PANEL_WIDTH, PANEL_GUTTER, ROW_GAP = 18, 1.8, 1.4
"""In font sizes."""
HEIGHT_STEPS = 64
HEIGHT_COST, CROWDED_HEIGHT_COST = 0.5, 20
"""What any room that a plate takes costs, where empty room costs one more."""
Row = dict[int, float]
"""By index, each panel's share of the width."""


def _pane_block(pane: Pane, width: float, scale: Scale) -> Block:
    """Any kind of pane as a block `width` points wide."""
    checkpoint()
    match pane:
        case Plot():
            return plot_block(pane, width, scale)
        case Picture():
            return picture_block(pane, width, scale)
        case Intervals():
            return intervals_block(pane, width, scale)
        case Cells():
            return cells_block(pane, width, scale)
    return tiles_block(pane, width, scale)


def panes_block(sheet: Sheet, width: float, height: float, scale: Scale) -> Block:
    """A sheet's panes, as far as they fit. Pictures shrink first, then grids lose rows, and then the last panes go."""
    rows = _rows(sheet, width, scale.em)

    def block(count: int, **sizes: Any) -> Block:
        dropped = [pane.title or "a pane with no title" for row, _ in rows[count:] for pane in row]
        missing = left_out(dropped and format_names([f"“{title}”" for title in dropped]), width, scale.em)
        shown = _rows_block(rows[:count], replace(scale, **sizes), sheet.one_scale)
        return stack_blocks([shown, missing], 0.6 * scale.em)

    def first_to_fit(trial: Callable[..., Block], squeezes: Sequence[float]) -> Block | None:
        return next((made for squeeze in squeezes if (made := trial(squeeze=squeeze)).height <= height), None)

    def shortened(count: int, squeeze: float) -> Block:
        most = bisect(range(1, MAX_ROWS), height, key=lambda most: block(count, squeeze=squeeze, rows=most).height)
        return block(count, squeeze=squeeze, rows=max(most, 1))

    whole = len(rows)
    if fitting := first_to_fit(partial(block, whole), SQUEEZES[:-2]):
        return fitting
    if fitting := first_to_fit(partial(shortened, whole), SQUEEZES[SQUEEZES.index(MILD_SQUEEZE) :]):
        return fitting
    count = bisect(range(1, whole), height, key=lambda count: block(count, squeeze=MILD_SQUEEZE, rows=1).height)
    return shortened(count, MILD_SQUEEZE) if count else block(1, squeeze=SQUEEZES[-1], rows=1)


def _evenly(count: int, most: int) -> int:
    """How many go in a row, for as few rows as will do: four make two rows of two, not three and one."""
    return math.ceil(count / math.ceil(count / most))


def _rows_block(rows: Rows, scale: Scale, one_scale: bool) -> Block:
    grids = {pane: width for row, width in rows for pane in row if isinstance(pane, Tiles)}
    if grids and not scale.cell and (one_scale or any(map(flows, grids))):
        scale = replace(scale, cell=min(cell_size(pane, width, scale) for pane, width in grids.items()))
    blocks = [
        join_blocks(
            [_pane_block(pane, width, scale) for pane in row],
            [at * (width + GUTTER * scale.em) for at in range(len(row))],
        )
        for row, width in rows
    ]
    return stack_blocks(blocks, 1.1 * scale.em)


def _rows(sheet: Sheet, width: float, em: float) -> Rows:
    rows = []
    for fluid, group in groupby(sheet.panes, flows):
        panes = list(group)
        usual = 1 if fluid else _places(panes, sheet.columns, width / em)
        for places, run in groupby(panes, partial(_places_beside, usual, width / em)):
            alike, each = list(run), (width + GUTTER * em) / places - GUTTER * em
            rows += [(alike[start : start + places], each) for start in range(0, len(alike), places)]
    return rows


def _places_beside(usual: int, width_in_ems: float, pane: Pane) -> int:
    """A table gets a row to itself, and so does a grid whose labels would have to shrink."""
    cramped = isinstance(pane, Tiles) and pane.columns * (widest_word(pane.labels) + 1) > width_in_ems / usual
    return 1 if cramped or isinstance(pane, Cells | Intervals) else usual


def _places(panes: list[Pane], asked: int, width_in_ems: float) -> int:
    most = max(1, int(width_in_ems / max(_narrowest(pane) for pane in panes)))
    return min(len(panes), asked if 0 < asked <= most else _evenly(asked or len(panes), min(most, asked or 4)))


def _narrowest(pane: Pane) -> float:
    if isinstance(pane, Tiles):
        return max(MIN_PICTURE_WIDTH, pane.columns)
    if isinstance(pane, Plot):
        return MIN_PLOT_WIDTH + max((text_width(name, 1) for name in pane.y_names), default=0) / 2
    return MIN_PICTURE_WIDTH


def plate_block(plate: Sheet, width: float, height: float, scale: Scale) -> Block:
    """A plate's lettered panels, in rows. If it is too tall, its tallest panels give way first."""
    sheets, gutter = [sheet for sheet, _ in plate.panels], PANEL_GUTTER * scale.em

    @cache
    def natural_height(index: int, share: float) -> float:
        return panes_block(sheets[index], share * (width + gutter) - gutter, height, scale).height

    abreast = max(1, min(4, int(width / scale.em / MIN_PANEL_WIDTH)))
    rows = _best_rows(plate, abreast, natural_height, HEIGHT_COST)
    if MILD_SQUEEZE * sum(max(map(natural_height, row, row.values())) for row in rows) > height:
        rows = _best_rows(plate, abreast, natural_height, CROWDED_HEIGHT_COST)  # empty room is better than lost panes
    widths = {index: share * (width + gutter) - gutter for row in rows for index, share in row.items()}
    cells = _shared_cells(sheets, widths, scale)

    @cache
    def panel(index: int, most: float) -> Block:
        sheet, own = sheets[index], replace(scale, cell=cells.get(index, 0))
        heading = _heading(f"({letter(index)})", sheet.title, widths[index], scale.em)
        body = panes_block(sheet, widths[index], most - heading.height, own)
        return replace(stack_blocks([heading, body]), head=0)

    def block(most: float) -> Block:
        lefts = [list(accumulate((widths[index] + gutter for index in row), initial=0.0)) for row in rows]
        blocks = [join_blocks([panel(index, most) for index in row], at) for row, at in zip(rows, lefts, strict=True)]
        return stack_blocks(blocks, ROW_GAP * scale.em)

    if (whole := block(height)).height <= height:
        return whole
    limits = np.linspace(0, height, HEIGHT_STEPS).tolist()
    return block(limits[max(bisect(limits, height, key=lambda most: block(most).height) - 1, 0)])


def _heading(mark: str, title: str, width: float, em: float) -> Block:
    indent = text_width(mark, em, bold=True) + 0.5 * em
    words = [paragraph(mark, indent, em, bold=True), paragraph(title, max(width - indent, em), em, bold=True)]
    return stack_blocks([join_blocks(words, [0, indent]), Block(0.2 * em)])


def _best_rows(plate: Sheet, most: int, height_of: Callable[[int, float], float], height_cost: float) -> list[Row]:
    """The breaks and shares that leave least room empty, by dynamic programming, as in breaking lines of text."""
    asked = [span or float(_is_wide(sheet)) for sheet, span in plate.panels]

    def cost(row: Row) -> float:
        heights = {index: height_of(index, share) for index, share in row.items()}
        return (1 + height_cost) * max(heights.values()) - sum(heights[index] * row[index] for index in row)

    best: list[tuple[float, list[Row]]] = [(0, [])]
    for stop in range(1, len(asked) + 1):
        ways = (
            (best[start][0] + cost(row), [*best[start][1], row])
            for start in range(stop)
            for row in _possible_rows({index: asked[index] for index in range(start, stop)}, most)
        )
        best.append(min(ways, key=lambda way: way[0]))
    return best[-1][1]


def _possible_rows(asked: Row, most: int) -> Iterator[Row]:
    """Panels that ask for no share have what is left: evenly, or two of them as one to two."""
    spare, free = 1 - sum(asked.values()), [index for index, share in asked.items() if not share]
    for weights in [(1, 1), (1, 2), (2, 1)] if len(free) == 2 else [(1,) * len(free)]:
        shares = {index: spare * weight / sum(weights) for index, weight in zip(free, weights, strict=True)}
        if spare > -0.01 and min(shares.values(), default=1) > 1 / most - 0.01:
            yield asked | shares


def _is_wide(sheet: Sheet) -> bool:
    return sum(not flows(pane) for pane in sheet.panes) > 2 or any(
        isinstance(pane, Intervals | Cells) for pane in sheet.panes
    )


def _shared_cells(sheets: list[Sheet], widths: dict[int, float], scale: Scale) -> dict[int, float]:
    """Panels of labelled glyphs that have one caption are there to be compared, so they get one scale."""
    alike: dict[str, dict[int, float]] = {}
    for index, sheet in enumerate(sheets):
        if grids := [pane for pane in sheet.panes if flows(pane) and pane.labels]:
            alike.setdefault(sheet.caption, {})[index] = min(cell_size(each, widths[index], scale) for each in grids)
    return {index: min(cells.values()) for cells in alike.values() if len(cells) > 1 for index in cells}
