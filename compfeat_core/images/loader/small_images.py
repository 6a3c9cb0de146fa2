"""Many small images at once. One by one, as `pages` does it, the time would go to Python and not to their pixels."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.images.corrections.borders import MIN_SIDE, may_have_bars
from compfeat_core.images.corrections.outliers import may_have_outliers
from compfeat_core.images.raster import COLOUR_CHANNELS, Raster, Shape
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS, ImageSettings

ALLOWED_SETTINGS = {*ARRAY_SETTINGS, *CHOOSING_SETTINGS, "max_side", "invert", "as_is", "pdf_dpi", "sequences"}
"""With any other away from its default, images go the usual way."""
MAX_SIDE = 320


def longest_small_side(settings: ImageSettings) -> int:
    """Images within it need only their medians, unless they are to be corrected."""
    return min(settings.max_side or MAX_SIDE, MAX_SIDE) if settings.altered.keys() <= ALLOWED_SETTINGS else 0


def pack_small_images(rasters: Sequence[Raster], settings: ImageSettings) -> list[np.ndarray | None]:
    """The output of `pack` for each small image; None for one that has to go the usual way."""
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for number, raster in enumerate(rasters):
        kinds[raster.samples.shape, raster.samples.dtype, raster.full, raster.model].append(number)
    packed: dict[int, np.ndarray] = {}
    for numbers in kinds.values():
        first = rasters[numbers[0]]
        correctable = min(first.shape) >= MIN_SIDE and not settings.as_is
        if correctable and first.deep:
            continue
        stack = np.stack([rasters[number].samples for number in numbers])
        tall = replace(first, samples=stack.reshape(-1, *stack.shape[2:]), unscaled=None)
        bits, usual = _above_medians(tall.gray(settings.invert), first.shape)
        if correctable:
            usual |= may_have_bars(stack, first.full)
            usual |= may_have_outliers(stack[..., : COLOUR_CHANNELS[first.model]], first.full)
        packed |= {numbers[row]: bits[row] for row in np.flatnonzero(~usual).tolist()}
    return [packed.get(number) for number in range(len(rasters))]


def _above_medians(tall: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Of float32 images laid one below another: (n, bytes) packed pixels, and (n,) whether each is blank."""
    # Without a negative zero, the bits are in the order of the values, and quicker to select from.
    tones = np.abs(tall, out=tall).view(np.int32).reshape(-1, shape[0] * shape[1])
    lightest = tones.max(axis=1)
    rank = (tones.shape[1] - 1) // 2
    darkest_white = np.minimum(np.partition(tones, rank, axis=1)[:, rank] + 1, lightest)
    white = tones >= darkest_white[:, None]
    return np.packbits(white.reshape(-1, *shape), axis=2).reshape(len(tones), -1), white.all(axis=1)
