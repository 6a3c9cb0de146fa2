"""From counts to a ranked level (Harrison 2005, sections 3.5.1, 3.5.2 and 3.5.5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.compositions.engine.candidates import Candidates, unpack_cells
from compfeat_core.compositions.equations import chance_of, is_suspicious, probability_of, score_of
from compfeat_core.compositions.families import family_of, sum_by_family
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
    fits = sum_by_family(np.full(states, positions), family)
    probability = probability_of(sum_by_family(counts, family), fits)
    parts = np.empty((states, 0, 4), np.int32)
    level = Level(1, states, cells, probability, probability, np.zeros(states), fits, parts, *initial_marks(states))
    kept = family == np.arange(states)
    return replace(level, candidates=int(kept.sum()), kept=kept, family=family) if alphabet.symmetry else level


@dataclass(frozen=True, eq=False)
class CandidateChances:
    """What is known of n candidates before they are counted."""

    packed: np.ndarray
    """(n, order), as in `Candidates`."""
    parts: np.ndarray
    """(n, 2, 4) the pair that scores best, which is that of least chance."""
    chance: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, levels: Sequence[Level], candidates: Candidates, positions: np.ndarray) -> "CandidateChances":
        """`positions` is a table by height and width."""
        numbers = flat_numbers(levels, candidates.pairs)
        chances = chance_of(np.concatenate([level.probability for level in levels]), numbers)
        best = candidates.best_pairs(chances)
        boxes = np.concatenate([level.boxes for level in levels])[numbers[best]] + candidates.pairs[best, :, 2:]
        heights, widths = np.maximum(boxes[:, 0], boxes[:, 1]).T
        return cls(candidates.packed, candidates.pairs[best], chances[best], positions[heights, widths])


def ranked_level(prospects: CandidateChances, counts: np.ndarray, offered: np.ndarray, alphabet: Alphabet) -> Level:
    """The suspicious candidates, best first and all kept."""
    packed, chance, fits = prospects.packed, prospects.chance, prospects.positions
    family = np.arange(len(packed))
    if alphabet.symmetry:
        family = family_of(unpack_cells(packed), alphabet)
        counts, fits = sum_by_family(counts, family), sum_by_family(fits, family)
    member = family != np.arange(len(packed))
    probability = probability_of(counts, fits)
    score = score_of(probability, chance)
    suspicious = np.flatnonzero(is_suspicious(probability, chance))
    ranked = suspicious[np.lexsort([*packed[suspicious].T[::-1], -score[suspicious], member[suspicious]])]
    columns = probability[ranked], chance[ranked], score[ranked], fits[ranked], prospects.parts[ranked]
    cells, candidates = unpack_cells(packed[ranked]), int((~member).sum())
    level = Level(packed.shape[1], candidates, cells, *columns, *initial_marks(len(ranked)), offered)
    rank = np.empty(len(packed), np.int64)
    rank[ranked] = np.arange(len(ranked))
    return replace(level, family=rank[family[ranked]]) if alphabet.symmetry else level


def rerank(level: Level, chance: np.ndarray, chosen: np.ndarray) -> Level:
    """The chosen (n,) of an unsparsened level, scored against another chance (n,). Members follow their heads."""
    chance = chance[level.heads]
    level = replace(level, chance=chance, score=score_of(level.probability, chance))
    ranks = np.flatnonzero(chosen[level.heads])
    ranks = ranks[np.lexsort([-level.score[ranks], ~level.listed[ranks]])]
    places = np.empty(len(level), np.int64)
    places[ranks] = np.arange(len(ranks))
    names = "cells", "probability", "chance", "score", "positions", "parts", "kept", "rival", "distance"
    family = None if level.family is None else places[level.family[ranks]]
    return replace(level, family=family, **{name: getattr(level, name)[ranks] for name in names})


def initial_marks(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Level.kept`, `rival` and `distance` before any sparsening."""
    return np.ones(count, bool), np.full(count, -1, np.int32), np.zeros(count)


def occurrence_numbers(keys: np.ndarray) -> np.ndarray:
    """(n,) how many equal keys come before each of keys (n,)."""
    order, numbers = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return numbers
