"""The model's turn (Harrison 2005, section 3.8): it learns the last level, then explains what it can of the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.contexts import Active, context_tree, contexts_of
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.pieces import sampled_spans, span_positions
from compfeat_core.compositions.equations import deviance_of, probability_of, score_of
from compfeat_core.compositions.families import pooled, side_by_side
from compfeat_core.compositions.grids import all_grids
from compfeat_core.compositions.hierarchy import Explained, Level, Terms
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.predicting import CELLS_PER_BATCH, Band, ChanceModel, predicted_counts
from compfeat_core.compositions.ranking import reranked
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import blocks, serial_blas

STANDARD_ERRORS = 3
"""A good model leaves half of all candidates a little above it by luck, so to beat it is to lie this far above."""
MAX_CONTEXTS = 256
SAMPLE_ACTIVATIONS = 10_000_000
"""Cells times states. A larger corpus is sampled evenly."""
FITTING_GROUPS = 8
RIDGE = 0.1
MAX_STEPS, MAX_STEP = 30, 4.0
SETTLED = 1.0
"""Twice the nats that one more step could save a state, over the whole sample."""
SHOWN = 60

Batch = tuple[Active, np.ndarray, np.ndarray]
"""Some cells' new contexts, and (cells, states) their log odds so far and their activations."""


def against_model(levels: Sequence[Level], level: Level, layer: Layer, job: Job) -> Level:
    """Those of an unsparsened level that also beat the model of the `levels` below, scored against that."""
    layer = all_grids(layer)
    level = replace(level, terms=(terms := _fit_terms(levels, layer, job)))
    # Where the fit saw only a sample, its own error outweighs that of the count.
    seen = terms.fitted / int(layer.grid_shapes.prod(axis=1).sum())

    def beats(chance: np.ndarray) -> np.ndarray:
        deviance = deviance_of(level.probability, chance, level.positions * seen)
        return ((level.probability > chance) & (deviance > STANDARD_ERRORS**2))[level.heads]

    clear, counts = beats(level.chance), np.zeros(len(level))
    if clear.any():
        (counts[clear],) = predicted_counts([*levels, level], np.flatnonzero(clear), layer, job)
    predicted = probability_of(pooled(counts, level.heads), level.positions)
    chance = np.maximum(level.chance, predicted)
    left = clear & beats(chance)

    gone = np.flatnonzero(clear & ~left & level.listed)
    before = level.score[clear & level.listed].sum()
    after = score_of(level.probability, chance)[left & level.listed].sum()
    numbers = np.column_stack([level.probability, level.chance, predicted])[gone[:SHOWN]]
    explained = Explained(len(gone), float(1 - after / before) if before else 0.0, level.cells[gone[:SHOWN]], numbers)
    return replace(reranked(level, chance, left), explained=explained)


def _fit_terms(levels: Sequence[Level], layer: Layer, job: Job) -> Terms:
    """For the contexts of the last level's best compositions, kept or not, with the earlier terms held fixed."""
    last, model = side_by_side(levels[-1])[0], ChanceModel.of(levels)
    contexts = contexts_of(last.cells)
    contexts = contexts[np.sort(np.unique(contexts, axis=0, return_index=True)[1])[:MAX_CONTEXTS]]
    tree, task = context_tree(contexts), f"Updating the model with level {last.order}"

    def batches(spans: np.ndarray) -> list[Batch]:
        found = []
        for image, first, stop in spans.tolist():
            job.check()
            band = Band.of(layer, image, first, stop, last.order - 1)
            odds = model.log_odds(band)
            found += [(band.active(tree, cut), odds[cut], band.own[cut]) for cut in blocks(len(odds), CELLS_PER_BATCH)]
        return found

    job.report(task)
    spans = sampled_spans(layer.grid_shapes, SAMPLE_ACTIVATIONS // layer.states)
    groups = list(job.map(batches, np.array_split(spans, min(FITTING_GROUPS, len(spans)))))
    weights = np.zeros((len(contexts) + 1, layer.states))
    if last.order == 2:
        probability = levels[0].probability.clip(1e-9, 1 - 1e-9)
        weights[-1] = np.log(probability / (1 - probability))
    weights = _newton(groups, weights, job, task)
    return Terms(contexts, weights.astype(np.float32), int(span_positions(spans, layer.grid_shapes).sum()))


@serial_blas()
def _newton(groups: list[list[Batch]], start: np.ndarray, job: Job, task: str) -> np.ndarray:
    """Weights (k, states) from a start, by Newton's method for each state. A step that does harm is halved."""
    count, states = start.shape
    weights, step, least = start, np.zeros_like(start), np.full(states, np.inf)

    def slopes(group: list[Batch]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sums = np.zeros(states), np.zeros((count, states)), np.zeros((count, count, states))
        for batch in group:
            kernels.contexts.add_logistic_slopes(*batch, weights + step, *sums)
        return sums

    for _ in range(MAX_STEPS):
        job.report(task)
        moved = weights + step - start
        loss, gradient, hessian = RIDGE / 2 * (moved**2).sum(axis=0), -RIDGE * moved, RIDGE * np.eye(count)[..., None]
        for more in job.map(slopes, groups):
            loss, gradient, hessian = loss + more[0], gradient + more[1], hessian + more[2]
        better = loss <= least
        weights, least = weights + step * better, np.minimum(loss, least)
        newton = np.linalg.solve(hessian.T, gradient.T[..., None])[..., 0].T
        if ((newton * gradient).sum(axis=0) < SETTLED).all():
            break
        step = np.where(better, newton * MAX_STEP / np.maximum(abs(newton).max(axis=0), MAX_STEP), step / 2)
    return weights
