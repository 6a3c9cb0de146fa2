"""One scale for the pages of a book, though their strokes measure a little differently.

A book is the pages of like size in one folder or file. A page's oversize is how many times larger it is than need be.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePath
from statistics import median_low

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.scale.resize import halving_factor

SIZE_GAP = 1.1
"""Pages are of one book while each is less than this many times as long as the next smaller."""
SAMPLED_PAGES = 7
"""How many evenly spaced pages decide a book's scale: few, so that a preview can afford to measure them."""
MAX_RATIO = 2.5
"""A page that measures this many times more or less than its book is at another resolution, and keeps its own."""


def group_similar_pages(corpus: Corpus) -> list[list[int]]:
    """The images of like size in each folder, or in each file of several pages."""
    files = [path and f"{path}/{member}" for path, member in zip(corpus.paths, corpus.members, strict=True)]
    counts = Counter(files)
    folders: dict[str, list[int]] = defaultdict(list)
    for image, path in enumerate(files):
        folders[path if counts[path] > 1 else str(PurePath(path).parent)].append(image)
    lengths = corpus.boxes[:, 2:].max(axis=1)
    books = []
    for images in folders.values():
        by_length = np.array(images)[np.argsort(lengths[images], kind="stable")]
        gaps = np.flatnonzero(lengths[by_length[1:]] >= SIZE_GAP * lengths[by_length[:-1]]) + 1
        books += [sorted(book.tolist()) for book in np.split(by_length, gaps)]
    return books


def median_oversize(book: Sequence[int], oversize_of: Callable[[int], float]) -> float:
    """The median of what some of its pages measure; 0 if none of them holds text."""
    sample = {book[(2 * part + 1) * len(book) // (2 * SAMPLED_PAGES)] for part in range(SAMPLED_PAGES)}
    return median_low([oversize for image in sample if (oversize := oversize_of(image))] or [0.0])


def learned_oversize(learned: Corpus, length: int) -> float:
    """An oversize that halves a page as most of the `learned` ones about as long were; 0 if there are none."""
    alike = abs(np.log(learned.boxes[:, 2:].max(axis=1) / length)) < np.log(SIZE_GAP)
    sizes = zip(map(tuple, learned.boxes[alike, 2:].tolist()), learned.shapes[alike].tolist(), strict=True)
    return median_low([halving_factor(*pair) for pair in sizes] or [0]) / 2**0.5


def reduction_for(oversize: float) -> int:
    """The power of two by which to reduce a page that is `oversize` times too large."""
    return 2 ** math.ceil(math.log2(max(oversize, 1)))


def follows_book(own: float, book: float) -> bool:
    """Whether a page's oversize gives way to its book's: if that is known, near, and would reduce it otherwise."""
    near = book > 0 and (not own or 1 / MAX_RATIO < own / book < MAX_RATIO)
    return near and reduction_for(book) != reduction_for(own)
