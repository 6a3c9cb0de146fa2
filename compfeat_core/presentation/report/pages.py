"""Notes and sheets, flowed onto numbered A4 pages. Use it inside `house_style`."""

import math
from bisect import bisect
from dataclasses import replace

from matplotlib.figure import Figure

from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.cells_pane import table_rows
from compfeat_core.figures.paper.draw import whole_block
from compfeat_core.figures.paper.fonts import FAMILY, MONOSPACE, wrap_text
from compfeat_core.figures.paper.page import FAINT_INK, POINTS_PER_MM, Block, Page, Scale, paragraph
from compfeat_core.figures.paper.tiles_pane import cell_size, columns_of
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.presentation import Note

A4_WIDTH, A4_HEIGHT = 210 * POINTS_PER_MM, 297 * POINTS_PER_MM
MARGIN = 20 * POINTS_PER_MM
WIDTH, BOTTOM = A4_WIDTH - 2 * MARGIN, A4_HEIGHT - MARGIN
SCALE = Scale(em=7, dpi=300, vector=True)
GAP = 2.2 * SCALE.em
MIN_GRID_PART = 70 * POINTS_PER_MM


class Pages:
    def __init__(self) -> None:
        self._pages: list[Page] = []
        self._top = math.inf

    def add(self, content: Note | Sheet) -> None:
        match content:
            case Note():
                self._add_note(content)
            case Sheet(panes=(Tiles() as grid,)) if grid.tiles and not columns_of(grid, 0):
                self._add_grid(content, grid)
            case _:
                self._add_block(whole_block(content, Layout(), WIDTH, BOTTOM - MARGIN, SCALE), GAP)

    def finish(self) -> list[Figure]:
        for number, page in enumerate(self._pages, start=1):
            footer = f"{number} of {len(self._pages)}"
            page.write(footer, A4_WIDTH / 2, BOTTOM + GAP, SCALE.em, "center", colour=FAINT_INK)
        return [page.surface for page in self._pages]

    def _make_room(self, height: float) -> None:
        if self._top > MARGIN and self._top + height > BOTTOM:
            self._pages.append(Page.blank(A4_WIDTH, A4_HEIGHT, SCALE.dpi))
            self._top = MARGIN

    def _add_block(self, block: Block, gap: float = 0) -> None:
        self._make_room(block.height)
        block.draw(self._pages[-1], MARGIN, self._top)
        self._top += block.height + gap

    def _add_grid(self, sheet: Sheet, grid: Tiles) -> None:
        """As many tiles as fit on each page, all at one scale."""
        scale, start, count = replace(SCALE, cell=cell_size(grid, WIDTH, SCALE)), 0, len(grid.tiles)

        def part_to(stop: int) -> Block:
            return whole_block(_part(sheet, grid, start, stop), Layout(), WIDTH, math.inf, scale)

        while start < count:
            rest, stop = part_to(count).height, count
            self._make_room(min(rest, MIN_GRID_PART))
            if rest > (room := BOTTOM - self._top):
                stop = start + max(1, bisect(range(start + 1, count), room, key=lambda end: part_to(end).height))
            self._add_block(part_to(stop), GAP)
            start = stop

    def _add_note(self, note: Note) -> None:
        self._make_room((3 + min(len(note.rows), 20)) * SCALE.line)
        self._add_text(note.heading, bold=True)
        self._add_lines(table_rows(note.rows, WIDTH, SCALE.em))
        for text in note.paragraphs:
            self._add_text(text)
        self._add_text(note.command, family=MONOSPACE)
        self._top += GAP - SCALE.line / 3

    def _add_text(self, text: str, bold: bool = False, family: str = FAMILY) -> None:
        lines = wrap_text(text, WIDTH, SCALE.em, bold, family)
        self._add_lines([paragraph(line, WIDTH, SCALE.em, bold=bold, family=family) for line in lines])

    def _add_lines(self, lines: list[Block]) -> None:
        for line in lines:
            self._add_block(line)
        self._top += SCALE.line / 3 if lines else 0


def _part(sheet: Sheet, grid: Tiles, start: int, stop: int) -> Sheet:
    """Some tiles of the sheet's only grid. The last part has the key and the caption."""
    part, last = slice(start, stop), stop == len(grid.tiles)
    pane = Tiles("" if start else grid.title, grid.tiles[part], grid.labels[part], dimmed=grid.dimmed[part])
    title = f"{sheet.title} (continued)" if start else sheet.title
    return Sheet(title, sheet.caption * last, (replace(pane, scale=grid.scale if last else None),))
