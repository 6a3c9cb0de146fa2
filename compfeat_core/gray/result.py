"""The results that gray-level models share. Each model adds its own arrays to one of them."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from compfeat_core.gray.inputs.images import cut_patches

Fit = TypeVar("Fit", bound="GrayFit")


def pending_array() -> Any:
    """A fit's field for an array that is empty until the fit has come that far."""
    return field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class GrayFit:
    """The result of any model, finished or on its way. A model's subclass adds the arrays that it learns."""

    model: str
    """Its model's name."""
    _: KW_ONLY
    measures: dict[str, float] = field(default_factory=dict)
    """Held-out figures and their controls; empty until the fit is finished."""
    history: np.ndarray = pending_array()
    """(steps,) the objective after each step."""
    finished: bool = False

    def finish(self, measures: dict[str, float]) -> Self:
        """This fit, finished, with its held-out measures."""
        return replace(self, measures=measures, finished=True)

    def summary(self) -> dict[str, Any]:
        """The fit as JSON: its measures, and its filters and pools if it has them."""
        return {"model": self.model, "measures": dict(self.measures)}


@dataclass(frozen=True, eq=False, kw_only=True)
class PatchFit(GrayFit):
    basis: np.ndarray
    """(k, side, side) what each coefficient adds to a patch."""

    @property
    def side(self) -> int:
        return self.basis.shape[-1]

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What the model needs of each window of an image, as an `Observer`."""
        return cut_patches(self.side, gray, rows, columns)

    def respond(self, seen: np.ndarray) -> np.ndarray:
        """(n, k) responses to what was observed; by default, that itself."""
        return seen


@dataclass(frozen=True, eq=False, kw_only=True)
class FilterFit(PatchFit):
    filters: np.ndarray
    """(k, side, side) the weights that find each basis function's coefficient."""

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return seen @ self.filters.reshape(-1, seen.shape[1]).T

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"filters": self.filters.reshape(len(self.filters), -1).tolist()}


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledFit(FilterFit):
    pools: np.ndarray
    """(pools, members) the filters whose energies are summed."""

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"pools": self.pools.tolist()}
