"""Values to RGB, the same on screen and on paper."""

from functools import cache

import numpy as np

from compfeat_core.figures.sheets import UNUSED_TINT, ColourScale

MATPLOTLIB_NAMES = {"gray": "gray", "viridis": "viridis", "magma": "magma", "diverging": "RdBu_r", "cyclic": "twilight"}


def rgb(colour: str) -> np.ndarray:
    """(3,) uint8 from "#RRGGBB"."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


@cache
def colour_table(colours: str) -> np.ndarray:
    """(256, 3) uint8, from a scale's low end to its high end."""
    from matplotlib import colormaps

    return colormaps[MATPLOTLIB_NAMES[colours]](np.linspace(0, 1, 256), bytes=True)[:, :3]


def apply_colours(values: np.ndarray, scale: ColourScale | None = None) -> np.ndarray:
    """(..., 3) uint8 for values (...): grays from 0 to 1, or the colours of `scale`. NaN is tinted as unused."""
    share = np.asarray(values, np.float32)
    if scale is not None:
        share = (share - scale.low) / ((scale.high - scale.low) or 1)
    unused = np.isnan(share)
    steps = np.rint(np.where(unused, 0, share).clip(0, 1) * 255).astype(np.uint8)
    result = np.stack([steps] * 3, axis=-1) if scale is None else colour_table(scale.colours)[steps]
    result[unused] = rgb(UNUSED_TINT)
    return result


def as_rgb(pixels: np.ndarray, scale: ColourScale | None = None) -> np.ndarray:
    """(h, w, 3) uint8 for the pixels of a Picture or of one tile."""
    return pixels if pixels.ndim == 3 else apply_colours(pixels, scale)
