"""A page's ink, as finely as its source allows, and its x-height, in which all else is measured."""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from compfeat_core.images.binarize.scans import darkness_and_depth
from compfeat_core.tasks.read.page.blocks import BlockKind, block_around, extents, lie_in
from compfeat_core.tasks.read.page.layout import find_blocks
from compfeat_core.tasks.read.page.nontext import AROUND, erase_rules, find_text, label_boxes

MIN_SIZE = 4.0
"""Pixels: smaller type is taken to be of this size."""
SAME_SIZE = 0.14
"""Heights within this share of each other are of one size of type."""
MAX_RATIO = 2
"""How far the type of a page may lie from that of its book, or that of a line from its page."""
FINE_SIZE = 18
"""Pixels: type of this size needs no finer scan."""
COARSE_SIZE = 14
"""Pixels: smaller type is enlarged, so that it can be cut more finely."""
INKED = 0.4
"""As a share of the darker ink's darkness."""
SPECK = 1 / 50
"""A smaller area is dirt."""
MIN_PAGE = 45
"""A narrower image with no text is no plate in a book, so all its ink is taken as it is."""
PALEST = 0.3
"""Print that is at least this dark, as a share of the darker ink, is brought up to that ink."""


@dataclass(frozen=True, eq=False)
class Ink:
    """n pixels: those of the blobs, and of their gray edges."""

    rows: np.ndarray
    columns: np.ndarray
    darkness: np.ndarray
    """(n,) from 0 to 1."""
    blobs: np.ndarray
    """(n,) equal for pixels that touch."""
    shape: tuple[int, ...]
    zoom: float
    """Its pixels along one of the corpus's."""
    size: float
    """The x-height, in its pixels."""
    gradients: np.ndarray
    """(n, 2) of the darkness, downwards and across."""
    blocks: np.ndarray = field(default_factory=lambda: np.zeros((0, 5), np.int64))
    """(b, 5) kind, top, left, bottom and right. Those that are read come first, in their order."""
    block_of: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """Each blob's."""
    turned: bool = False
    """Whether the page lay upside down, and all here is of the page turned over."""

    def subset(self, pixels: np.ndarray) -> "Ink":
        """The ink of just these `pixels`: a mask (n,) or indices."""
        rows, columns, blobs = (each[pixels].astype(np.int32) for each in (self.rows, self.columns, self.blobs))
        darkness, gradients = self.darkness[pixels], self.gradients[pixels]
        return replace(self, rows=rows, columns=columns, darkness=darkness, blobs=blobs, gradients=gradients)

    def to_source(self, boxes: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """(m, 4) top, left, height and width in the source, of which it is the box `shown`, from corners (m, 4)."""
        boxes = np.tile(self.shape, 2) - boxes[:, [2, 3, 0, 1]] if self.turned else boxes
        found = extents((boxes * np.tile(shown[2:] / self.shape, 2)).round().astype(np.int64))
        return np.hstack([found[:, :2] + shown[:2], np.maximum(1, found[:, 2:])])


def boxes_around(ink: Ink, owners: np.ndarray) -> np.ndarray:
    """(k, 4) the corners of the pixels of each of `owners` (n,), without its gray edge if it has other pixels."""
    inked = ink.darkness > INKED
    inked |= np.bincount(owners, inked)[owners] == 0
    sides = np.full((4, owners.max() + 1), max(ink.shape))
    for side, values in zip(sides, (ink.rows, ink.columns, -ink.rows - 1, -ink.columns - 1), strict=True):
        np.minimum.at(side, owners[inked], values[inked].astype(side.dtype))  # it is slow if the types differ
    return abs(sides.T)


def type_size(page: np.ndarray) -> float:
    """The x-height of black (h, w), which must hold some."""
    blobs = ndimage.label(page, AROUND)[0]
    rows, columns = np.nonzero(blobs)
    heights, weights, first = column_heights(rows, columns, owners := blobs[rows, columns])
    boxes = label_boxes(blobs)
    sides = boxes[:, 2:] - boxes[:, :2]
    # Letters stand in rows, and the dots of a photograph do not.
    middles = np.column_stack([boxes[:, 0] + boxes[:, 2], (boxes[:, 1] + boxes[:, 3]) / 6])
    some = np.flatnonzero(sides[:, 0] > MIN_SIZE)
    level = np.zeros(len(boxes))
    if len(some) > 6:
        near = some[KDTree(middles[some]).query(middles[some], range(2, 7))[1]]
        level[some] = (abs(boxes[near, 2] - boxes[some, 2, None]) <= 0.5 + sides[some, :1] / 12).mean(axis=1)
    return usual_height(heights, weights * (0.01 + level**3)[owners[first] - 1])


def column_heights(rows: np.ndarray, columns: np.ndarray, blobs: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column of each blob, from pixels (n,) in raster order: its height, its weight and its first pixel."""
    _, first, slices = np.unique(blobs.astype(np.int64) * (columns.max() + 1) + columns, True, True)
    last = np.zeros(len(first), rows.dtype)
    np.maximum.at(last, slices, rows)
    weights = np.bincount(slices, np.maximum(1, np.bincount(blobs))[blobs] ** -0.4)  # lest specks or pictures decide
    return last - rows[first] + 1, weights, first


def usual_height(heights: np.ndarray, weights: np.ndarray) -> float:
    """Most columns reach from the baseline to the x-height, whether or not the letters touch."""
    rough = np.quantile(heights, 0.6, weights=weights, method="inverted_cdf")
    return max(MIN_SIZE, float(np.average(heights, weights=weights * (abs(heights / rough - 1) < SAME_SIZE))))


@dataclass(frozen=True, eq=False)
class Scan:
    """All that is read of one page."""

    black: np.ndarray
    """(h, w) bool, in the corpus's pixels."""
    gray: np.ndarray | None
    """The same region from the source, as large or larger; None if there is no source."""
    size: float
    """The book's x-height, in the corpus's pixels."""
    drawn: np.ndarray | None = None
    """(b, 5) the blocks that the user drew: kind, and top, left, bottom and right as shares of the page."""
    turned: bool = False

    def turn(self) -> "Scan":
        """The page turned by half a turn."""
        gray = None if self.gray is None else self.gray[::-1, ::-1]
        drawn = None if self.drawn is None else np.column_stack([self.drawn[:, 0], 1 - self.drawn[:, [3, 4, 1, 2]]])
        return Scan(self.black[::-1, ::-1], gray, self.size, drawn, not self.turned)


def ink_of(scan: Scan) -> Ink:
    """The ink of a page's text, and its blocks."""
    black, size, darkness = scan.black, scan.size, _darkness(scan)
    zoom = len(darkness) / len(black)
    if black.any() and 1 / MAX_RATIO < (own := type_size(black)) / size < MAX_RATIO:
        size = own
    size *= zoom
    rules = erase_rules(darkness, INKED, size)
    blobs, count = ndimage.label(darkness > INKED, AROUND)
    rows, columns = np.nonzero(blobs)
    owners, boxes = blobs[rows, columns], np.pad(label_boxes(blobs), ((1, 0), (0, 0)))
    # What the corpus holds to be paper, such as a ruling or the other side showing through, is no ink here either.
    agreed = black[rows * black.shape[0] // blobs.shape[0], columns * black.shape[1] // blobs.shape[1]]
    areas = np.bincount(owners, minlength=count + 1)
    kept = np.flatnonzero((areas > max(1, SPECK * size**2)) & (np.bincount(owners, agreed, count + 1) > areas / 4))
    block_of = np.full(count + 1, -1)
    blocks, block_of[kept] = _lay_out(darkness, boxes[kept], size, scan.drawn)
    blobs[rows, columns] = owners * (block_of[owners] >= 0)
    rows, columns = np.nonzero(darkness > INKED / 3)
    owners = blobs[rows, columns]
    for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        beside = blobs[(rows + down).clip(0, blobs.shape[0] - 1), (columns + across).clip(0, blobs.shape[1] - 1)]
        owners = np.where(owners > 0, owners, beside)
    rows, columns, owners = rows[owners > 0], columns[owners > 0], owners[owners > 0]
    every = np.array(blocks + rules, np.int64).reshape(-1, 5)
    found = np.minimum(darkness[rows, columns], 1), owners, blobs.shape, zoom, size
    return Ink(rows, columns, *found, gradients_at(darkness, rows, columns), every, block_of, scan.turned)


def gradients_at(darkness: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, 2) Sobel's gradient of `darkness` (h, w), downwards and across, at some pixels (n,)."""
    padded, width = np.pad(darkness, 1).clip(0, 1).ravel(), darkness.shape[1] + 2
    around = padded[(rows * width + columns)[:, None] + (np.arange(3)[:, None] * width + np.arange(3)).ravel()]
    sobel = np.outer([-1, 0, 1], [1, 2, 1]).astype(np.float32) / 4
    return around @ np.column_stack([sobel.ravel(), sobel.T.ravel()])


def _lay_out(
    darkness: np.ndarray, boxes: np.ndarray, size: float, drawn: np.ndarray | None
) -> tuple[list[list[int]], np.ndarray]:
    """The blocks, and the block (n,) of each of `boxes` (n, 4), or −1 if it is not read."""
    block_of = np.full(len(boxes), -1)
    if drawn is not None:
        regions = np.column_stack([drawn[:, 0], drawn[:, 1:] * np.tile(darkness.shape, 2)]).round().astype(np.int64)
        regions = regions[np.argsort(regions[:, 0] >= BlockKind.PICTURE, kind="stable")]
        for block in np.argsort(-extents(regions[:, 1:])[:, 2:].prod(axis=1)):  # one inside another wins
            block_of[lie_in(boxes, regions[block, 1:])] = block if regions[block, 0] < BlockKind.PICTURE else -1
        outside = boxes[~np.any([lie_in(boxes, region[1:]) for region in regions], axis=0)]
        return regions.tolist() + ([block_around(BlockKind.SPECKS, outside)] if len(outside) else []), block_of
    if not len(boxes):
        return [], block_of
    text, others = find_text(darkness, boxes, size)
    if not text.any() and min(darkness.shape) < MIN_PAGE * size:
        text, others = ~text, []
    blocks, rows = list[list[int]](), np.flatnonzero(text)
    for kind, own in find_blocks(boxes[rows] / size):
        block_of[rows[own]] = len(blocks) if (read := kind < BlockKind.PICTURE) else -1
        (blocks if read else others).append(block_around(kind, boxes[rows[own]]))
    return blocks + others, block_of


def _darkness(scan: Scan) -> np.ndarray:
    """(h, w) about 0 on paper and 1 on ink, be that black, red or faded."""
    if (gray := scan.gray) is None:
        return scan.black.astype(np.float32)
    if not ((gray > 0) & (gray < 1)).any():
        return 1 - gray
    if scan.size * len(gray) / len(scan.black) < COARSE_SIZE:
        gray = np.asarray(Image.fromarray(gray).resize((2 * gray.shape[1], 2 * len(gray)), Image.Resampling.BICUBIC))
    zoom = len(gray) / len(scan.black)
    darkness = darkness_and_depth(np.ascontiguousarray(gray), round(2 * max(scan.size, FINE_SIZE / 2) * zoom))[0]
    side = max(1, round(scan.size * zoom / 2))
    padded = np.pad(darkness, [(0, -length % side) for length in darkness.shape])
    peaks = padded.reshape(-1, side, padded.shape[1]).max(axis=1).reshape(len(padded) // side, -1, side).max(axis=2)
    black = np.asarray(Image.fromarray(np.float32(scan.black)).resize(peaks.shape[::-1], Image.Resampling.BOX))
    printed = ndimage.maximum_filter(ndimage.uniform_filter(black, (3, 13)) > 0.1, (3, 7))
    peaks = ndimage.maximum_filter(peaks, (3, 7))
    gain = np.where(printed & (peaks > PALEST), 1 / peaks.clip(PALEST, 1), 1).astype(np.float32)
    gain = np.asarray(Image.fromarray(gain).resize(padded.shape[::-1], Image.Resampling.BILINEAR))
    return darkness * gain[: len(darkness), : darkness.shape[1]]
