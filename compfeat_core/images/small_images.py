"""Many tiny images at once. One by one, as `pages` does it, the same pixels would take ten times as long."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.images.corrections.borders import MIN_SIDE
from compfeat_core.images.raster import Raster
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS, ImageSettings

ALLOWED_SETTINGS = {*ARRAY_SETTINGS, *CHOOSING_SETTINGS, "max_side", "invert", "as_is", "pdf_dpi", "sequences"}
"""With any other away from its default, images go the usual way."""


def packed_together(rasters: Sequence[Raster], settings: ImageSettings) -> list[np.ndarray | None]:
    """The output of `pack` for each; None for one that has to go the usual way."""
    kinds = {(raster.samples.shape, raster.samples.dtype, raster.full, raster.model) for raster in rasters}
    if len(kinds) != 1 or not _only_needs_its_median(rasters[0], settings):
        return [None] * len(rasters)
    tall = replace(rasters[0], samples=np.concatenate([raster.samples for raster in rasters]), unscaled=None)
    gray = tall.gray(settings.invert).reshape(len(rasters), -1)
    darkest, lightest = gray.min(axis=1, keepdims=True), gray.max(axis=1, keepdims=True)
    two_valued = ((gray == darkest) | (gray == lightest)).all(axis=1, keepdims=True)
    rank = (gray.shape[1] - 1) // 2
    median = np.partition(gray, rank, axis=1)[:, rank, None]
    white = np.where(two_valued | (median == lightest), gray == lightest, gray > median)
    packed = np.packbits(white.reshape(len(rasters), *rasters[0].shape), axis=2).reshape(len(rasters), -1)
    return [None if blank else bits for bits, blank in zip(packed, (darkest == lightest)[:, 0].tolist(), strict=True)]


def _only_needs_its_median(raster: Raster, settings: ImageSettings) -> bool:
    if min(raster.shape) >= MIN_SIDE or 0 < settings.max_side < max(raster.shape):  # it may be corrected, or reduced
        return False
    return settings.altered.keys() <= ALLOWED_SETTINGS
