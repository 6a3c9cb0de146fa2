"""Structure or noise: whether a composition beats chance on images that the search never saw."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.counts import STANDARD_ERRORS, Recount, recount
from compfeat_core.compositions.engine.pieces import span_positions, spans_of
from compfeat_core.compositions.equations import TINY, deviance_of, probability_of
from compfeat_core.compositions.hierarchy import Hierarchy, Level, by_level
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.ranks import occurrence_numbers
from compfeat_core.runtime.job import Job

SIGNIFICANCE = 0.01
MAX_UNITS = 100
ENOUGH_UNITS = 32
MIN_BAND_ROWS = 32
"""Bands of one image are nearly independent only if they are far taller than what is counted in them."""
FEW_UNITS = 8
UNSEEN_COUNT = 2
"""Added to each count in the shuffled images, where a rare composition can be absent by luck."""
CLEAR_RATIO = 1.5
"""Over chance. Reducing white noise makes its neighbouring patches depend on each other, but by less."""


@dataclass(frozen=True, eq=False)
class Validation:
    """One array (n,) for each level of the hierarchy, by rank."""

    scores: tuple[np.ndarray, ...]
    """On the held-out images, against the probabilities that the parts have there, and any model's predictions."""
    holds_up: tuple[np.ndarray, ...]
    """The excess over chance is significant. The states make no claim, and are all marked as holding up."""
    units: int = 0
    """The groups of images, or bands of large ones, that were taken as independent."""


def validate(hierarchy: Hierarchy, layer: PatchLayer, job: Job, control: PatchLayer | None = None) -> Validation:
    """Tests every suspicious composition, so the result stands however the levels are sparsened later.

    `layer` is that of the held-out images, and `control` that of the same shuffled: what holds up must beat that too.
    """
    levels = hierarchy.levels
    apart = independent_spans(layer.grid_shapes, layer.corpus.stated_units, levels[-1].order)
    units = [_on_every_grid(spans, layer) for spans in apart]
    counted = recount(levels, layer, job, "Counting on the held-out images", units=units, control=control)
    # Bonferroni's correction: the levels share the risk equally, and a level's compositions share its part.
    tested = np.concatenate([np.full(len(level), level.families * (len(levels) - 1)) for level in levels])
    fitted = min((level.terms.fitted for level in levels if level.terms), default=1)
    holds_up = job.call(lambda: _p_values(counted, fitted, layer.repeats)) * tested < SIGNIFICANCE
    holds_up[: counted.states] = True
    return Validation(by_level(levels, counted.score), by_level(levels, holds_up), len(units))


def stands_out(level: Level) -> np.ndarray:
    """(n,) bool: further above chance than the search finds in white noise. It needs no held-out images."""
    floor = CLEAR_RATIO * level.chance
    return (level.probability > floor) & (deviance_of(level.probability, floor, level.positions) > STANDARD_ERRORS**2)


def independent_spans(grid_shapes: np.ndarray, sources: np.ndarray, order: int) -> list[np.ndarray]:
    """Arrays of spans: whole sources (images,) if there are many, and bands of them if there are few.

    The pages or frames of one source may repeat each other, so a band runs through them all.
    """
    sizes = grid_shapes.prod(axis=1)
    totals = np.bincount(sources, sizes)
    few = np.count_nonzero(totals) < ENOUGH_UNITS
    wanted = max(sizes.sum() // (ENOUGH_UNITS if few else 1), 1)
    shares = np.ceil(wanted * sizes / totals[sources].clip(1)).astype(int).clip(1)
    spans = spans_of(grid_shapes, shares, max(MIN_BAND_ROWS, 2 * order))
    keys = np.column_stack([sources[spans[:, 0]], occurrence_numbers(spans[:, 0])])
    units = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    if len(cells := np.bincount(units, span_positions(spans, grid_shapes))) > MAX_UNITS:
        units = ((cells.cumsum() - cells / 2) // (cells.sum() / MAX_UNITS))[units]
    return [spans[units == unit] for unit in np.unique(units)]


def _on_every_grid(spans: np.ndarray, layer: PatchLayer) -> np.ndarray:
    """For spans (k, 3) of the images, the same bands in each of their grids."""
    each, shapes = len(layer.grids), layer.counted_shapes
    grids = (spans[:, :1] * each + np.arange(each)).ravel()
    images, rows = np.split(spans.repeat(each, axis=0), [1], axis=1)
    rows = rows * shapes[grids, :1] // layer.grid_shapes[images, 0]
    return np.column_stack([grids, rows])[(rows[:, 0] < rows[:, 1]) & (shapes[grids, 1] > 0)]


def _p_values(counted: Recount, fitted: int, repeats: int) -> np.ndarray:
    """(m,) of P(ab) against P(a) · P(b), shuffled images, or a model fitted to so many cells: the largest."""
    if (units := len(counted.counts)) < 2:
        return np.ones(len(counted.parts))
    probability, (a, b) = counted.probability, counted.parts.T
    positions = np.maximum(counted.positions.sum(axis=0), 1)

    def pull_of(counts: np.ndarray) -> np.ndarray:
        """How far each unit pulls each probability, and through those the excess (the delta method)."""
        return (counts - counts.sum(axis=0) / positions * counted.positions) / positions

    pull = pull_of(counted.counts)
    excess = pull - probability[b] * pull[:, a] - probability[a] * pull[:, b]
    dispersion = _dispersion(probability, positions, excess, 1)
    p = _quasi_poisson(probability, counted.parts_chance, positions, dispersion, units)
    if counted.shuffled is not None:
        # If the images are noise they vary as their shuffled copies do, and both counts err.
        chance = probability_of(counted.shuffled.sum(axis=0) + UNSEEN_COUNT, positions)
        spread = pull_of(counted.shuffled)
        dispersion = _dispersion(chance, positions, spread, repeats) * (1 + chance / np.maximum(probability, chance))
        p = np.maximum(p, _quasi_poisson(probability, chance, positions, dispersion, units))
    if counted.predicted is None:
        return p
    chance, excess = probability_of(counted.predicted.sum(axis=0), positions), pull - pull_of(counted.predicted)
    dispersion = _dispersion(probability, positions, excess, 1 + positions / fitted)  # the fit errs too
    by_model = _quasi_poisson(probability, chance, positions, dispersion, units)
    return np.where(chance > 0, np.maximum(p, by_model), p)


def _dispersion(
    probability: np.ndarray, positions: np.ndarray, pull: np.ndarray, least: np.ndarray | float
) -> np.ndarray:
    """(m,) a count's variance over its mean, from the units' `pull` (units, m)."""
    variance = (pull**2).sum(axis=0) * len(pull) / (len(pull) - 1)
    # Units can agree by luck when events are rare, so never claim less dispersion than Poisson counts have.
    return np.maximum(variance * positions / np.maximum(probability, TINY), least)


def _quasi_poisson(
    probability: np.ndarray, chance: np.ndarray, positions: np.ndarray, dispersion: np.ndarray, units: int
) -> np.ndarray:
    """(m,) p-values of a one-sided test."""
    from scipy.special import stdtr

    # Not the excess over its own error: that error grows with the count, and would hide the strongest effects.
    t = np.sign(probability - chance) * np.sqrt(deviance_of(probability, chance, positions) / dispersion)
    return stdtr(units - 1, -t)
