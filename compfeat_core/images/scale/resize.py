"""Which part of a page is kept, at what size, and its gray values there."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import FILTER, Box, Gray, Raster, Shape

GLANCE_STEP = 8
DECODING_HEADROOM = 2
"""A JPEG is decoded at no less than this many times the size wanted, so that the filter has the last word."""


def fit_shape(shape: Shape, max_side: int) -> Shape:
    """The shape, reduced in proportion to at most `max_side` pixels a side; 0 is no limit."""
    if not max_side or max(shape) <= max_side:
        return shape
    height, width = (max(1, round(side * max_side / max(shape))) for side in shape)
    return height, width


def decoding_reduction(box: Box, shape: Shape) -> int:
    """How many times a decoder may shrink a page whose `box` is wanted at `shape`."""
    return max(1, min(box[2] // shape[0], box[3] // shape[1]) // DECODING_HEADROOM)


def part_of(raster: Raster, full: Shape, box: Box) -> Raster:
    """`box` of a page whose size is `full`, though its decoder may have shrunk it."""
    if raster.shape == full:
        return raster.cut(box)
    down, across = raster.shape[0] / full[0], raster.shape[1] / full[1]
    top, left = round(box[0] * down), round(box[1] * across)
    return raster.cut((top, left, round((box[0] + box[2]) * down) - top, round((box[1] + box[3]) * across) - left))


def reduce_to_gray(raster: Raster, shape: Shape, invert: bool, text: bool) -> Gray:
    """Text that is only to be halved, once or more, takes the means of blocks. All else is filtered."""
    factor = halving_factor(raster.shape, shape) if text else 1
    lighter = lighter_of_two(raster, invert)
    strips = (strip.gray(invert) for strip in raster.strips(factor))
    if lighter is not None:
        strips = ((strip == lighter).astype(np.float32) for strip in strips)
    return Gray(resize_strips((_block_means(strip, factor) for strip in strips), shape, FILTER), lighter is not None)


def halving_factor(source: Shape, shape: Shape) -> int:
    """The power of two by which `shape` is smaller; 1 if there is none."""
    factor = source[0] // shape[0]
    return factor if factor.bit_count() == 1 and source == (shape[0] * factor, shape[1] * factor) else 1


def _block_means(values: np.ndarray, factor: int) -> np.ndarray:
    for _ in range(factor.bit_length() - 1):
        rows = values[::2] + values[1::2]
        values = (rows[:, ::2] + rows[:, 1::2]) / 4
    return values


def lighter_of_two(raster: Raster, invert: bool) -> float | None:
    """The lighter gray value, if there are exactly two. With only one, the page is refused as blank."""
    middle_row = raster.cut((raster.shape[0] // 2, 0, 1, raster.shape[1])).gray(invert)[0]
    if len(set(middle_row[::GLANCE_STEP].tolist())) > 2:  # settles nearly every photograph
        return None
    values: set[float] = set()
    for part in raster.strips():
        gray = part.gray(invert)
        low, high = gray.min(), gray.max()
        values |= {float(low), float(high)}
        if len(values) > 2 or ((gray > low) & (gray < high)).any():
            return None
    if len(values) == 1:
        raise CompfeatError("blank: every pixel is the same")
    return max(values)


def resize_strips(strips: Iterable[np.ndarray], shape: Shape, resample: Image.Resampling) -> np.ndarray:
    """float32 strips (rows, width) of one image, from 0 to 1, joined and filtered to `shape`."""
    narrow = [_resize(strip, (len(strip), shape[1]), resample) for strip in strips]
    return _resize(narrow[0] if len(narrow) == 1 else np.concatenate(narrow), shape, resample)


def _resize(values: np.ndarray, shape: Shape, resample: Image.Resampling) -> np.ndarray:
    if values.shape == shape:
        return values
    return np.clip(np.asarray(Image.fromarray(values).resize(shape[::-1], resample)), 0, 1)
