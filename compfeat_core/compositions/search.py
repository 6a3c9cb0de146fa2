"""Growing compositions level by level (Harrison 2005, sections 3.5.5 and 3.6)."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import cache, partial

import numpy as np

from compfeat_core.compositions import local_search
from compfeat_core.compositions.chance_model import against_model
from compfeat_core.compositions.counts import against_control
from compfeat_core.compositions.engine.candidates import Candidates, count_pairs, list_candidates, offered_parts
from compfeat_core.compositions.engine.counter import Counts, ShardCounter, counter_for, parts_for
from compfeat_core.compositions.engine.memory import affordable_pairs, too_large
from compfeat_core.compositions.engine.sparse_products import plan_counts
from compfeat_core.compositions.engine.warm_up import warm_up
from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.compositions.layer import Layer, all_grids
from compfeat_core.compositions.overlap import measure_firing
from compfeat_core.compositions.ranks import CandidateChances, first_level, ranked_level
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings
from compfeat_core.compositions.sparsen import needs_firing, sparsen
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
    settings = SearchSettings(**{entry.name: getattr(settings, entry.name) for entry in fields(SearchSettings)})
    known = {level.order: level for level in start.levels} if start else {}
    if start and (_way_of_counting(start.settings), start.controlled) != (_way_of_counting(settings), bool(control)):
        known = {1: known[1]}
    orders, shuffled = _orders(settings), cache(control) if control else None
    warm_up(job, statistical=needs_firing(settings))
    with ExitStack() as stack:
        counter = cache(lambda: stack.enter_context(counter_for(all_grids(layer), job)))
        levels = [known[1] if known else _count_states(counter())]

        def result(stopped: str = "") -> Hierarchy:
            return Hierarchy(layer.alphabet, settings, tuple(levels), len(levels), stopped, bool(control))

        for place, order in enumerate(orders):
            if not any(len(_offered(levels, later, settings, layer)) for later in orders[place:]):
                return result(f"The search ends at level {levels[-1].order}: no two kept parts are left to join.")
            offered = _offered(levels, order, settings, layer)
            reused = order in known and np.array_equal(known[order].offered, offered)
            if not reused:
                known = {}  # the higher levels name their parts by rank in this one
            try:
                level = known[order] if reused else _count_level(levels, offered, order, counter(), settings)
                if not reused and shuffled:
                    level = against_control(levels, level, shuffled(), job)
                if not reused and settings.chance == "model" and order > 2:
                    level = against_model(levels, level, layer, job)
                if _lacks_firing(level, settings):
                    level = replace(level, firing=measure_firing(levels, level, layer, job))
            except MemoryError:
                return result(too_large(order, settings))
            levels.append(job.call(partial(sparsen, level, layer.alphabet, settings)))
            if not reused:
                job.on_partial(result())
        return result()


def resparsen(hierarchy: Hierarchy, settings: SparsenSettings, layer: Layer, job: Job) -> Hierarchy:
    """Sparsen every level anew from its stored list. Only statistical sparsening reads the layer, the first time."""
    changes = {entry.name: getattr(settings, entry.name) for entry in fields(SparsenSettings)}
    merged = replace(hierarchy.settings, **changes)
    warm_up(job, statistical=needs_firing(merged))
    levels = list(hierarchy.levels)
    for place, level in enumerate(levels):
        if _lacks_firing(level, merged):
            try:
                levels[place] = replace(level, firing=measure_firing(levels[:place], level, layer, job))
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


def _lacks_firing(level: Level, settings: SearchSettings) -> bool:
    return needs_firing(settings) and level.order > 1 and level.firing is None


def _count_states(counter: ShardCounter) -> Level:
    nothing = np.empty((0, 2, 3), np.int32)
    counts = counter.total(Counts(nothing, 0, counter.layer.states, nothing), "Counting level 1")
    return first_level(counts, counter.positions(1)[1, 1], counter.layer.alphabet)


def _count_level(
    levels: Sequence[Level], offered: np.ndarray, order: int, counter: ShardCounter, settings: SearchSettings
) -> Level:
    """Raises MemoryError, before it takes the memory, if the level would not fit."""
    job = counter.job
    job.report(f"Listing the candidates of level {order}")
    parts = parts_for(levels, offered)
    limit = affordable_pairs(counter.layer, order, len(parts.refs), job.workers)
    pair_count = job.call(lambda: count_pairs(levels, offered, order, limit))
    if pair_count > limit:
        raise MemoryError
    candidates = job.call(lambda: list_candidates(levels, offered, order, pair_count))
    if settings.search != "local" or len(candidates) <= local_search.FINALISTS // order:
        return _ranked(levels, offered, candidates, counter, f"Counting level {order}")
    rough = _ranked(levels, offered, candidates, local_search.sample_counter(counter), f"Sampling level {order}")
    finalists = job.call(lambda: local_search.finalists(candidates, rough, counter.layer.alphabet))
    level = _ranked(levels, offered, finalists, counter, f"Counting level {order}")
    return replace(level, candidates=rough.candidates)


def _ranked(
    levels: Sequence[Level], offered: np.ndarray, candidates: Candidates, counter: ShardCounter, task: str
) -> Level:
    job, positions, counts = counter.job, counter.positions(candidates.packed.shape[1]), np.zeros(0)
    prospects = job.call(lambda: CandidateChances.of(levels, candidates, positions))
    if len(candidates):
        counts = counter.total(
            job.call(lambda: plan_counts(levels, candidates, prospects.chance * prospects.positions)), task
        )
    return job.call(lambda: ranked_level(prospects, counts, offered, counter.layer.alphabet))
