"""Grids of compositions, and their numbers."""

from collections.abc import Sequence

from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.hierarchy import NOISE_COUNT, Ref, glyph
from compfeat_core.compositions.result import SearchResult, Which
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import LazyRows, Row, Sheet, Table, Tiles
from compfeat_core.presentation import Request
from compfeat_core.runtime.job import checkpoint
from compfeat_core.text import format_count, format_short

NOISE_MARK, FAILURE_MARK = CAUTIONS = "noise?", "unproven"


def level_title(result: SearchResult, order: int) -> str:
    """A level's heading: how many it keeps, and of how many."""
    level = result.hierarchy.level(order)
    families = "" if level.family is None else format_count(level.families, "family", "families")
    if order == 1:
        return f"Level 1: {format_count(len(level), 'state')}{families and f' in {families}'}"
    suspicious = families.replace(" ", " suspicious ") or f"{len(level):,} suspicious"
    title = f"Level {order}: {level.kept.sum():,} kept of {suspicious}"
    return f"{title} (stale)" if result.is_stale(order) else title


def label(result: SearchResult, ref: Ref, labelling: GlyphLabels, *, with_order: bool = False) -> str:
    """A few short lines. The marks of probable noise and of failing on held-out images cannot be turned off."""
    checkpoint()
    level = result.hierarchy.level(ref.order)
    lines = []
    if labelling.label_rank:
        lines.append(ref.name if with_order else f"#{ref.rank + 1}")
        if ref.order == 1 and not with_order:
            lines[0] += f" ({result.hierarchy.alphabet.labels[ref.rank]})"
    if labelling.label_score:
        score, probability = format_short(level.score[ref.rank]), format_short(level.probability[ref.rank])
        lines.append(score if ref.order > 1 else f"p {probability}")
    if labelling.label_count:
        lines.append(f"×{format_short(level.expected_count[ref.rank])}")
    held_out = result.held_out(ref)
    if held_out and labelling.label_score:
        lines.append(f"h {format_short(held_out[0])}")
    if result.stability and labelling.label_score:
        lines.append(f"in {result.stability[ref.order][ref.rank]:.0%}")
    if level.probable_noise[ref.rank]:
        lines.append(NOISE_MARK)
    elif held_out and not held_out[1]:
        lines.append(FAILURE_MARK)
    return "\n".join(lines)


def label_key(result: SearchResult, labelling: GlyphLabels) -> str:
    """What the labels mean."""
    shown = {
        "rank among the suspicious": labelling.label_rank,
        "score in bits": labelling.label_score,
        "× expected count": labelling.label_count,
        "h, the score on held-out images": labelling.label_score and result.validation,
        "the share of a sweep's runs that keep it": labelling.label_score and result.stability,
    }
    meanings = "; ".join(meaning for meaning in shown if shown[meaning])
    text = f"Labels: {meanings}. " if meanings else ""
    text += f"Pale blue cells are unused. “{NOISE_MARK}”: expected under {NOISE_COUNT} times, so probably noise."
    if symmetry := result.hierarchy.alphabet.symmetry:
        text += f" Each glyph stands for its family under these symmetries: {', '.join(symmetry)}."
    if result.validation:
        text += f" “{FAILURE_MARK}”: not significant on the held-out images, which may just be too few."
    return text


def glyph_tiles(
    result: SearchResult, title: str, refs: Sequence[Ref], labelling: GlyphLabels, with_order: bool = False
) -> Tiles:
    """The glyphs of some compositions, with their labels."""
    return Tiles(
        title,
        tuple(result.hierarchy.glyph(ref) for ref in refs),
        tuple(label(result, ref, labelling, with_order=with_order) for ref in refs),
        dimmed=tuple(result.is_doubtful(ref) for ref in refs),
    )


def levels_sheet(result: SearchResult, orders: Sequence[int], labelling: GlyphLabels, which: Which = "kept") -> Sheet:
    """A grid of glyphs for each of some levels, and a table of them all."""
    if not orders:
        raise CompfeatError(f"No level is in the range asked for: the last is {result.hierarchy.orders[-1]}.")
    panes, everything = [], []
    for order in orders:
        ranks = result.ranks(order, which, labelling.hide_plain, labelling.min_stability)
        refs = [Ref(order, rank) for rank in ranks.tolist()]
        title, top = level_title(result, order), labelling.top * (order > 1)  # the states have no ranking
        if not result.hierarchy.level(order).kept.any():
            title += f". {result.hierarchy.why_empty(order)}"
        elif 0 < top < len(refs):
            title += f"; the best {top:,}"
        panes.append(glyph_tiles(result, title, refs[: top or None], labelling))
        everything += refs
    title = f"{which.capitalize()} compositions of {result.run.name}"
    return Sheet(title, label_key(result, labelling), tuple(panes), table=composition_table(result, everything))


def hierarchy_sheet(which: Which, result: SearchResult, request: Request) -> Sheet:
    """`levels_sheet`, for the best few of each level in a range."""
    labelling = request.settings.only(GlyphLabels)
    orders = [order for order in result.hierarchy.orders if order in labelling.orders]
    return levels_sheet(result, orders, labelling.changed(top=labelling.top_per_level), which)


