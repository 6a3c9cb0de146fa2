"""What tells groups apart: as a figure, as a table and as text."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.detection import BestMatch, find_best_matches
from compfeat_core.compositions.figures.gallery import match_tiles
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import GROUP_COLOURS, Intervals, Plot, Series, Sheet, Table, Tiles
from compfeat_core.parts.figures import SMALL
from compfeat_core.parts.glyphs import portrait
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.text import format_count, format_short

MAX_ROWS, MAX_LINES = 12, 110
"""What fits a page: so many compositions, and so many intervals in all."""
MATCHES_PER_GROUP = 10
ROWS_PRINTED = 15
HEADINGS = ("effect", "p", "control")
RATE = "rate per position"
KEY = (
    "Marks are mean rates over images, with 95% intervals. Effect is the share of the variance among images that lies "
    "between the groups (η² of root rates), and control is the same between two halves of one group. The p of a "
    "permutation test is corrected for all the rows."
)


def shown_rows(found: Differences, run: Run, hide_plain: bool) -> np.ndarray:
    """The numbers (k,) of the rows to show, with or without the plain compositions."""
    shown = np.ones(len(found), bool)
    for order in run.hierarchy.orders if hide_plain and not found.of_parts else ():
        own = found.refs[:, 0] == order
        shown[own] = ~run.hierarchy.plain(order)[found.refs[own, 1]]
    return np.flatnonzero(shown)


def row_glyph(found: Differences, run: Run, row: int) -> np.ndarray:
    """A small picture of a row's composition or part."""
    if found.of_parts:
        return portrait(run.parts, run.parts.all[found.refs[row, 1]], SMALL)
    return run.hierarchy.glyph(found.ref(row))


def row_numbers(found: Differences, row: int) -> tuple[str, ...]:
    """A row's effect, p and control effect, as text."""
    control, p = f"{found.control.effect[row]:.2f}" if found.control else "–", found.between.p[row]
    return f"{found.between.effect[row]:.2f}", "<0.001" if p < 0.001 else f"{p:.2g}", control


def estimates(found: Differences) -> np.ndarray:
    """(m, groups, 3) each interval's low end, the rate, and the high end."""
    return np.stack([found.between.low, found.between.rates, found.between.high], axis=2)


def estimate_text(found: Differences, row: int, group: int) -> str:
    """One group's rate of a composition, and its interval."""
    low, rate, high = (
        format_short(each[row, group]) for each in (found.between.low, found.between.rates, found.between.high)
    )
    return f"{found.groups[group]}: {rate} ({low} to {high})"


def axis_limits(values: np.ndarray) -> tuple[float, float]:
    """For a log axis under `estimates`. Rates that are all but 0 would squeeze the rest, and so lie off its end."""
    if not values.size:
        return 0.1, 1
    return float(max(values[..., 0].min(), values[..., 2].min() / 10)) / 1.3, float(values[..., 2].max()) * 1.3


