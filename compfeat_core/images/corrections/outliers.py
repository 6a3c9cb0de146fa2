"""Hot or dead pixels, and marks for missing data: values that a wide gap parts from all the others."""

import numpy as np

from compfeat_core.images.raster import COLOUR_CHANNELS, Raster

MIN_GAP = 2
"""In multiples of the range of all the other values."""
MAX_HOT = 0.01
"""The share of pixels, at either end, that may be outliers of differing values."""
MAX_MISSING = 0.7
MIN_TONES = 16
"""With fewer, the rest is the grain of a plain ground, and the outliers are the picture."""
MIN_PIXELS = 1600
GLANCE_PIXELS = 4000


def may_have_outliers(values: np.ndarray, full: float) -> np.ndarray:
    """A quick look, which settles nearly every photograph: (n,) bool for (n, height, width, colours) uint8."""
    rows = np.sort(values[:, values.shape[1] // 2].reshape(len(values), -1).astype(np.int32))
    tenth = rows.shape[1] // 10
    narrow = (MIN_GAP + 1) * (rows[:, -1 - tenth] - rows[:, tenth]) <= full
    if narrow.any():
        suspects = values if narrow.all() else values[narrow]
        glances = _glances(suspects)
        hot = int(MAX_HOT * glances.shape[1])
        low, high = glances[:, [hot, -1 - hot]].T.astype(np.int32)
        reach = MIN_GAP * (high - low)
        narrow[narrow] = (suspects.min(axis=(1, 2, 3)) < low - reach) | (suspects.max(axis=(1, 2, 3)) > high + reach)
    return narrow


def _glances(values: np.ndarray) -> np.ndarray:
    """Some of the values of each of (n, height, width, colours), sorted."""
    step = max(1, int((values[0].size / GLANCE_PIXELS) ** 0.5))
    return np.sort(values[:, ::step, ::step].reshape(len(values), -1), kind="stable")


def outliers_of(raster: Raster) -> np.ndarray | None:
    """(height, width, channels) bool; None if there are none."""
    values = (raster.samples if raster.unscaled is None else raster.unscaled)[..., : COLOUR_CHANNELS[raster.model]]
    if raster.shape[0] * raster.shape[1] < MIN_PIXELS:
        return None
    if not raster.deep and not may_have_outliers(values[None], raster.full)[0]:
        return None
    glance = _glances(values[None])[0]
    glance = glance[np.isfinite(glance)].astype(np.float64) / 16  # the widest range would overflow
    if raster.deep and len(glance):  # only such formats have room for a mark
        unmarked = glance[(glance > glance[0]) & (glance < glance[-1])]
        glance = unmarked if len(unmarked) >= (1 - MAX_MISSING) * len(glance) else glance[:0]
    if not len(glance):
        return None
    low, high = glance[int(MAX_HOT * len(glance))], glance[-1 - int(MAX_HOT * len(glance))]
    reach = MIN_GAP * (high - low)
    if np.count_nonzero(np.diff(glance)) < MIN_TONES or (not raster.deep and 16 * reach > raster.full):
        return None
    if low - reach <= float(values.min()) / 16 and float(values.max()) / 16 <= high + reach:
        return None
    with np.errstate(over="ignore"):
        usual = (values >= 16 * (low - reach)) & (values <= 16 * (high + reach))
    far = ~usual & np.isfinite(values)
    if not far.any():
        return None
    rest, outlying = values[usual], values[far].astype(np.float64) / 16
    low, high = float(rest.min()) / 16, float(rest.max()) / 16
    if np.maximum(outlying - high, low - outlying).min() < MIN_GAP * (high - low):
        return None
    return far if (raster.deep and len(np.unique(outlying)) <= 2) or _is_scattered(far.any(axis=2)) else None


def _is_scattered(far: np.ndarray) -> bool:
    """Strokes of ink are rare and far from the paper too, but their pixels have neighbours."""
    pairs = np.count_nonzero(far[1:] & far[:-1]) + np.count_nonzero(far[:, 1:] & far[:, :-1])
    return bool(2 * pairs < np.count_nonzero(far) <= 2 * MAX_HOT * far.size)


def without_outliers(raster: Raster) -> Raster:
    """They take the median, as values that are not finite do."""
    far = outliers_of(raster)
    if far is None:
        return raster
    samples = (raster.samples if raster.unscaled is None else raster.unscaled).copy()
    colours = samples[..., : far.shape[2]]
    colours[far] = np.quantile(colours[~far & np.isfinite(colours)], 0.5, method="lower")
    return Raster.of(samples, raster.full, raster.model, raster.premultiplied)
