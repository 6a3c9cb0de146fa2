"""A hierarchy as JSON and as the table that the command line prints; and one composition in words."""

from collections.abc import Iterator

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
            radius = settings.radius_for(hierarchy.alphabet.pictures.shape[1])
            why = f"lies at distance {format_number(distance)}, within the radius {radius}"
        return f"Pruned: {rival.name} ranks better and {why}."
    if result.fate(ref) == "too rare":
        return f"Dropped: it is expected fewer than {settings.min_count:g} times."
    if result.fate(ref) != "kept" and settings.search == "doubling":
        return "Dropped: each of its parts has a better use."
    if settings.search == "doubling":
        return "Kept: the best use of one of its parts."
    return "Kept: no better-ranked composition is its neighbour."
