"""The hierarchy as a probability model of images.

Patches are taken in raster order. Each has a hidden state, as in the mixture, and its pixels follow in raster order
from that state. All the odds involved are one vector of `logits`: first a log weight for each state, the background
last, and then (area, gray levels + 1, gray levels − 1) log odds of each value above black. The middle axis is the value
that the state has at that pixel, or last the background. The mixture gives the logits to start from, and what is
already known of the image adds to them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.compositions.model.lookup_tables import LookupTables
from compfeat_core.errors import CompfeatError
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.mixture import Likelihood, Parameters


@dataclass(frozen=True, eq=False)
class ContextTerms:
    """What one level adds. A context is a kept composition less its last cell, which is the patch to predict."""

    order: int
    cells: np.ndarray
    """(contexts, order − 1, 3) row and column, counted from the patch to predict, and state."""
    weights: np.ndarray
    """(contexts, logits) float32, added in proportion to the product of the cells' posteriors."""
    bias: np.ndarray
    """(logits,) float32, added everywhere; 0 above order 2."""


@dataclass(frozen=True, eq=False)
class UpdatedModel:
    """One model for each order. That of order 1 is the mixture, and each of the others adds to the one before."""

    format: PatchFormat
    representatives: np.ndarray
    """(states,) codes."""
    mixture: Parameters
    levels: tuple[ContextTerms, ...]
    """From order 2, ascending."""
    neighbours: LookupTables | None
    """Part of every model from order 2; None if the compositions predict alone."""
    training_bits: tuple[float, ...]
    """Per pixel, for each order, estimated from the sample of patches that was fitted."""
    held_out_bits: tuple[float, ...] | None
    """Per pixel, for each order, over every pixel of the held-out images; None if there are none."""
    samples: tuple[np.ndarray, ...]
    """For each order, an image (height, width) uint8 drawn from its model."""

    @property
    def orders(self) -> list[int]:
        """The levels that have a model, from 1."""
        return [1, *(level.order for level in self.levels)]

    def levels_up_to(self, order: int | None) -> tuple[ContextTerms, ...]:
        """The terms in the model of one order; None means the highest."""
        if order is None:
            return self.levels
        if order not in self.orders:
            raise CompfeatError(f"There is no level {order}: the levels are {', '.join(map(str, self.orders))}.")
        return self.levels[: self.orders.index(order)]

    @cached_property
    def posterior(self) -> np.ndarray:
        """(codes + 1, states) float32: the mixture's P(state | patch), and last zeros for a missing patch."""
        posterior = Likelihood(self.format, self.representatives, np.arange(self.format.count)).posterior(self.mixture)
        return np.pad(posterior[:, :-1], ((0, 1), (0, 0))).astype(np.float32, "C")

    @property
    def mixture_logits(self) -> np.ndarray:
        """(logits,) float32."""
        levels, alpha = self.format.gray_levels, self.mixture.alpha
        noise = np.where(np.eye(levels, dtype=bool), 1 - alpha, alpha / (levels - 1))
        chances = np.log(np.vstack([noise, self.mixture.background]))
        odds = np.tile((chances[:, 1:] - chances[:, :1]).ravel(), self.format.area)
        return np.concatenate([np.log(self.mixture.p), odds]).astype(np.float32)
