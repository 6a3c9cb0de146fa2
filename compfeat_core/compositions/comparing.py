"""Two runs, each scored on the other's images."""

from dataclasses import replace

import numpy as np

from compfeat_core.compositions.comparison import Comparison, compare
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

SCALE_TOLERANCE = 1.25


def compare_runs(first: Run, second: Run, job: Job) -> Comparison:
    one, other = ((Findings(run).hierarchy, PatchLayer(run.training, run.mixture)) for run in (first, second))
    comparison = compare(*one, *other, job)
    return replace(comparison, warnings=(*comparison.warnings, *_scale_warnings(first, second)))


def _scale_warnings(first: Run, second: Run) -> list[str]:
    runs = (first, second)
    rules = [(run.image_settings.max_side, run.image_settings.stroke_width) for run in runs]
    reductions = [float(np.median(run.corpus.boxes[:, 3] / run.corpus.shapes[:, 1])) for run in runs]
    sides = [float(np.median(run.corpus.shapes.max(axis=1))) for run in runs]
    by_strokes = rules[0] == rules[1] and rules[0][1] > 0
    if by_strokes or max(sides) <= SCALE_TOLERANCE * min(sides):
        return []
    sizes = [
        f"{side:,.0f} pixels{f' (reduced {by:.2g}×)' * (by > 1.05)} in {run.name}"
        for side, by, run in zip(sides, reductions, runs, strict=True)
    ]
    return [f"The scales differ: a typical longest side is {sizes[0]} and {sizes[1]}."]
