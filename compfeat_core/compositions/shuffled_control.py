"""Chance that allows for the first layer itself: a composition must also be commoner than in shuffled images.

Cuts and scales pool views of unlike tone, polarity pools unlike states, and slack and local thresholds let
neighbouring cells share pixels. Each makes cells depend on each other in white noise.
"""

from collections.abc import Sequence

import numpy as np

from compfeat_core.compositions.counts import recount
from compfeat_core.compositions.equations import deviance_of, is_suspicious
from compfeat_core.compositions.hierarchy import Level
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.ranks import rerank
from compfeat_core.runtime.job import Job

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
