"""Every image as maps of graded edges, an octave apart, whitened so that rare structure counts most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from compfeat_core.images.corpus import Corpus
from compfeat_core.parts.edges import CELL, edge_map, resize
from compfeat_core.runtime.job import Job

GAIN = 0.25
"""The contrast at which edges are taken. At full contrast, the grain of paper would count."""
POOLING = 0.6
"""The standard deviation, in cells, of the Gaussian that pools the edges."""
RIDGE = 1.5
"""Whitening spares what has less than this many times the mean power, which is mostly noise."""
SATURATION = 1.0
"""The energy around a cell above which it is scaled down, so that heavy strokes count little more than light ones."""
TILE, OVERLAP = 48, 4
"""Cells. Maps are filtered in tiles, so that one filter serves images of every size."""
CONTEXT = 3
"""Cells around a box that are filtered with it."""
STRIP_CELLS, HALO = 500_000, 10
"""A large image is filtered in strips that overlap, to bound the memory."""
MAX_SAMPLED_IMAGES, MAX_SAMPLED_SIDE = 6, 1400
MIN_CELL, MAX_CELL, CELLS_PER_STROKE = 2, 3.2, 1.25
MIN_SIDE = 16
"""Cells. No coarser map is made of an image that is this small."""
MAX_CELLS = 40_000_000
"""Each takes 18 bytes."""
LEVELS_PER_UNIT, MAX_COARSE = 64, 50


@dataclass(frozen=True, eq=False)
class Index:
    cell: float
    """The side of the finest cells, in the images' pixels."""
    grays: list[np.ndarray]
    """Each image as uint8, with two pixels to such a cell."""
    whitening: np.ndarray
    fine: list[list[np.ndarray]]
    """For each image and octave, (rows, columns, 8) int8. Blank paper is 0."""
    coarse: list[list[np.ndarray]]
    """The same, `halve`."""

    def edges(self, image: int, box: np.ndarray, shape: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """(rows, columns, 8) uint8 edges of a box, resized to `shape` cells, with `margin` more cells on each side."""
        gray, step = self.grays[image], box[2:] * CELL / self.cell / shape
        start, size = box[:2] * CELL / self.cell - margin * step, (shape + 2 * margin) * step
        first = np.floor(start).astype(np.int64)
        rows, columns = (np.arange(low, low + side + 2).astype(np.int64) for low, side in zip(first, size, strict=True))
        piece = Image.fromarray(gray.take(rows, 0, mode="clip").take(columns, 1, mode="clip"))
        (top, left), (height, width) = start - first, (CELL * (shape + 2 * margin)).tolist()
        resized = piece.resize((width, height), Image.Resampling.BICUBIC, (left, top, left + size[1], top + size[0]))
        return _edges(np.asarray(resized))

    def cells(self, image: int, box: np.ndarray, shape: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """As `edges`, but float32 and like the maps."""
        whole = _whitened(_pooled(self.edges(image, box, shape, margin + CONTEXT)), self.whitening)
        return whole[CONTEXT:-CONTEXT, CONTEXT:-CONTEXT].astype(np.float32)


def cell_for(corpus: Corpus) -> float:
    """A little under the width of a stroke, unless the index would then be too large."""
    area = edges = 0
    for image in _spread(len(corpus), MAX_SAMPLED_IMAGES):
        dark = corpus.pixels(image) == 0
        area += int(dark.sum())
        edges += int(np.diff(dark, axis=0).sum() + np.diff(dark, axis=1).sum())
    stroke = np.clip(round(3 * area / max(edges, 1)) / CELLS_PER_STROKE, MIN_CELL, MAX_CELL)
    return float(max(stroke, np.sqrt(corpus.shapes.prod(axis=1).sum() / MAX_CELLS)))


def build_index(read: Callable[[int], np.ndarray], count: int, cell: float, job: Job) -> Index:
    """`read` gives each of `count` images as (height, width) float32."""

    def reduced(image: int) -> np.ndarray:
        gray = resize(read(image)[None], CELL / cell)[0]
        return np.rint((gray - gray.min()) * (255 / (np.ptp(gray) or 1))).astype(np.uint8)

    def octaves(gray: np.ndarray) -> list[np.ndarray]:
        maps = [_map(gray, whitening)]
        while max(maps[-1].shape[:2]) > MIN_SIDE:
            gray = np.asarray(Image.fromarray(gray).reduce(2))
            maps.append(_map(gray, whitening))
        return maps

    grays, fine = [], []
    for gray in job.map(reduced, range(count)):
        grays.append(gray)
        job.report("Indexing", len(grays), 2 * count)
    sample = [grays[image] for image in _spread(count, MAX_SAMPLED_IMAGES)]
    whitening = _whitening(np.mean(list(job.map(_power, sample)), axis=0))
    for maps in job.map(octaves, grays):
        fine.append(maps)
        job.report("Indexing", count + len(fine), 2 * count)
    coarse = [[np.rint(halve(each)).clip(-MAX_COARSE, MAX_COARSE).astype(np.int8) for each in maps] for maps in fine]
    return Index(cell, grays, whitening, fine, coarse)


def halve(cells: np.ndarray) -> np.ndarray:
    """(8, rows, columns) float32 means of 2×2 cells of a map (rows, columns, 8)."""
    even = np.pad(cells, ((0, len(cells) % 2), (0, cells.shape[1] % 2), (0, 0)))
    rows = np.add(even[::2], even[1::2], dtype=np.float32)
    return np.ascontiguousarray((rows[:, ::2] + rows[:, 1::2]).transpose(2, 0, 1)) / 4


def _spread(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, most).astype(int)).tolist()


def _map(gray: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(rows, columns, 8) int8."""
    rows, strips = max(STRIP_CELLS * CELL // gray.shape[1], TILE), []
    for top in range(0, -(-len(gray) // CELL), rows):
        first = max(top - HALO, 0)
        strip = _whitened(_pooled(_edges(gray[CELL * first : CELL * (top + rows + HALO)])), whitening)
        strips.append(strip[top - first :][:rows])
    return np.concatenate(strips)


def _edges(gray: np.ndarray) -> np.ndarray:
    return edge_map(gray[None] * np.float32(GAIN / 255))


def _pooled(edges: np.ndarray) -> np.ndarray:
    """float32, of the same shape, to the power of ¾."""
    from compfeat_core.tasks.find.kernels import pool

    return pool(edges.reshape(len(edges), -1), edges.shape[2], np.exp(-0.5 / POOLING**2)).reshape(edges.shape)


def _tiles(cells: np.ndarray) -> np.ndarray:
    """(down, across, channels, TILE, TILE) of a map (rows, columns, channels)."""
    step = TILE - 2 * OVERLAP
    margins = [(OVERLAP, OVERLAP + -side % step) for side in cells.shape[:2]]
    return sliding_window_view(np.pad(cells, [*margins, (0, 0)], "edge"), (TILE, TILE), (0, 1))[::step, ::step]


def _spectra(tiles: np.ndarray) -> np.ndarray:
    """(frequencies, channels, tiles)."""
    from scipy.fft import rfft2

    return np.ascontiguousarray(rfft2(tiles).reshape(-1, tiles.shape[-3], TILE * (TILE // 2 + 1)).T)


def _power(gray: np.ndarray) -> np.ndarray:
    """(frequencies, channels, channels) the cross-spectrum of the pooled edges in the middle of an image."""
    top, left = (np.subtract(gray.shape, MAX_SAMPLED_SIDE) // 2).clip(0)
    tiles = _tiles(_pooled(_edges(gray[top : top + MAX_SAMPLED_SIDE, left : left + MAX_SAMPLED_SIDE])))
    taper = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)
    spectra = _spectra(tiles * taper)
    return spectra @ spectra.conj().mT / spectra.shape[2] / (taper**2).sum()


def _whitening(power: np.ndarray) -> np.ndarray:
    """(frequencies, channels, channels) the filter that undoes the correlations across cells and channels."""
    values, vectors = np.linalg.eigh(power)
    values = values.clip(0)
    gains = (values + RIDGE * (values.mean() or 1)) ** -0.5
    return ((vectors * gains[:, None]) @ vectors.conj().mT).astype(np.complex64)


def _whitened(cells: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """int8, of the same shape."""
    from scipy.fft import irfft2

    from compfeat_core.tasks.find.kernels import join_tiles

    tiles = _tiles(cells)
    spectra = (whitening @ _spectra(tiles)).T.reshape(*tiles.shape[:4], -1)
    return join_tiles(irfft2(spectra), OVERLAP, cells.shape[0], cells.shape[1], SATURATION, LEVELS_PER_UNIT)
