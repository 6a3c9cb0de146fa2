"""From gray values to all the views of an image: its pyramid, its cuts, and the local threshold."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from compfeat_core.images.binarize.otsu import otsu_threshold
from compfeat_core.images.raster import FILTER, Gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.views import BinaryView, views_for

SURROUND = 2.0
"""The standard deviation, in pixels, of the Gaussian that a pixel is compared with."""
DARK = 8 / 255
"""Added before the logarithm, so that the noise of black does not pass for contrast."""
SPREAD = 0.12
"""Local contrast is cut at the quantiles of a Laplace distribution of this scale, the same for every image."""
FAINTEST = 0.01
"""Every cut lies this much lower, so that a flat region is white: its steps of one gray level would move with light."""
STEPS = 65535


def binarize_views(gray: Gray, settings: ImageSettings) -> list[np.ndarray]:
    """Quantized (height, width) uint8 pictures, in the order of `Corpus.views`. The first is the image itself."""
    if "polarity" not in settings.symmetry:
        return [view for cuts in _octaves(gray, settings) for view in cuts]
    # No threshold treats ties alike in an image and its negative, so both are cut as the lighter of the two.
    steps = np.rint(gray.values * STEPS)
    negative = steps.mean(dtype=np.float64) < STEPS / 2
    octaves = _octaves(
        gray._replace(values=(STEPS - steps if negative else steps) / STEPS), settings, -1 if negative else 1
    )
    return [settings.gray_levels - 1 - view if negative else view for cuts in octaves for view in cuts]


def binarize(gray: Gray, settings: ImageSettings) -> np.ndarray:
    return binarize_views(gray, settings.changed(scales=1, cuts=1))[0]


def _octaves(gray: Gray, settings: ImageSettings, direction: int = 1) -> Iterator[list[np.ndarray]]:
    for octave in range(settings.scales):
        values = _reduced(gray.values, octave) if octave else gray.values
        yield _cuts(gray._replace(values=values), settings, direction)


def _reduced(values: np.ndarray, octave: int) -> np.ndarray:
    """The filter spans the whole image, so that one of odd size is reduced as its mirror image is."""
    height, width = BinaryView(octave).sides(values.shape).tolist()
    reduced = np.asarray(Image.fromarray(values).resize((width, height), FILTER))
    return np.rint(reduced.clip(0, 1) * STEPS) / STEPS  # rounding must not break ties


def _cuts(gray: Gray, settings: ImageSettings, direction: int) -> list[np.ndarray]:
    if settings.cuts == 1 and (gray.two_valued or settings.threshold != "local"):
        return [quantize(gray, settings)]
    parts = settings.cuts + 1
    shares = [parts // 2 + direction * view.cut for view in views_for(1, settings.cuts)]
    if gray.two_valued:
        return [(gray.values > share / parts).view(np.uint8) for share in shares]
    if settings.threshold != "local":
        return [above_quantile(gray.values, share, parts).view(np.uint8) for share in shares]
    contrast = local_contrast(gray.values, even_handed="polarity" in settings.symmetry)
    if settings.gray_levels == 3:
        return [_above(contrast, 1 / 3) + _above(contrast, 2 / 3)]
    return [_above(contrast, share / parts) for share in shares]


def local_contrast(values: np.ndarray, *, even_handed: bool = False) -> np.ndarray:
    """Log gray, less that of the surroundings, so that light cancels. The logit serves a negative equally well."""
    from scipy.ndimage import gaussian_filter

    tones = np.log(values + np.float32(DARK))
    if even_handed:
        tones = (tones - np.log(np.float32(1 + DARK) - values)) / 2
    return tones - gaussian_filter(tones, SURROUND, truncate=3)


def _above(contrast: np.ndarray, share: float) -> np.ndarray:
    cut = SPREAD * float(np.sign(0.5 - share) * np.log(2 * min(share, 1 - share)))
    return (contrast > cut - FAINTEST).view(np.uint8)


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
    from compfeat_core.images.binarize.scans import paper_of_scan  # imports SciPy

    return paper_of_scan(values, settings.faintest_ink).view(np.uint8)


def above_quantile(values: np.ndarray, numerator: int, denominator: int) -> np.ndarray:
    """Which values are above the quantile; if none is, which equal it."""
    # No value lies between the two that a quantile is interpolated from, so the lower of them cuts alike.
    rank = (values.size - 1) * numerator // denominator
    cut = np.partition(values, rank, axis=None)[rank]
    above = values > cut
    return above if above.any() else values == cut
