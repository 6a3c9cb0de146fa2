"""Chance under a model of the lower levels (Harrison 2005, section 3.8), which explains away what it can of the next.

The model gives each state's activation in a cell from the cells before it, in raster order. A composition's predicted
count is its count with the last cell's activation replaced by that prediction, so nothing has to be sampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree, context_tree, contexts_of
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.counter import Counter, Counts, MapRecipes
from compfeat_core.compositions.engine.pieces import sampled_spans, span_positions
from compfeat_core.compositions.equations import deviance_of, probability_of, score_of
from compfeat_core.compositions.families import group_by_family, sum_by_family
from compfeat_core.compositions.hierarchy import Explained, Level, Terms
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.ranks import rerank
from compfeat_core.runtime.job import Job, blocks, serial_blas

CELLS_PER_BATCH = 4096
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


@dataclass(frozen=True, eq=False)
class Band:
    """Some rows of an image, after the rows above them that contexts read."""

    activations: np.ndarray
    """(cells, states) float32."""
    numbers: np.ndarray
    """(rows, columns) uint32: each cell's place in those."""
    above: int

    @classmethod
    def of(cls, layer: Layer, grid: int, first: int, stop: int, reach: int) -> "Band":
        """Rows `first` up to `stop` of a grid, after at most `reach` rows above them."""
        above, columns = min(reach, first), int(layer.counted_shapes[grid, 1])
        rows = above + stop - first
        painted = np.empty((layer.states, rows, columns + 1), np.float32)[:, :, :columns]  # strided, as in counting
        layer.paint(grid, first - above, painted)
        numbers = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)
        return cls(np.moveaxis(painted, 0, 2).copy().reshape(-1, layer.states), numbers, above)

    @property
    def own(self) -> np.ndarray:
        """(cells, states), without the rows above."""
        return self.activations[self.above * self.numbers.shape[1] :]

    def active(self, tree: ContextTree, cells: slice) -> Active:
        """The contexts of some of its own cells."""
        sites = np.column_stack(np.divmod(self.numbers[self.above :].ravel()[cells].astype(int), self.numbers.shape[1]))
        active = Active.with_room(len(sites), int(tree.context.max(initial=-1)) + 1)
        kernels.contexts.find_contexts(self.numbers, self.activations, tree, sites, active)
        return active.trimmed()


@dataclass(frozen=True, eq=False)
class ChanceModel:
    """A logistic regression for each state, on the contexts of some levels."""

    base: np.ndarray
    """(states,) float32 log odds."""
    tree: ContextTree
    weights: np.ndarray
    """(contexts, states) float32."""

    @classmethod
    def of(cls, levels: Sequence[Level]) -> "ChanceModel":
        """The one that judged the last of the levels."""
        terms: list[Terms] = [level.terms for level in levels if level.terms]
        states = len(levels[0])
        base = sum((each.weights[-1] for each in terms), np.zeros(states, np.float32))
        weights = np.vstack([np.zeros((0, states), np.float32), *(each.weights[:-1] for each in terms)])
        return cls(base, context_tree(cells for each in terms for cells in each.contexts), weights.astype(np.float32))

    @property
    def reach(self) -> int:
        """How many rows above a cell its contexts read."""
        return -int(self.tree.row.min(initial=0))

    def log_odds(self, band: Band) -> np.ndarray:
        """(cells, states) float32, for the band's own cells."""
        odds = np.tile(self.base, (len(band.own), 1))
        for cells in blocks(len(odds), CELLS_PER_BATCH):
            kernels.contexts.add_weights(odds[cells], band.active(self.tree, cells), self.weights)
        return odds


@dataclass(frozen=True, eq=False)
class PredictedCounts(Counts):
    """Counts whose first maps are a layer's states, and then as many again: the model's predictions of them."""

    model: ChanceModel

    def paint(self, layer: Layer, grid: int, first_row: int, out: np.ndarray) -> None:
        band = Band.of(layer, grid, first_row, first_row + out.shape[1], self.model.reach)
        predicted = 1 / (1 + np.exp(np.minimum(-self.model.log_odds(band), 80)))
        out[:] = np.hstack([band.own, predicted]).T.reshape(out.shape)


