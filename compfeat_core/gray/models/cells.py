"""What the models above a fixed layer of complex cells share."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from compfeat_core.gray.inputs.complex_cells import ComplexCells
from compfeat_core.gray.models.patch_presenter import PatchUnitPresenter
from compfeat_core.gray.result import PatchFit
from compfeat_core.gray.settings import StepSettings, WindowSettings
from compfeat_core.pipeline import setting


class CellSettings(StepSettings, WindowSettings):
    cell_places: int = setting(
        6, "Places", "Complex cells along each side of a patch, 4 pixels apart.", low=3, high=8, advanced=True
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class CellFit(PatchFit):
    """The basis is (units, bands, orientations, places, places): what each unit adds to the cells' responses."""

    frequencies: tuple[float, ...]

    @property
    def cells(self) -> ComplexCells:
        return ComplexCells(self.basis.shape[-1], self.frequencies)

    @property
    def side(self) -> int:
        return self.cells.side

    @property
    def weights(self) -> np.ndarray:
        """(units, cells) the basis, flat."""
        return self.basis.reshape(len(self.basis), -1)

    @property
    def peaks(self) -> np.ndarray:
        """(units,) each one's strongest cell."""
        return self.weights.argmax(axis=1)

    def relative_basis(self, units: int | slice = slice(None)) -> np.ndarray:
        """Basis vectors, each over its largest weight."""
        return self.basis[units] / self.weights.max(axis=1)[units, None, None, None, None]


Fit = TypeVar("Fit", bound=CellFit)


class CellPresenter(PatchUnitPresenter[Fit]):
    apart = "It models complex cells, which lose the pixels' phases."

    def observe(self, fit: Fit, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return fit.cells.observe(gray, rows, columns)
