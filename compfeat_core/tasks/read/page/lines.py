"""Lines of print, found as the ridges of the ink when it is smeared along the rows. They may slope and bend."""

import numpy as np
from scipy import ndimage

from compfeat_core.tasks.read.page.ink import AROUND, INKED, MAX_RATIO, SAME_SIZE, Ink, column_heights, usual_height

CELLS = 5
"""To an x-height, downwards. Across, there is one."""
SMEAR = 0.4, 2.0
FAINT = 0.12
"""A ridge with less than this share of the usual ink is none."""
TWO_LINES = 2.7
"""A taller blob is shared out among the lines that it crosses."""
BEND, MAX_DEGREE = 16, 3
"""A line's curve has one degree for each such length."""
MIN_LENGTH = 8
"""A line with less ink across it is too short to be measured."""
CAPITALS = 1.45
"""Their usual height."""


def find_lines(ink: Ink) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel (n,), its line, numbered downwards, and how many pixels it lies below that line's middle."""
    places = np.array([ink.rows * CELLS, ink.columns]) / ink.size
    cells = places.astype(np.int64)
    shape = cells.max(axis=1) + 1
    coarse = np.bincount(cells[0] * shape[1] + cells[1], ink.darkness, shape.prod()).reshape(shape)
    smeared = ndimage.gaussian_filter(coarse, (SMEAR[0] * CELLS, SMEAR[1]), mode="constant")
    crests = smeared == ndimage.maximum_filter1d(smeared, 2 * CELLS - 1, axis=0)
    crests &= smeared >= FAINT * np.median(smeared[*cells])
    ridges = ndimage.label(ndimage.maximum_filter1d(crests, 3, axis=0), AROUND)[0] * crests
    nearest = ndimage.distance_transform_edt(~crests, (1 / CELLS, 1), return_distances=False, return_indices=True)
    areas = np.maximum(1, np.bincount(ink.blobs))
    middles = np.array([np.bincount(ink.blobs, axis) / areas for axis in cells]).round().astype(np.int64)
    tall = np.bincount(ink.blobs, abs(cells[0] - middles[0, ink.blobs]) > TWO_LINES / 2 * CELLS) > areas / 20
    crest = nearest[:, *np.where(tall[ink.blobs], cells, middles[:, ink.blobs])]
    lines = _number_lines(ridges)[ridges[*crest]]
    return lines, _depths(ink, lines)


def _depths(ink: Ink, lines: np.ndarray) -> np.ndarray:
    """A line's middle is a smooth curve through its ink, with the more bends the longer it is."""
    depths = ink.rows.astype(float)
    for own in np.split(np.argsort(lines, kind="stable"), np.bincount(lines).cumsum()[:-1]):
        if len(own):
            along = (ink.columns[own] - ink.columns[own].mean()) / (BEND * ink.size)
            powers = np.vander(along, 1 + min(MAX_DEGREE, int(np.ptp(along))))
            depths[own] -= powers @ np.linalg.lstsq(powers.T @ powers, powers.T @ depths[own])[0]
    return depths


def line_sizes(ink: Ink, lines: np.ndarray) -> np.ndarray:
    """The x-height of each line: the page's, unless it is plainly of other type, as a note or a heading is."""
    inked = ink.darkness > INKED
    inked |= not inked.any()
    heights, weights, first = column_heights(ink.rows[inked], ink.columns[inked], ink.blobs[inked])
    owners, page = lines[inked][first], usual_height(heights, weights)
    sizes = np.full(lines.max() + 1, page if 1 / MAX_RATIO < page / ink.size < MAX_RATIO else ink.size)
    for line in np.flatnonzero(np.bincount(owners) > MIN_LENGTH * ink.size):
        own = owners == line
        size = usual_height(heights[own], weights[own])
        if size > (1 + SAME_SIZE) * page and np.quantile(heights[own], 0.99) < (1 + SAME_SIZE) * size:
            size /= CAPITALS
        if abs(size / page - 1) > SAME_SIZE / 2 and 1 / MAX_RATIO < size / page < MAX_RATIO:
            sizes[line] = size
    return sizes


def _number_lines(ridges: np.ndarray) -> np.ndarray:
    """The line of each label of `ridges` (h, w). A wide gap breaks a ridge, so those at one level are one line."""
    rows, columns = np.nonzero(ridges)
    owners = ridges[rows, columns]
    lengths = np.maximum(1, np.bincount(owners))
    row, column = np.bincount(owners, rows) / lengths, np.bincount(owners, columns) / lengths
    across = columns - column[owners]
    levels = row - column * (across @ (rows - row[owners])) / max(1, across @ across)
    downwards = 1 + np.argsort(levels[1:], kind="stable")
    lines = np.zeros(len(levels), np.int64)
    lines[downwards[1:]] = np.cumsum(np.diff(levels[downwards]) > 0.8 * CELLS)
    return lines
