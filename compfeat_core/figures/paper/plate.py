"""Several sheets on one page, each under its letter."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, groupby

import numpy as np

from compfeat_core.figures.paper.fonts import text_width
from compfeat_core.figures.paper.page import Block, Scale, join_blocks, paragraph, stack_blocks
from compfeat_core.figures.paper.pane_rows import evenly, flows, panes_block
from compfeat_core.figures.paper.tiles_pane import cell_size
from compfeat_core.figures.sheets import Cells, Intervals, Lettered, Sheet, Tiles, letter

MIN_PANEL_WIDTH, GUTTER, ROW_GAP = 18, 1.8, 1.4
"""In font sizes."""
HEIGHT_STEPS = 64


def plate_block(plate: Lettered, width: float, height: float, scale: Scale) -> Block:
    """If it is too tall, its tallest panels give way first."""
    gutter, rows = GUTTER * scale.em, list(_rows(plate, max(1, min(4, int(width / scale.em / MIN_PANEL_WIDTH)))))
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


def _rows(plate: Lettered, most: int) -> Iterator[dict[int, float]]:
    """Each row's panels, with their shares of the width. Those that ask for none share what is left."""
    asked = [span or float(_is_wide(sheet)) for sheet, span in zip(plate.sheets, plate.spans, strict=True)]
    needs: list[float] = []
    for span, group in groupby(asked):
        count = len(list(group))
        needs += [span or 1 / (evenly(count, most) if count > 1 else most)] * count
    rows: list[list[int]] = [[]]
    for index, need in enumerate(needs):
        if sum(needs[each] for each in rows[-1]) + need > 1.01:
            rows.append([])
        rows[-1].append(index)
    for row in rows:
        spare, free = 1 - sum(asked[index] for index in row), sum(not asked[index] for index in row)
        yield {index: asked[index] or spare / free for index in row}


def _is_wide(sheet: Sheet) -> bool:
    return len(sheet.panes) > 2 or any(isinstance(pane, Intervals | Cells) for pane in sheet.panes)


def _shared_cells(sheets: tuple[Sheet, ...], widths: dict[int, float], scale: Scale) -> dict[int, float]:
    """Panels of labelled glyphs that have one caption are there to be compared, so they get one scale."""
    alike: dict[str, dict[int, float]] = {}
    for index, sheet in enumerate(sheets):
        if grids := [pane for pane in sheet.panes if isinstance(pane, Tiles) and flows(pane) and pane.labels]:
            alike.setdefault(sheet.caption, {})[index] = min(cell_size(each, widths[index], scale) for each in grids)
    return {index: min(cells.values()) for cells in alike.values() if len(cells) > 1 for index in cells}
