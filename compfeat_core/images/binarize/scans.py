"""Telling ink from paper in a scan, whatever its tint, lighting and borders."""

import numpy as np
from PIL import Image
from scipy import ndimage

from compfeat_core.images.binarize.min_max_filters import maximum_filter, minimum_filter
from compfeat_core.images.binarize.otsu import otsu_threshold

WINDOW = 31
"""Pixels: several strokes wide, and one under a power of two. Anything dark that is wider is background, not ink."""
STRIP = 96
"""Rows that are thresholded at once: few enough to stay in the cache, which is twice as fast."""
SAUVOLA_K = 0.22
SAUVOLA_R = 0.5
BLOCK = 4
"""The paper's brightness varies slowly, so it is estimated on blocks of this side."""
MIN_PAPER = 0.4
"""As a share of the brightest. Below it, contrast is not amplified further: it would be a border's noise."""
BORDER = 0.15
"""Background that is darker than this share of the brightest, and reaches the frame, is the scanner's border."""
BORDER_BLOCKS = 4
"""How far from the border the edges of the paper are wiped."""
RULING_LENGTH = 100
"""Pixels: longer than any straight stroke of a letter."""
FAINT_RULING = 0.6
"""As a share of the ink's darkness. Darker lines were drawn by the writer, and stay."""
MARGIN = 0.08
"""The share of each side in which a long line is taken for an edge of the paper."""
MIN_INK_DEPTH = 0.12
"""As a share of the paper's brightness. Contrast is not stretched beyond this: it would be the paper's grain."""
FADED_INK = 0.4
COARSE_GRAIN, MAX_GRAIN = 0.045, 0.2
"""As shares of the ink's darkness. Faded ink on grain coarser than the first needs `_faded_ink`."""
GRAIN_BLUR = 0.8
SURE_GRAINS, FOLLOWED_GRAINS = 4.2, 1.6


def paper_of_scan(gray: np.ndarray, faintest_ink: float = 0) -> np.ndarray:
    """(height, width) bool, false on ink: the rule of Sauvola and Pietikäinen (2000), on the evened page."""
    return paper_of_darkness(*darkness_and_depth(gray, WINDOW), faintest_ink)


def paper_of_darkness(darkness: np.ndarray, depth: float, faintest_ink: float = 0) -> np.ndarray:
    """As `paper_of_scan`, from what `darkness_and_depth` gives."""
    unruled = darkness - np.maximum(_ruling(darkness, 0), _ruling(darkness, 1))
    page = 1 - np.clip(unruled, 0, 1)
    paper = page > sauvola_threshold(page)
    if faintest_ink:  # a mark that the rule misses is ink out to half its own darkness
        return (unruled * depth < faintest_ink) | (paper & (2 * unruled < maximum_filter(unruled, 7)))
    if depth < FADED_INK and _grain(darkness[::3, ::3]) > COARSE_GRAIN:
        strokes = _faded_ink(unruled, ~paper)
        return ~strokes if strokes.any() else paper
    return paper


def _faded_ink(darkness: np.ndarray, inked: np.ndarray) -> np.ndarray:
    """(height, width) bool. Ink hardly darker than the grain is followed outward from its darkest parts."""
    paper = ndimage.uniform_filter(darkness.clip(-MAX_GRAIN / 2, MAX_GRAIN), WINDOW)
    smooth = ndimage.gaussian_filter(darkness, GRAIN_BLUR) - paper
    smooth -= np.median(smooth[::3, ::3])
    grain = _grain(smooth[::3, ::3])
    strokes, count = ndimage.label((smooth > FOLLOWED_GRAINS * grain) & (4 * smooth > maximum_filter(smooth, 7)))
    sure = np.zeros(count + 1, bool)
    sure[strokes[inked & (smooth > SURE_GRAINS * grain)]] = True
    sure[0] = False
    return sure[strokes]


