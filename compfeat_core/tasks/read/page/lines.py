"""Lines of print, found as the ridges of the ink when it is smeared along the rows. They may slope and bend."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from compfeat_core.tasks.read.page.blocks import BlockKind
from compfeat_core.tasks.read.page.ink import (
    INKED,
    MAX_RATIO,
    SAME_SIZE,
    Ink,
    boxes_around,
    column_heights,
    usual_height,
)
from compfeat_core.tasks.read.page.nontext import AROUND, find_initials

CELLS = 5
"""To an x-height, downwards. Across, there is one."""
SMEAR = 0.4, 2.0
FAINT = 0.12
"""A ridge with less than this share of the usual ink is none."""
TWO_LINES = 2.7
"""A taller blob is shared out among the lines that it crosses."""
BEND, MAX_DEGREE = 16, 3
"""A line's curve has one degree for each such length."""
MIN_LENGTH = 5
"""A line with less ink across it is too short to be measured."""
MAX_DISPLAY = 1000
CAPITALS = 1.45
"""Their usual height."""


def find_lines(ink: Ink) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel (n,): its line, numbered downwards in block after block; the x-height there; and how many pixels
    it lies below the line's middle."""
    lines, sizes, depths, count = np.zeros(len(ink.rows), np.int64), np.zeros(len(ink.rows)), np.zeros(len(ink.rows)), 0
    ids, blobs = np.unique(ink.blobs, return_inverse=True)
    boxes = boxes_around(ink, blobs)
    initials = find_initials(boxes / ink.size)
    display = _is_display(boxes / ink.size)
    # Large letters are squeezed to their middles, or their heads and their feet would make a ridge each.
    middles, heights = (boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 2] - boxes[:, 0]
    rows = (middles[blobs] + (ink.rows - middles[blobs]) * np.where(display, ink.size / heights, 1)[blobs]).astype(int)
    for block in np.unique(ink.block_of[ids]):
        in_block = ink.block_of[ids] == block
        own = (in_block & ~initials)[blobs] if (in_block & ~initials).any() else in_block[blobs]
        part = ink.subset(own)
        if ink.blocks[block, 0] == BlockKind.NOTE:
            size = usual_height(*column_heights(part.rows, part.columns, part.blobs)[:2])
            part = replace(part, size=np.clip(size, ink.size / MAX_RATIO, ink.size))
        found = np.unique(_ridge_lines(replace(part, rows=rows[own])), return_inverse=True)[1]
        lines[own], sizes[own], depths[own] = found + count, _line_sizes(part, found)[found], _depths(part, found)
        for blob in np.flatnonzero(in_block & initials):  # it begins the first line beside it
            top, left, bottom, right = boxes[blob]
            away = abs(part.rows - depths[own] - top - ink.size / 2) + abs(part.columns - (left + right) / 2) / 10
            pixels, size = blobs == blob, (bottom - top) / CAPITALS
            lines[pixels], sizes[pixels] = found[away.argmin()] + count, size
            depths[pixels] = ink.rows[pixels] - bottom + size / 2
        count += found.max() + 1
    return lines, sizes, depths


def _is_display(boxes: np.ndarray) -> np.ndarray:
    """(n,) bool: large blobs that have their like beside them, as in a heading."""
    heights, found = boxes[:, 2] - boxes[:, 0], np.zeros(len(boxes), bool)
    large = np.flatnonzero(heights > 1.9)[:MAX_DISPLAY]
    apart = abs(boxes[large, None] - boxes[large]) / heights[large, None, None]
    found[large] = ((apart[..., [0, 2]].max(axis=2) < 0.15) & (apart[..., 1] < 3)).sum(axis=1) > 2
    return found


def _ridge_lines(ink: Ink) -> np.ndarray:
    """(n,) each pixel's line, numbered downwards."""
    places = np.array([(ink.rows - ink.rows.min()) * CELLS, ink.columns - ink.columns.min()]) / ink.size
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
    return _number_lines(ridges)[ridges[*crest]]


def _depths(ink: Ink, lines: np.ndarray) -> np.ndarray:
    """A line's middle is a smooth curve through its ink, with the more bends the longer it is."""
    depths = ink.rows.astype(float)
    for own in np.split(np.argsort(lines, kind="stable"), np.bincount(lines).cumsum()[:-1]):
        if len(own):
            along = (ink.columns[own] - ink.columns[own].mean()) / (BEND * ink.size)
            powers = np.vander(along, 1 + min(MAX_DEGREE, int(np.ptp(along))))
            depths[own] -= powers @ np.linalg.lstsq(powers.T @ powers, powers.T @ depths[own])[0]
    return depths


def _line_sizes(ink: Ink, lines: np.ndarray) -> np.ndarray:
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
        if abs(size / page - 1) > SAME_SIZE / 2 and 1 / MAX_RATIO < size / page < 2 * MAX_RATIO:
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
