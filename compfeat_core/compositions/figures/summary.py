"""A hierarchy in words and numbers: as JSON, as the terminal's table, and one composition at a time."""

import math
from collections.abc import Iterator

import numpy as np

from compfeat_core.compositions.equations import ROUNDING, cell_places, pixel_distances
from compfeat_core.compositions.hierarchy import NOISE_COUNT, Hierarchy, Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.validation import Validation
from compfeat_core.pipeline import Data
from compfeat_core.text import format_count, format_number


def hierarchy_summary(hierarchy: Hierarchy, validation: Validation | None) -> Data:
    """The levels above the first, with their kept compositions, as JSON."""
    levels = []
    for index, level in enumerate(hierarchy.levels[1:], 1):
        kept, counts = [], level.expected_count
        for rank in level.kept_ranks.tolist():
            entry = {
                "cells": hierarchy.labelled(level.cells[rank]),
                "probability": float(level.probability[rank]),
                "score": float(level.score[rank]),
                "expected_count": float(counts[rank]),
                "rank": rank + 1,
            }
            if level.family is not None:
                family = level.cells[level.family == rank]
                entry["members"] = [hierarchy.labelled(cells) for cells in family]
            if validation:
                entry["held_out_score"] = float(validation.scores[index][rank])
                entry["holds_up"] = bool(validation.holds_up[index][rank])
            kept.append(entry)
        notes: Data = {"stale": True} if index >= hierarchy.current else {}
        if level.explained:
            notes |= {"explained_away": level.explained.count, "explained_score": level.explained.score_share}
        if not kept:
            notes["why_empty"] = hierarchy.why_empty(level.order)
        levels.append(
            {"order": level.order, "candidates": level.candidates, "suspicious": level.families, "kept": kept} | notes
        )
    return {"levels": levels} | ({"stopped": hierarchy.stopped} if hierarchy.stopped else {})


def table_lines(data: Data) -> Iterator[str]:
    """The terminal's table of the levels, from that JSON."""
    tested = any("holds_up" in each for level in data["levels"] for each in level["kept"])
    headings = ["level", "candidates", "suspicious", "kept", "probable noise", "best score", *["hold up"] * tested]
    headings += ["explained away"] * any("explained_away" in level for level in data["levels"])
    yield "\n" + "  ".join(headings)
    for level in data["levels"]:
        kept = level["kept"]
        noise = sum(each["expected_count"] < NOISE_COUNT for each in kept)
        cells = [f"{n:,}" for n in (level["order"], level["candidates"], level["suspicious"], len(kept), noise)]
        cells += [format_number(kept[0]["score"]) if kept else "-"]
        cells += [f"{sum(each.get('holds_up', 0) for each in kept):,}"] * tested
        cells += [f"{level['explained_away']:,}" if "explained_away" in level else "-"]
        line = "  ".join(cell.rjust(len(heading)) for cell, heading in zip(cells, headings, strict=False))
        yield line + ("  (stale)" if level.get("stale") else "") + (f"  {level['why_empty']}" if not kept else "")
    if "stopped" in data:
        yield data["stopped"]


def facts(result: SearchResult, ref: Ref) -> list[tuple[str, str]]:
    """A composition's numbers, as pairs of a name and a text."""
    level = result.hierarchy.level(ref.order)
    probability, chance = level.probability[ref.rank], level.chance[ref.rank]
    count = level.expected_count[ref.rank]
    rows = [("Probability", format_number(probability))]
    if ref.order > 1:
        rows += [("By the model" if level.terms else "By chance", format_number(chance))]
        rows += [("Above chance", f"{format_number(probability / chance)}×" if chance else "–")]
        rows += [("Score", f"{format_number(level.score[ref.rank])} bits")]
    rows.append(
        ("Expected count", format_number(count) + (", probably noise" if level.probable_noise[ref.rank] else ""))
    )
    if level.family is not None:
        rows.append(("Family", format_count(len(result.hierarchy.members(ref)), "member")))
    if held_out := result.held_out(ref):
        unproven = f"unproven by {format_count(int(result.run.split.held_out.sum()), 'image')}"
        rows.append(("Held-out score", f"{format_number(held_out[0])}, {'holds up' if held_out[1] else unproven}"))
    if result.stability:
        rows.append(("Stability", f"{result.stability[ref.order][ref.rank]:.0%} of runs"))
    return rows


