"""Columns, notes and tables, and the order in which to read them. Lengths are in x-heights.

A gutter is a strip of paper beside a tab stop: an edge at which several lines begin or end (Smith 2009). The page is
cut at its tallest gutter, and so on in each part (Nagy and Seth 1984).
"""

import numpy as np

from compfeat_core.tasks.read.page.blocks import BlockKind

SLOPES = np.tan(np.radians(np.linspace(-5, 5, 41)))
GUTTERS = ((0.45, 10), (0.9, 7), (0.6, 2))
"""A width, and the lines that must stop at it. Two are enough only in the middle of the page, or in a table."""
TAB_SLACK = 0.35
WIDE_GAP = 3
"""No space in a line of prose is so wide."""
MIN_PROSE = 11
"""The usual unbroken length of a line of prose. The cells of a table and notes in the margin are shorter."""
NOTE_SHARE, MIN_NOTE = 0.45, 2.2
"""A note's lines are shorter than this share of the text's, but longer than a stain."""

Block = tuple[BlockKind, np.ndarray]
"""Its kind, and the indices of its boxes."""


def find_blocks(boxes: np.ndarray) -> list[Block]:
    """Deal `boxes` (n, 4) of ink, as top, left, bottom and right in x-heights, out to blocks in reading order."""
    return _cut(_deskew(boxes), np.arange(len(boxes))) if len(boxes) else []


def _deskew(boxes: np.ndarray) -> np.ndarray:
    """Turned so that the most boxes stand on common baselines."""
    feet, across = boxes[:, 2], (boxes[:, 1] + boxes[:, 3]) / 2

    def sharpness(slope: float) -> int:
        heights = feet - slope * across
        return int((np.bincount((4 * (heights - heights.min())).astype(int)) ** 2).sum())

    slope = max(sorted(SLOPES, key=abs), key=sharpness)
    return boxes + slope * np.column_stack([-across, feet] * 2)


def _mirror(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, [0, 3, 2, 1]] * (1, -1, 1, -1)


def _cut(boxes: np.ndarray, rows: np.ndarray) -> list[Block]:
    own = boxes[rows]
    down, across = ((own[:, :2] + own[:, 2:]) / 2).T
    letters = own[(own[:, 2:] - own[:, :2]).max(axis=1) > 0.45]
    gutters = _gutters(letters) + [(top, bottom, -x, -lean) for top, bottom, x, lean in _gutters(_mirror(letters))]
    table: list[Block] = []
    for top, bottom, x, lean in sorted(gutters, key=lambda gutter: gutter[0] - gutter[1]):
        band, before = (down > top) & (down < bottom), across < x + lean * down
        sides = [rows[band & before], rows[band & ~before]]
        if not (len(sides[0]) and len(sides[1])):
            continue
        lengths = [_line_length(boxes[side]) for side in sides]
        short, long = (sides[side] for side in np.argsort(lengths, kind="stable"))
        unequal = min(lengths) < NOTE_SHARE * max(lengths) and max(lengths) > MIN_PROSE
        if unequal and _is_note(boxes[short], boxes[long]):
            middle = [*_cut(boxes, long), (BlockKind.NOTE if min(lengths) > MIN_NOTE else BlockKind.SPECKS, short)]
        elif min(lengths) > MIN_PROSE:
            middle = _cut(boxes, sides[0]) + _cut(boxes, sides[1])
        else:
            if max(lengths) < MIN_PROSE and not table:
                parts = (BlockKind.TEXT, down <= top), (BlockKind.TABLE, band), (BlockKind.TEXT, down >= bottom)
                table = [(kind, rows[part]) for kind, part in parts if part.any()]
            continue
        above, below = (_cut(boxes, part) if len(part) else [] for part in (rows[down <= top], rows[down >= bottom]))
        return above + middle + below
    return table or [(BlockKind.TEXT, rows)]


def _neighbours(boxes: np.ndarray) -> np.ndarray:
    """(n,) the paper between each box and the nearest to its left in the same line; infinite if there is none."""
    middles, gaps = (boxes[:, 0] + boxes[:, 2]) / 2, np.full(len(boxes), np.inf)
    for level in np.unique(middles.astype(int)):
        own, near = np.flatnonzero(middles.astype(int) == level), np.flatnonzero(abs(middles - level - 0.5) < 1.5)
        beside = (boxes[near, 1] < boxes[own, 1, None]) & (abs(middles[near] - middles[own, None]) < 1)
        gaps[own] = np.where(beside, boxes[own, 1, None] - boxes[near, 3], np.inf).min(axis=1)
    return gaps


