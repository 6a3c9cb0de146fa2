"""The pages of one book get one scale, though their strokes measure a little differently."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePath
from statistics import median_low

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.scale.resize import halving_factor

SIZE_GAP = 1.1
"""Pages are of one book while each is less than this many times as long as the next smaller."""
VOTERS = 7
"""How many evenly spaced pages decide a book's scale: few, so that a preview can afford to measure them."""
STRAY = 2.5
"""A page that measures this many times more or less than its book is at another resolution, and keeps its own."""


def group_into_books(corpus: Corpus) -> list[list[int]]:
    """The images of like size in each folder, or in each file of several pages."""
    files = [path and f"{path}/{member}" for path, member in zip(corpus.paths, corpus.members, strict=True)]
    counts = Counter(files)
    shelves: dict[str, list[int]] = defaultdict(list)
    for image, path in enumerate(files):
        shelves[path if counts[path] > 1 else str(PurePath(path).parent)].append(image)
    lengths = corpus.boxes[:, 2:].max(axis=1)
    books = []
    for shelf in shelves.values():
        by_length = np.array(shelf)[np.argsort(lengths[shelf], kind="stable")]
        gaps = np.flatnonzero(lengths[by_length[1:]] >= SIZE_GAP * lengths[by_length[:-1]]) + 1
        books += [sorted(book.tolist()) for book in np.split(by_length, gaps)]
    return books


def book_oversize(book: Sequence[int], excess_of: Callable[[int], float]) -> float:
    """The median of what some of its pages measure; 0 if none of them holds text."""
    voters = {book[(2 * place + 1) * len(book) // (2 * VOTERS)] for place in range(VOTERS)}
    return median_low([excess for image in voters if (excess := excess_of(image))] or [0.0])


def learned_oversize(learned: Corpus, length: int) -> float:
    """An excess that halves a page as most of the `learned` ones about as long were; 0 if there are none."""
    alike = abs(np.log(learned.boxes[:, 2:].max(axis=1) / length)) < np.log(SIZE_GAP)
    sizes = zip(map(tuple, learned.boxes[alike, 2:].tolist()), learned.shapes[alike].tolist(), strict=True)
    return median_low([halving_factor(*pair) for pair in sizes] or [0]) / 2**0.5


def choose_oversize(own: float, book: float) -> float:
    return book if book and (not own or 1 / STRAY < own / book < STRAY) else own