def differences_sheet(found: Differences, run: Run, top: int, hide_plain: bool) -> Sheet:
    """The `top` most telling compositions, each with its rate in each group; 0 is as many as fit."""
    every = shown_rows(found, run, hide_plain)
    if not len(every):
        raise CompfeatError(f"No composition{' that is not plain' * hide_plain} is kept, so there is none to compare.")
    most = min(len(found.groups), len(GROUP_COLOURS))
    rows = _top_rows(found, run, every, top or min(MAX_LINES // (most + 4), MAX_ROWS))
    leads = np.isin(range(len(found.groups)), found.commonest[rows])
    drawn = np.sort(np.lexsort([-found.images, ~leads])[:most])
    values, sizes = estimates(found)[rows][:, drawn], ((found.groups[at], int(found.images[at])) for at in drawn)
    pane = Intervals(
        title="",
        x_label=RATE,
        limits=axis_limits(values),
        groups=tuple(f"{name} ({format_count(images, 'image')})" for name, images in sizes),
        values=values,
        tiles=tuple(row_glyph(found, run, row) for row in rows),
        labels=tuple(map(found.name, rows)),
        sections=tuple(
            f"Commonest in {found.groups[found.commonest[row]]}" if found.differs[row] else "Not shown to differ"
            for row in rows
        ),
        headings=HEADINGS,
        cells=tuple(row_numbers(found, row) for row in rows),
    )
    which = "The most telling for each group are drawn."
    if most < len(found.groups):
        which = f"Of the {len(found.groups):,} groups, {most} are drawn: those that lead these rows, and the largest."
    caption = " ".join([found.verdict, which, KEY, *found.warnings])
    return Sheet("What tells the groups apart", caption, (pane,), table=_table(found, run, every))


def _top_rows(found: Differences, run: Run, rows: np.ndarray, count: int) -> list[int]:
    """The groups take turns to give their most telling row. Plain ones all tell the same, so one will do."""
    section = np.where(found.differs[rows], found.commonest[rows], len(found.groups))
    plain = ~np.isin(rows, shown_rows(found, run, hide_plain=True))
    turn = np.full(len(rows), len(rows) + 1)
    for group in range(len(found.groups)):
        own = section == group
        again = own & plain & ((own & plain).cumsum() > 1)
        turn[own & ~again], turn[again] = np.arange(np.count_nonzero(own & ~again)), len(rows)
    chosen = np.argsort(turn, kind="stable")[:count]
    return rows[chosen[np.lexsort([chosen, section[chosen]])]].tolist()


def _table(found: Differences, run: Run, rows: np.ndarray) -> Table:
    between, columns = found.between, found.key_columns
    if not found.of_parts:
        cells = (run.hierarchy.cells(found.ref(row)) for row in range(len(found)))
        columns["cells"] = np.array([str(run.hierarchy.labelled(each)) for each in cells])
    for group, name in enumerate(found.groups):
        for prefix, values in (("rate", between.rates), ("low", between.low), ("high", between.high)):
            columns[f"{prefix}_{name}"] = values[:, group]
    columns |= {"commonest_in": np.array(found.groups)[found.commonest], **found.test_columns}
    return Table.from_columns({name: values[rows] for name, values in columns.items()})


def control_sheet(found: Differences) -> Sheet:
    """The sorted effects between the groups, beside those between two halves of one group."""
    places, effect = np.arange(1, len(found) + 1), found.between.effect
    series = [
        Series("between the groups: differs", places[found.differs], effect[found.differs], "line", 3),
        Series("not shown to differ", places[~found.differs], effect[~found.differs], "line", 0),
    ]
    if found.control:
        series.append(Series(f"halves of {found.halved}", places, np.sort(found.control.effect)[::-1], "dashed", None))
    plot = Plot("", f"{found.noun}s, from the largest effect down", "effect (η²)", tuple(series))
    caption = (
        f"{found.verdict} The halves have fewer images, so chance gives them larger effects than it gives the groups."
    )
    return Sheet("The groups' effects beside those of chance", caption, (plot,))


def group_matches(result: SearchResult, ref: Ref, backdrop: str, job: Job) -> Iterator[tuple[list[BestMatch], Tiles]]:
    """For each group, a composition's strongest matches."""
    corpus = result.run.corpus
    for group, name in enumerate(corpus.group_names):
        images = np.flatnonzero(corpus.group_numbers == group).tolist()
        seen = find_best_matches(result.layer.subset(images), result.hierarchy.cells(ref), job, MATCHES_PER_GROUP)
        matches = [match._replace(image=images[match.image]) for match in seen.matches]
        title = f"{name}: a clear match in {seen.images:,} of {format_count(len(images), 'image')}"
        yield matches, replace(match_tiles(result, ref, matches, backdrop, job), title=title)


def matches_sheet(found: Differences, result: SearchResult, ref: Ref, backdrop: str, job: Job) -> Sheet:
    """A composition's strongest matches in each group."""
    made, names = list(group_matches(result, ref, backdrop, job)), result.run.corpus.names
    rows = tuple(
        (group, names[match.image], match.row, match.column, match.strength)
        for group, (matches, _) in zip(found.groups, made, strict=True)
        for match in matches
    )
    caption = "Its cells are outlined, and below each match is its strength."
    if (row := found.row_of(ref)) is not None:
        rates = "; ".join(estimate_text(found, row, group) for group in range(len(found.groups)))
        caption += f" Its rates, with their 95% intervals, are {rates}."
    return Sheet(
        f"The strongest matches of {ref.name} in each group",
        caption,
        tuple(tiles for _, tiles in made),
        table=Table(("group", "image", "row", "column", "strength"), rows),
    )


def text_lines(found: Differences, run: Run) -> Iterator[str]:
    """The most telling rows, for the terminal."""
    yield ""
    rows = _top_rows(found, run, np.flatnonzero(found.differs), ROWS_PRINTED)
    table = [(found.noun, *found.groups, *HEADINGS)] * bool(rows)
    for row in sorted(rows):
        table.append((found.name(row), *map(format_short, found.between.rates[row]), *row_numbers(found, row)))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        yield "  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True))
