"""Pages of text that are negatives, or lie on their side."""

import numpy as np
from scipy import ndimage

from compfeat_core.images.binarize.min_max_filters import maximum_filter, minimum_filter
from compfeat_core.images.binarize.scans import darkness_and_depth
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.raster import Raster

GLANCE_SIDE = 900
MIN_SIDE = 48
TILE = 48
MIN_TILES = 3
MIN_LOPSIDED = 3
"""How many times further a tile's tones reach below its median than above it, where there is ink on paper."""
MIN_AGREEMENT, MIN_NEGATIVE_AGREEMENT = 0.65, 0.8
"""The share of the tiles with any contrast that must be so; more before a page is inverted."""
MAX_UNEVEN = 0.4
"""How much the paper's tone may vary over the page, as a share of the ink's contrast."""
MIN_LINED = 3
"""How many times more the ink must vary across lines than along them."""
MIN_LINED_TILES = 0.6
MIN_ASCENT = 1.5
"""Latin letters rise above their line more often than they drop below it: by this much, to tell which way is up."""


def text_corrections(raster: Raster, invert: bool) -> Correction:
    """One who asks to `invert` has settled the polarity."""
    step = _glance_step(raster.shape)
    gray = raster.rearrange(lambda samples: samples[::step, ::step]).gray(invert)
    if is_page(gray):
        return _turn(gray) or Correction.NONE
    # Lights at night are marks on an even ground too, but they stand in no lines.
    turn = _turn(1 - gray) if not invert and is_page(1 - gray, MIN_NEGATIVE_AGREEMENT) else None
    return Correction.NONE if turn is None else Correction.INVERTED | turn


def is_page(gray: np.ndarray, agreement: float = MIN_AGREEMENT) -> bool:
    """Whether it is dark marks on an even paper. Ink is the minority wherever it is, so a tile's median is paper."""
    step = _glance_step(gray.shape)
    if min(gray.shape) < TILE * step:
        return False
    tones = np.sort(_tiles(gray[::step, ::step], TILE).reshape(-1, TILE * TILE)[:, ::3], axis=1)
    dark, paper, light = (tones[:, int(share * tones.shape[1])] for share in (0.02, 0.5, 0.95))
    contrast = light - dark
    marked = contrast > np.quantile(contrast, 0.9) / 3
    inked = marked & (paper - dark > MIN_LOPSIDED * (light - paper))
    if inked.sum() < max(MIN_TILES, agreement * marked.sum()):
        return False
    return bool(np.ptp(np.quantile(paper[inked], [0.25, 0.75])) < MAX_UNEVEN * np.median(contrast[inked]))


def _glance_step(shape: tuple[int, ...]) -> int:
    return -(-max(shape) // GLANCE_SIDE)


def _tiles(values: np.ndarray, side: int) -> np.ndarray:
    """(tiles, side, side), from the middle."""
    rows, columns = len(values) // side, values.shape[1] // side
    top, left = len(values) % side // 2, values.shape[1] % side // 2
    tiled = values[top : top + rows * side, left : left + columns * side].reshape(rows, side, columns, side)
    return tiled.swapaxes(1, 2).reshape(-1, side, side)


def _turn(gray: np.ndarray) -> Correction | None:
    """None if the ink stands in no lines."""
    ink = darkness_and_depth(gray, 31)[0] > 0.5
    for axis in (0, 1):  # rules and frames are no lines of text
        ink &= ~maximum_filter(minimum_filter(ink, 61, axis), 61, axis)
    rows, columns = (np.flatnonzero(ink.sum(axis) > 2) for axis in (1, 0))
    if min(len(rows), len(columns)) < MIN_SIDE:
        return None
    ink = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    for parts in (4, 2, 1):  # small tiles bear a skew, and large ones are needed for large letters
        tiles = _tiles(ink, min(*ink.shape, max(ink.shape) // parts))
        tiles = tiles[tiles.mean(axis=(1, 2)) >= tiles.mean() / 2]
        across = tiles.mean(axis=1)
        level, upright = _ripple(tiles.mean(axis=2)), _ripple(across)
        if (level > MIN_LINED * upright).mean() >= MIN_LINED_TILES:
            return Correction.NONE
        if (lined := upright > MIN_LINED * level).mean() >= MIN_LINED_TILES:
            break
    else:
        return None
    before, after = np.sum([_overhangs(profile) for profile in across[lined]], axis=0)
    if before > MIN_ASCENT * after:  # the tops of the letters point left
        return Correction.TURNED_RIGHT
    return Correction.TURNED_LEFT if after > MIN_ASCENT * before else Correction.SIDEWAYS


def _ripple(profiles: np.ndarray) -> np.ndarray:
    """The variance of each profile (tiles, side) at the scale of lines, without that of margins and columns."""
    slow = ndimage.gaussian_filter1d(profiles, profiles.shape[1] / 12, axis=1)
    return (ndimage.gaussian_filter1d(profiles, max(1, profiles.shape[1] / 100), axis=1) - slow).var(axis=1)


def _overhangs(profile: np.ndarray) -> tuple[float, float]:
    """The ink that lies before the dense band of each line, and after it."""
    dense = profile > np.quantile(profile, 0.85) / 2
    distance, (nearest,) = ndimage.distance_transform_edt(~dense, return_indices=True)
    ink, places = profile * (distance > 1), np.arange(len(profile))
    return float(ink[nearest > places].sum()), float(ink[nearest < places].sum())
