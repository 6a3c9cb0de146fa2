"""The first pass: where in the coarse maps the example might be, at each of its sizes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.parts.edges import DIRECTIONS
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.index import MAX_COARSE, Index, halve
from compfeat_core.tasks.find.template import SHRINK, Template

PIECE, MAX_PIECES = 6, 32
"""Columns of the coarse template that move together."""
TAPS, MAX_TAPS = 0.12, 128
"""The share of a piece's values that are used: the largest."""
FAINT = 0.1
"""The share of the template's energy that is added to each place's, so that a speck on blank paper is like nothing."""
SHEET_CELLS = 100_000
CORNER_SIGNS = np.array([1, -1, -1, 1], np.int32)
"""Of a window in the summed-area table. In the table's own type, the differences survive its overflow."""


class Mosaic(NamedTuple):
    """Coarse maps one under another, with a margin round each, so that many small images are scanned as one."""

    cells: np.ndarray
    """(8, rows, columns) int16."""
    sums: np.ndarray
    """(rows, columns) the summed-area table of its energy."""
    inside: np.ndarray
    """(rows, columns) whether a cell is on an image."""
    origins: np.ndarray
    """(rows, 3) the image in each row, and the row and column at which its map begins."""


class Scanner:
    """The largest values of a template (rows, columns, 8), halved, in pieces that may shift sideways."""

    def __init__(self, template: np.ndarray) -> None:
        small = halve(template)
        self.shape = np.array(small.shape[1:])
        self.where, values = _largest(small)
        self.faint = FAINT * float(np.square(values).sum()) + 1
        most = np.iinfo(np.int16).max / MAX_COARSE - values.shape[1] / 2  # so that no sum can overflow
        self.taps = np.rint(values * most / (abs(values).sum(axis=1).max() or 1)).astype(np.int16)
        self.length = float(np.linalg.norm(self.taps)) or 1

    def peaks(self, mosaic: Mosaic, least: float) -> tuple[np.ndarray, np.ndarray]:
        """The peaks above `least`: their places (n, 3), as an image and a top and left in fine cells; and heights."""
        from compfeat_core.tasks.find.kernels import correlate_pieces, find_peaks

        (height, width), line = self.shape.tolist(), mosaic.inside.shape[1]
        products = np.zeros(mosaic.inside.size - height * line, np.float32)  # flat, by the template's top left corner
        offsets = np.ravel_multi_index(self.where, mosaic.cells.shape).astype(np.uint64)
        correlate_pieces(mosaic.cells.ravel(), offsets, self.taps, products)
        least = float(max(least, 0) * self.length)
        found = np.flatnonzero(find_peaks(products, mosaic.inside, mosaic.sums, height, width, self.faint, least))
        energies = mosaic.sums.take(found[:, None] + (0, width, height * line, height * line + width)) @ CORNER_SIGNS
        heights = products[found] / (np.sqrt(energies + self.faint) * self.length)
        tops, lefts = np.divmod(found, line)
        images, top, left = mosaic.origins[tops + height // 2].T
        return np.column_stack([images, 2 * (tops - top), 2 * (lefts - left)]), heights


def scan(index: Index, templates: Sequence[Template], count: int, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The number of the template (n,) and the place (n, 3) of the `count` best peaks over all sizes."""
    kept, least = [(np.zeros(0, np.int64), np.zeros((0, 3), np.int64), np.zeros(0))], -np.inf
    for octave in sorted({each.octave for each in templates}):
        scanners = {size: Scanner(each.mean()) for size, each in enumerate(templates) if each.octave == octave}
        maps = {image: each[octave] for image, each in enumerate(index.coarse) if octave < len(each)}
        for mosaic in _mosaics(maps, *np.max([each.shape // 2 + 2 for each in scanners.values()], axis=0)):
            job.check()
            for size, scanner in scanners.items():
                weight, cost = templates[size].detail ** SHRINK, templates[size].cost
                places, heights = scanner.peaks(mosaic, (least + cost) / weight)
                kept.append((np.full(len(places), size), places, heights * weight - cost))
            sizes, places, scores = map(np.concatenate, zip(*kept, strict=True))
            best = np.argsort(-scores, kind="stable")[:count]
            kept = [(sizes[best], places[best], scores[best])]
            least = scores[best[-1]] if len(best) == count else least
    return kept[0][:2]


def _mosaics(maps: dict[int, np.ndarray], down: int, across: int) -> Iterator[Mosaic]:
    """Of maps by their image, with margins of so many rows and columns."""
    from compfeat_core.tasks.find.kernels import summed_squares

    waiting = sorted(maps, key=lambda image: maps[image].shape[2])
    while waiting:
        tops, height, width = dict[int, int](), down, maps[waiting[-1]].shape[2] + 2 * across
        while waiting and (not tops or (height + maps[waiting[-1]].shape[1]) * width < SHEET_CELLS):
            tops[image := waiting.pop()] = height
            height += maps[image].shape[1] + down
        cells, inside = np.zeros((DIRECTIONS, height, width), np.int16), np.zeros((height, width), bool)
        origins = np.zeros((height, 3), np.int64)
        for image, top in tops.items():
            rows, columns = slice(top, top + maps[image].shape[1]), slice(across, across + maps[image].shape[2])
            cells[:, rows, columns], inside[rows, columns], origins[rows] = maps[image], True, (image, top, across)
        yield Mosaic(cells, summed_squares(cells), inside, origins)


def _largest(template: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The channels, rows and columns, each (pieces, taps), of a coarse template's largest values; and the values."""
    width = template.shape[2]
    spans = np.array_split(np.arange(width), np.clip(round(width / PIECE), 1, MAX_PIECES))
    count = np.clip(8 * round(TAPS * template[..., spans[-1]].size / 8), 8, MAX_TAPS)
    found = []
    for span in spans:
        piece = abs(template[..., span])
        channels, rows, columns = np.unravel_index(
            np.sort(np.argpartition(-piece, count - 1, None)[:count]), piece.shape
        )
        found.append((channels, rows, span[columns]))
    where = tuple(np.array(found).swapaxes(0, 1))
    return where, np.ascontiguousarray(template[where])
