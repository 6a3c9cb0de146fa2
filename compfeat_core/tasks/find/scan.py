"""The first pass: where in the coarse maps the example might be, at each of its sizes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.index import MAX_COARSE, Index, halve

PIECE, MAX_PIECES = 6, 32
"""Columns of the coarse template that move together."""
TAPS, MAX_TAPS = 0.12, 128
"""The share of a piece's values that are used: the largest."""
FAINT = 0.1
"""The share of the template's energy that is added to each place's, so that a speck on blank paper is like nothing."""
SHEET_CELLS = 100_000


class Mosaic(NamedTuple):
    """Coarse maps one under another, with a margin round each, so that many small images are scanned as one."""

    cells: np.ndarray
    """(8, rows, columns) int16."""
    margin: np.ndarray
    sums: np.ndarray
    """The summed-area table of its energy."""
    images: np.ndarray
    tops: np.ndarray
    """The row of each image's map, less the margin."""
    inside: np.ndarray
    """(rows, columns), both less the margins: whether a place is on an image."""


class Scanner:
    """One template, (rows, columns, 8), and its best `count` peaks so far."""

    def __init__(self, template: np.ndarray, count: int) -> None:
        small = halve(template)
        self.shape, self.count = np.array(small.shape[1:]), count
        self.where, values = _largest(small)
        self.faint = FAINT * float(np.square(values).sum()) + 1
        most = np.iinfo(np.int16).max / MAX_COARSE - values.shape[1] / 2  # so that no sum can overflow
        self.taps = np.rint(values * most / (abs(values).sum(axis=1).max() or 1)).astype(np.int16)
        self.norm = float(np.linalg.norm(self.taps)) or 1.0
        self.places, self.scores = np.zeros((0, 3), np.int64), np.zeros(0, np.float32)
        """(n, 3) the image, top and left in fine cells, and (n,) the correlations."""

    def visit(self, mosaic: Mosaic) -> None:
        from compfeat_core.tasks.find.kernels import correlate_pieces, normalize, peaks

        padded, (top, left), (rows, columns) = mosaic.cells, mosaic.margin - self.shape // 2, mosaic.inside.shape
        # Each row starts early, so that the pieces have room to shift at its first place.
        offsets = np.ravel_multi_index(self.where, padded.shape) + top * padded.shape[2] + left - MAX_PIECES // 2
        wide = np.zeros((rows + 1, padded.shape[2]), np.float32)
        run = wide.ravel()[: (rows - 1) * padded.shape[2] + columns + MAX_PIECES]
        correlate_pieces(padded.ravel(), offsets.astype(np.uint64), self.taps, run)
        window = np.array([top, left, *self.shape])
        aligned = wide.ravel()[MAX_PIECES // 2 :][: wide[1:].size].reshape(rows, -1)
        fits = normalize(aligned, mosaic.inside, mosaic.sums, window, self.faint)
        least = float(self.scores[-1]) * self.norm if len(self.scores) == self.count else 0.0
        middles = peaks(fits, *self.shape // 4, np.float32(least))
        if not len(middles):
            return
        which = np.searchsorted(mosaic.tops, middles[:, 0], "right") - 1
        corners = np.column_stack([mosaic.images[which], 2 * (middles - self.shape // 2)])
        corners[:, 1] -= 2 * mosaic.tops[which]
        places = np.concatenate([self.places, corners])
        scores = np.concatenate([self.scores, fits[*middles.T] / self.norm])
        best = np.argsort(-scores, kind="stable")[: self.count]
        self.places, self.scores = places[best], scores[best]


def scan(index: Index, templates: Sequence[tuple[int, np.ndarray]], count: int, job: Job) -> list[Scanner]:
    """The best `count` peaks of correlation with each template, which is given with the octave to seek it in."""
    scanners = [Scanner(cells, count) for _, cells in templates]
    for octave in {octave for octave, _ in templates}:
        some = [scanner for scanner, (its, _) in zip(scanners, templates, strict=True) if its == octave]
        margin = np.max([each.shape // 2 + 2 for each in some], axis=0).clip((0, MAX_PIECES // 2))
        maps = {image: each[octave] for image, each in enumerate(index.coarse) if octave < len(each)}
        for mosaic in _mosaics(maps, margin):
            job.check()
            for scanner in some:
                scanner.visit(mosaic)
    return scanners


def _mosaics(maps: dict[int, np.ndarray], margin: np.ndarray) -> Iterator[Mosaic]:
    from compfeat_core.tasks.find.kernels import summed_squares

    (down, across), waiting = margin.tolist(), sorted(maps, key=lambda image: maps[image].shape[2])
    while waiting:
        images, tops, width = list[int](), [0], maps[waiting[-1]].shape[2]
        while waiting and (not images or (tops[-1] + maps[waiting[-1]].shape[1]) * (width + 2 * across) < SHEET_CELLS):
            images.append(waiting.pop())
            tops.append(tops[-1] + maps[images[-1]].shape[1] + down)
        cells = np.zeros((len(maps[images[0]]), tops[-1] + down, width + 2 * across), np.int16)
        inside = np.zeros((tops[-1] - down, width), bool)
        for image, top in zip(images, tops, strict=False):
            _, rows, columns = maps[image].shape
            cells[:, down + top : down + top + rows, across : across + columns] = maps[image]
            inside[top : top + rows, :columns] = True
        yield Mosaic(cells, margin, summed_squares(cells), np.array(images), np.array(tops), inside)


def _largest(template: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The channels, rows and columns, each (pieces, taps), of a coarse template's largest values; and the values."""
    width = template.shape[2]
    spans = np.array_split(np.arange(width), np.clip(round(width / PIECE), 1, MAX_PIECES))
    count = np.clip(8 * round(TAPS * template[..., spans[-1]].size / 8), 8, MAX_TAPS)
    found = []
    for span in spans:
        piece = abs(template[..., span])
        channels, rows, columns = np.unravel_index(np.sort(np.argsort(-piece, axis=None)[:count]), piece.shape)
        found.append((channels, rows, span[columns]))
    where = tuple(np.array(found).swapaxes(0, 1))
    return where, np.ascontiguousarray(template[where])
