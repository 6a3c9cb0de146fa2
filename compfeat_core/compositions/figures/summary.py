"""A hierarchy as JSON, and as the table that the command line prints."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.compositions.hierarchy import NOISE_COUNT, Hierarchy
from compfeat_core.compositions.validation import Validation
from compfeat_core.pipeline import Data
from compfeat_core.text import format_number


def hierarchy_summary(hierarchy: Hierarchy, validation: Validation | None) -> Data:
    levels = []
    for index, level in enumerate(hierarchy.levels[1:], 1):
        kept, counts = [], level.expected_count
        for rank in level.kept_ranks.tolist():
            entry = {
                "cells": labelled_cells(level.cells[rank], hierarchy),
                "probability": float(level.probability[rank]),
                "score": float(level.score[rank]),
                "expected_count": float(counts[rank]),
                "rank": rank + 1,
            }
            if level.family is not None:
                family = level.cells[level.family == rank]
                entry["members"] = [labelled_cells(cells, hierarchy) for cells in family]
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


def labelled_cells(cells: np.ndarray, hierarchy: Hierarchy) -> list[list[int]]:
    """Row, column and code (or unit number) for cells (order, 3)."""
    return [[row, column, int(hierarchy.alphabet.labels[state])] for row, column, state in cells.tolist()]


def table_lines(data: Data) -> Iterator[str]:
    tested = any("holds_up" in each for level in data["levels"] for each in level["kept"])
    headings = ["order", "candidates", "suspicious", "kept", "probable noise", "best score", *["hold up"] * tested]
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
