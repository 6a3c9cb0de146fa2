"""Cutting a corpus into shards, which threads or machines share out, and those into pieces that fit the cache.

A span is a grid's number among a layer's `counted_shapes`, a first row and a row to stop at, in cells. A shard is an
array (k, 3) of spans.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

SHARD_POSITIONS = 1 << 16
PIECE_POSITIONS = 6000
SAMPLED_SPAN_POSITIONS = 4096


def spans_of(grid_shapes: np.ndarray, positions: int | np.ndarray, min_rows: int) -> np.ndarray:
    """(k, 3): each image that has cells, cut into equal bands if it has more than so many positions."""
    rows, columns = grid_shapes.T
    bands = np.minimum(-(-rows * columns // positions), np.maximum(rows // min_rows, 1))
    images = np.repeat(np.arange(len(rows)), bands)
    band = np.arange(len(images)) - (bands.cumsum() - bands)[images]
    return np.column_stack([images, rows[images] * band // bands[images], rows[images] * (band + 1) // bands[images]])


def span_positions(spans: np.ndarray, grid_shapes: np.ndarray) -> np.ndarray:
    """(k,) the number of cells in each of spans (k, 3)."""
    return (spans[:, 2] - spans[:, 1]) * grid_shapes[spans[:, 0], 1]


def group_spans(spans: np.ndarray, grid_shapes: np.ndarray, positions: float) -> list[np.ndarray]:
    """Runs of spans with about so many positions in each."""
    sizes = span_positions(spans, grid_shapes)
    middles = sizes.cumsum() - sizes / 2
    return np.split(spans, np.flatnonzero(np.diff(middles // positions)) + 1) if len(spans) else []


def sampled_spans(grid_shapes: np.ndarray, positions: int) -> np.ndarray:
    """(k, 3) with about so many. They are drawn by lot, since even steps could fall in with an image's grids."""
    spans = spans_of(grid_shapes, SAMPLED_SPAN_POSITIONS, min_rows=16)
    spans = spans[np.random.default_rng(0).permutation(len(spans))]
    return spans[: span_positions(spans, grid_shapes).cumsum().searchsorted(positions) + 1]


def shards_of(grid_shapes: np.ndarray) -> list[np.ndarray]:
    """They depend on the images alone, so every way of sharing them out adds the same numbers in the same order."""
    return shards_by_width(spans_of(grid_shapes, SHARD_POSITIONS, min_rows=32), grid_shapes, SHARD_POSITIONS)


def shards_by_width(spans: np.ndarray, grid_shapes: np.ndarray, positions: float) -> list[np.ndarray]:
    """Shards of about so many positions, in which spans of like widths are together, so that they share pieces."""
    return group_spans(spans[np.argsort(grid_shapes[spans[:, 0], 1], kind="stable")], grid_shapes, positions)


def fitting_positions(spans: np.ndarray, grid_shapes: np.ndarray, longest: int) -> np.ndarray:
    """(longest + 1, longest + 1) int64: by height and width, the boxes inside an image whose corner is in a span."""
    sizes = np.arange(longest + 1)
    rows, columns = grid_shapes[spans[:, 0]].T[:, :, None]
    down = np.maximum(np.minimum(rows - sizes + 1, spans[:, 2:]) - spans[:, 1:2], 0)
    across = np.maximum(columns - sizes + 1, 0)
    return np.einsum("sh,sw->hw", down, across)


@dataclass(frozen=True)
class Piece:
    """Rows of cells laid end to end, with a column and a row of zero activation after each image.

    A composition is connected, so wherever it does not fit inside one image, one of its cells lands on a zero.
    """

    width: int
    rows: int
    """Those that are counted. Before and after them lies a margin, which is only read."""
    reach: int
    """Rows in each margin."""
    contents: list[tuple[int, int, int, int]]
    """Spans, each followed by the row of the piece at which it starts: negative in the upper margin."""

    @property
    def start(self) -> int:
        """The first counted position. It leaves room to shift by `reach` rows and as many columns."""
        return -(-self.reach * (self.width + 1) // 16) * 16

    @property
    def stop(self) -> int:
        """The position after the last that is counted."""
        return self.start + self.rows * self.width

    @property
    def length(self) -> int:
        """An odd number of cache lines, so that one position of several maps falls in different cache sets.

        Kernels may read up to 64 positions more than they count.
        """
        return ((self.stop + self.start) // 16 + 5 | 1) * 16


def pieces_of(spans: np.ndarray, grid_shapes: np.ndarray, reach: int) -> Iterator[Piece]:
    """Small images stacked, and large ones in bands whose margins hold the rows around them."""
    stack: list[tuple[int, int, int, int]] = []
    width = height = 0
    for (image, first, stop), (rows, columns) in zip(spans.tolist(), grid_shapes[spans[:, 0]].tolist(), strict=True):
        if stop - first < rows or rows * (columns + 1) > PIECE_POSITIONS:
            yield from _bands(image, first, stop, rows, columns + 1, reach)
            continue
        if stack and (height + rows) * max(width, columns + 1) > PIECE_POSITIONS:
            yield Piece(width, height - 1, reach, stack)
            stack, width, height = [], 0, 0
        stack.append((image, 0, rows, height))
        width, height = max(width, columns + 1), height + rows + 1
    if stack:
        yield Piece(width, height - 1, reach, stack)


def _bands(image: int, first: int, stop: int, rows: int, width: int, reach: int) -> Iterator[Piece]:
    count = -(-(stop - first) // band_rows(width, reach))
    for band in range(count):
        top, bottom = (first + (stop - first) * edge // count for edge in (band, band + 1))
        above = max(top - reach, 0)
        yield Piece(width, bottom - top, reach, [(image, above, min(bottom + reach, rows), above - top)])


def band_rows(width: int, reach: int) -> int:
    """How many rows of this width go in one piece."""
    return max(PIECE_POSITIONS // width, 3 * reach, 1)
