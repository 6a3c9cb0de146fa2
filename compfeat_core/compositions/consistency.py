"""Whether a loaded hierarchy's arrays fit together."""

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.pipeline import require, require_array


def check_hierarchy(hierarchy: Hierarchy) -> None:
    pictures, orders = hierarchy.alphabet.pictures, hierarchy.orders
    require("levels", orders[:1] == [1] and orders == sorted(set(orders)) and 0 < hierarchy.current <= len(orders))
    states = len(hierarchy.levels[0])
    require_array("states", hierarchy.alphabet.labels, (states,), "iu")
    require_array("states", pictures, (states, pictures.shape[-1], pictures.shape[-1]), "f")
    lower: dict[int, int] = {}
    for level in hierarchy.levels:
        _check_level(level, states, lower)
        lower[level.order] = len(level)


def _check_level(level: Level, states: int, lower: dict[int, int]) -> None:
    """`lower` gives the size of each lower level, by order."""
    count, order, name = len(level), level.order, f"compositions of order {level.order}"
    require_array(name, level.cells, (count, order, 3), "iu", 0, np.array([order - 1, order - 1, states - 1]))
    for numbers in (level.probability, level.chance, level.score, level.distance):
        require_array(name, numbers, (count,), "f")
    require_array(name, level.positions, (count,), "iuf", 0)
    require_array(name, level.kept, (count,), "b")
    require_array(name, level.rival, (count,), "i", -1, count - 1)
    require_array(name, level.parts, (count, 2 if lower else 0, 4), "iu", 0)
    require_array(name, level.parts[:, :, 2:], (count, -1, 2), "iu", 0, order - 1)
    require_array(name, level.offered, (-1, 2), "iu", 0)
    for orders, ranks in (level.parts[:, :, :2].reshape(-1, 2).T, level.offered.T):
        found = sum(np.count_nonzero((orders == each) & (ranks < size)) for each, size in lower.items())
        require(name, found == len(orders))
    require_array(name, level.heads, (count,), "iu", 0, count - 1)
    if terms := level.terms:
        reach = max(lower, default=1) - 1
        require_array(
            name, terms.contexts, (-1, reach, 3), "i", np.array([-reach, -reach, 0]), np.array([0, reach, states - 1])
        )
        require_array(name, terms.weights, (len(terms.contexts) + 1, states), "f")
        require(name, terms.fitted > 0)
    if explained := level.explained:
        require_array(name, explained.cells, (-1, order, 3), "iu", 0, np.array([order - 1, order - 1, states - 1]))
        require_array(name, explained.numbers, (len(explained.cells), 3), "f")
    if level.firing:
        require_array(name, level.firing.links, (len(level.firing.similarity), 2), "iu", 0, count - 1)
