"""One PDF that documents whatever a run has computed."""

import io
import math
import os
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.draw import whole_block
from compfeat_core.figures.paper.fonts import FAMILY, MONOSPACE, printable, wrap_text
from compfeat_core.figures.paper.page import FAINT_INK, POINTS_PER_MM, Block, Page, Scale, paragraph
from compfeat_core.figures.paper.style import METADATA, PaperFigure, house_style
from compfeat_core.figures.paper.table_panes import table_rows
from compfeat_core.figures.paper.tiles_pane import cell_size, columns_of
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.io.outputs import FIGURE, Guard
from compfeat_core.pipeline import Run, final_stages, shown_stages, stages
from compfeat_core.presentation import Note, ReportSection, methods, shown_presenters
from compfeat_core.presentation.command_line import command_line, flag
from compfeat_core.runtime.job import Job

A4_WIDTH, A4_HEIGHT = 210 * POINTS_PER_MM, 297 * POINTS_PER_MM
MARGIN = 20 * POINTS_PER_MM
WIDTH, BOTTOM = A4_WIDTH - 2 * MARGIN, A4_HEIGHT - MARGIN
SCALE = Scale(em=7, dpi=300, vector=True)
GAP = 2.2 * SCALE.em
MIN_GRID_PART = 70 * POINTS_PER_MM


def write_report(run: Run, path: str | os.PathLike[str], job: Job | None = None, guard: Guard | None = None) -> None:
    """Write the PDF report of `run`. A figure that it cannot give is replaced by the reason."""
    job = job or Job()
    if Path(path).suffix.lower() != ".pdf":
        raise CompfeatError(f"Cannot write {Path(path).name}: a report's name must end in .pdf.")
    guard = guard or Guard([run])
    guard.check(path, FIGURE)
    run.require_coherent(stages()[0].name)

    # The style is borrowed for one step at a time, so that other threads can draw in between.
    styled = house_style()
    pages = ReportPages()
    for note in report_notes(run):
        job.call(partial(styled(pages.add), note))
    for section in job.track("Laying out the report", report_sections(run, job)):
        job.call(partial(styled(pages.add), section_content(section)))

    @styled
    def write_page(number: int) -> None:
        pages.figure(number).save_and_clear(document, format="pdf")

    pdf = io.BytesIO()
    document = PdfPages(pdf, metadata=METADATA["pdf"] | {"Title": printable(f"Compfeat report: {run.name}")})
    for number in job.track("Writing the report's pages", range(len(pages))):
        job.call(partial(write_page, number))
    job.call(styled(document.close))
    with guard.open(path, FIGURE) as file:
        file.write(pdf.getvalue())


def report_notes(run: Run) -> Iterator[Note]:
    """The text that opens a report: commands, methods, settings, and then each stage's own notes."""
    remarks, commands = [], []
    if any(run.status(each.name) == "stale" and not run.is_older(each.name) for each in shown_stages(run)):
        remarks.append("The settings have changed since these results were made. This report gives the earlier ones.")
    try:
        for last in final_stages(run):
            commands.append(command_line(replace(run, settings=run.settings_that_made(last.name)), last))
    except CompfeatError as error:
        remarks.append(str(error))
    yield Note(f"Compfeat report: {run.name}", tuple(remarks), "\n".join(dict.fromkeys(commands)))
    yield Note("Methods", (methods.paragraph(run), *(work.written for work in methods.cited_works(run))))
    yield _settings(run)
    for each in shown_presenters(run):
        yield from each.notes(run)


def report_sections(run: Run, job: Job) -> list[ReportSection]:
    """The figures of a report, in their order. None is drawn yet."""
    sections = [each for shown in shown_presenters(run) for each in shown.sections(run, job)]
    return sorted(sections, key=lambda each: each.place)


def section_content(section: ReportSection) -> Sheet | Note:
    """The figure, or the reason why this run cannot have it."""
    try:
        sheet = section.make()
    except CompfeatError as error:
        return Note(section.heading, (f"Not drawn. {error}",))
    return replace(sheet, title=section.heading, caption=f"{sheet.caption} {section.remark}".strip())


def _settings(run: Run) -> Note:
    cells = [(flag("kind"), run.settings.kind)]
    cells += [(flag(name), methods.format_values(name, values)) for name, values in methods.settings_used(run).items()]
    half = (len(cells) + 1) // 2
    return Note("Settings", rows=tuple(sum(cells[row::half], ()) for row in range(half)))


class ReportPages:
    """Notes and sheets, flowed onto numbered A4 pages. Use it inside `house_style`."""

    def __init__(self) -> None:
        self._pages: list[list[tuple[Block, float]]] = []
        """Each page's blocks and their tops. One page is drawn at a time, since Matplotlib's artists are large."""
        self._top = math.inf

    def __len__(self) -> int:
        return len(self._pages)

    def add(self, content: Note | Sheet) -> None:
        """Put a note or a figure under the last, or on a new page."""
        match content:
            case Note():
                self._add_note(content)
            case Sheet(panes=(Tiles() as grid,)) if grid.tiles and not columns_of(grid, 0):
                self._add_grid(content, grid)
            case _:
                self._add_block(whole_block(content, Layout(), WIDTH, BOTTOM - MARGIN, SCALE), GAP)

    def figure(self, number: int) -> PaperFigure:
        """The page of that number, from 0."""
        page = Page.blank(A4_WIDTH, A4_HEIGHT, SCALE.dpi)
        for block, top in self._pages[number]:
            block.draw(page, MARGIN, top)
        page.write(f"{number + 1} of {len(self)}", A4_WIDTH / 2, BOTTOM + GAP, SCALE.em, "center", colour=FAINT_INK)
        return page.surface

    def _make_room(self, height: float) -> None:
        if self._top > MARGIN and self._top + height > BOTTOM:
            self._pages.append([])
            self._top = MARGIN

    def _add_block(self, block: Block, gap: float = 0) -> None:
        self._make_room(block.height)
        self._pages[-1].append((block, self._top))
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
