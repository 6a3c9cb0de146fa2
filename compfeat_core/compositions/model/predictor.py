"""The model of one order, in the form that the kernels take."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree, context_tree
from compfeat_core.compositions.model.canvas import ImageStack
from compfeat_core.compositions.model.lookup_tables import LookupTables, no_tables
from compfeat_core.compositions.model.result import UpdatedModel


def _kernels() -> ModuleType:
    from compfeat_core.compositions.model import kernels  # Numba is slow to import

    return kernels


@dataclass(frozen=True, eq=False)
class SiteFeatures:
    """What predicts the patches at some sites."""

    active: Active
    entries: np.ndarray
    """(sites, area, tables) uint16."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Gives the logits of patches from what comes before them."""

    gray_levels: int
    base: np.ndarray
    """(logits,) float32."""
    ideal: np.ndarray
    """(area, states + 1) uint8: each state's value at each pixel, with `gray_levels` for the background."""
    posterior: np.ndarray
    tree: ContextTree
    context_weights: np.ndarray
    tables: LookupTables

    @classmethod
    def of(cls, model: UpdatedModel, order: int | None = None) -> "Predictor":
        """The model of one level; None is the highest."""
        levels, format, logits = model.levels_up_to(order), model.format, model.mixture_logits
        background = np.full(format.area, format.gray_levels, np.uint8)
        return cls(
            gray_levels=format.gray_levels,
            base=sum((level.bias for level in levels), logits),
            ideal=np.vstack([format.digits(model.representatives), background]).T.copy(),
            posterior=model.posterior,
            tree=context_tree(cells for level in levels for cells in level.cells),
            context_weights=np.vstack([np.zeros((0, len(logits)), np.float32), *(level.weights for level in levels)]),
            tables=model.neighbours if levels and model.neighbours else no_tables(format),
        )

    def features(self, canvas: ImageStack, sites: np.ndarray) -> SiteFeatures:
        """The active contexts and the tables' entries at sites (n, 2)."""
        active = Active.with_room(len(sites), len(self.context_weights))
        _kernels().find_contexts(canvas.codes, self.posterior, self.tree, sites, active)
        return SiteFeatures(active.trimmed(), table_entries(self.tables, canvas, canvas.places(sites)))

    def logits(self, features: SiteFeatures) -> np.ndarray:
        """(sites, logits) float32."""
        logits = np.tile(self.base, (len(features.entries), 1))
        _kernels().add_terms(logits, features.active, self.context_weights, features.entries, self.tables.weights)
        return logits

    def bits(self, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(sites, area): what each of `values` (sites, area) costs; 0 outside the image."""
        return np.abs(np.log2(_kernels().pixel_chances(logits, values, self.ideal, self.gray_levels)))

    def bits_at(self, canvas: ImageStack, sites: np.ndarray) -> np.ndarray:
        """(sites, area)"""
        return self.bits(self.logits(self.features(canvas, sites)), canvas.values(sites))

    def draw(self, canvas: ImageStack, sites: np.ndarray, uniforms: np.ndarray) -> None:
        """Draw the patches at sites (n, 2) onto the canvas, from random numbers (n, 1 + area)."""
        _kernels().draw(
            canvas.pixels.ravel(),
            canvas.codes,
            sites,
            uniforms,
            canvas.places(sites),
            self.base,
            self.ideal,
            self.posterior,
            self.tree,
            Active.with_room(1, len(self.context_weights)),
            self.context_weights,
            canvas.steps(self.tables.offsets),
            self.tables.addends.view(np.uint64),
            self.tables.weights,
        )


def table_entries(tables: LookupTables, canvas: ImageStack, places: np.ndarray) -> np.ndarray:
    """(n, area, TABLES) uint16 for the pixels at `places` (n, area)."""
    steps, addends = canvas.steps(tables.offsets), tables.addends.view(np.uint64)
    return _kernels().find_entries(canvas.pixels.ravel(), places, steps, addends)