def _gutters(boxes: np.ndarray) -> list[tuple[float, float, float, float]]:
    """The top and bottom of each strip of paper at whose right lines begin, and its column x + lean · row."""
    gaps, middles, found = _neighbours(boxes), (boxes[:, 0] + boxes[:, 2]) / 2, []
    centre, span = (np.mean(sides := np.quantile(boxes[:, 1], [0.01, 0.99])), np.ptp(sides)) if len(boxes) else (0, 0)
    for width, needed in GUTTERS:
        starts = np.flatnonzero(gaps > width)
        starts = starts[np.argsort(middles[starts])]
        down, across = middles[starts] - middles[starts, None], abs(boxes[starts, 1] - boxes[starts, 1, None])
        follows, used = (down > 1) & (down < 9) & (across < TAB_SLACK), np.zeros(len(starts), bool)
        for first in np.flatnonzero(follows.any(axis=1)).tolist():
            chain = [first]
            while not used[chain[-1]] and follows[chain[-1]].any():
                used[chain[-1]] = True
                here, below = starts[chain[-1]], int(follows[chain[-1]].argmax())
                between = boxes[(middles > middles[here]) & (middles < middles[starts[below]])]
                if _cross(between, boxes[here, 1] - width / 2).any():
                    break
                chain.append(below)
            stops = starts[chain]
            if len(stops) < needed or not np.isfinite(gaps[stops]).any():
                continue
            if needed == 2 and gaps[stops].min() < WIDE_GAP / 3 and abs(boxes[stops[0], 1] - centre) > 0.12 * span:
                continue  # a quick refusal of most chance spaces
            lean = float(np.polyfit(middles[stops], boxes[stops, 1], 1)[0]) if len(stops) > 5 else 0
            x = float(np.quantile(boxes[stops, 1] - lean * middles[stops], 0.2)) - width / 2
            if strip := _strip(boxes, gaps, stops, x + lean * middles, sure=needed > 2):
                found.append((*strip, x, lean))
    return found


def _cross(boxes: np.ndarray, x: float | np.ndarray) -> np.ndarray:
    return (boxes[:, 1] < x) & (boxes[:, 3] > x)


def _strip(
    boxes: np.ndarray, gaps: np.ndarray, stops: np.ndarray, x: np.ndarray, sure: bool
) -> tuple[float, float] | None:
    """The top and bottom of the paper at the column `x` (n,) beside each box; None if it may be there by chance."""
    middles, crossing = (boxes[:, 0] + boxes[:, 2]) / 2, _cross(boxes, x)
    firsts = np.flatnonzero((boxes[:, 1] > x) & (boxes[:, 1] - gaps < x) & np.isfinite(gaps))
    for first in firsts[gaps[firsts] < WIDE_GAP]:  # a heading over both columns may have a space just there
        crossing[first] = np.ptp(boxes[abs(middles - middles[first]) < 1, 1]) < np.ptp(boxes[:, 1]) / 3
    least = min(0.7 * np.median(gaps[stops][np.isfinite(gaps[stops])]), 1)
    stops = stops[gaps[stops] >= least]
    beyond = (middles[firsts] < middles[stops[0]] - 3) | (middles[firsts] > middles[stops[-1]])
    crossing[firsts[beyond & (gaps[firsts] < least)]] = True  # and so may a line of prose
    middle = np.median(middles[stops])
    above = middles[crossing & (middles < middle)].max(initial=-np.inf)
    below = middles[crossing & (middles > middle)].min(initial=np.inf)
    band = (middles > above + 1.3) & (middles < below - 1.3)
    if band[stops].sum() < 2:
        return None
    top = np.median(middles[band & (middles < middles[band].min() + 1)])
    bottom = np.median(middles[band & (middles > middles[band].max() - 1)])
    inner, sides = gaps[firsts[band[firsts]]], (boxes[band, 1].min(), boxes[band, 3].max())
    off_centre = abs(x[stops[0]] - np.mean(sides)) / np.ptp(sides)
    uneven, regular = (inner > WIDE_GAP).any() and 2 < len(inner) < 3 * len(stops), len(stops) > 0.6 * len(inner)
    columns = off_centre < (0.06 if len(stops) > 2 else 0.035) and (uneven or (regular and len(stops) > 4))
    # Two lines of prose may well have a space at one place, but then prose goes on right above or below them.
    pitch, split = min(np.diff(middles[stops]).min(), 3.2), middles[firsts[band[firsts]]]
    clearance = min(split.min(initial=bottom) - above, below - split.max(initial=top))
    columns = columns and (len(stops) > 5 or clearance > 1.3 * pitch)
    table = (inner > WIDE_GAP).sum() > max(2, 0.7 * len(inner)) and gaps[stops].min() > WIDE_GAP
    margin = not crossing.any() and bottom - top > MIN_PROSE
    return ((above + top) / 2, (bottom + below) / 2) if sure or columns or table or margin else None


def _line_length(boxes: np.ndarray) -> float:
    """The mean length of a stretch of ink with no wide gap, weighted by its length."""
    starts = np.flatnonzero(_neighbours(boxes) > WIDE_GAP)
    lengths, middles = np.zeros(len(starts)), (boxes[:, 0] + boxes[:, 2]) / 2
    for place, start in enumerate(starts.tolist()):
        line = boxes[(abs(middles - middles[start]) < 1) & (boxes[:, 1] >= boxes[start, 1])]
        line = line[np.argsort(line[:, 1])]
        reached = np.maximum.accumulate(line[:, 3])
        lengths[place] = reached[np.append(line[1:, 1] - reached[:-1] > WIDE_GAP, True).argmax()] - line[0, 1]
    return float(lengths @ lengths / max(lengths.sum(), 1e-6))


def _is_note(short: np.ndarray, long: np.ndarray) -> bool:
    """A note is in smaller type, or off the lines of the text. The page numbers in a list of contents are neither."""
    heights = [np.median(side[:, 2] - side[:, 0]) for side in (short, long)]
    x = short[:, 1].mean()
    near = long[abs(long[:, 1] - x) < abs(long[:, 1] - x).min() + 10]
    on_lines = (abs(short[:, 2, None] - near[:, 2]) < 0.15).sum(axis=1) > 1
    return bool(heights[0] < 0.88 * heights[1] or on_lines.mean() < 0.5)
