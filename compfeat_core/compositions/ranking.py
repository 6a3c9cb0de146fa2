"""From counts to a ranked level (Harrison 2005, section 3.4)."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.compositions.engine.candidates import Candidates
from compfeat_core.compositions.hierarchy import Level

ROUNDING = 1e-6
"""Float32 sums cannot tell a probability from a chance this close to it, relatively."""


def probability_of(counts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """0 for a composition that fits nowhere."""
    return counts / np.maximum(positions, 1)


def score_of(probability: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """probability · log2(probability / chance), and 0 for what never occurs."""
    occurs = (probability > 0) & (chance > 0)
    return probability * np.log2(np.divide(probability, chance, out=np.ones_like(probability), where=occurs))


def box_positions(cells: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(n,) for cells (n, order, 3), from a table of positions by height and width."""
    return positions[cells[:, :, 0].max(axis=1) + 1, cells[:, :, 1].max(axis=1) + 1]


def chance_of(levels: Sequence[Level], parts: np.ndarray) -> np.ndarray:
    """(n,) the product of the probabilities of parts (n, 2, 4)."""
    return np.concatenate([level.probability for level in levels])[flat_numbers(levels, parts)].prod(axis=1)


def flat_numbers(levels: Sequence[Level], refs: np.ndarray) -> np.ndarray:
    """(...,) the places of refs (..., 2 or more) when the levels are laid end to end."""
    starts = np.zeros(levels[-1].order + 1, np.int64)
    starts[[level.order for level in levels]] = np.cumsum([0, *map(len, levels[:-1])])
    return starts[refs[..., 0]] + refs[..., 1]


def first_level(counts: np.ndarray, positions: int) -> Level:
    """The states, from their summed activations (states,)."""
    states = len(counts)
    cells = np.zeros((states, 1, 3), np.int32)
    cells[:, 0, 2] = np.arange(states)
    fits = np.full(states, positions)
    probability = probability_of(counts, fits)
    parts, offered = np.empty((states, 0, 4), np.int32), np.empty((0, 2), np.int32)
    return _unsparsened(states, cells, probability, probability, fits, parts, offered)


def ranked_level(
    levels: Sequence[Level], offered: np.ndarray, candidates: Candidates, counts: np.ndarray, positions: np.ndarray
) -> Level:
    """The suspicious candidates, best first and all kept. `positions` is a table by height and width."""
    chances = chance_of(levels, candidates.pairs)
    best = candidates.best_pairs(chances)
    cells, chance = candidates.cells(), chances[best]
    fits = box_positions(cells, positions)
    probability = probability_of(counts, fits)
    score = score_of(probability, chance)
    suspicious = np.flatnonzero((score > 0) & (probability > chance * (1 + ROUNDING)))
    ranked = suspicious[np.lexsort([*candidates.packed[suspicious].T[::-1], -score[suspicious]])]
    parts = candidates.pairs[best[ranked]]
    return _unsparsened(
        len(candidates), cells[ranked], probability[ranked], chance[ranked], fits[ranked], parts, offered
    )


def _unsparsened(
    candidates: int,
    cells: np.ndarray,
    probability: np.ndarray,
    chance: np.ndarray,
    positions: np.ndarray,
    parts: np.ndarray,
    offered: np.ndarray,
) -> Level:
    return Level(
        order=cells.shape[1],
        candidates=candidates,
        cells=cells,
        probability=probability,
        chance=chance,
        score=score_of(probability, chance),
        positions=positions,
        parts=parts,
        kept=np.ones(len(cells), bool),
        rival=np.full(len(cells), -1, np.int32),
        distance=np.zeros(len(cells)),
        offered=offered,
    )
