"""What slow feature analysis learns, and how its units answer gratings."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.model import later
from compfeat_core.gray.models.patch_model import PatchFit
from compfeat_core.gray.models.slow.solver import Quadratics


@dataclass(frozen=True, eq=False, kw_only=True)
class SlowFit(PatchFit):
    """Its `basis` holds each unit's best stimulus."""

    axes: np.ndarray
    """(d, side, side) the orthonormal principal components; the units are functions of a patch's coordinates."""
    quadratic: np.ndarray
    """(units, d, d)."""
    linear: np.ndarray
    """(units, d)."""
    length: float
    """The root mean square length of a patch, which every stimulus is given."""
    filmed: bool
    """Whether it learned from a film, and not from windows drifting over stills."""
    changes: np.ndarray = later()
    """(2, units) the held-out mean squared change over the variance: of the units, and of random functions."""
    modulations: np.ndarray = later()
    """(2, units) likewise, (F1 + F2) / F0 to the best grating."""

    @property
    def functions(self) -> Quadratics:
        return Quadratics(self.quadratic, self.linear)

    def coordinates(self, patches: np.ndarray) -> np.ndarray:
        """(n, d) for patches (n, side, side) or (n, side²)."""
        return patches.reshape(len(patches), -1) @ self.axes.reshape(len(self.axes), -1).T

    def patches(self, coordinates: np.ndarray) -> np.ndarray:
        return np.tensordot(coordinates, self.axes, 1)

    def gratings(self, frequency: np.ndarray | float, orientation: np.ndarray | float) -> np.ndarray:
        """(..., side, side) complex waves, whose real parts are of the usual length."""
        return tuning.gratings(self.side, frequency, orientation) * (self.length * 2**0.5 / self.side)

    def best_gratings(self, functions: Quadratics) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (units,): the frequency and orientation with the greatest F0 + F1 + F2, and (F1 + F2) / F0 there."""
        frequency, orientation = (axis.ravel() for axis in np.meshgrid(tuning.FREQUENCIES, tuning.ORIENTATIONS))
        harmonics = functions.harmonics(self.coordinates(self.gratings(frequency, orientation)))
        best = harmonics.sum(axis=0).argmax(axis=0)
        mean, first, second = harmonics[:, best, np.arange(len(best))]
        return frequency[best], orientation[best], (first + second) / (np.abs(mean) + TINY)
