"""Grids of compositions, and their numbers."""

from collections.abc import Sequence

from compfeat_core.compositions.figures.settings import Labelling
from compfeat_core.compositions.figures.summary import labelled_cells
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import NOISE_COUNT, Ref
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import LazyRows, Row, Sheet, Table, Tiles
from compfeat_core.runtime.job import checkpoint
from compfeat_core.text import format_count, format_short

NOISE_MARK, FAILURE_MARK = "noise?", "unproven"


def level_title(findings: Findings, order: int) -> str:
    level = findings.hierarchy.level(order)
    families = "" if level.family is None else format_count(level.families, "family", "families")
    if order == 1:
        return f"Level 1: {format_count(len(level), 'state')}{families and f' in {families}'}"
    suspicious = families.replace(" ", " suspicious ") or f"{len(level):,} suspicious"
    title = f"Level {order}: {level.kept.sum():,} kept of {suspicious}"
    return f"{title} (stale)" if findings.is_stale(order) else title


def label(findings: Findings, ref: Ref, labelling: Labelling, *, with_order: bool = False) -> str:
    """A few short lines. The marks of probable noise and of failing on held-out images cannot be turned off."""
    checkpoint()
    level = findings.hierarchy.level(ref.order)
    count = level.expected_count[ref.rank]
    lines = []
    if labelling.label_rank:
        lines.append(findings.name(ref) if with_order else f"#{ref.rank + 1}")
        if ref.order == 1 and not with_order:
            lines[0] += f" ({findings.hierarchy.alphabet.labels[ref.rank]})"
    if labelling.label_score:
        lines.append(
            format_short(level.score[ref.rank]) if ref.order > 1 else f"p {format_short(level.probability[ref.rank])}"
        )
    if labelling.label_count:
        lines.append(f"×{format_short(count)}")
    held_out = findings.held_out(ref)
    if held_out and labelling.label_score:
        lines.append(f"h {format_short(held_out[0])}")
    if findings.stability and labelling.label_score:
        lines.append(f"in {findings.stability[ref.order][ref.rank]:.0%}")
    if level.probable_noise[ref.rank]:
        lines.append(NOISE_MARK)
    elif held_out and not held_out[1]:
        lines.append(FAILURE_MARK)
    return "\n".join(lines)


def key(findings: Findings, labelling: Labelling) -> str:
    """What the labels mean."""
    shown = {
        "rank among the suspicious": labelling.label_rank,
        "score in bits": labelling.label_score,
        "× expected count": labelling.label_count,
        "h, the score on held-out images": labelling.label_score and findings.validation,
        "the share of a sweep's runs that keep it": labelling.label_score and findings.stability,
    }
    meanings = "; ".join(meaning for meaning in shown if shown[meaning])
    text = f"Labels: {meanings}. " if meanings else ""
    text += f"Tinted cells are unused. “{NOISE_MARK}”: expected under {NOISE_COUNT} times, so probably noise."
    if symmetry := findings.hierarchy.alphabet.symmetry:
        text += f" Each glyph stands for its family under these symmetries: {', '.join(symmetry)}."
    if findings.validation:
        text += f" “{FAILURE_MARK}”: not significant on the held-out images, which may just be too few."
    return text


def tiles(findings: Findings, title: str, refs: Sequence[Ref], labelling: Labelling, with_order: bool = False) -> Tiles:
    return Tiles(
        title,
        tuple(findings.hierarchy.glyph(ref) for ref in refs),
        tuple(label(findings, ref, labelling, with_order=with_order) for ref in refs),
        dimmed=tuple(findings.is_doubtful(ref) for ref in refs),
    )


