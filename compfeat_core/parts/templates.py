"""How well a whole fits a window of edges, and the search for the windows that fit best.

The background is a stationary Gaussian field, which already expects straight edges to go on (Hariharan, Malik and
Ramanan 2012). A whole adds its mean to that field, and a fit is the log of the ratio of the two likelihoods, in nats.
A template is cut into PIECES × PIECES pieces, each of which may shift by a cell at a small cost.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL, edge_map, resize, to_source
from compfeat_core.parts.result import Templates
from compfeat_core.runtime.job import blocks

PIECES = 4
SHIFT_COST = 0.6
"""Nats, for each cell that a piece moves down or across."""
SLACK = 2
"""A piece lies within this many cells of where it was proposed: the whole may move by one, the piece by one more."""
STEP = 2**0.25
"""The ratio of the sizes that neighbouring levels of a pyramid find."""
SIZE_COST, MOST_COST = 0.15, 0.3
"""The share of its fit that a match pays for each step from the usual size. Else wholes creep in on their details."""
SMALLER_LEVELS = 2
"""A pyramid begins this many steps below the whole's size."""
MOST_PIXELS = 2**23
"""Levels larger than this are left out."""
SCAN_RANK = 32
"""The coarse scan only proposes places, so it makes do with this many principal components of the templates."""
SCAN_WINDOWS, REFINE_WINDOWS = 2048, 16
"""How many windows are copied out at a time."""


class WindowPlace(NamedTuple):
    """A level of a pyramid, and the cell there at the top left of a window."""

    level: int
    top: int
    left: int


