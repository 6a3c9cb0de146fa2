"""Every image as maps of graded edges, an octave apart, and whitened."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from compfeat_core.images.corpus import Corpus
from compfeat_core.parts.edges import CELL, edge_map, resize
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.whitening import cross_spectrum, whiten, whitening_for

GAIN = 0.25
"""The contrast at which edges are taken. At full contrast, the grain of paper would count."""
CONTEXT = 3
"""Cells around a box that are filtered with it."""
MAX_SAMPLED_IMAGES, MAX_SAMPLED_SIDE = 6, 700
MIN_CELL, MAX_CELL, CELLS_PER_STROKE = 2, 3.2, 1.25
MIN_SIDE = 16
"""Cells. No coarser map is made of an image that is this small."""
MAX_CELLS = 40_000_000
"""Each takes 18 bytes."""
MAX_COARSE = 50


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
        whole = whiten(self.edges(image, box, shape, margin + CONTEXT), self.whitening)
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

    def octaves(image: int) -> tuple[np.ndarray, list[np.ndarray]]:
        values = resize(read(image)[None], CELL / cell)[0]
        gray = small = np.rint((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8)
        maps = [_edges(gray)]
        while max(maps[-1].shape[:2]) > MIN_SIDE:
            small = np.asarray(Image.fromarray(small).reduce(2))
            maps.append(_edges(small))
        return gray, maps

    def power(image: int) -> np.ndarray:
        top, left = (np.subtract(fine[image][0].shape[:2], MAX_SAMPLED_SIDE) // 2).clip(0)
        return cross_spectrum(fine[image][0][top : top + MAX_SAMPLED_SIDE, left : left + MAX_SAMPLED_SIDE])

    def whiten_and_halve(maps: list[np.ndarray]) -> list[np.ndarray]:
        maps[:] = [whiten(each, whitening) for each in maps]  # in place, so that the edges are let go
        return [np.rint(halve(each)).clip(-MAX_COARSE, MAX_COARSE).astype(np.int8) for each in maps]

    grays, fine = zip(*job.track("Finding the edges", job.map(octaves, range(count)), count), strict=True)
    whitening = whitening_for(np.mean(list(job.map(power, _spread(count, MAX_SAMPLED_IMAGES))), axis=0))
    coarse = list(job.track("Indexing", job.map(whiten_and_halve, fine), count))
    return Index(cell, list(grays), whitening, list(fine), coarse)


def halve(cells: np.ndarray) -> np.ndarray:
    """(8, rows, columns) float32 means of 2×2 cells of a map (rows, columns, 8)."""
    even = np.pad(cells, ((0, len(cells) % 2), (0, cells.shape[1] % 2), (0, 0)))
    rows = np.add(even[::2], even[1::2], dtype=np.float32)
    return np.ascontiguousarray((rows[:, ::2] + rows[:, 1::2]).transpose(2, 0, 1)) / 4


def _spread(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, most).astype(int)).tolist()


def _edges(gray: np.ndarray) -> np.ndarray:
    return edge_map(gray[None] * np.float32(GAIN / 255))
