"""Panes in rows, within a width and a height."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from compfeat_core.figures.paper.cells_pane import cells_block
from compfeat_core.figures.paper.intervals_pane import intervals_block
from compfeat_core.figures.paper.page import Block, Scale, join_blocks, left_out, stack_blocks
from compfeat_core.figures.paper.picture_pane import picture_block
from compfeat_core.figures.paper.plot_pane import plot_block
from compfeat_core.figures.paper.tiles_pane import cell_size, tiles_block, widest_word
from compfeat_core.figures.sheets import Cells, Intervals, Pane, Picture, Plot, Sheet, Tiles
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
Maker = Callable[[Any, float, Scale], Block]


def pane_block(pane: Pane, width: float, scale: Scale) -> Block:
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


def panes_block(sheet: Sheet, width: float, height: float, scale: Scale, make: Maker = pane_block) -> Block:
    """A sheet's panes, as far as they fit. Pictures shrink first, then grids lose rows, and then the last panes go."""
    rows = _rows(sheet, width, scale.em)

    def block(count: int, **sizes: Any) -> Block:
        dropped = [pane.title or "a pane with no title" for row, _ in rows[count:] for pane in row]
        missing = left_out(dropped and format_names([f"“{title}”" for title in dropped]), width, scale.em)
        shown = _rows_block(rows[:count], replace(scale, **sizes), sheet.one_scale, make)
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


def flows(pane: Pane) -> bool:
    """Whether it is a grid whose columns follow from its width."""
    return isinstance(pane, Tiles) and not pane.columns


def _evenly(count: int, most: int) -> int:
    """How many go in a row, for as few rows as will do: four make two rows of two, not three and one."""
    return math.ceil(count / math.ceil(count / most))


def _rows_block(rows: Rows, scale: Scale, one_scale: bool, make: Maker) -> Block:
    grids = {pane: width for row, width in rows for pane in row if isinstance(pane, Tiles)}
    if grids and not scale.cell and (one_scale or any(map(flows, grids))):
        scale = replace(scale, cell=min(cell_size(pane, width, scale) for pane, width in grids.items()))
    blocks = [
        join_blocks(
            [make(pane, width, scale) for pane in row], [at * (width + GUTTER * scale.em) for at in range(len(row))]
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
    """A grid whose labels would have to shrink gets a row to itself."""
    cramped = isinstance(pane, Tiles) and pane.columns * (widest_word(pane) + 1) > width_in_ems / usual
    return 1 if cramped else usual


def _places(panes: list[Pane], asked: int, width_in_ems: float) -> int:
    most = max(1, int(width_in_ems / max(_narrowest(pane) for pane in panes)))
    return min(len(panes), asked if 0 < asked <= most else _evenly(asked or len(panes), min(most, asked or 4)))


def _narrowest(pane: Pane) -> float:
    if isinstance(pane, Tiles):
        return max(MIN_PICTURE_WIDTH, pane.columns)
    return MIN_PLOT_WIDTH if isinstance(pane, Plot) else MIN_PICTURE_WIDTH
