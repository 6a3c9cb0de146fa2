"""From counts to a ranked level (Harrison 2005, sections 3.5.1, 3.5.2 and 3.5.5)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.engine.candidates import Candidates, unpack_cells
from compfeat_core.compositions.engine.counter import Counter, Counts
from compfeat_core.compositions.engine.sparse_products import plan_counts
from compfeat_core.compositions.equations import chance_of, is_suspicious, probability_of, score_of
from compfeat_core.compositions.families import family_of, sum_by_family
from compfeat_core.compositions.hierarchy import Alphabet, Level, flat_numbers


def count_states(counter: Counter) -> Level:
    """Level 1."""
    states, nothing = counter.layer.states, np.empty((0, 2, 3), np.int32)
    cells = np.zeros((states, 1, 3), np.int32)
    cells[:, 0, 2] = np.arange(states)
    counts = counter.count(Counts(states, nothing, 0, nothing), "Counting level 1")
    fits, parts = box_positions(cells, counter.positions(1)), np.empty((states, 0, 4), np.int32)
    level = _scored(cells, counts, fits, None, parts, counter.layer.alphabet)
    return replace(level, kept=level.listed)


def count_candidates(levels: Sequence[Level], candidates: Candidates, counter: Counter, task: str) -> Level:
    """The suspicious candidates, best first and all kept. Of equal scores, the one whose cells sort first leads."""
    job, packed, counts = counter.job, candidates.packed, np.zeros(0)
    positions = counter.positions(packed.shape[1])
    parts, chance = job.call(lambda: least_chances(levels, candidates))
    cells = job.call(lambda: unpack_cells(packed))
    fits = job.call(lambda: box_positions(cells, positions))
    if len(candidates):
        counts = counter.count(job.call(lambda: plan_counts(levels, candidates, chance * fits)), task)

    def rank() -> Level:
        level = _scored(cells, counts, fits, chance, parts, counter.layer.alphabet)
        own = np.flatnonzero(is_suspicious(level.probability, chance))
        return level.take(own[np.lexsort([*packed[own].T[::-1], -level.score[own], ~level.listed[own]])])

    return job.call(rank)


def least_chances(levels: Sequence[Level], candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """The parts (n, 2, 4) with which each candidate scores best, and their chance (n,)."""
    chances = chance_of(np.concatenate([level.probability for level in levels]), flat_numbers(levels, candidates.pairs))
    best = candidates.best_pairs(chances)
    return candidates.pairs[best], chances[best]


def _scored(
    cells: np.ndarray,
    counts: np.ndarray,
    fits: np.ndarray,
    chance: np.ndarray | None,
    parts: np.ndarray,
    alphabet: Alphabet,
) -> Level:
    """A level of all the cells, in their order, each with its family's numbers. A state is its own chance."""
    family, candidates = None, len(cells)
    if alphabet.symmetry:
        family = family_of(cells, alphabet)
        counts, fits, candidates = sum_by_family(counts, family), sum_by_family(fits, family), len(np.unique(family))
    probability = probability_of(counts, fits)
    chance = probability if chance is None else chance
    numbers = probability, chance, score_of(probability, chance), fits
    return Level(cells.shape[1], candidates, cells, *numbers, parts, *initial_marks(len(cells)), family=family)


def rerank(level: Level, chance: np.ndarray, chosen: np.ndarray) -> Level:
    """The chosen (n,) of an unsparsened level, scored against another chance (n,). Members follow their heads."""
    chance = chance[level.heads]
    level = replace(level, chance=chance, score=score_of(level.probability, chance))
    ranks = np.flatnonzero(chosen[level.heads])
    return level.take(ranks[np.lexsort([-level.score[ranks], ~level.listed[ranks]])])


def box_positions(cells: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(..., n) for cells (n, order, 3), from tables (..., height, width) of the positions at which a box fits."""
    return positions[..., cells[:, :, 0].max(axis=1) + 1, cells[:, :, 1].max(axis=1) + 1]


def initial_marks(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Level.kept`, `rival` and `distance` before any sparsening."""
    return np.ones(count, bool), np.full(count, -1, np.int32), np.zeros(count)


def occurrence_numbers(keys: np.ndarray) -> np.ndarray:
    """(n,) how many equal keys come before each of keys (n,)."""
    order, numbers = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return numbers
