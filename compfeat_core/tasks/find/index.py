"""Every image as maps of graded edges, an octave apart, whitened so that rare structure counts most."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from compfeat_core.images.corpus import Corpus
from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL, edge_map, resize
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
STEP = TILE - 2 * OVERLAP
CONTEXT = 3
"""Cells around a box that are filtered with it."""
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
    """The same, halved."""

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
        whole = _whiten(self.edges(image, box, shape, margin + CONTEXT), self.whitening)
        return whole[CONTEXT:-CONTEXT, CONTEXT:-CONTEXT].astype(np.float32)


def cell_for(corpus: Corpus, pixels: int) -> float:
    """A little under the width of a stroke, unless an index of so many `pixels` would then be too large."""
    area = edges = 0
    for image in _spread(len(corpus), MAX_SAMPLED_IMAGES):
        dark = corpus.pixels(image) == 0
        area += int(dark.sum())
        edges += int(np.diff(dark, axis=0).sum() + np.diff(dark, axis=1).sum())
    stroke = np.clip(round(3 * area / max(edges, 1)) / CELLS_PER_STROKE, MIN_CELL, MAX_CELL)
    return float(max(stroke, np.sqrt(pixels / MAX_CELLS)))


def build_index(read: Callable[[int], np.ndarray], count: int, cell: float, job: Job) -> Index:
    """`read` gives each of `count` images as (height, width) float32."""

    def reduced(image: int) -> np.ndarray:
        gray = resize(read(image)[None], CELL / cell)[0]
        return np.rint((gray - gray.min()) * (255 / (np.ptp(gray) or 1))).astype(np.uint8)

    def octaves(gray: np.ndarray) -> list[np.ndarray]:
        maps = [_whiten(_edges(gray), whitening)]
        while max(maps[-1].shape[:2]) > MIN_SIDE:
            gray = np.asarray(Image.fromarray(gray).reduce(2))
            maps.append(_whiten(_edges(gray), whitening))
        return maps

    grays = list(job.track("Reading the gray values", job.map(reduced, range(count)), count))
    sample = [grays[image] for image in _spread(count, MAX_SAMPLED_IMAGES)]
    whitening = _whitening(np.mean(list(job.map(_power, sample)), axis=0))
    fine = list(job.track("Indexing", job.map(octaves, grays), count))
    coarse = [[np.rint(halve(each)).clip(-MAX_COARSE, MAX_COARSE).astype(np.int8) for each in maps] for maps in fine]
    return Index(cell, grays, whitening, fine, coarse)


def halve(cells: np.ndarray) -> np.ndarray:
    """(8, rows, columns) float32 means of 2×2 cells of a map (rows, columns, 8)."""
    even = np.pad(cells, ((0, len(cells) % 2), (0, cells.shape[1] % 2), (0, 0)))
    rows = np.add(even[::2], even[1::2], dtype=np.float32)
    return np.ascontiguousarray((rows[:, ::2] + rows[:, 1::2]).transpose(2, 0, 1)) / 4


def _spread(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, most).astype(int)).tolist()


def _edges(gray: np.ndarray) -> np.ndarray:
    return edge_map(gray[None] * np.float32(GAIN / 255))


def _tile_rows(edges: np.ndarray) -> Iterator[np.ndarray]:
    """Each row of tiles (TILE, TILE, across, 8) of the pooled edges, to the power of ¾. A row stays in the cache."""
    rows, columns = (np.arange(-OVERLAP - 1, side + TILE) for side in edges.shape[:2])
    padded, tap = edges.take(columns, 1, mode="clip"), math.exp(-0.5 / POOLING**2)
    for top in range(0, len(edges), STEP):
        strip = padded.take(rows[top : top + TILE + 2], 0, mode="clip") * np.float32(1 / FULL / (1 + 2 * tap) ** 2)
        strip = strip[1:-1] + tap * (strip[:-2] + strip[2:])
        roots = np.sqrt(strip[:, 1:-1] + tap * (strip[:, :-2] + strip[:, 2:]))
        tiles = sliding_window_view(roots * np.sqrt(roots), TILE, axis=1)[:, : edges.shape[1] : STEP]
        yield tiles.transpose(0, 3, 1, 2)


def _power(gray: np.ndarray) -> np.ndarray:
    """(TILE, TILE // 2 + 1, 8, 8) the cross-spectrum of the pooled edges in the middle of an image."""
    from scipy.fft import rfft2

    top, left = (np.subtract(gray.shape, MAX_SAMPLED_SIDE) // 2).clip(0)
    edges = _edges(gray[top : top + MAX_SAMPLED_SIDE, left : left + MAX_SAMPLED_SIDE])
    taper = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)[..., None, None]
    spectra = (rfft2(tiles * taper, axes=(0, 1)) for tiles in _tile_rows(edges))
    return np.mean([each.conj().mT @ each / each.shape[2] for each in spectra], axis=0) / (taper**2).sum()


def _whitening(power: np.ndarray) -> np.ndarray:
    """The filter, shaped as `power`, that undoes the correlations across cells and channels."""
    values, vectors = np.linalg.eigh(power)
    values = values.clip(0)
    gains = (values + RIDGE * (values.mean() or 1)) ** -0.5
    return ((vectors * gains[..., None, :]) @ vectors.conj().mT).astype(np.complex64)


def _whiten(edges: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The int8 map of uint8 edges, both (rows, columns, 8)."""
    from scipy.fft import irfft2, rfft2
    from scipy.ndimage import uniform_filter

    strips, inner = [], slice(OVERLAP, -OVERLAP)
    for tiles in _tile_rows(edges):
        filtered = irfft2(rfft2(tiles, axes=(0, 1)) @ whitening, axes=(0, 1), overwrite_x=True)
        strip = filtered[:, inner].swapaxes(1, 2).reshape(TILE, -1, DIRECTIONS)[:, : edges.shape[1]]
        around = uniform_filter(np.einsum("yxc,yxc->yx", strip, strip), 3)
        scaled = strip[inner] * (LEVELS_PER_UNIT / np.sqrt(around[inner, :, None] + SATURATION))
        strips.append(np.rint(scaled).clip(-127, 127).astype(np.int8))
    return np.concatenate(strips)[: len(edges)]