def levels_sheet(findings: Findings, orders: Sequence[int], labelling: Labelling, *, kept_only: bool = True) -> Sheet:
    if not orders:
        raise CompfeatError(f"No level is in the range asked for: the last is {findings.hierarchy.orders[-1]}.")
    panes, everything = [], []
    for order in orders:
        ranks = findings.ranks(
            order, kept_only=kept_only, hide_plain=labelling.hide_plain, min_stability=labelling.min_stability
        )
        refs = [Ref(order, rank) for rank in ranks.tolist()]
        title, top = level_title(findings, order), labelling.top * (order > 1)  # the states have no ranking
        if not findings.hierarchy.level(order).kept.any():
            title += f". {findings.hierarchy.why_empty(order)}"
        elif 0 < top < len(refs):
            title += f"; the best {top:,}"
        panes.append(tiles(findings, title, refs[: top or None], labelling))
        everything += refs
    title = f"{'Kept' if kept_only else 'Suspicious'} compositions of {findings.run.name}"
    return Sheet(title, key(findings, labelling), tuple(panes), table=table(findings, everything))


def selection_sheet(findings: Findings, refs: Sequence[Ref], labelling: Labelling) -> Sheet:
    pane = tiles(findings, "", refs, labelling, with_order=True)
    return Sheet(f"Compositions of {findings.run.name}", key(findings, labelling), (pane,), table=table(findings, refs))


def member_tiles(findings: Findings, ref: Ref) -> Tiles:
    family = findings.hierarchy.members(ref)
    title = f"{findings.name(ref)}: {format_count(len(family), 'member')}"
    return Tiles(title, tuple(findings.hierarchy.glyph(member) for member in family))


def members_sheet(findings: Findings, refs: Sequence[Ref]) -> Sheet:
    hierarchy = findings.hierarchy
    caption = f"A family is counted as one, under these symmetries: {', '.join(hierarchy.alphabet.symmetry)}."
    rows = tuple(
        (ref.order, ref.rank + 1, str(labelled_cells(hierarchy.cells(member), hierarchy)))
        for ref in refs
        for member in hierarchy.members(ref)
    )
    panes = tuple(member_tiles(findings, ref) for ref in refs)
    return Sheet("Members of families", caption, panes, table=Table(("order", "rank", "cells"), rows))


def tree_sheet(findings: Findings, ref: Ref, labelling: Labelling) -> Sheet:
    """A row for each depth of its parts, down to single patches."""
    panes: list[Tiles] = []
    row, everything = [ref], []
    while row:
        title = ("The composition", "Its parts", "Their parts")[min(len(panes), 2)]
        panes.append(tiles(findings, title, row, labelling, with_order=True))
        everything += row
        row = [part for whole in row for part in findings.hierarchy.parts(whole)]
    title = f"How composition {findings.name(ref)} is built"
    return Sheet(title, key(findings, labelling), tuple(panes), table=table(findings, everything))


def table(findings: Findings, refs: Sequence[Ref]) -> Table:
    columns = ["order", "rank", "status", "score", "probability", "chance", "expected_count", "probable_noise"]
    columns += ["parts", "pruned_by", "cells", *(["held_out_score", "holds_up"] if findings.validation else [])]
    columns += ["stability"] * bool(findings.stability)
    hierarchy = findings.hierarchy

    def row(ref: Ref) -> Row:
        level, rank = hierarchy.level(ref.order), ref.rank
        count = float(level.expected_count[rank])
        numbers = [float(values[rank]) for values in (level.score, level.probability, level.chance)]
        # Spreadsheets would read "4:7" as a time of day.
        parts = " and ".join(f"level {part.order} rank {part.rank + 1}" for part in hierarchy.parts(ref))
        rival = int(level.rival[rank]) + 1 or ""
        cells = str(labelled_cells(level.cells[rank], hierarchy))
        held_out = (findings.held_out(ref) or ("", "")) if findings.validation else ()
        stable = [float(findings.stability[ref.order][rank])] if findings.stability else []
        place = (ref.order, rank + 1, findings.fate(ref))
        return (*place, *numbers, count, bool(level.probable_noise[rank]), parts, rival, cells, *held_out, *stable)

    return Table(tuple(columns), LazyRows(lambda: map(row, refs)))
