"""Counting compositions that were already found: on other images, and on the same images shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.compositions.chance_model import predicted_counts
from compfeat_core.compositions.engine.candidates import refs_of
from compfeat_core.compositions.engine.counter import Counts, counter_for
from compfeat_core.compositions.equations import chance_of, deviance_of, is_suspicious, probability_of, score_of
from compfeat_core.compositions.families import sum_by_family
from compfeat_core.compositions.hierarchy import Hierarchy, Level, by_level, flat_numbers
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.ranks import box_positions, rerank
from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job

STANDARD_ERRORS = 4
"""By which a pair must beat the shuffled images. All else grows from pairs, so noise then keeps nothing."""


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
    columns = counted.probability, counted.chance, counted.score, counted.positions[0]
    levels, by_column = [], (by_level(hierarchy.levels, column) for column in columns)
    for level, probability, chance, score, positions in zip(hierarchy.levels, *by_column, strict=True):
        levels.append(replace(level, probability=probability, chance=chance, score=score, positions=positions))
    return replace(hierarchy, levels=tuple(levels), controlled=control is not None)


def recount(
    levels: Sequence[Level],
    layer: Layer,
    job: Job,
    task: str,
    wanted: np.ndarray | None = None,
    units: list[np.ndarray] | None = None,
    control: Layer | None = None,
) -> Recount:
    """Count every composition, or only the wanted (m,) bool and their parts; the rest then read 0.

    `units` are arrays of spans to count apart. By default the whole corpus is one. `control` is the layer of the
    shuffled images.
    """
    states, longest = layer.states, levels[-1].order
    made_of = np.concatenate([level.parts.reshape(-1, 2, 4) for level in levels])
    numbers = np.concatenate([np.arange(states).repeat(2).reshape(-1, 2), flat_numbers(levels, made_of)])
    family = np.concatenate([flat_numbers(levels, refs_of(level, level.heads)) for level in levels])
    chosen = np.ones(len(numbers), bool) if wanted is None else wanted.copy()
    chosen[numbers[chosen]] = chosen[:states] = True
    chosen = sum_by_family(chosen, family)
    tally = Counts.of(levels, made_of[chosen[states:]], longest)

    def by_family(sums: np.ndarray) -> np.ndarray:
        """(units, m) from the sums of the chosen."""
        counts = np.zeros((len(np.atleast_2d(sums)), len(numbers)))
        counts[:, chosen] = sums
        return sum_by_family(counts, family)

    predicted = shuffled = None
    with counter_for(layer, job, units) as counter:
        counts, tables = by_family(counter.count(tally, task)), counter.positions(longest)
        if any(level.terms for level in levels):
            each = (predicted_counts(levels[:top], own, counter) for top, own in enumerate(by_level(levels, chosen), 1))
            predicted = by_family(np.hstack(list(each)))
    if control is not None:
        with counter_for(control, job, units) as counter:
            shuffled = by_family(counter.count(tally, task))
    positions = np.atleast_2d(np.hstack([box_positions(level.cells, tables) for level in levels]))
    return Recount(counts, sum_by_family(positions, family), numbers, states, predicted, shuffled)


def against_control(levels: Sequence[Level], level: Level, control: Layer, job: Job) -> Level:
    """Those of an unsparsened level that are also commoner than in `control`, scored against the greater chance.

    Cuts and scales pool views of unlike tone, polarity pools unlike states, and slack and local thresholds let
    neighbouring cells share pixels. Each makes cells depend on each other in white noise.
    """
    if not len(level):
        return level
    with counter_for(control, job) as counter:
        tally = Counts.of(levels, level.parts, level.order)
        counts = counter.count(tally, f"Counting level {level.order} in shuffled images")[tally.states :]
    shuffled = probability_of(sum_by_family(counts, level.heads), level.positions)
    chance = np.maximum(level.chance, shuffled)
    chosen = is_suspicious(level.probability, chance)
    if level.order == 2:
        mean, positions = (level.probability + shuffled) / 2, level.positions / control.repeats  # both counts err
        deviance = deviance_of(level.probability, mean, positions) + deviance_of(shuffled, mean, positions)
        chosen &= deviance > STANDARD_ERRORS**2
    return rerank(level, chance, chosen)
