"""How often the model of the levels below expects a composition.

The model gives each state's activation in a cell from the cells before it, in raster order. A composition's predicted
count is its count with the last cell's activation replaced by that prediction, so nothing has to be sampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree, context_tree
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.cluster import counter_for
from compfeat_core.compositions.engine.counting import Counts
from compfeat_core.compositions.engine.parts import parts_for
from compfeat_core.compositions.hierarchy import Alphabet, Level, Terms
from compfeat_core.compositions.layer import Layer, Phase
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import blocks

CELLS_PER_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Band:
    """Some rows of an image, after the rows above them that contexts read."""

    activations: np.ndarray
    """(cells, states) float32."""
    numbers: np.ndarray
    """(rows, columns) uint32: each cell's place in those."""
    above: int

    @classmethod
    def of(cls, layer: Layer, image: int, first: int, stop: int, reach: int) -> "Band":
        above, columns = min(reach, first), int(layer.grid_shapes[image, 1])
        rows = above + stop - first
        painted = np.empty((layer.states, rows, columns + 1), np.float32)[:, :, :columns]  # strided, as in counting
        layer.paint(image, first - above, painted)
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
        return -int(self.tree.row.min(initial=0))

    def log_odds(self, band: Band) -> np.ndarray:
        """(cells, states) float32, for the band's own cells."""
        odds = np.tile(self.base, (len(band.own), 1))
        for cells in blocks(len(odds), CELLS_PER_BATCH):
            kernels.contexts.add_weights(odds[cells], band.active(self.tree, cells), self.weights)
        return odds


@dataclass(frozen=True, eq=False)
class PredictedLayer(Layer):
    """A layer's states, and then as many again: the model's predictions of them."""

    source: Layer
    model: ChanceModel

    @property
    def alphabet(self) -> Alphabet:
        return self.source.alphabet

    @cached_property
    def states(self) -> int:
        return 2 * self.source.states

    @property
    def image_shapes(self) -> np.ndarray:
        return self.source.image_shapes

    @property
    def grid_shapes(self) -> np.ndarray:
        return self.source.grid_shapes

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        out = np.empty((self.states, *self.grid_shapes[image]), np.float32)
        self.paint(image, 0, out)
        return out

    def paint(self, image: int, first_row: int, out: np.ndarray) -> None:
        band = Band.of(self.source, image, first_row, first_row + out.shape[1], self.model.reach)
        predicted = 1 / (1 + np.exp(np.minimum(-self.model.log_odds(band), 80)))
        out[:] = np.hstack([band.own, predicted]).T.reshape(out.shape)

    def subset(self, images: Sequence[int]) -> "PredictedLayer":
        return replace(self, source=self.source.subset(images))

    def portion(self, images: Sequence[int]) -> Any:
        return self.source.portion(images)

    def with_portion(self, portion: Any) -> "PredictedLayer":
        return replace(self, source=self.source.with_portion(portion))


def predicted_counts(
    levels: Sequence[Level], ranks: np.ndarray, layer: Layer, job: Job, units: list[np.ndarray] | None = None
) -> np.ndarray:
    """(units, len(ranks)) for some compositions of the last level. By default the whole layer is one unit."""
    level, states = levels[-1], layer.states
    parts = parts_for(levels, level.parts[ranks, :, :2])
    by_order = {each.order: each for each in levels}
    last_cells = np.array([by_order[order].cells[rank, -1, :2] for order, rank in parts.refs.tolist()])
    # Every map has a twin whose last cell is predicted: the states come first, then their twins, and so for the rest.
    maps = np.arange(len(parts.refs))
    own = np.where(maps < states, maps, maps + states)
    twin = np.where(maps < states, maps + states, maps + len(maps))

    def renumbered(operands: np.ndarray, *, predicted: bool) -> np.ndarray:
        ends = (last_cells[operands[:, :, 0]] + operands[:, :, 1:]) @ (level.order, 1)
        holds_last = predicted & (ends == ends.max(axis=1, keepdims=True))
        result = operands.copy()
        result[:, :, 0] = np.where(holds_last, twin[operands[:, :, 0]], own[operands[:, :, 0]])
        return result

    recipes = np.concatenate([renumbered(parts.recipes, predicted=each) for each in (False, True)])
    tally = Counts(recipes, level.order - 1, 0, renumbered(parts.operands(level.parts[ranks]), predicted=True))
    task = f"Predicting level {level.order}"
    with counter_for(PredictedLayer(layer, ChanceModel.of(levels)), job, units) as counter:
        return np.array(list(counter.each(tally, task)) if units else [counter.total(tally, task)])
