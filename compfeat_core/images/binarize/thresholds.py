"""Binarizing: the median, Otsu, Sauvola and local thresholds, at each scale and each cut of an image."""

import numpy as np
from PIL import Image

from compfeat_core.images.binarize.otsu import otsu_threshold
from compfeat_core.images.corpus import BinaryView, views_for
from compfeat_core.images.raster import FILTER, Gray
from compfeat_core.images.settings import ImageSettings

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
        return _views(gray, settings)
    # No threshold treats ties alike in an image and its negative, so both are cut as the lighter of the two.
    steps = np.rint(gray.values * STEPS)
    negative = steps.mean(dtype=np.float64) < STEPS / 2
    lighter = gray._replace(values=(STEPS - steps if negative else steps) / STEPS)
    if negative:
        return [settings.gray_levels - 1 - view for view in _views(lighter, settings, -1)]
    return _views(lighter, settings)


def _views(gray: Gray, settings: ImageSettings, direction: int = 1) -> list[np.ndarray]:
    pyramid = (_reduce(gray.values, octave) if octave else gray.values for octave in range(settings.scales))
    return [view for values in pyramid for view in _cuts(gray._replace(values=values), settings, direction)]


def _reduce(values: np.ndarray, octave: int) -> np.ndarray:
    """The filter spans the whole image, so that one of odd size is reduced as its mirror image is."""
    height, width = BinaryView(octave).sides(values.shape).tolist()
    reduced = np.asarray(Image.fromarray(values).resize((width, height), FILTER))
    return np.rint(reduced.clip(0, 1) * STEPS) / STEPS  # rounding must not break ties


def _cuts(gray: Gray, settings: ImageSettings, direction: int) -> list[np.ndarray]:
    """One picture for each cut. Three gray levels are the sum of the cuts at the terciles."""
    if settings.gray_levels == 3:
        lower, upper = _white_pixels(gray, settings, [1, 2], 3)
        return [lower.view(np.uint8) + upper.view(np.uint8)]
    parts = settings.cuts + 1
    shares = [parts // 2 + direction * view.cut for view in views_for(1, settings.cuts)]
    return [white.view(np.uint8) for white in _white_pixels(gray, settings, shares, parts)]


def _white_pixels(gray: Gray, settings: ImageSettings, shares: list[int], parts: int) -> list[np.ndarray]:
    """(height, width) bool for a cut at each of these `shares` of `parts` of the tones."""
    values = gray.values
    if gray.two_valued:
        middle = _cut_of_two_tones(values)
        cuts = [0.5 if settings.gray_levels == 3 else share / parts for share in shares]
        return [values > float(np.interp(cut, (0, 0.5, 1), (0, middle, 1))) for cut in cuts]
    if settings.threshold == "local":
        contrast = local_contrast(values, symmetric="polarity" in settings.symmetry)
        return [contrast > _laplace_quantile(share / parts) - FAINTEST for share in shares]
    if settings.threshold == "median" or len(shares) > 1:
        return [above_quantile(values.reshape(1, -1), share, parts).reshape(values.shape) for share in shares]
    if settings.threshold == "otsu":
        return [values > otsu_threshold(values)]
    from compfeat_core.images.binarize.scans import paper_of_scan  # imports SciPy

    return [paper_of_scan(values, settings.faintest_ink)]


def _cut_of_two_tones(values: np.ndarray) -> float:
    """Midway, unless reduction has left lines so faint that most of their ink would go. The mean is the true share."""
    white, kept = float(values.mean(dtype=np.float64)), np.count_nonzero(values > 0.5) / values.size
    return otsu_threshold(values) if min(kept, 1 - kept) < min(white, 1 - white) / 2 else 0.5


def _laplace_quantile(share: float) -> float:
    return SPREAD * float(np.sign(0.5 - share) * np.log(2 * min(share, 1 - share)))


def local_contrast(values: np.ndarray, *, symmetric: bool = False) -> np.ndarray:
    """Log gray, less that of the surroundings, so that light cancels. The logit serves a negative equally well."""
    from scipy.ndimage import gaussian_filter

    tones = np.log(values + np.float32(DARK))
    if symmetric:
        tones = (tones - np.log(np.float32(1 + DARK) - values)) / 2
    return tones - gaussian_filter(tones, SURROUND, truncate=3)


def above_quantile(images: np.ndarray, share: int, parts: int) -> np.ndarray:
    """(n, pixels) bool: the values of `images` (n, pixels) that are above their image's quantile `share` / `parts`.

    In an image where none is above it, those that equal it.
    """
    # No value lies between the two that a quantile is interpolated from, so the lower of them cuts alike.
    rank = (images.shape[1] - 1) * share // parts
    cuts = np.partition(images, rank, axis=1)[:, rank, None]
    above = images > cuts
    none = ~above.any(axis=1)
    above[none] = images[none] == cuts[none]
    return above