def selection_sheet(result: SearchResult, request: Request) -> Sheet:
    """One grid of the selected compositions."""
    refs, labelling = result.selected(request.settings.select), request.settings.only(GlyphLabels)
    title, pane = f"Compositions of {result.run.name}", glyph_tiles(result, "", refs, labelling, with_order=True)
    return Sheet(title, label_key(result, labelling), (pane,), table=composition_table(result, refs))


def member_tiles(result: SearchResult, ref: Ref) -> Tiles:
    """The glyphs of every member of a composition's family."""
    family = result.hierarchy.members(ref)
    title = f"{ref.name}: {format_count(len(family), 'member')}"
    return Tiles(title, tuple(result.hierarchy.glyph(member) for member in family))


def members_sheet(result: SearchResult, request: Request) -> Sheet:
    """A grid for the family of each selected composition."""
    hierarchy, refs = result.hierarchy, result.selected(request.settings.select)
    caption = f"A family is counted as one, under these symmetries: {', '.join(hierarchy.alphabet.symmetry)}."
    rows = tuple(
        (ref.order, ref.rank + 1, str(hierarchy.labelled(hierarchy.cells(member))))
        for ref in refs
        for member in hierarchy.members(ref)
    )
    panes = tuple(member_tiles(result, ref) for ref in refs)
    return Sheet("Members of families", caption, panes, table=Table(("order", "rank", "cells"), rows))


def tree_sheet(result: SearchResult, request: Request) -> Sheet:
    """A row for each depth of the selected composition's parts, down to single patches."""
    ref, labelling = result.selected(request.settings.select)[-1], request.settings.only(GlyphLabels)
    row, everything, panes = [ref], [], list[Tiles]()
    while row:
        title = ("The composition", "Its parts", "Their parts")[min(len(panes), 2)]
        panes.append(glyph_tiles(result, title, row, labelling, with_order=True))
        everything += row
        row = [part for whole in row for part in result.hierarchy.parts(whole)]
    title = f"How composition {ref.name} is built"
    return Sheet(title, label_key(result, labelling), tuple(panes), table=composition_table(result, everything))


def composition_table(result: SearchResult, refs: Sequence[Ref]) -> Table:
    """The numbers of some compositions, a row for each, made only when they are read."""
    columns = ["order", "rank", "status", "score", "probability", "chance", "expected_count", "probable_noise"]
    columns += ["parts", "pruned_by", "cells", *(["held_out_score", "holds_up"] if result.validation else [])]
    columns += ["stability"] * bool(result.stability)
    hierarchy = result.hierarchy

    def row(ref: Ref) -> Row:
        level, rank = hierarchy.level(ref.order), ref.rank
        count = float(level.expected_count[rank])
        numbers = [float(values[rank]) for values in (level.score, level.probability, level.chance)]
        # Spreadsheets would read "4:7" as a time of day.
        parts = " and ".join(f"level {part.order} rank {part.rank + 1}" for part in hierarchy.parts(ref))
        rival = int(level.rival[rank]) + 1 or ""
        cells = str(hierarchy.labelled(level.cells[rank]))
        held_out = (result.held_out(ref) or ("", "")) if result.validation else ()
        stable = [float(result.stability[ref.order][rank])] if result.stability else []
        place = (ref.order, rank + 1, result.fate(ref))
        return (*place, *numbers, count, bool(level.probable_noise[rank]), parts, rival, cells, *held_out, *stable)

    return Table(tuple(columns), LazyRows(lambda: map(row, refs)))


def explained_sheet(result: SearchResult, request: Request) -> Sheet:
    """The best of each level that the model of the levels below explained away."""
    hierarchy, top, panes, rows = result.hierarchy, request.settings.top_per_level or None, [], list[Row]()
    for level in hierarchy.levels:
        if explained := level.explained:
            cells, numbers = explained.cells, explained.numbers.tolist()
            title = (
                f"Level {level.order}: {explained.count:,} of {explained.count + level.families:,} explained away, "
                f"and {explained.score_share:.0%} of the score"
            )
            labels = tuple(f"{format_short(p / parts)}×\n{format_short(p / model)}×" for p, parts, model in numbers)
            panes.append(Tiles(title, tuple(glyph(each, hierarchy.alphabet) for each in cells[:top]), labels[:top]))
            for each, three in zip(cells, numbers, strict=True):
                rows.append((level.order, *three, str(hierarchy.labelled(each))))
    caption = (
        "These occur clearly more often than their parts would by chance, but not than the model of the levels below "
        "predicts. Labels: times the parts' chance, then times the model's. Those that scored best come first."
    )
    columns = ("order", "probability", "parts_chance", "model_chance", "cells")
    return Sheet("Explained away", caption, tuple(panes), table=Table(columns, rows))


def hidden_note(result: SearchResult, order: int) -> str:
    """A sentence on the kept compositions of a level that are not distinct; empty if all are."""
    level, plain = result.hierarchy.level(order), result.hierarchy.plain(order)
    counts = {
        "plain": (level.kept & plain).sum(),
        "probably noise": (level.kept & level.probable_noise & ~plain).sum(),
        "padded with plain cells": sum(ref.order == order for ref in result.variants),
    }
    hidden = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return hidden and f"Hidden: {hidden}."