@dataclass(frozen=True, eq=False)
class PyramidLevel:
    """An image's edges (rows, columns, DIRECTIONS) at one scale."""

    scale: float
    edges: np.ndarray
    beyond: int
    """What lies outside: the median cell's mean. One direction's median is far less, and makes the border a whole."""

    def crop(self, top: int, left: int, rows: int, columns: int) -> np.ndarray:
        """(rows, columns, DIRECTIONS) uint8, which may reach outside."""
        cropped = np.full((rows, columns, DIRECTIONS), self.beyond, np.uint8)
        inside = self.edges[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
        cropped[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
        return cropped

    def box(self, top: float, left: float, rows: float, columns: float) -> np.ndarray:
        """(4,) the top, left, height and width in source pixels of a block of cells."""
        return np.r_[to_source(np.array([top, left]) - 0.5, self.scale), np.array([rows, columns]) * CELL / self.scale]


def make_pyramid(channels: np.ndarray, scale: float, side: int, count: int | None = None) -> list[PyramidLevel]:
    """`count` levels of channels (n, height, width), for learning.

    Without it, for detection, as many as hold most of a window of `side` cells.
    """
    levels: list[PyramidLevel] = []
    scale *= STEP**SMALLER_LEVELS
    while len(levels) < count if count else not levels or max(channels.shape[1:]) * scale > 0.9 * side * CELL:
        if count or channels[0].size * scale**2 <= MOST_PIXELS:
            edges = edge_map(resize(channels, scale))
            beyond = round(np.median(edges[::2, ::2] @ np.full(DIRECTIONS, 1 / DIRECTIONS)))
            levels.append(PyramidLevel(scale, edges, beyond))
        scale /= STEP
    return levels


def coarsen(cells: np.ndarray) -> np.ndarray:
    """(..., rows / 2, columns / 2, DIRECTIONS) float32 sums over blocks of 2×2 cells."""
    halved = np.add(cells[..., :-1:2, :, :], cells[..., 1::2, :, :], dtype=np.float32)
    return halved[..., :-1:2, :] + halved[..., 1::2, :]


class Matcher:
    """Templates, laid out for matrix products with windows of bytes."""

    def __init__(self, templates: Templates) -> None:
        means, weights, coarse = templates.means, templates.weights, templates.coarse_weights
        count, self.side = means.shape[:2]
        self.piece = self.side // PIECES
        pieces = weights.reshape(count, PIECES, self.piece, PIECES, -1).transpose(1, 3, 2, 4, 0)
        self._pieces = np.ascontiguousarray(pieces).reshape(PIECES**2, -1, count) / np.float32(FULL)
        flat = coarse.reshape(count, -1)
        self._mixes = np.ascontiguousarray(np.linalg.eigh(flat @ flat.T)[1][:, -SCAN_RANK:])
        self._coarse = self._mixes.T @ flat / np.float32(FULL)
        midway = templates.background + means / 2
        self._bias = -(weights * midway).sum(axis=(1, 2, 3))
        self._coarse_bias = -(self._mixes @ self._coarse * FULL * coarsen(midway).reshape(count, -1)).sum(axis=1)

    def propose(self, pyramid: Sequence[PyramidLevel], most: int) -> list[WindowPlace]:
        """The `most` best peaks of the rigid, coarse fit. A quarter of a window may hang over each side."""
        from scipy import ndimage

        overhang, half, peaks = self.side // 4, self.side // 2, []
        for number, level in enumerate(pyramid):
            rows, columns = (max(length + 2 * overhang, self.side) for length in level.edges.shape[:2])
            cells = coarsen(level.crop(-overhang, -overhang, rows, columns))
            windows = sliding_window_view(cells.reshape(len(cells), -1), (half, half * DIRECTIONS))[:, ::DIRECTIONS]
            band = max(SCAN_WINDOWS // windows.shape[1], 1)
            fits = np.concatenate([self._scan(windows[top : top + band]) for top in range(0, len(windows), band)])
            down, across = np.nonzero(fits == ndimage.maximum_filter(fits, 3))
            peaks.append([-fits[down, across], np.full(len(down), number), 2 * down - overhang, 2 * across - overhang])
        table = np.concatenate(peaks, axis=1)
        best = np.argsort(table[0], kind="stable")[:most]
        return [WindowPlace(*each) for each in table[1:, best].T.astype(int).tolist()]

    def refine(self, pyramid: Sequence[PyramidLevel], places: Sequence[WindowPlace], usual: float) -> np.ndarray:
        """(places, 3, 3, templates) the fit with the pieces free to shift, at each place and a cell to each side.

        Each pays for its steps from the `usual` scale.
        """
        batches = []
        for batch in blocks(len(places), REFINE_WINDOWS):
            rigid = self._piece_fits(pyramid, places[batch])
            down = np.maximum(rigid[:, :, 1:-1], np.maximum(rigid[:, :, :-2], rigid[:, :, 2:]) - SHIFT_COST)
            both = np.maximum(down[..., 1:-1, :], np.maximum(down[..., :-2, :], down[..., 2:, :]) - SHIFT_COST)
            batches.append(both.sum(axis=0) + self._bias)
        steps = np.abs(np.log([pyramid[place.level].scale / usual for place in places])) / np.log(STEP)
        fits = np.concatenate(batches)
        return fits - np.abs(fits) * np.minimum(SIZE_COST * steps, MOST_COST, dtype=np.float32)[:, None, None, None]

    def shifts(self, pyramid: Sequence[PyramidLevel], place: WindowPlace, template: int) -> np.ndarray:
        """(PIECES², 2) the rows and columns by which each piece of a template at this place moves."""
        moves = np.mgrid[-1:2, -1:2].reshape(2, -1).T
        fits = self._piece_fits(pyramid, [place])[:, 0, 1:-1, 1:-1, template].reshape(PIECES**2, -1)
        return moves[(fits - SHIFT_COST * np.abs(moves).sum(axis=1)).argmax(axis=1)]

    def _scan(self, windows: np.ndarray) -> np.ndarray:
        fits = self._mixes @ (self._coarse @ windows.reshape(-1, self._coarse.shape[1]).T) + self._coarse_bias[:, None]
        return fits.max(axis=0).reshape(windows.shape[:2])

    def _piece_fits(self, pyramid: Sequence[PyramidLevel], places: Iterable[WindowPlace]) -> np.ndarray:
        """(PIECES², places, 5, 5, templates) each piece's evidence at each shift."""
        wide, moves = self.side + 2 * SLACK, 2 * SLACK + 1
        crops = [pyramid[level].crop(top - SLACK, left - SLACK, wide, wide) for level, top, left in places]
        cells = np.array(crops, np.float32)
        window, row, column, direction = cells.strides
        pieces = np.lib.stride_tricks.as_strided(
            cells,
            (PIECES, PIECES, len(cells), moves, moves, self.piece, self.piece * DIRECTIONS),
            (self.piece * row, self.piece * column, window, row, column, row, direction),
        )
        fits = pieces.reshape(PIECES**2, len(cells) * moves**2, -1) @ self._pieces
        return fits.reshape(PIECES**2, len(cells), moves, moves, -1)


def best_of(fits: np.ndarray, places: Sequence[WindowPlace]) -> tuple[float, int, WindowPlace]:
    """The best of what `Matcher.refine` gave for these places: its fit, its template and its place."""
    number, down, across, template = map(int, np.unravel_index(fits.argmax(), fits.shape))
    level, top, left = places[number]
    return float(fits.max()), template, WindowPlace(level, top + down - 1, left + across - 1)


def mass_of(means: np.ndarray) -> np.ndarray:
    """(n, 2, side) the share of each template's strong edges in each row and each column."""
    energy = (np.maximum(means, 0) ** 2).sum(axis=3)
    mass = np.maximum(energy - energy.max(axis=(1, 2), keepdims=True) / 4, 1e-12)
    return np.stack([mass.sum(axis=2), mass.sum(axis=1)], axis=1) / mass.sum(axis=(1, 2))[:, None, None]


def extents_of(means: np.ndarray) -> np.ndarray:
    """(n, 4) the top, left, rows and columns of the cells that hold nearly all of each template's mass."""
    below = mass_of(means).cumsum(axis=2)
    first, last = (below < 0.01).sum(axis=2), (below < 0.99).sum(axis=2)
    return np.column_stack([first, last + 1 - first])
