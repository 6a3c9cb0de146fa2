"""A run as plain data: the JSON that the command line prints."""

from typing import Any

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.validation import Validation
from compfeat_core.experiment.run import Run
from compfeat_core.gray.registry import MODELS
from compfeat_core.images.corpus import Corpus

Data = dict[str, Any]
MIXTURE_FIGURES = ("p0", "alpha", "beta", "data_entropy", "model_entropy", "divergence", "converged")


def summary(run: Run) -> Data:
    """Whatever the run has computed, in the shape that docs/command-line.md gives."""
    data = corpus_summary(run.corpus) if run.coherent("images") else {"images": [], "skipped": []}
    if run.coherent("patches"):
        patches = run.patches
        data["patches"] = {"suspicious": len(patches.suspicious), "representatives": patches.representatives.tolist()}
    if run.coherent("mixture"):
        data["mixture"] = {"p": run.mixture.p.tolist()} | {name: getattr(run.mixture, name) for name in MIXTURE_FIGURES}
    if run.coherent("levels"):
        data |= hierarchy_summary(run.hierarchy, run.validation)
    if run.coherent("split") and run.split.held_out.any():
        data["held_out"] = {"images": [run.corpus.names[image] for image in np.flatnonzero(run.split.held_out)]}
    if run.coherent("model"):
        data["updated_model"] = {"orders": run.model.orders, "training_bits": list(run.model.training_bits)}
        if run.model.held_out_bits is not None:
            data["held_out"]["bits_per_pixel"] = list(run.model.held_out_bits)
    if run.coherent("vocabulary"):
        data |= run.vocabulary.summary()
    gray = {name: run.gray(name).summary() for name in MODELS if run.coherent(f"gray-{name}")}
    if run.coherent("gray-compositions"):
        gray["compositions"] = hierarchy_summary(run.value("gray-compositions"), None)
    return data | ({"gray": gray} if gray else {})


def corpus_summary(corpus: Corpus) -> Data:
    sizes = zip(corpus.names, corpus.shapes.tolist(), strict=True)
    return {
        "images": [{"name": name, "height": height, "width": width} for name, (height, width) in sizes],
        "skipped": [{"name": each.name, "reason": each.reason} for each in corpus.skipped],
    }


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
            if validation:
                entry["held_out_score"] = float(validation.scores[index][rank])
                entry["holds_up"] = bool(validation.holds_up[index][rank])
            kept.append(entry)
        notes: Data = {"stale": True} if index >= hierarchy.current else {}
        if not kept:
            notes["why_empty"] = hierarchy.why_empty(level.order)
        levels.append(
            {"order": level.order, "candidates": level.candidates, "suspicious": len(level), "kept": kept} | notes
        )
    return {"levels": levels} | ({"stopped": hierarchy.stopped} if hierarchy.stopped else {})


def labelled_cells(cells: np.ndarray, hierarchy: Hierarchy) -> list[list[int]]:
    """Row, column and code (or unit number) for cells (order, 3)."""
    return [[row, column, int(hierarchy.alphabet.labels[state])] for row, column, state in cells.tolist()]
