"""A small table of text."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.figures.paper.fonts import text_width
from compfeat_core.figures.paper.page import Block, Scale, join_blocks, paragraph, stack_blocks
from compfeat_core.figures.sheets import Cells


def cells_block(pane: Cells, width: float, scale: Scale) -> Block:
    """A table under its title, `width` points wide."""
    rows = table_rows([pane.headings, *pane.rows], width, scale.em, headed=True)
    return stack_blocks([paragraph(pane.title, width, scale.em), *rows], 0.3 * scale.em)


def table_rows(rows: Sequence[Sequence[str]], width: float, em: float, *, headed: bool = False) -> list[Block]:
    """A block for each row of text. Where there is too little room, the widest columns wrap."""
    count, gap = max(map(len, rows), default=0), 1.5 * em
    needs = np.zeros(count)
    for number, row in enumerate(rows):
        own = [text_width(cell, em, headed and not number) for cell in row]
        needs[: len(row)] = np.maximum(needs[: len(row)], own)
    room, ordered = max(width - gap * (count - 1), count * em), np.sort(needs)
    shares = (room - np.cumsum(ordered) + ordered) / np.arange(count, 0, -1)
    widths = np.minimum(needs, shares.max(initial=0))
    lefts = np.cumsum([0, *widths + gap]).tolist()
    return [
        join_blocks([paragraph(cell, widths[at], em, bold=headed and not number) for at, cell in enumerate(row)], lefts)
        for number, row in enumerate(rows)
    ]