def fate(result: SearchResult, ref: Ref) -> str:
    """Why it was kept or dropped."""
    hierarchy, settings = result.hierarchy, result.hierarchy.settings
    if same := result.variants.get(ref):
        return f"Kept, but it is only {same.name} with plain cells attached."
    if ref.order == 1:
        return f"{result.maker.state_noun} {hierarchy.alphabet.labels[ref.rank]} of the first layer."
    if rival := result.rival(ref):
        distance = hierarchy.level(ref.order).distance[ref.rank]
        if settings.sparsen == "statistical":
            why = f"fires alike: similarity {format_number(1 - distance)}, above {settings.similarity:g}"
        else:
            radius = settings.radius_for(hierarchy.alphabet.stride)
            why = f"lies at distance {format_number(distance)}, within the radius {radius}"
        return f"Pruned: {rival.name} ranks better and {why}."
    if result.fate(ref) == "too rare":
        return f"Dropped: it is expected fewer than {settings.min_count:g} times."
    if result.fate(ref) != "kept" and settings.search == "doubling":
        return "Dropped: each of its parts has a better use."
    if settings.search == "doubling":
        return "Kept: the best use of one of its parts."
    return "Kept: no better-ranked composition is its neighbour."


def worked_example(result: SearchResult, ref: Ref) -> Iterator[str]:
    """Paragraphs that take one composition through equations 7, 10 and 11."""
    hierarchy, name = result.hierarchy, ref.name
    level = hierarchy.level(ref.order)
    probability, chance = level.probability[ref.rank], level.chance[ref.rank]
    count, positions = format_number(level.expected_count[ref.rank]), f"{level.positions[ref.rank]:,}"
    counting = f"**Count it** (equation 7). It fits at {positions} positions, and its expected count is {count}:"
    if ref.order == 1:
        yield from (f"## State {name}", counting, f"> P = {count} / {positions} = {format_number(probability)}")
        return
    yield f"## Why {name} is {'kept' if level.kept[ref.rank] else 'dropped'}"
    yield from (counting, f"> P(ab) = {count} / {positions} = {format_number(probability)}")
    a, b = hierarchy.parts(ref)
    times = " × ".join(format_number(hierarchy.level(part.order).probability[part.rank]) for part in (a, b))
    yield f"**Compare it with chance** (equation 10). Its parts are a = {a.name} and b = {b.name}:"
    by_parts = math.prod(hierarchy.level(part.order).probability[part.rank] for part in (a, b))
    yield f"> P(a) × P(b) = {times} = {format_number(by_parts)}"
    if chance > by_parts * (1 + ROUNDING):
        rivals = ["the model of the levels below"] * bool(level.terms) + ["shuffling the pixels"] * hierarchy.controlled
        yield f"{' or '.join(rivals).capitalize()} makes it more often than that: {format_number(chance)}."
    if not probability > chance > 0:  # as in a hierarchy that was applied to other images
        yield "On these images it is not suspicious."
        return
    ratio = format_number(probability / chance)
    yield f"It occurs {ratio} times as often as that, so it is suspicious."
    yield f"**Score it** (section 3.5.2), which ranks it among the {level.families:,} suspicious ones of its level:"
    yield f"> r = {format_number(probability)} × log₂ {ratio} = {format_number(level.score[ref.rank])} bits"
    yield from _sparsening(result, ref)


def _sparsening(result: SearchResult, ref: Ref) -> Iterator[str]:
    hierarchy, settings = result.hierarchy, result.hierarchy.settings
    level = hierarchy.level(ref.order)
    better = (level.heads < ref.rank) & (level.expected_count >= settings.min_count)
    rivals = np.flatnonzero(level.heads == level.rival[ref.rank] if result.rival(ref) else better)
    by_pixels = settings.declared()["radius"].when(settings) and result.fate(ref) in ("kept", "pruned")
    if by_pixels and not len(rivals):
        yield "**Sparsen.** It ranks first, so nothing can prune it."
        return
    if not by_pixels:
        yield f"**Sparsen.** {fate(result, ref)}"
        return
    own = level.cells[[ref.rank]]
    distances = pixel_distances(own.repeat(len(rivals), axis=0), level.cells[rivals], hierarchy.alphabet, settings)
    nearest, distance = int(rivals[distances.argmin()]), float(distances.min())
    unmatched = ref.order - len(np.intersect1d(*cell_places(level.cells[[ref.rank, nearest]])))
    twice, radius = settings.sparsen != "printed", settings.radius_for(hierarchy.alphabet.stride)
    differing = round(distance * ref.order - (1 + twice) * settings.penalty * unmatched, 9) + 0.0
    other, kept = hierarchy.head(Ref(ref.order, nearest)).name, level.kept[ref.rank]
    yield (
        f"**Sparsen** (equation 11). {'The nearest that ranks better is' if kept else 'It ranks below'} {other}. "
        f"Counted in patches, their pixels differ by {format_number(differing)}, and they fail to overlap in "
        f"{unmatched} of {ref.order} cells:"
    )
    penalty = f"{'2 × ' * twice}{settings.penalty} × {unmatched}"
    yield f"> ({format_number(differing)} + {penalty}) / {ref.order} = {format_number(distance)}"
    yield (
        f"That is not below the radius, {radius}, so nothing better can stand in for it."
        if kept
        else f"That is below the radius, {radius}, so it is pruned as a near-copy."
    )
