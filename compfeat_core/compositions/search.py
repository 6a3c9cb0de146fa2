"""Growing compositions level by level (Harrison 2005, sections 3.5.5 and 3.6)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from compfeat_core.compositions import local_search
from compfeat_core.compositions.chance_model import against_model
from compfeat_core.compositions.counts import against_control
from compfeat_core.compositions.engine.candidates import list_candidates, offered_parts
from compfeat_core.compositions.engine.counter import Counter, MapRecipes, counter_for
from compfeat_core.compositions.engine.memory import affordable_pairs
from compfeat_core.compositions.engine.warm_up import warm_up
from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.ranks import count_candidates, count_states
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings
from compfeat_core.compositions.sparsen import measure_firing, needs_firing, sparsen
from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job


def search(
    layer: Layer,
    settings: SearchSettings,
    job: Job,
    start: Hierarchy | None = None,
    control: Callable[[], Layer] | None = None,
) -> Hierarchy:
    """Hands over a partial hierarchy after each level from 2.

    `start`, made from the same layer, is reused as far as it holds under these settings; that changes no result.
    `control` makes the layer of the shuffled images, which compositions must then beat too.
    """
    settings = settings.only(SearchSettings)
    known = {level.order: level for level in start.levels} if start else {}
    if start and (_way_of_counting(start.settings), start.controlled) != (_way_of_counting(settings), bool(control)):
        known = {1: known[1]}
    orders, shuffled = _orders(settings), cache(control) if control else None
    with counter_for(layer, job) as counter:
        levels = [known[1] if known else count_states(counter)]

        def result(stopped: str = "") -> Hierarchy:
            return Hierarchy(layer.alphabet, settings, tuple(levels), len(levels), stopped, bool(control))

        for place, order in enumerate(orders):
            if not any(len(_offered(levels, later, settings, layer)) for later in orders[place:]):
                return result(f"The search ends at level {levels[-1].order}: no two kept parts are left to join.")
            offered = _offered(levels, order, settings, layer)
            level = known.get(order)
            reused = level is not None and np.array_equal(level.offered, offered)
            try:
                if level is None or not reused:
                    known = {}  # the higher levels name their parts by rank in this one
                    level = _count_level(levels, offered, order, counter, settings)
                    if shuffled:
                        level = against_control(levels, level, shuffled(), job)
                    if settings.chance == "model" and order > 2:
                        level = against_model(levels, level, counter)
                level = _with_firing(levels, level, layer, settings, job)
            except MemoryError:
                return result(_too_large(order, settings))
            levels.append(job.call(partial(sparsen, level, layer.alphabet, settings)))
            if not reused:
                job.on_partial(result())
        return result()


def resparsen(hierarchy: Hierarchy, settings: SparsenSettings, layer: Layer, job: Job) -> Hierarchy:
    """Sparsen every level anew from its stored list. Only statistical sparsening reads the layer, the first time."""
    merged, levels = replace(hierarchy.settings, **settings.only(SparsenSettings).as_dict()), list[Level]()
    warm_up(job)
    for level in hierarchy.levels:
        try:
            levels.append(_with_firing(levels, level, layer, merged, job))
        except MemoryError:
            raise CompfeatError(f"Level {level.order} is too large to sparsen statistically in memory.") from None
    levels = list(job.map(lambda level: sparsen(level, hierarchy.alphabet, merged), levels))
    holding = [np.array_equal(level.offered, _offered(levels, level.order, merged, layer)) for level in levels]
    return replace(hierarchy, settings=merged, levels=tuple(levels), current=[*holding, False].index(False))


def _way_of_counting(settings: SearchSettings) -> tuple[bool, str]:
    """What decides a level besides the parts that it is offered."""
    return settings.search == "local", settings.chance


def _offered(levels: Sequence[Level], order: int, settings: SearchSettings, layer: Layer) -> np.ndarray:
    if settings.search == "local":
        return local_search.local_parts(levels, order, layer.alphabet)
    return offered_parts(levels, order, settings.search)


def _orders(settings: SearchSettings) -> list[int]:
    return [order for order in range(2, settings.levels + 1) if settings.search != "doubling" or order.bit_count() == 1]


def _with_firing(levels: Sequence[Level], level: Level, layer: Layer, settings: SearchSettings, job: Job) -> Level:
    if needs_firing(settings) and level.order > 1 and level.firing is None:
        return replace(level, firing=measure_firing(levels, level, layer, job))
    return level


def _count_level(
    levels: Sequence[Level], offered: np.ndarray, order: int, counter: Counter, settings: SearchSettings
) -> Level:
    """Raises MemoryError, before it takes the memory, if the level would not fit."""
    job, task = counter.job, f"Counting level {order}"
    job.report(f"Listing the candidates of level {order}")
    limit = affordable_pairs(counter.layer, order, int(MapRecipes(levels, offered).made.sum()), job.workers)
    candidates = job.call(lambda: list_candidates(levels, offered, order, limit))
    count = local_search.count_near_peaks if settings.search == "local" else count_candidates
    return replace(count(levels, candidates, counter, task), offered=offered)


def _too_large(order: int, settings: SearchSettings) -> str:
    """A sentence that a level would not fit in memory, and which setting to change."""
    if settings.search == "doubling":
        remedy = "lower the highest level (--levels) or use fewer threads (--threads)"
    elif settings.sparsen == "statistical":
        remedy = "lower the similarity (--similarity) or raise the least count (--min-count) to keep fewer parts"
    else:
        remedy = "raise the radius (--radius) or the least count (--min-count) to keep fewer parts"
    return f"Level {order} would not fit in memory: {remedy}."
