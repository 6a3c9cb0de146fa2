"""Counting compositions that were already found: on other images, and on the same images shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.compositions.chance_model import predicted_counts
from compfeat_core.compositions.engine.counter import Counts, counter_for, parts_for
from compfeat_core.compositions.engine.pieces import fitting_positions
from compfeat_core.compositions.engine.warm_up import warm_up
from compfeat_core.compositions.equations import chance_of, deviance_of, is_suspicious, probability_of, score_of
from compfeat_core.compositions.families import sum_by_family
from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.compositions.layer import GridsLayer, Layer, all_grids
from compfeat_core.compositions.ranks import box_positions, flat_numbers, rerank
from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job


@dataclass(frozen=True, eq=False)
class Recount:
    """Counts of m compositions, the levels laid end to end, in each of some units of a corpus."""

    counts: np.ndarray
    """(units, m) summed activation."""
    positions: np.ndarray
    """(units, m)"""
    parts: np.ndarray
    """(m, 2) the numbers of each one's parts; a state has itself twice."""
    states: int
    predicted: np.ndarray | None = None
    """(units, m) the counts that the model of the levels below predicts; 0 for the levels that no model judged."""
    shuffled: np.ndarray | None = None
    """(units, m) the counts in the same images with their pixels shuffled."""

    @property
    def probability(self) -> np.ndarray:
        """(m,) over all the units (equation 7)."""
        return probability_of(self.counts.sum(axis=0), self.positions.sum(axis=0))

    @property
    def parts_chance(self) -> np.ndarray:
        """(m,) the product of the two parts' probabilities."""
        probability = self.probability
        return np.concatenate([probability[: self.states], chance_of(probability, self.parts[self.states :])])

    @property
    def chance(self) -> np.ndarray:
        """(m,) the greatest of the parts' product, the model's prediction and the shuffled images' rate."""
        chance, positions = self.parts_chance, self.positions.sum(axis=0)
        for counts in self.predicted, self.shuffled:
            if counts is not None:
                rival = probability_of(counts.sum(axis=0), positions)
                chance[self.states :] = np.maximum(chance, rival)[self.states :]
        return chance

    @property
    def score(self) -> np.ndarray:
        """(m,) in bits, against that chance."""
        return score_of(self.probability, self.chance)


def rescore(hierarchy: Hierarchy, layer: Layer, job: Job, control: Layer | None = None) -> Hierarchy:
    """The same compositions, ranks and kept flags, with their numbers counted on this layer's images."""
    if not np.array_equal(layer.alphabet.pictures, hierarchy.alphabet.pictures):
        raise CompfeatError("These compositions are made of other patches than those given for the images.")
    counted = recount(hierarchy.levels, layer, job, "Counting on the other images", control=control)
    columns = [counted.probability, counted.chance, counted.score, counted.positions[0]]
    levels = [
        replace(level, probability=probability, chance=chance, score=score, positions=positions)
        for level, probability, chance, score, positions in zip(
            hierarchy.levels, *(by_level(hierarchy.levels, column) for column in columns), strict=True
        )
    ]
    return replace(hierarchy, levels=tuple(levels), controlled=control is not None)


def recount(
    levels: Sequence[Level],
    layer: Layer,
    job: Job,
    task: str,
    wanted: np.ndarray | None = None,
    units: list[np.ndarray] | None = None,
    *,
    with_chance: bool = True,
    control: Layer | None = None,
) -> Recount:
    """Count every composition, or only the wanted (m,) bool and their parts; the rest then read 0.

    `units` are arrays of spans to count apart. By default the whole corpus is one. A model's predictions take a
    pass for each level, which is spared if `with_chance` is off. `control` is the layer of the shuffled images.
    """
    warm_up(job, statistical=False)
    shuffled = None if control is None else recount(levels, control, job, task, wanted, units, with_chance=False).counts
    states, longest = layer.states, levels[-1].order
    made_of = np.concatenate([level.parts.reshape(-1, 2, 4) for level in levels])
    numbers = np.concatenate([np.arange(states).repeat(2).reshape(-1, 2), flat_numbers(levels, made_of)])
    chosen = np.ones(len(numbers), bool) if wanted is None else wanted.copy()
    chosen[numbers[chosen]] = True
    chosen[:states] = True
    starts = np.cumsum([0, *map(len, levels[:-1])])
    family = np.concatenate([start + level.heads for start, level in zip(starts, levels, strict=True)])
    chosen = sum_by_family(chosen, family)
    layer = all_grids(layer)
    if units and isinstance(layer, GridsLayer):
        units = [layer.spread(spans) for spans in units]
    parts = parts_for(levels, made_of[chosen[states:], :, :2])
    tally = Counts(parts.recipes, longest - 1, states, parts.operands(made_of[chosen[states:]]))
    with counter_for(layer, job, units) as counter:
        if units:
            sums = list(counter.each(tally, task))
            tables = [fitting_positions(spans, layer.grid_shapes, longest) for spans in units]
        else:
            sums, tables = [counter.total(tally, task)], [counter.positions(longest)]
    counts = np.zeros((len(sums), len(numbers)))
    counts[:, chosen] = sums
    positions = np.hstack([box_positions(level.cells, np.array(tables)) for level in levels])
    predicted = None
    if with_chance and any(level.terms for level in levels):
        predicted = np.zeros_like(counts)
        for place, (start, level) in enumerate(zip(starts, levels, strict=True)):
            ranks = np.flatnonzero(chosen[start : start + len(level)])
            if level.terms and len(ranks):
                predicted[:, start + ranks] = predicted_counts(levels[: place + 1], ranks, layer, job, units)
        predicted = sum_by_family(predicted, family)
    return Recount(
        sum_by_family(counts, family), sum_by_family(positions, family), numbers, states, predicted, shuffled
    )


def by_level(levels: Sequence[Level], values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Split values (m,) of the levels laid end to end into one array for each level."""
    return tuple(np.split(values, np.cumsum([len(level) for level in levels[:-1]], dtype=int)))


STANDARD_ERRORS = 4
"""By which a pair must beat the control. All else grows from pairs, so noise then keeps nothing."""


def against_control(levels: Sequence[Level], level: Level, control: Layer, job: Job) -> Level:
    """Those of an unsparsened level that are also commoner than in `control`, scored against the greater chance."""
    if not len(level):
        return level
    lower = sum(map(len, levels))
    wanted, task = np.arange(lower + len(level)) >= lower, f"Counting level {level.order} in shuffled images"
    shuffled = recount([*levels, level], control, job, task, wanted, with_chance=False).probability[lower:]
    chance = np.maximum(level.chance, shuffled)
    chosen = is_suspicious(level.probability, chance)
    if level.order == 2:
        mean, positions = (level.probability + shuffled) / 2, level.positions / control.repeats  # both counts err
        deviance = deviance_of(level.probability, mean, positions) + deviance_of(shuffled, mean, positions)
        chosen &= deviance > STANDARD_ERRORS**2
    return rerank(level, chance, chosen)
