"""One composition on its own, for a script or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from compfeat_core.figures.sheets import Tiles
from compfeat_core.presentation.notebook import grids_png
from compfeat_core.text import format_short


@dataclass(frozen=True, eq=False)
class Composition:
    name: str
    score: float
    expected_count: float
    cells: np.ndarray = field(repr=False)
    """(order, 3) row, column and state."""
    pixels: np.ndarray = field(repr=False)
    """(h, w) from black 0 to white 1, and NaN where it has no cell."""

    def _repr_png_(self) -> bytes:
        title = f"{self.name}: {format_short(self.score)} bits, expected {format_short(self.expected_count)} times"
        return grids_png(Tiles(title, (self.pixels.repeat(4, 0).repeat(4, 1),)))


def grid_of(title: str, compositions: Sequence[Composition]) -> Tiles:
    return Tiles(title, tuple(each.pixels for each in compositions), tuple(each.name for each in compositions))
