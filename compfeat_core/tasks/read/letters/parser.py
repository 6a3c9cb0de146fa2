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
from compfeat_core.tasks.read.letters.kmeans import apply_metric, nearest
from compfeat_core.tasks.read.letters.sample import black_pixels, lattice_of, size_of
from compfeat_core.tasks.read.letters.segmentation import Lattice, misfits_of, segment
from compfeat_core.tasks.read.letters.words import WordLearner
from compfeat_core.tasks.read.marks import FULL_FIT
from compfeat_core.tasks.read.page.ink import Scan
from compfeat_core.tasks.read.vocabulary import LETTER, Entry, LetterModel, Vocabulary


class _Page(NamedTuple):
    image: int
    shape: np.ndarray
    box: np.ndarray
    source: Scan | Lattice
    """A page that was learned from is cut up already."""


class PageParser:
    def __init__(self, entries: list[Entry], model: LetterModel, corpus: Corpus) -> None:
        self._entries, self._model, self._corpus = entries, model, corpus
        self._letters = np.flatnonzero([entry.kind == LETTER for entry in entries])
        self._marks: list[np.ndarray] = []

    def read(self, source_of: Callable[[int], Scan | Lattice], job: Job) -> None:
        """Find the letters on every page. Afterwards `words` holds the parse, letter by letter."""
        corpus, parses = self._corpus, []

        def page(image: int) -> _Page:
            return _Page(image, corpus.shapes[image], corpus.boxes[image], source_of(image))

        job.report("Parsing the pages", 0, len(corpus))
        for marks, parse in parallel_map(
            partial(_parse_page, self._model, self._letters), page, range(len(corpus)), job
        ):
            self._marks.append(marks)
            parses.append(parse)
            job.report("Parsing the pages", len(parses), len(corpus))
        self.words = WordLearner(self._entries, np.vstack(parses), self._model.size)

    def place_in(self, vocabulary: Vocabulary) -> Vocabulary:
        """The vocabulary with these counts, placements and marks."""
        parse = self.words.parse
        return replace(
            vocabulary,
            entries=self.words.count_entries(),
            placements=_small(parse[:, :3]),
            page_starts=np.searchsorted(parse[:, 3], np.arange(len(self._corpus) + 1)),
            marks=_small(np.vstack(self._marks)),
            mark_starts=np.cumsum([0, *map(len, self._marks)]),
        )


def _parse_page(model: LetterModel, letters: np.ndarray, page: _Page) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `Vocabulary.marks` and of `WordLearner.parse`."""
    image, shape, shown, source = page
    if (lattice := lattice_of(source) if isinstance(source, Scan) else source) is None:
        return np.zeros((0, 7), np.int32), np.zeros((0, 5), np.int32)
    pieces, (descriptors, energies) = lattice.pieces, lattice.descriptors(model.axes)
    chosen = segment(model, lattice, descriptors, energies)
    runs, descriptors, energies = lattice.runs[chosen], descriptors[chosen], energies[chosen]
    clusters = nearest(apply_metric(descriptors, model.metric), apply_metric(model.centres, model.metric))
    fits = FULL_FIT * fits_of(descriptors, energies, model.centres[clusters])
    boxes = (pieces.boxes_of(runs) * np.tile(shown[2:] / pieces.ink.shape, 2)).round()
    lines = np.unique(pieces.lines[runs[:, 0]], return_inverse=True)[1]
    sides = np.maximum(1, boxes[:, 2:] - boxes[:, :2])
    marks = np.column_stack([letters[clusters], boxes[:, :2] + shown[:2], sides, fits.round(), lines])
    centres = (pieces.centres_of(runs)[:, :2] + 0.5) * shape / pieces.ink.shape
    gaps = pieces.gaps[runs[:, 0]].clip(0, 1)
    spaces = (gaps > otsu_threshold(gaps)) | (gaps == 1)
    corners = (centres - model.anchors[clusters]).round()
    parse = np.column_stack([letters[clusters], corners, np.full(len(runs), image), spaces])
    return marks.astype(np.int32), parse.astype(np.int32)


def parse_again(vocabulary: Vocabulary, corpus: Corpus, source: ImageSettings | None, job: Job) -> Vocabulary:
    """The same entries, found and counted on these pages."""
    assert vocabulary.typecase
    inks = job.call(lambda: black_pixels(corpus))
    size = size_of(corpus, inks, job) if inks.any() else vocabulary.typecase.size
    parser = PageParser(list(vocabulary.entries), vocabulary.typecase, corpus)
    parser.read(lambda image: Scan.of(corpus, image, size, source), job)
    parser.words.spell(job)
    return parser.place_in(vocabulary)


def fits_of(descriptors: np.ndarray, energies: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m,) from 0 to 1, for descriptors (m, d) and the centre (m, d) of each one's cluster."""
    return (1 - np.sqrt(misfits_of(descriptors, energies, centres) / (energies + (centres**2).sum(axis=1)))).clip(0, 1)


def _small(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int16 if abs(rows).max(initial=0) < 2**15 else np.int32)
