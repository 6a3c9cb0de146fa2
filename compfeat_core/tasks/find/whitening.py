"""The filter that undoes the correlations of edges across cells and directions, so that rare structure counts most.

Maps are filtered in overlapping tiles, so that one filter serves images of every size. At this size the Fourier
transform is four times as quick by products of real matrices as by an FFT.
"""

import math
from collections.abc import Iterator

import numpy as np

from compfeat_core.parts.edges import DIRECTIONS
from compfeat_core.runtime.job import blocks

POOLING = 0.6
"""The standard deviation, in cells, of the Gaussian that pools the edges."""
RIDGE = 1.5
"""Whitening spares what has less than this many times the mean power, which is mostly noise."""
SATURATION = 1.0
"""The energy around a cell above which it is scaled down, so that heavy strokes count little more than light ones."""
TILE, OVERLAP, BATCH = 48, 4, 8
STEP, HALF = TILE - 2 * OVERLAP, TILE // 2 + 1
LEVELS_PER_UNIT = 64


def _real(matrices: np.ndarray) -> np.ndarray:
    """(..., 2 m, 2 n) float32: complex matrices (..., m, n), to act on real parts followed by imaginary ones."""
    return np.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]]).astype(np.float32)


_PLANES = np.arange(2 * TILE).reshape(2, TILE).T.ravel()
_FOURIER = _real(np.fft.fft(np.eye(TILE)))[_PLANES]
"""Its rows are each frequency's real and imaginary part in turn."""
_DOWN = np.ascontiguousarray(_FOURIER[: 2 * HALF, :TILE])
_BACK_DOWN = np.ascontiguousarray(np.linalg.pinv(_DOWN, 1e-3))
_BACK_ACROSS = np.ascontiguousarray(_FOURIER.T / TILE)


def cross_spectrum(edges: np.ndarray) -> np.ndarray:
    """(HALF, TILE, 8, 8) of the pooled edges (rows, columns, 8)."""
    taper = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)[..., None, None]
    spectra = np.concatenate([_transform(tiles * taper) for _, tiles in _tiles(edges)], axis=3)
    moments = spectra @ spectra.mT / (spectra.shape[3] * (taper**2).sum())
    (reals, mixed), (_, imaginary) = (np.split(each, 2, axis=3) for each in np.split(moments, 2, axis=2))
    return reals + imaginary + 1j * (mixed.mT - mixed)


def whitening_for(power: np.ndarray) -> np.ndarray:
    """(HALF, TILE, 16, 16) float32 the filter for a `cross_spectrum`."""
    values, vectors = np.linalg.eigh(power)
    values = values.clip(0)
    gains = (values + RIDGE * (values.mean() or 1)) ** -0.5
    return _real((vectors * gains[..., None, :]) @ vectors.conj().mT)


def whiten(edges: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The int8 map of uint8 edges, both (rows, columns, 8)."""
    from compfeat_core.tasks.find.kernels import join_tiles

    cells = np.empty(edges.shape, np.int8)
    for corners, tiles in _tiles(edges):
        filtered = (whitening @ _transform(tiles)).reshape(HALF, 2 * TILE, -1)
        filtered = _BACK_DOWN @ (_BACK_ACROSS @ filtered).reshape(2 * HALF, -1)
        join_tiles(filtered.reshape(tiles.shape), corners, OVERLAP, SATURATION, LEVELS_PER_UNIT, cells)
    return cells


def _tiles(edges: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches that stay in the cache: their corners (n, 2), and the pooled edges (TILE, TILE, 8, n) from there."""
    from compfeat_core.tasks.find.kernels import pool_tiles

    rows, columns = (np.arange(-OVERLAP - 1, side + TILE) for side in edges.shape[:2])
    padded = edges.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    corners = STEP * np.array(list(np.ndindex(*(math.ceil(side / STEP) for side in edges.shape[:2]))))
    for batch in blocks(len(corners), BATCH):
        yield corners[batch], pool_tiles(padded, corners[batch], TILE, math.exp(-0.5 / POOLING**2))


def _transform(tiles: np.ndarray) -> np.ndarray:
    """(HALF, TILE, 16, n) the spectra of tiles: the real part for each direction, and then the imaginary."""
    down = (_DOWN @ tiles.reshape(TILE, -1)).reshape(HALF, 2 * TILE, -1)
    return (_FOURIER @ down).reshape(HALF, TILE, 2 * DIRECTIONS, -1)
