"""A page's ink, as finely as its source allows, and its x-height, in which all else is measured."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from compfeat_core.errors import CompfeatError
from compfeat_core.images.binarize.scans import darkness_and_depth
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_finer_gray
from compfeat_core.images.settings import ImageSettings

AROUND = np.ones((3, 3), bool)
MIN_SIZE = 4.0
"""Pixels: smaller type is taken to be of this size."""
SAME_SIZE = 0.14
"""Heights within this share of each other are of one size of type."""
MAX_RATIO = 2
"""How far the type of a page may lie from that of its book, or that of a line from its page."""
FINE_SIZE = 18
"""Pixels: type of this size needs no finer scan."""
INKED = 0.4
"""As a share of the darker ink's darkness."""
SPECK = 1 / 50
"""A smaller area is dirt."""
MAX_HEIGHT = 6
"""A taller blob is a border or a picture."""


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

    def subset(self, pixels: np.ndarray) -> "Ink":
        """The ink of just these `pixels`: a mask (n,) or indices."""
        rows, columns, blobs = (each[pixels].astype(np.int32) for each in (self.rows, self.columns, self.blobs))
        return replace(self, rows=rows, columns=columns, darkness=self.darkness[pixels], blobs=blobs)


def type_size(page: np.ndarray) -> float:
    """The x-height of black (h, w), which must hold some."""
    blobs = ndimage.label(page, AROUND)[0]
    rows, columns = np.nonzero(blobs)
    return usual_height(*column_heights(rows, columns, blobs[rows, columns])[:2])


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

    @classmethod
    def of(cls, corpus: Corpus, image: int, size: float, settings: ImageSettings | None) -> "Scan":
        """Read a page, from its source if `settings` are given and it is still there."""
        black, zoom = corpus.pixels(image) == 0, 2 ** max(0, int(np.ceil(np.log2(FINE_SIZE / size))))
        with suppress(CompfeatError):
            if settings and black.any():
                return cls(black, read_finer_gray(corpus, image, settings, zoom), size)
        return cls(black, None, size)


def ink_of(scan: Scan) -> Ink:
    """The blobs of a page, without specks and borders."""
    black, size, darkness = scan.black, scan.size, _darkness(scan)
    zoom = len(darkness) / len(black)
    if black.any() and 1 / MAX_RATIO < (own := type_size(black)) / size < MAX_RATIO:
        size = own
    blobs, count = ndimage.label(darkness > INKED, AROUND)
    rows, columns = np.nonzero(blobs)
    owners = blobs[rows, columns]
    # What the corpus holds to be paper, such as a ruling or the other side showing through, is no ink here either.
    agreed = black[rows * black.shape[0] // blobs.shape[0], columns * black.shape[1] // blobs.shape[1]]
    areas = np.bincount(owners, minlength=count + 1)
    heights = np.array([0, *(box[0].stop - box[0].start for box in ndimage.find_objects(blobs))])
    kept = (areas > max(1, SPECK * (size * zoom) ** 2)) & (heights <= MAX_HEIGHT * size * zoom)
    kept &= np.bincount(owners, agreed, count + 1) > areas / 4
    blobs[rows, columns] = owners * kept[owners]
    rows, columns = np.nonzero(darkness > INKED / 3)
    owners = blobs[rows, columns]
    for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        beside = blobs[(rows + down).clip(0, blobs.shape[0] - 1), (columns + across).clip(0, blobs.shape[1] - 1)]
        owners = np.where(owners > 0, owners, beside)
    rows, columns, owners = rows[owners > 0], columns[owners > 0], owners[owners > 0]
    return Ink(rows, columns, np.minimum(darkness[rows, columns], 1), owners, blobs.shape, zoom, size * zoom)


def _darkness(scan: Scan) -> np.ndarray:
    if (gray := scan.gray) is None:
        return scan.black.astype(np.float32)
    if not ((gray > 0) & (gray < 1)).any():
        return 1 - gray
    return darkness_and_depth(gray, round(2 * max(scan.size, FINE_SIZE / 2) * len(gray) / len(scan.black)))[0]
