"""Every image as a map of the mixture's states, pooled in cells and whitened, so that rare structure counts most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.runtime.job import Job

NOISE = 0.08
"""The α under which patches are shared among the states. Under the fitted one, every slanted edge is background."""
POOLING = 0.7
"""The standard deviation, in cells, of the Gaussian that pools the states."""
MAX_CHANNELS = 8
RIDGE = 1.5
"""Whitening spares what has less than this many times the mean power, which is mostly noise."""
TILE, OVERLAP = 64, 6
"""Cells. Maps are filtered in tiles, so that one filter serves images of every size."""
MAX_SAMPLED_IMAGES = 6
MIN_CELL, MAX_CELL = 2, 4
MAX_CELLS = 60_000_000
"""Each takes ten bytes."""
LEVELS_PER_UNIT = 32


@dataclass(frozen=True, eq=False)
class Index:
    cell: int
    """The side of a cell, in pixels."""
    fine: list[np.ndarray]
    """For each image, (rows, channels, columns) int8. Blank paper is 0."""
    coarse: list[np.ndarray]
    """The same, `halved`."""


def cell_for(corpus: Corpus) -> int:
    """About the width of a stroke, unless the index would then be too large."""
    area = edges = 0
    for image in _sampled(corpus):
        dark = corpus.pixels(image) == 0
        area += int(dark.sum())
        edges += int(np.diff(dark, axis=0).sum() + np.diff(dark, axis=1).sum())
    stroke = np.clip(round(3 * area / max(edges, 1)), MIN_CELL, MAX_CELL)
    return int(max(stroke, np.ceil(np.sqrt(corpus.shapes.prod(axis=1).sum() / MAX_CELLS))))


def build_index(corpus: Corpus, mixture: Mixture, cell: int, job: Job) -> Index:
    shares = _shares(mixture)
    return whitened_index(corpus, lambda image: _pooled(corpus.pixels(image), mixture, shares, cell), cell, job)


def whitened_index(corpus: Corpus, pooled: Callable[[int], np.ndarray], cell: int, job: Job) -> Index:
    """`pooled` gives an image's features, (rows, columns, features) float32."""
    sample = dict(zip(_sampled(corpus), job.map(pooled, _sampled(corpus)), strict=True))
    axes = _principal_axes(list(sample.values()))
    whitening = _whitening([states @ axes for states in sample.values()])

    def whitened(image: int) -> np.ndarray:
        return _filtered((sample[image] if image in sample else pooled(image)) @ axes, whitening)

    fine = []
    for each in job.map(whitened, range(len(corpus))):
        fine.append(each)
        job.report("Indexing", len(fine), len(corpus))
    return _with_coarse(cell, fine)


def coarser(index: Index) -> Index:
    return _with_coarse(2 * index.cell, index.coarse)


def _with_coarse(cell: int, fine: list[np.ndarray]) -> Index:
    return Index(cell, fine, [np.rint(halved(each)).astype(np.int8) for each in fine])


def halved(cells: np.ndarray) -> np.ndarray:
    """(rows, channels, columns) as float32 means of 2×2 cells."""
    even = np.pad(cells, ((0, len(cells) % 2), (0, 0), (0, cells.shape[2] % 2))).astype(np.float32)
    rows = even[::2] + even[1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _sampled(corpus: Corpus) -> list[int]:
    return np.unique(np.linspace(0, len(corpus) - 1, MAX_SAMPLED_IMAGES).astype(int)).tolist()


def _shares(mixture: Mixture) -> np.ndarray:
    """(codes, states) as in equation 2, but with equal priors and no background."""
    odds = (NOISE / (1 - NOISE)) ** mixture.likelihood.changes.astype(np.float32)
    return odds / odds.sum(axis=1, keepdims=True)


def _pooled(pixels: np.ndarray, mixture: Mixture, shares: np.ndarray, cell: int) -> np.ndarray:
    """(rows, columns, states) the root of each state's share of the patches around each cell. White ones count not."""
    from scipy.ndimage import gaussian_filter
    from scipy.sparse import coo_array

    format = mixture.format
    codes = format.windows(np.pad(pixels, ((format.side - 1) // 2, format.side // 2), "edge"))
    rows, columns = (-(-side // cell) for side in codes.shape)
    marked = np.flatnonzero(codes != format.count - 1)
    y, x = np.divmod(marked.astype(np.int32), codes.shape[1])
    places = (y // cell * columns + x // cell, codes.ravel()[marked])
    counts = coo_array((np.full(len(marked), cell**-2, np.float32), places), (rows * columns, format.count))
    return np.sqrt(gaussian_filter((counts @ shares).reshape(rows, columns, -1), (POOLING, POOLING, 0), truncate=2.5))


def _principal_axes(maps: list[np.ndarray]) -> np.ndarray:
    """(states, channels)."""
    flat = [each.reshape(-1, each.shape[2]) for each in maps]
    return np.linalg.eigh(np.sum([each.T @ each for each in flat], axis=0))[1][:, -MAX_CHANNELS:]


def _tiles(cells: np.ndarray) -> np.ndarray:
    """(down, across, channels, TILE, TILE) of a map (rows, columns, channels)."""
    step = TILE - 2 * OVERLAP
    margins = [(OVERLAP, OVERLAP + -side % step) for side in cells.shape[:2]]
    return sliding_window_view(np.pad(cells, [*margins, (0, 0)], "edge"), (TILE, TILE), (0, 1))[::step, ::step]


def _spectra(tiles: np.ndarray) -> np.ndarray:
    """(frequencies, channels, tiles)."""
    from scipy.fft import rfft2

    return np.ascontiguousarray(rfft2(tiles).reshape(-1, tiles.shape[2], TILE * (TILE // 2 + 1)).T)


def _whitening(maps: list[np.ndarray]) -> np.ndarray:
    """(frequencies, channels, channels) the filter that undoes the correlations across cells and channels."""
    taper = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)
    spectra = [_spectra(_tiles(each) * taper) for each in maps]
    power = np.sum([each @ each.conj().mT for each in spectra], axis=0)
    values, vectors = np.linalg.eigh(power / sum(each.shape[2] for each in spectra) / (taper**2).sum())
    values = values.clip(0)
    gains = (values + RIDGE * (values.mean() or 1)) ** -0.5
    return ((vectors * gains[:, None]) @ vectors.conj().mT).astype(np.complex64)


def _filtered(cells: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(rows, channels, columns) int8."""
    from scipy.fft import irfft2

    tiles = _tiles(cells)
    spectra = (whitening @ _spectra(tiles)).T.reshape(*tiles.shape[:4], -1)
    inner = irfft2(spectra)[..., OVERLAP:-OVERLAP, OVERLAP:-OVERLAP].transpose(0, 3, 2, 1, 4)
    whole = inner.reshape(-1, cells.shape[2], inner.shape[3] * inner.shape[4])[: len(cells), :, : cells.shape[1]]
    return np.rint(whole * LEVELS_PER_UNIT).clip(-127, 127).astype(np.int8)
