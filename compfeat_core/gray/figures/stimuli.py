"""Bars and edges to show to a model, and complex cells drawn as ellipses at their places and orientations."""

from functools import cache

import numpy as np

from compfeat_core.gray.inputs.complex_cells import ORIENTATIONS, rotated_offsets

BAR_WIDTH = 2


def bars(along: np.ndarray, across: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) bars of 1 on 0, one for each length, from each pixel's offsets (height, width)."""
    ends = np.asarray(lengths)[..., None, None] / 2
    return (ends + 0.5 - np.abs(along)).clip(0, 1) * (BAR_WIDTH / 2 + 0.5 - np.abs(across)).clip(0, 1)


def edges(across: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) steps from −1 to 1, each of which rises over about so many pixels."""
    return np.tanh(2 * across / np.asarray(widths)[..., None, None])


def enlarge(shades: np.ndarray, height: int) -> np.ndarray:
    """With each pixel as a block, to stand beside finer tiles. `height` is a multiple of its own."""
    return shades.repeat(height // len(shades), axis=0).repeat(height // len(shades), axis=1)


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
    offsets = np.array([rotated_offsets((side, side), ((side - 1) / 2,) * 2, angle) for angle in ORIENTATIONS]) / side
    inside = np.hypot(offsets[:, 0] / LENGTH, offsets[:, 1] / WIDTH) < 1
    return inside.reshape(-1, pitch, FINENESS, pitch, FINENESS).mean(axis=(2, 4), dtype=np.float32)
