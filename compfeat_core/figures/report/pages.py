"""Notes and sheets, flowed onto numbered A4 pages. Use it inside `house_style`."""

from bisect import bisect

from matplotlib.figure import Figure

from compfeat_core.figures.paper.draw import draw_sheet
from compfeat_core.figures.paper.lettering import FAMILY, MONOSPACE, text_width, wrapped
from compfeat_core.figures.paper.page import FAINT_INK, POINTS_PER_MM, Page
from compfeat_core.figures.paper.tiles_pane import cell_size
from compfeat_core.pipeline import Layout, Note
from compfeat_core.sheets import Sheet, Tiles

A4_WIDTH, A4_HEIGHT = 210 * POINTS_PER_MM, 297 * POINTS_PER_MM
MARGIN = 20 * POINTS_PER_MM
WIDTH, BOTTOM = A4_WIDTH - 2 * MARGIN, A4_HEIGHT - MARGIN
# The highest resolution, so that rounding to whole pixels costs a picture little of its size.
LAYOUT = Layout(font_size=7, dpi=1200)
GAP = 2.2 * LAYOUT.font_size
MIN_GRID_PART = 70 * POINTS_PER_MM


class Pages:
    def __init__(self) -> None:
        self._pages = [_blank()]
        self._top = MARGIN

    def add(self, content: Note | Sheet) -> None:
        match content:
            case Note():
                self._add_note(content)
            case Sheet(panes=(Tiles() as grid,)) if grid.tiles:
                self._add_grid(content, grid)
            case _:
                self._add_sheet(content)

    def finish(self) -> list[Figure]:
        for number, page in enumerate(self._pages, start=1):
            footer = f"{number} of {len(self._pages)}"
            page.write(footer, MARGIN, BOTTOM + GAP, WIDTH, centre=A4_WIDTH / 2, colour=FAINT_INK)
        return [page.finish(A4_HEIGHT) for page in self._pages]

    def _page_with_room(self, height: float) -> Page:
        if self._top > MARGIN and self._top + height > BOTTOM:
            self._pages.append(_blank())
            self._top = MARGIN
        return self._pages[-1]

    def _add_sheet(self, sheet: Sheet, cell: float = 0) -> None:
        page = self._page_with_room(_height(sheet, cell))
        self._top = draw_sheet(page, sheet, LAYOUT, MARGIN, self._top, WIDTH, cell) + GAP

    def _add_grid(self, sheet: Sheet, grid: Tiles) -> None:
        """As many tiles as fit on each page, all at one scale."""
        cell = cell_size(self._pages[-1], grid, WIDTH, 0)
        start, count = 0, len(grid.tiles)

        def height_to(stop: int) -> float:
            return _height(_part(sheet, grid, start, stop), cell)

        while start < count:
            rest = height_to(count)
            self._page_with_room(min(rest, MIN_GRID_PART))
            room = BOTTOM - self._top
            stop = count if rest <= room else start + max(1, bisect(range(start + 1, count), room, key=height_to))
            self._add_sheet(_part(sheet, grid, start, stop), cell)
            start = stop

    def _add_note(self, note: Note) -> None:
        line_height = self._pages[-1].line_height
        self._page_with_room((3 + min(len(note.rows), 20)) * line_height)
        self._add_text(note.heading, bold=True)
        self._add_table(note.rows)
        for paragraph in note.paragraphs:
            self._add_text(paragraph)
        self._add_text(note.command, family=MONOSPACE)
        self._top += GAP - line_height / 3

    def _add_text(self, text: str, bold: bool = False, family: str = FAMILY) -> None:
        for line in wrapped(text, WIDTH, LAYOUT.font_size, bold, family):
            page = self._page_with_room(self._pages[-1].line_height)
            self._top = page.write(line, MARGIN, self._top, WIDTH, bold=bold, family=family)
        self._top += self._pages[-1].line_height / 3 if text else 0

    def _add_table(self, rows: tuple[tuple[str, ...], ...]) -> None:
        for row in rows:
            page, left = self._page_with_room(self._pages[-1].line_height), MARGIN
            for column, cell in enumerate(row):
                page.write(cell, left, self._top, WIDTH)
                left += GAP + max(text_width(other[column], page.font_size) for other in rows if column < len(other))
            self._top += page.line_height
        self._top += self._pages[-1].line_height / 3 if rows else 0


def _blank() -> Page:
    return Page(A4_WIDTH, LAYOUT.font_size, LAYOUT.dpi)


def _height(sheet: Sheet, cell: float = 0) -> float:
    return draw_sheet(_blank(), sheet, LAYOUT, 0, 0, WIDTH, cell)


def _part(sheet: Sheet, grid: Tiles, start: int, stop: int) -> Sheet:
    """Some tiles of the sheet's only grid. The last part has the caption."""
    part = slice(start, stop)
    pane = Tiles("" if start else grid.title, grid.tiles[part], grid.labels[part], dimmed=grid.dimmed[part])
    title = f"{sheet.title} (continued)" if start else sheet.title
    return Sheet(title, sheet.caption if stop == len(grid.tiles) else "", (pane,))
