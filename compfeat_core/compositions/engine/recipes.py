"""The compositions whose activation maps a count needs, numbered so that each comes after its own two parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.hierarchy import Level


@dataclass(frozen=True, eq=False)
class MapRecipes:
    """Which activation maps to make, and from which two maps each is made."""

    refs: np.ndarray
    """(maps, 2) order and rank, ascending. The states come first, all of them."""
    recipes: np.ndarray
    """(maps − states, 2, 3) int32: the two operands of each of the rest. An operand is a map, a row and a column."""

    def operands(self, parts: np.ndarray) -> np.ndarray:
        """(n, 2, 3) int32, for rows (n, 2, 4) of `Level.parts`."""
        return _operands(self.refs, parts)

    def numbers(self, refs: np.ndarray) -> np.ndarray:
        """(...,) the maps of refs (..., 2 or more)."""
        return np.searchsorted(_keys(self.refs), _keys(refs))


def parts_for(levels: Sequence[Level], wanted: np.ndarray) -> MapRecipes:
    """The states, the wanted refs (..., 2), and all that those are made of."""
    wanted = wanted.reshape(-1, 2)
    refs, made_of = [], []
    for level in reversed(levels):
        needed = np.full(len(level), level.order == 1)
        needed[wanted[wanted[:, 0] == level.order, 1]] = True
        refs.append(refs_of(level, np.flatnonzero(needed)))
        made_of.append(level.parts[needed].reshape(-1, 2, 4))
        wanted = np.concatenate([wanted, made_of[-1][:, :, :2].reshape(-1, 2)])
    ascending = np.concatenate(refs[::-1])
    return MapRecipes(ascending, _operands(ascending, np.concatenate(made_of[::-1])))


def refs_of(level: Level, ranks: np.ndarray) -> np.ndarray:
    """(n, 2) int32 order and rank."""
    return np.column_stack([np.full(len(ranks), level.order), ranks]).astype(np.int32)


def _keys(refs: np.ndarray) -> np.ndarray:
    return refs[..., 0].astype(np.int64) << 32 | refs[..., 1]


def _operands(known: np.ndarray, parts: np.ndarray) -> np.ndarray:
    operands = np.array(parts[:, :, 1:], np.int32, order="C")
    operands[:, :, 0] = np.searchsorted(_keys(known), _keys(parts))
    return operands
