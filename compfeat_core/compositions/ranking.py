"""From counts to a ranked level (Harrison 2005, sections 3.5.1, 3.5.2 and 3.5.5)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.engine.candidates import Candidates
from compfeat_core.compositions.equations import chance_of, is_suspicious, probability_of, score_of
from compfeat_core.compositions.families import family_of, pooled
from compfeat_core.compositions.hierarchy import Alphabet, Level


def box_positions(cells: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(..., n) for cells (n, order, 3), from tables (..., height, width) of the positions at which a box fits."""
    return positions[..., cells[:, :, 0].max(axis=1) + 1, cells[:, :, 1].max(axis=1) + 1]


def flat_numbers(levels: Sequence[Level], refs: np.ndarray) -> np.ndarray:
    """(...,) the places of refs (..., 2 or more) when the levels are laid end to end."""
    starts = np.zeros(levels[-1].order + 1, np.int64)
    starts[[level.order for level in levels]] = np.cumsum([0, *map(len, levels[:-1])])
    return starts[refs[..., 0]] + refs[..., 1]


def first_level(counts: np.ndarray, positions: int, alphabet: Alphabet) -> Level:
    """The states, from their summed activations (states,)."""
    states = len(counts)
    cells = np.zeros((states, 1, 3), np.int32)
    cells[:, 0, 2] = np.arange(states)
    family = family_of(cells, alphabet)
    fits = pooled(np.full(states, positions), family)
    probability = probability_of(pooled(counts, family), fits)
    parts = np.empty((states, 0, 4), np.int32)
    level = Level(1, states, cells, probability, probability, np.zeros(states), fits, parts, *unpruned(states))
    kept = family == np.arange(states)
    return replace(level, candidates=int(kept.sum()), kept=kept, family=family) if alphabet.symmetry else level


def ranked_level(
    levels: Sequence[Level],
    offered: np.ndarray,
    candidates: Candidates,
    counts: np.ndarray,
    positions: np.ndarray,
    alphabet: Alphabet,
) -> Level:
    """The suspicious candidates, best first and all kept. `positions` is a table by height and width."""
    chances = chance_of(np.concatenate([level.probability for level in levels]), flat_numbers(levels, candidates.pairs))
    best = candidates.best_pairs(chances)
    cells, chance = candidates.cells(), chances[best]
    fits, family = box_positions(cells, positions), np.arange(len(cells))
    if alphabet.symmetry:
        family = family_of(cells, alphabet)
        counts, fits = pooled(counts, family), pooled(fits, family)
    member = family != np.arange(len(cells))
    probability = probability_of(counts, fits)
    score = score_of(probability, chance)
    suspicious = np.flatnonzero(is_suspicious(probability, chance))
    ranked = suspicious[np.lexsort([*candidates.packed[suspicious].T[::-1], -score[suspicious], member[suspicious]])]
    numbers = probability[ranked], chance[ranked], score[ranked], fits[ranked]
    parts = candidates.pairs[best[ranked]]
    level = Level(cells.shape[1], int((~member).sum()), cells[ranked], *numbers, parts, *unpruned(len(ranked)), offered)
    rank = np.empty(len(cells), np.int64)
    rank[ranked] = np.arange(len(ranked))
    return replace(level, family=rank[family[ranked]]) if alphabet.symmetry else level


def unpruned(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Level.kept`, `rival` and `distance` before any sparsening."""
    return np.ones(count, bool), np.full(count, -1, np.int32), np.zeros(count)