def predicted_counts(levels: Sequence[Level], chosen: np.ndarray, counter: Counter) -> np.ndarray:
    """(..., k) as the counter gives them, for the chosen (n,) of the last level; 0 if no model judged it."""
    level, states = levels[-1], counter.layer.states
    if not level.terms or not chosen.any():
        return np.zeros((len(counter.shards), chosen.sum()) if counter.apart else chosen.sum())
    parts = MapRecipes(levels, level.parts[chosen])
    last_cells = np.concatenate([each.cells[:, -1, :2] for each in levels])[parts.made]
    # Every map has a twin whose last cell is predicted: the states come first, then their twins, and so for the rest.
    maps = np.arange(len(last_cells))
    own = np.where(maps < states, maps, maps + states)
    twin = np.where(maps < states, maps + states, maps + len(maps))

    def renumbered(operands: np.ndarray, *, predicted: bool) -> np.ndarray:
        ends = (last_cells[operands[:, :, 0]] + operands[:, :, 1:]) @ (level.order, 1)
        holds_last = predicted & (ends == ends.max(axis=1, keepdims=True))
        result = operands.copy()
        result[:, :, 0] = np.where(holds_last, twin[operands[:, :, 0]], own[operands[:, :, 0]])
        return result

    recipes = np.concatenate([renumbered(parts.recipes, predicted=each) for each in (False, True)])
    pairs = renumbered(parts.operands(level.parts[chosen]), predicted=True)
    tally = PredictedCounts(2 * states, recipes, level.order - 1, pairs, ChanceModel.of(levels))
    return counter.count(tally, f"Predicting level {level.order}")[..., tally.states :]


def against_model(levels: Sequence[Level], level: Level, counter: Counter) -> Level:
    """Those of an unsparsened level that also beat the model of the `levels` below, scored against that."""
    level = replace(level, terms=(terms := _fit_terms(levels, counter.layer, counter.job)))
    # Where the fit saw only a sample, its own error outweighs that of the count.
    seen = terms.fitted / int(counter.layer.counted_shapes.prod(axis=1).sum())

    def beats(chance: np.ndarray) -> np.ndarray:
        deviance = deviance_of(level.probability, chance, level.positions * seen)
        return ((level.probability > chance) & (deviance > STANDARD_ERRORS**2))[level.heads]

    clear, counts = beats(level.chance), np.zeros(len(level))
    counts[clear] = predicted_counts([*levels, level], clear, counter)
    predicted = probability_of(sum_by_family(counts, level.heads), level.positions)
    chance = np.maximum(level.chance, predicted)
    left = clear & beats(chance)

    gone = np.flatnonzero(clear & ~left & level.listed)
    before = level.score[clear & level.listed].sum()
    after = score_of(level.probability, chance)[left & level.listed].sum()
    numbers = np.column_stack([level.probability, level.chance, predicted])[gone[:SHOWN]]
    explained = Explained(len(gone), float(1 - after / before) if before else 0.0, level.cells[gone[:SHOWN]], numbers)
    return replace(rerank(level, chance, left), explained=explained)


def _fit_terms(levels: Sequence[Level], layer: Layer, job: Job) -> Terms:
    """For the contexts of the last level's best compositions, kept or not, with the earlier terms held fixed."""
    last, model = group_by_family(levels[-1])[0], ChanceModel.of(levels)
    contexts = contexts_of(last.cells)
    contexts = contexts[np.sort(np.unique(contexts, axis=0, return_index=True)[1])[:MAX_CONTEXTS]]
    tree, task = context_tree(contexts), f"Updating the model with level {last.order}"

    def batches(spans: np.ndarray) -> list[Batch]:
        found = []
        for grid, first, stop in spans.tolist():
            job.check()
            band = Band.of(layer, grid, first, stop, last.order - 1)
            odds = model.log_odds(band)
            found += [(band.active(tree, cut), odds[cut], band.own[cut]) for cut in blocks(len(odds), CELLS_PER_BATCH)]
        return found

    job.report(task)
    spans = sampled_spans(layer.counted_shapes, SAMPLE_ACTIVATIONS // layer.states)
    groups = list(job.map(batches, np.array_split(spans, min(FITTING_GROUPS, len(spans)))))
    weights = np.zeros((len(contexts) + 1, layer.states))
    if last.order == 2:
        probability = levels[0].probability.clip(1e-9, 1 - 1e-9)
        weights[-1] = np.log(probability / (1 - probability))
    weights = _newton(groups, weights, job, task)
    return Terms(contexts, weights.astype(np.float32), int(span_positions(spans, layer.counted_shapes).sum()))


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
