"""How far to reduce a page of text, from the width of its strokes and the height of its letters."""

import numpy as np
from scipy import ndimage

from compfeat_core.images.binarize.scans import darkness_and_depth
from compfeat_core.images.raster import Raster
from compfeat_core.images.scale.resize import lighter_of_two, reduce_to_gray

LEGIBLE_HEIGHT = 16
"""Pixels. Letters no taller than this would not survive another halving, however bold they are."""
BILEVEL_HEIGHT = 35
"""A page that is black and white already keeps its pixels unless its letters are taller: 60 to 75 pixels to the em."""
MAX_MEASURED_PIXELS = 2_500_000
"""A larger page is first measured at a half, a quarter... of its size."""
TRUSTED_HEIGHT = 5
"""Pixels. Smaller letters than this run together, so a reduced page that has them is measured again, larger."""
MAX_STROKE_LENGTH = 100
"""Pixels. Longer runs of ink are rules, frames and the edges of the page."""
STROKES_PER_LETTER = 3.5
"""Letters are at least this many strokes tall, though a slanted one spans less within any one column."""
MAX_STROKE_WIDTH = 63
MIN_INK = 200
"""Pixels. Less is no text."""


def measure_oversize(raster: Raster, stroke_width: float, invert: bool) -> float:
    """How many times larger the page is than it need be; 0 if it holds nothing like text."""
    height, width = raster.shape
    two_valued = lighter_of_two(raster, invert) is not None
    factor = 1
    while height * width > MAX_MEASURED_PIXELS * factor**2 and min(height, width) >= 2 * factor:
        factor *= 2
    stroke, letters = _measure(raster, factor, invert)
    if factor > 1 and 0 < letters < TRUSTED_HEIGHT:
        factor //= 2
        stroke, letters = _measure(raster, factor, invert)
    oversize = factor * min(stroke / stroke_width, letters / LEGIBLE_HEIGHT)
    return min(oversize, 1) if two_valued and letters * factor <= BILEVEL_HEIGHT else oversize


def _measure(raster: Raster, factor: int, invert: bool) -> tuple[float, float]:
    height, width = raster.shape[0] // factor, raster.shape[1] // factor
    gray = reduce_to_gray(raster.cut((0, 0, height * factor, width * factor)), (height, width), invert, text=True)
    return text_size(darkness_and_depth(gray.values, MAX_STROKE_WIDTH)[0] > 0.5)


def text_size(ink: np.ndarray) -> tuple[float, float]:
    """The typical stroke width and letter height of `ink` (height, width) bool, in pixels.

    Both are taken over ink pixels, so specks count for little. A pixel's stroke width is the shorter of its two runs.
    Its letter height is the span of its blot in its column, which stays near the x-height when letters touch.
    """
    columns = np.ascontiguousarray(ink.T)
    runs_across = np.zeros(ink.shape, np.int32)
    runs_across[ink] = _run_lengths(ink)
    across, down, spans = runs_across.T[columns], _run_lengths(columns), _blot_spans(columns)
    text = np.maximum(across, spans) <= MAX_STROKE_LENGTH
    if np.count_nonzero(text) < MIN_INK:
        return 0, 0
    stroke = _middle_mean(np.minimum(across, down)[text], 0.25, 0.75)
    return stroke, max(_middle_mean(spans[text], 0.5, 0.75), STROKES_PER_LETTER * stroke)


def _blot_spans(ink: np.ndarray) -> np.ndarray:
    """For each ink pixel, row by row, how far its connected blot reaches from end to end within that row."""
    row, column = np.divmod(np.flatnonzero(ink), ink.shape[1])
    blot = ndimage.label(ink, np.ones((3, 3)))[0][ink].astype(np.int64)
    _, first, group = np.unique(blot * len(ink) + row, return_index=True, return_inverse=True)
    last = np.zeros_like(first)
    np.maximum.at(last, group, column)
    return (last - column[first] + 1)[group]


def _run_lengths(ink: np.ndarray) -> np.ndarray:
    """For each ink pixel, row by row, the length of the run that it is part of."""
    changes = np.flatnonzero(np.diff(ink, axis=1, prepend=False, append=False))
    lengths = changes[1::2] - changes[::2]
    return lengths.repeat(lengths)


def _middle_mean(values: np.ndarray, low: float, high: float) -> float:
    """The mean between two quantiles: as robust as a median, but not confined to whole pixels."""
    return float(np.sort(values)[int(low * len(values)) : int(high * len(values))].mean())
