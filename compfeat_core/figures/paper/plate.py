"""Several sheets on one page, each under its letter."""

from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np

from compfeat_core.figures.paper.fonts import text_width
from compfeat_core.figures.paper.page import Block, Scale, join_blocks, paragraph, stack_blocks
from compfeat_core.figures.paper.pane_rows import flows, panes_block
from compfeat_core.figures.paper.tiles_pane import cell_size
from compfeat_core.figures.sheets import Cells, Intervals, PlateSheets, Sheet, Tiles, letter

MIN_PANEL_WIDTH, GUTTER, ROW_GAP = 18, 1.8, 1.4
"""In font sizes."""
HEIGHT_STEPS = 64
HEIGHT_COST = 0.5
"""What any room that a plate takes costs, where empty room costs one more."""
Row = dict[int, float]
"""By index, each panel's share of the width."""


def plate_block(plate: PlateSheets, width: float, height: float, scale: Scale) -> Block:
    """A plate's lettered panels, in rows. If it is too tall, its tallest panels give way first."""
    gutter = GUTTER * scale.em

    @cache
    def natural_height(index: int, share: float) -> float:
        return panes_block(plate.sheets[index], share * (width + gutter) - gutter, height, scale).height

    rows = _best_rows(plate, max(1, min(4, int(width / scale.em / MIN_PANEL_WIDTH))), natural_height)
    widths = {index: share * (width + gutter) - gutter for row in rows for index, share in row.items()}
    cells = _shared_cells(plate.sheets, widths, scale)

    @cache
    def panel(index: int, most: float) -> Block:
        sheet, own = plate.sheets[index], replace(scale, cell=cells.get(index, 0))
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


def _best_rows(plate: PlateSheets, most: int, height_of: Callable[[int, float], float]) -> list[Row]:
    """The breaks and shares that leave least room empty, by dynamic programming, as in breaking lines of text."""
    asked = [span or float(_is_wide(sheet)) for sheet, span in zip(plate.sheets, plate.spans, strict=True)]

    def cost(row: Row) -> float:
        heights = {index: height_of(index, share) for index, share in row.items()}
        return (1 + HEIGHT_COST) * max(heights.values()) - sum(heights[index] * row[index] for index in row)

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


def _shared_cells(sheets: tuple[Sheet, ...], widths: dict[int, float], scale: Scale) -> dict[int, float]:
    """Panels of labelled glyphs that have one caption are there to be compared, so they get one scale."""
    alike: dict[str, dict[int, float]] = {}
    for index, sheet in enumerate(sheets):
        if grids := [pane for pane in sheet.panes if isinstance(pane, Tiles) and flows(pane) and pane.labels]:
            alike.setdefault(sheet.caption, {})[index] = min(cell_size(each, widths[index], scale) for each in grids)
    return {index: min(cells.values()) for cells in alike.values() if len(cells) > 1 for index in cells}
