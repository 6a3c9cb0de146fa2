"""From gray values to two or three levels."""

import numpy as np

from compfeat_core.images.otsu import otsu_threshold
from compfeat_core.images.reduction import Gray
from compfeat_core.images.settings import ImageSettings


def quantize(gray: Gray, settings: ImageSettings) -> np.ndarray:
    """(height, width) uint8, from black 0 to white `gray_levels` − 1."""
    values = gray.values
    if gray.two_valued:
        return (values > 0.5) * np.uint8(settings.gray_levels - 1)
    if settings.gray_levels == 3:
        return above_quantile(values, 1, 3).view(np.uint8) + above_quantile(values, 2, 3).view(np.uint8)
    if settings.threshold == "median":
        return above_quantile(values, 1, 2).view(np.uint8)
    if settings.threshold == "otsu":
        return (values > otsu_threshold(values)).view(np.uint8)
    from compfeat_core.images.scans import paper_of_scan  # imports SciPy

    return paper_of_scan(values, settings.faintest_ink).view(np.uint8)


def above_quantile(values: np.ndarray, numerator: int, denominator: int) -> np.ndarray:
    """Which values are above the quantile; if none is, which equal it."""
    # No value lies between the two that a quantile is interpolated from, so the lower of them cuts alike.
    rank = (values.size - 1) * numerator // denominator
    cut = np.partition(values, rank, axis=None)[rank]
    above = values > cut
    return above if above.any() else values == cut
