"""The oriented bands of Simoncelli and Freeman's steerable pyramid, without its subsampling.

At full size any two bands line up pixel for pixel, and an image may have any shape. Band b has scale b // 4
(0 is the finest) and the orientation ORIENTATIONS[b % 4]; its parent is band b + 4.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

ORIENTATIONS = (90, 45, 0, 135)
"""Of the stripes that each band answers, in degrees anticlockwise from level."""
PER_SCALE = len(ORIENTATIONS)
MAX_WHOLE_PIXELS, TILE, CONTEXT_WINDOWS = 4_000_000, 1024, 4


def band_name(band: int) -> str:
    """Its scale and orientation, in words."""
    return f"Scale {band // PER_SCALE + 1}, {ORIENTATIONS[band % PER_SCALE]}°"


def window_side(scales: int) -> int:
    """Two periods of the coarsest scale."""
    return 2 ** (scales + 2)


def band_filters(scales: int) -> np.ndarray:
    """(bands, side, side) the middle of each band's filter."""
    side = window_side(scales)
    impulse = np.zeros((4 * side, 4 * side), np.float32)
    impulse[2 * side, 2 * side] = 1
    middle = slice(2 * side - side // 2, 2 * side + side // 2)
    return np.stack([-band[middle, middle] for band in periodic_bands(impulse, range(scales * PER_SCALE))])


def bands(gray: np.ndarray, wanted: Sequence[int]) -> Iterator[np.ndarray]:
    """Each wanted band (height, width), with the image mirrored at its edges."""
    margin = 32
    # Sizes are rounded up so that the transforms are quick, and images of like size share their gains.
    padding = [(margin, margin + -length % 32) for length in gray.shape]
    for band in periodic_bands(np.pad(gray - np.median(gray), padding, "symmetric"), wanted):
        yield band[margin : margin + len(gray), margin : margin + gray.shape[1]]


def in_tiles(
    observe: Callable[..., np.ndarray], scales: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """What `observe` sees in windows, given these arguments. A very large image is filtered a tile at a time.

    The filters have all but died out across the context around a tile, so this moves a band by under 1%.
    """
    if gray.size <= MAX_WHOLE_PIXELS:
        return observe(scales, gray, rows, columns)
    context, tiles = CONTEXT_WINDOWS * window_side(scales), np.column_stack([rows, columns]) // TILE
    places, seen = [], []
    for tile in np.unique(tiles, axis=0):
        inside = np.flatnonzero((tiles == tile).all(axis=1))
        (top, left), (bottom, right) = np.maximum(tile * TILE - context, 0), (tile + 1) * TILE + context
        places.append(inside)
        seen.append(observe(scales, gray[top:bottom, left:right], rows[inside] - top, columns[inside] - left))
    return np.concatenate(seen)[np.argsort(np.concatenate(places))]


def periodic_bands(gray: np.ndarray, wanted: Sequence[int]) -> Iterator[np.ndarray]:
    """Each wanted band (height, width), with the image wrapped around at its edges."""
    spectrum = np.fft.rfft2(gray.astype(np.float32)) * np.complex64(1j)
    for band in wanted:
        scale, orientation = divmod(band, PER_SCALE)
        yield np.fft.irfft2(spectrum * (_ring(gray.shape, scale) * _wedge(gray.shape, orientation)), gray.shape)


@lru_cache(maxsize=12)
def _ring(shape: tuple[int, int], scale: int) -> np.ndarray:
    radius = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    octaves = np.log2(np.maximum(radius, 1e-9)) + scale + 2
    return np.where(np.abs(octaves) < 1, np.cos(np.pi / 2 * octaves), 0).astype(np.float32)


@lru_cache(maxsize=2 * PER_SCALE)
def _wedge(shape: tuple[int, int], orientation: int) -> np.ndarray:
    angle = np.arctan2(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    return (0.8**0.5 * np.cos(angle - np.pi * orientation / PER_SCALE) ** 3).astype(np.float32)
