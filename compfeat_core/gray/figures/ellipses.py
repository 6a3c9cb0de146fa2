"""Values of complex cells, each drawn as an ellipse at its place and orientation."""

from functools import cache

import numpy as np

from compfeat_core.gray.inputs.complex_cells import ORIENTATIONS, turned_offsets

LENGTH, WIDTH, FINENESS = 0.56, 0.16, 4
"""An ellipse's half axes in places, and the samples across one of its pixels."""


def ellipses(values: np.ndarray, pitch: int) -> np.ndarray:
    """(..., side, side) for values (..., orientations, places, places), with `pitch` pixels to a place.

    Where ellipses cross, the stronger one shows.
    """
    *leading, _, places, _ = values.shape
    layers = values[..., :, None, :, None] * _stamps(pitch)[:, None, :, None, :]
    high, low = layers.max(axis=-5), layers.min(axis=-5)
    return np.where(high >= -low, high, low).reshape(*leading, places * pitch, places * pitch)


@cache
def _stamps(pitch: int) -> np.ndarray:
    """(orientations, pitch, pitch) the share of each pixel that an ellipse covers."""
    side = FINENESS * pitch
    offsets = np.array([turned_offsets((side, side), ((side - 1) / 2,) * 2, angle) for angle in ORIENTATIONS]) / side
    inside = np.hypot(offsets[:, 0] / LENGTH, offsets[:, 1] / WIDTH) < 1
    return inside.reshape(-1, pitch, FINENESS, pitch, FINENESS).mean(axis=(2, 4), dtype=np.float32)
