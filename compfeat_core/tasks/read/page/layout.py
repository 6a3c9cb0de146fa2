"""The reading order of a page, from its pieces' boxes: its columns from the left, and the words of each line."""

import numpy as np

Word = np.ndarray
"""The indices of its pieces, from the left."""
Line = list[Word]
Block = list[Line]

SLOPES = np.tan(np.radians(np.linspace(-5, 5, 41)))
# Lengths are in units of the page's median piece height.
MIN_GUTTER, MIN_COLUMN_WIDTH, MIN_COLUMN_HEIGHT = 1, 10, 8
MIN_SPACE = 0.2


def reading_order(boxes: np.ndarray, lines: np.ndarray) -> list[Block]:
    """Each of `boxes` (n, 4) is in one word. They come line by line, from the left, and a line may cross columns."""
    if not len(boxes):
        return []
    level = _levelled(boxes / max(np.median(boxes[:, 2]), 1))
    columns = [np.sort(rows) for rows in _columns(level, np.arange(len(boxes)))]
    blocks = [np.split(rows, np.flatnonzero(np.diff(lines[rows])) + 1) for rows in columns]
    space = _least_space(np.concatenate([_gaps(level[line]) for block in blocks for line in block]))
    return [[np.split(line, np.flatnonzero(_gaps(level[line]) > space) + 1) for line in block] for block in blocks]


def _levelled(boxes: np.ndarray) -> np.ndarray:
    """Turned so that the most pieces stand on common baselines."""
    feet, across = boxes[:, 0] + boxes[:, 2], boxes[:, 1] + boxes[:, 3] / 2

    def sharpness(slope: float) -> int:
        heights = feet - slope * across
        return int((np.bincount((4 * (heights - heights.min())).astype(int)) ** 2).sum())

    slope, level = max(sorted(SLOPES, key=abs), key=sharpness), boxes.copy()
    level[:, 0] -= slope * across
    level[:, 1] += slope * feet
    return level


def _gaps(boxes: np.ndarray, axis: int = 1) -> np.ndarray:
    """(n − 1,) the room before each box but the first, past all those before it."""
    return boxes[1:, axis] - np.maximum.accumulate(boxes[:, axis] + boxes[:, axis + 2])[:-1]


def _columns(boxes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Cut at gutters, and across the page wherever that brings a gutter to light (Nagy and Seth 1984)."""
    if np.ptp(boxes[rows, 0]) < MIN_COLUMN_HEIGHT:
        return [rows]
    rows = rows[np.argsort(boxes[rows, 1], kind="stable")]
    for cut in np.flatnonzero(_gaps(boxes[rows]) > MIN_GUTTER) + 1:
        if all(_is_column(boxes[side]) for side in (rows[:cut], rows[cut:])):
            return _columns(boxes, rows[:cut]) + _columns(boxes, rows[cut:])
    rows = rows[np.argsort(boxes[rows, 0], kind="stable")]
    gaps = _gaps(boxes[rows], axis=0)
    if gaps.max() <= 0:
        return [rows]
    parts = [part for side in np.split(rows, [gaps.argmax() + 1]) for part in _columns(boxes, side)]
    return parts if len(parts) > 2 else [rows]


def _is_column(boxes: np.ndarray) -> bool:
    """Page numbers in a table of contents are too narrow to be one."""
    low, high = np.quantile(boxes[:, :2], [0.05, 0.95], axis=0)
    return bool((high - low >= (MIN_COLUMN_HEIGHT, MIN_COLUMN_WIDTH)).all())


def _least_space(gaps: np.ndarray) -> float:
    """Halfway between the usual gap within words and the narrow ones between them."""
    gaps, space = gaps.clip(0, 1), 2 * MIN_SPACE
    for _ in range(10):
        if not (0 < (gaps > space).sum() < len(gaps)):
            break
        space = max((np.median(gaps[gaps <= space]) + np.quantile(gaps[gaps > space], 0.25)) / 2, MIN_SPACE)
    return space
