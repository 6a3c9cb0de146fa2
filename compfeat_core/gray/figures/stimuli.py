"""Bars and edges to show to a model."""

import numpy as np

BAR_WIDTH = 2


def bars(along: np.ndarray, across: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) bars of 1 on 0, one for each length, from each pixel's offsets (height, width)."""
    ends = np.asarray(lengths)[..., None, None] / 2
    return (ends + 0.5 - np.abs(along)).clip(0, 1) * (BAR_WIDTH / 2 + 0.5 - np.abs(across)).clip(0, 1)


def edges(across: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) steps from −1 to 1, each of which rises over about so many pixels."""
    return np.tanh(2 * across / np.asarray(widths)[..., None, None])


def enlarged(shades: np.ndarray, height: int) -> np.ndarray:
    """With each pixel as a block, to stand beside finer tiles. `height` is a multiple of its own."""
    return shades.repeat(height // len(shades), axis=0).repeat(height // len(shades), axis=1)