def _grain(darkness: np.ndarray) -> float:
    """The paper's standard deviation, by a measure that ink does not move."""
    return 1.48 * float(np.median(np.abs(darkness - np.median(darkness))))


def sauvola_threshold(gray: np.ndarray) -> np.ndarray:
    """(height, width): Sauvola's threshold at each pixel of `gray`, whose values are from 0 to 1."""
    padded, threshold = np.pad(gray, (WINDOW // 2, WINDOW // 2 + 1), "reflect"), np.empty_like(gray)
    for top in range(0, len(gray), STRIP):
        strip = padded[top : top + STRIP + WINDOW]
        mean = _window_means(strip)
        deviation = np.sqrt(np.maximum(_window_means(strip * strip) - mean * mean, 0))
        threshold[top : top + STRIP] = mean * (1 + SAUVOLA_K * (deviation / SAUVOLA_R - 1))
    return threshold


def _window_means(values: np.ndarray) -> np.ndarray:
    """(height - WINDOW, width - WINDOW). Each pass doubles the run that is summed, to one value more than a window."""
    for _ in range(2):
        sums = values
        for power in range(WINDOW.bit_length()):
            sums = sums[: -(2**power)] + sums[2**power :]
        values = (sums - values[WINDOW:]).T
    return values / WINDOW**2


def darkness_and_depth(gray: np.ndarray, window: int) -> tuple[np.ndarray, float]:
    """Darkness (height, width): about 0 on paper, 1 on the darker ink. Depth: that ink's share of the paper's light."""
    blocks = np.asarray(Image.fromarray(gray).reduce(BLOCK))
    closed = minimum_filter(maximum_filter(blocks, window // BLOCK | 1), window // BLOCK | 1)
    # Without this, the dark side of a step in brightness would be outlined in ink.
    closed = minimum_filter(closed, 3)
    brightest = max(float(closed.max()), 1e-6)
    closed[_beside_border(closed < BORDER * brightest)] = 0
    height, width = gray.shape
    region = (0, 0, width / BLOCK, height / BLOCK)
    paper = np.asarray(Image.fromarray(closed).resize((width, height), Image.Resampling.BILINEAR, region))
    darkness = paper - gray
    darkness /= np.maximum(paper, MIN_PAPER * brightest)
    some = np.maximum(darkness[::3, ::3], 0)
    ink = some[some > otsu_threshold(some)]
    depth = max(float(np.quantile(ink, 0.9)) if ink.size else 0, MIN_INK_DEPTH)
    darkness /= depth
    return darkness, depth


def _ruling(darkness: np.ndarray, axis: int) -> np.ndarray:
    """The darkness owed to long lines along `axis`: faint ones anywhere, and the paper's edges in the margins."""
    if darkness.shape[axis] < 2 * RULING_LENGTH:
        return np.zeros_like(darkness)
    averaged = np.asarray(Image.fromarray(darkness).reduce((BLOCK, 1) if axis else (1, BLOCK)))
    steps = RULING_LENGTH // BLOCK | 1
    # Widened by a pixel to each side, a line stays in its row or column though the page is a little askew.
    widened = maximum_filter(averaged, 3, 1 - axis)
    lines = maximum_filter(minimum_filter(widened, steps, axis), steps, axis)
    place = np.linspace(0, 1, darkness.shape[1 - axis])
    in_margin = np.expand_dims(np.minimum(place, 1 - place) < MARGIN, axis)
    lines = np.where((lines > 0) & (in_margin | (lines < FAINT_RULING)), lines, 0)
    return lines.repeat(BLOCK, axis)[: darkness.shape[0], : darkness.shape[1]]


def _beside_border(dark: np.ndarray) -> np.ndarray:
    if not dark.any():
        return dark
    regions = ndimage.label(dark)[0]
    at_frame = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    return maximum_filter(dark & np.isin(regions, at_frame), 2 * BORDER_BLOCKS + 1)
