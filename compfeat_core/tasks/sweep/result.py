"""How often each composition is kept, over other settings, other seeds and resampled images."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.result import StabilityShares

SIZES = ("order", "candidates", "suspicious", "kept")


@dataclass(frozen=True, eq=False)
class SweepRun:
    """One run of a sweep."""

    settings: dict[str, str]
    """The varied ones, as they are written."""
    resample: int
    sizes: np.ndarray
    """(levels, 4) the SIZES of each level from order 2."""
    stopped: str


@dataclass(frozen=True, eq=False)
class Stability(StabilityShares):
    """The runs of a sweep, and the share of them that keep each composition."""

    trials: tuple[SweepRun, ...]
    strays: tuple[np.ndarray, ...]
    """For some orders, (k, order, 3) row, column and code of those that a trial keeps and the run's own levels lack."""
    stray_shares: tuple[np.ndarray, ...]
    idle: tuple[str, ...] = ()
    """The varied settings that changed nothing."""
