"""The compositions' part of a report: figures 3.7 to 3.15 of Harrison (2005), and the levels beyond them."""

from collections.abc import Iterator
from functools import partial

from compfeat_core.compositions.figures.levels import levels_sheet
from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.result import SearchResult
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Note, ReportSection

THESIS_SUSPICIOUS = {2: 89, 3: 258}
THESIS_KEPT = {2: 16, 3: 28, 4: 26, 5: 26, 6: 65, 7: 81, 8: 158}
"""By order."""
FIRST_FIGURE = 7


def levels_note(hierarchy: Hierarchy) -> Note:
    """A table of the levels' sizes beside the thesis's."""
    rows: list[tuple[str, ...]] = [("level", "candidates", "suspicious", "kept", "kept in the thesis")]
    for level in hierarchy.levels[1:]:
        counts = (f"{count:,}" for count in (level.candidates, level.families, level.kept.sum()))
        rows.append((str(level.order), *counts, str(THESIS_KEPT.get(level.order, ""))))
    return Note("Levels", (hierarchy.stopped,) if hierarchy.stopped else (), rows=tuple(rows))


def level_sections(run: Run) -> Iterator[ReportSection]:
    """A section for each of the thesis's figures of levels, and for each higher level."""
    drawn = sorted([(order, False) for order in THESIS_SUSPICIOUS] + [(order, True) for order in THESIS_KEPT])
    for number, (order, kept) in enumerate(drawn, FIRST_FIGURE):
        title = f"{'kept' if kept else 'suspicious'} compositions of {order} patches"
        theirs = (THESIS_KEPT if kept else THESIS_SUSPICIOUS)[order]
        yield ReportSection.of_thesis(number, title, partial(_level, run, order, kept), theirs)
    for order in run.hierarchy.orders:
        if order > max(THESIS_KEPT):
            yield ReportSection(
                f"Kept compositions of {order} patches", partial(_level, run, order, True), place=number
            )


def _level(run: Run, order: int, kept_only: bool) -> Sheet:
    result = SearchResult(run)
    orders = result.hierarchy.orders
    if order > orders[-1]:
        raise CompfeatError(f"Level {order} was not reached: the search ended at level {orders[-1]}.")
    if order not in orders:
        raise CompfeatError(f"Doubling passes over level {order}.")
    return levels_sheet(result, [order], GlyphLabels(), "kept" if kept_only else "suspicious")
