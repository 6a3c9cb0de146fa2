"""Every piece of ink on a page, once, under its letter."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.vocabulary import WORD, Vocabulary

FULL_FIT = 1000


@dataclass(frozen=True, eq=False)
class Marks:
    """m marks in reading order: line after line, each from left to right."""

    entries: np.ndarray
    """(m,) ids, all of letters."""
    boxes: np.ndarray
    """(m, 4) top, left, height and width, in pixels of the source, as `Corpus.boxes` are."""
    fits: np.ndarray
    """(m,) from 0 to 1: how like its entry each is."""
    lines: np.ndarray
    """(m,) rising from 0."""


def marks_on(vocabulary: Vocabulary, corpus: Corpus, image: int) -> Marks:
    """The letters of one page, those inside words too. There are none while learning goes on."""
    image = range(len(corpus))[image]
    if vocabulary.marks is None or vocabulary.mark_starts is None:
        rows = _from_parse(vocabulary, corpus, image)
    else:
        rows = vocabulary.marks[vocabulary.mark_starts[image] : vocabulary.mark_starts[image + 1]].astype(np.int64)
    return Marks(rows[:, 0], rows[:, 1:5], rows[:, 5] / FULL_FIT, rows[:, 6])


def _from_parse(vocabulary: Vocabulary, corpus: Corpus, image: int) -> np.ndarray:
    """(m, 7) as `Vocabulary.marks`, which a result of version 1 lacks."""
    page, waiting, rows = corpus.pixels(image) == 0, vocabulary.occurrences(image).tolist(), []
    while waiting:
        number, top, left = waiting.pop()
        entry = vocabulary.entries[number]
        if vocabulary.kinds[number] == WORD:
            waiting += [(part.entry, top + part.row, left + part.column) for part in entry.parts]
            continue
        bottom, right = np.minimum(np.add((top, left), entry.ink.shape), page.shape)
        first_row, first_column = max(top, 0), max(left, 0)
        if first_row < bottom and first_column < right:
            seen = page[first_row:bottom, first_column:right]
            own = entry.ink[first_row - top : bottom - top, first_column - left : right - left]
            fit = (seen & own).sum() / max(1, (seen | own).sum())
            rows.append((number, first_row, first_column, *seen.shape, round(fit * FULL_FIT), 0))
    marks = np.array(rows, np.int64).reshape(-1, 7)
    if not rows:
        return marks
    middles = marks[:, 1] + marks[:, 3] / 2
    downwards = np.argsort(middles)
    marks[downwards[1:], 6] = np.cumsum(np.diff(middles[downwards]) > np.median(marks[:, 3]) / 2)
    zoom = corpus.boxes[image, 2:] / corpus.shapes[image]
    marks[:, 1:3] = corpus.boxes[image, :2] + marks[:, 1:3] * zoom
    marks[:, 3:5] = np.maximum(1, marks[:, 3:5] * zoom)
    return marks[np.lexsort((marks[:, 2], marks[:, 6]))]
