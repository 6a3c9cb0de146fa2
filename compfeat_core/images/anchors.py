"""Places that are found again whatever becomes of a page's name, order, resolution or threshold."""

from dataclasses import dataclass
from hashlib import sha256
from weakref import WeakKeyDictionary

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.correction_flags import Correction

SOURCE, PIXELS, NAME, SIZE = 0, 1, 2, slice(3, 5)
SAME_SIZE = 0.02
"""Sizes that differ by less are one size, cut to another whole number of reduced pixels."""

_keys: "WeakKeyDictionary[Corpus, np.ndarray]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Anchors:
    """Boxes on pages that are known by their content."""

    pages: np.ndarray
    """(n, 5) as `page_keys` gives them: all that were in view, with or without a box."""
    boxes: np.ndarray
    """(k, 5) a row of `pages`, and the top, left, height and width in that page's pixels."""

    @classmethod
    def on(cls, corpus: Corpus, images: np.ndarray, boxes: np.ndarray) -> "Anchors":
        """For `boxes` (k, 4) in the sources of `images` (k,)."""
        return cls(page_keys(corpus), np.column_stack([images, boxes]).astype(np.int32))

    def boxes_in(self, corpus: Corpus, images: np.ndarray) -> np.ndarray:
        """(k, 4) float: the boxes in the corpus's sources, given the image (n,) that each page now is."""
        before, now = self.pages[:, SIZE], page_keys(corpus)[images, SIZE]
        scales = np.divide(now, before, out=np.ones(now.shape), where=(before > 0) & (now > 0))
        scales[abs(scales - 1) < SAME_SIZE] = 1
        return self.boxes[:, 1:] * np.tile(scales, 2)[self.boxes[:, 0]]


def page_keys(corpus: Corpus) -> np.ndarray:
    """(n, 5) int64: digests of each image's source, pixels and name; and its page's height and width, or zeros."""
    if corpus not in _keys:
        rows = []
        for image, (name, path, digest) in enumerate(zip(corpus.names, corpus.paths, corpus.hashes, strict=True)):
            source = f"{digest} {path and corpus.members[image]} {corpus.pages[image]}"
            rows.append((digest_of(source) * bool(digest), digest_of(corpus.packed(image).data), digest_of(name)))
        sizes = corpus.boxes[:, 2:] + 2 * corpus.boxes[:, :2]  # margins are cropped evenly, and borders are not
        sizes[(corpus.corrections & Correction.TRIMMED) > 0] = 0
        _keys[corpus] = np.hstack([np.array(rows, np.int64), sizes])
    return _keys[corpus]


def digest_of(content: str | memoryview) -> int:
    """Seven bytes of its SHA-256."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return int.from_bytes(sha256(data).digest()[:7])


def find_pages(pages: np.ndarray, corpus: Corpus, by: tuple[int, ...] = (SOURCE, PIXELS)) -> np.ndarray:
    """(n,) the image that each of `pages` (n, 5) is, or −1. Copies of one page are paired in their order."""
    found, keys = np.full(len(pages), -1), page_keys(corpus)
    for column in by:
        free: dict[int, list[int]] = {}
        for image in np.setdiff1d(np.flatnonzero(keys[:, column]), found).tolist():
            free.setdefault(keys[image, column], []).append(image)
        for page in np.flatnonzero(found < 0).tolist():
            if images := free.get(pages[page, column]):
                found[page] = images.pop(0)
    return found
