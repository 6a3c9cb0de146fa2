"""The result of the stage: what was learned, and where its wholes were found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.parts.graph import Hierarchy, Part


@dataclass(frozen=True, eq=False)
class Parts:
    """Edges, pairs and wholes. A partial result lacks what is still to come."""

    hierarchy: Hierarchy
    rounds: tuple[np.ndarray, ...] = ()
    """For each round of EM, (wholes, side, side) uint8: the mean of each one's matches."""

    @cached_property
    def all(self) -> list[Part]:
        """Every part, in the order of the ids."""
        return self.hierarchy.parts()

    @property
    def wholes(self) -> list[Part]:
        """The top layer, best first."""
        return self.all[self.hierarchy.first_whole :]
