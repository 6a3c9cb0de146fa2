"""Which suspicious compositions are kept (Harrison 2005, sections 3.5.3, 3.5.5 and 3.6)."""

import math
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.equations import cell_costs, cell_places, pixel_distances
from compfeat_core.compositions.families import group_by_family
from compfeat_core.compositions.hierarchy import Alphabet, Level
from compfeat_core.compositions.ranks import initial_marks
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings


def sparsen(level: Level, alphabet: Alphabet, settings: SearchSettings) -> Level:
    """The level with `kept`, `rival` and `distance` as the settings make them."""
    if level.order == 1:
        return level
    if level.family is not None:  # a family shares the fate of its head, which meets every member of the better ones
        lined_up, ranks = group_by_family(level)
        judged, places = sparsen(lined_up, alphabet, settings), np.argsort(ranks)
        beaten = level.listed & (judged.rival[places] >= 0)
        rival = np.where(beaten, level.family[ranks[judged.rival[places]]], -1).astype(np.int32)
        return replace(
            level, kept=level.listed & judged.kept[places], rival=rival, distance=judged.distance[places] * beaten
        )
    frequent = level.expected_count >= settings.min_count
    _, rival, distance = initial_marks(len(level))
    ranks = np.flatnonzero(frequent)
    if len(ranks) and needs_firing(settings):
        assert level.firing is not None
        rival, distance = level.firing.rivals(frequent, settings.similarity)
    elif len(ranks):
        cells = level.cells[ranks]
        if settings.search == "doubling":
            found = _doubling_rivals(level.parts[ranks, :, 1])
        else:
            found = _pixel_rivals(cells, alphabet, settings)
        beaten = found >= 0
        rival[ranks[beaten]] = ranks[found[beaten]]
        distance[ranks[beaten]] = pixel_distances(cells[beaten], cells[found[beaten]], alphabet, settings)
    return replace(level, kept=frequent & (rival < 0), rival=rival, distance=distance)


def needs_firing(settings: SearchSettings) -> bool:
    """Whether these settings sparsen by how compositions overlap, which has to be measured first."""
    return settings.sparsen == "statistical" and settings.search != "doubling"


def _pixel_rivals(cells: np.ndarray, alphabet: Alphabet, settings: SparsenSettings) -> np.ndarray:
    """(n,) the best-ranked neighbour, kept or not, that outranks each; −1 for none."""
    costs, unit = cell_costs(alphabet, settings)
    limit = math.ceil(settings.radius_for(alphabet.stride) * unit * cells.shape[1])
    places = cell_places(cells)
    numbers = (np.bincount(places.ravel()) > 0).cumsum() - 1
    states = cells[:, :, 2].astype(np.int32)
    return kernels.distances.first_neighbours(numbers[places].astype(np.int32), states, costs, limit)


def _doubling_rivals(parts: np.ndarray) -> np.ndarray:
    """(n,) −1 for each part's best composition; for the rest, the better of those of their parts (n, 2)."""
    ranks = np.arange(len(parts))
    best = np.full(parts.max() + 1, len(parts))
    np.minimum.at(best, parts, ranks[:, None])
    return np.where(best[parts].max(axis=1) == ranks, -1, best[parts].min(axis=1))
