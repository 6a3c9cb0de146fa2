"""Read every page with the letters that were learned."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from compfeat_core.images.binarize.otsu import otsu_threshold
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.parallel import parallel_map
from compfeat_core.tasks.read.clusters import nearest, steadied
from compfeat_core.tasks.read.entries import LETTER, Entry, Typecase, Vocabulary
from compfeat_core.tasks.read.ink import Scan
from compfeat_core.tasks.read.marks import FULL_FIT
from compfeat_core.tasks.read.reading import Choices, misfits_of, read
from compfeat_core.tasks.read.sampling import choices_on, inks_of, size_of
from compfeat_core.tasks.read.spelling import Speller


class _Page(NamedTuple):
    image: int
    shape: np.ndarray
    box: np.ndarray
    source: Scan | Choices
    """A page that was learned from is cut up already."""


class Parser:
    def __init__(self, entries: list[Entry], typecase: Typecase, corpus: Corpus) -> None:
        self._entries, self._typecase, self._corpus = entries, typecase, corpus
        self._letters = np.flatnonzero([entry.kind == LETTER for entry in entries])
        self._marks: list[np.ndarray] = []

    def read(self, source_of: Callable[[int], Scan | Choices], job: Job) -> None:
        """Afterwards `speller` holds the parse, letter by letter."""
        corpus, parses = self._corpus, []

        def page(image: int) -> _Page:
            return _Page(image, corpus.shapes[image], corpus.boxes[image], source_of(image))

        job.report("Parsing the pages", 0, len(corpus))
        for marks, parse in parallel_map(
            partial(_parsed, self._typecase, self._letters), page, range(len(corpus)), job
        ):
            self._marks.append(marks)
            parses.append(parse)
            job.report("Parsing the pages", len(parses), len(corpus))
        self.speller = Speller(self._entries, np.vstack(parses), self._typecase.size)

    def placed_in(self, vocabulary: Vocabulary) -> Vocabulary:
        parse = self.speller.parse
        return replace(
            vocabulary,
            entries=self.speller.counted(),
            placements=_small(parse[:, :3]),
            page_starts=np.searchsorted(parse[:, 3], np.arange(len(self._corpus) + 1)),
            marks=_small(np.vstack(self._marks)),
            mark_starts=np.cumsum([0, *map(len, self._marks)]),
        )


def _parsed(typecase: Typecase, letters: np.ndarray, page: _Page) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `Vocabulary.marks` and of `Speller.parse`."""
    image, shape, shown, source = page
    if (choices := choices_on(source) if isinstance(source, Scan) else source) is None:
        return np.zeros((0, 7), np.int32), np.zeros((0, 5), np.int32)
    pieces, (looks, energies) = choices.pieces, choices.looks(typecase.axes)
    chosen = read(typecase, choices, looks, energies)
    runs, looks, energies = choices.runs[chosen], looks[chosen], energies[chosen]
    kinds = nearest(steadied(looks, typecase.metric), steadied(typecase.centres, typecase.metric))
    fits = FULL_FIT * fits_of(looks, energies, typecase.centres[kinds])
    boxes = (pieces.boxes_of(runs) * np.tile(shown[2:] / pieces.ink.shape, 2)).round()
    lines = np.unique(pieces.lines[runs[:, 0]], return_inverse=True)[1]
    sides = np.maximum(1, boxes[:, 2:] - boxes[:, :2])
    marks = np.column_stack([letters[kinds], boxes[:, :2] + shown[:2], sides, fits.round(), lines])
    centres = (pieces.centres_of(runs)[:, :2] + 0.5) * shape / pieces.ink.shape
    gaps = pieces.gaps[runs[:, 0]].clip(0, 1)
    spaces = (gaps > otsu_threshold(gaps)) | (gaps == 1)
    corners = (centres - typecase.anchors[kinds]).round()
    parse = np.column_stack([letters[kinds], corners, np.full(len(runs), image), spaces])
    return marks.astype(np.int32), parse.astype(np.int32)


def parsed_again(vocabulary: Vocabulary, corpus: Corpus, source: ImageSettings | None, job: Job) -> Vocabulary:
    assert vocabulary.typecase
    inks = job.call(lambda: inks_of(corpus))
    size = size_of(corpus, inks, job) if inks.any() else vocabulary.typecase.size
    parser = Parser(list(vocabulary.entries), vocabulary.typecase, corpus)
    parser.read(lambda image: Scan.of(corpus, image, size, source), job)
    parser.speller.spell(job)
    return parser.placed_in(vocabulary)


def fits_of(looks: np.ndarray, energies: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m,) from 0 to 1, for looks (m, d) and the centre (m, d) of each one's kind."""
    return (1 - np.sqrt(misfits_of(looks, energies, centres) / (energies + (centres**2).sum(axis=1)))).clip(0, 1)


def _small(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int16 if abs(rows).max(initial=0) < 2**15 else np.int32)
