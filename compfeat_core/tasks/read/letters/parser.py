"""Read every page with the letters that were learned."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from compfeat_core.images.binarize.otsu import otsu_threshold
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.parallel import parallel_map
from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors
from compfeat_core.tasks.read.letters.kmeans import apply_metric, nearest
from compfeat_core.tasks.read.letters.sample import Book, is_upside_down, lattice_of, sample_shapes
from compfeat_core.tasks.read.letters.segmentation import Lattice, fits_of, segment
from compfeat_core.tasks.read.letters.words import WordLearner
from compfeat_core.tasks.read.page.ink import Ink, Scan, ink_of
from compfeat_core.tasks.read.vocabulary import FULL_FIT, LETTER, Entry, LetterModel, Vocabulary


class _Page(NamedTuple):
    image: int
    shape: np.ndarray
    box: np.ndarray
    source: Scan | Lattice
    """A page that was learned from is cut up already."""


class PageParse(NamedTuple):
    """What was found on one page."""

    marks: np.ndarray
    """Rows of `Vocabulary.marks`."""
    parse: np.ndarray
    """Rows of `WordLearner.parse`."""
    blocks: np.ndarray
    """Rows of `Vocabulary.blocks`."""
    turned: bool


def parse_images(
    entries: Sequence[Entry], model: LetterModel, book: Book, images: Sequence[int], known: dict[int, Lattice], job: Job
) -> list[PageParse]:
    """Find the letters on each of `images`. Those that are `known` already are taken from there, and let go."""

    def page(image: int) -> _Page:
        source = known.pop(image, None) or book.scan(image)
        return _Page(image, book.corpus.shapes[image], book.corpus.boxes[image], source)

    work = partial(_parse_page, model, np.flatnonzero([entry.kind == LETTER for entry in entries]))
    return list(job.track("Parsing the pages", parallel_map(work, page, images, job), len(images)))


def with_parses(vocabulary: Vocabulary, book: Book, pages: list[PageParse], words: WordLearner) -> Vocabulary:
    """The vocabulary with the marks and blocks of all `pages`, and the counts and placements of `words`."""
    return replace(
        vocabulary,
        entries=words.count_entries(),
        placements=_small(words.parse[:, :3]),
        page_starts=np.searchsorted(words.parse[:, 3], np.arange(len(pages) + 1)),
        marks=_small(np.vstack([page.marks for page in pages])),
        mark_starts=np.cumsum([0, *(len(page.marks) for page in pages)]),
        blocks=np.vstack([page.blocks for page in pages]),
        turned=tuple(image for image, page in enumerate(pages) if page.turned),
        drawn=tuple(sorted(book.drawn)),
        reading=None,
    )


def _parse_page(model: LetterModel, letters: np.ndarray, page: _Page) -> PageParse:
    image, shape, shown, source = page
    if (lattice := lattice_of(source) if isinstance(source, Scan) else source) is None:
        assert isinstance(source, Scan)
        ink, none = ink_of(source), np.zeros((0, 7), np.int32)
        return PageParse(none, none[:, :5], _block_rows(ink, page, np.zeros(len(ink.blocks))), turned=False)
    if isinstance(source, Scan) and is_upside_down(sample_shapes(lattice), model.centres @ model.axes.T):
        lattice = lattice_of(source.turn()) or lattice
    pieces, (descriptors, energies) = lattice.pieces, fourier_descriptors(lattice.pieces, lattice.runs, model.axes)
    chosen, ink = segment(model, lattice, descriptors, energies), pieces.ink
    runs, descriptors, energies = lattice.runs[chosen], descriptors[chosen], energies[chosen]
    clusters = nearest(apply_metric(descriptors, model.metric), apply_metric(model.centres, model.metric))
    fits = FULL_FIT * fits_of(descriptors, energies, model.centres[clusters])
    boxes = ink.to_source(pieces.boxes_of(runs), shown)
    marks = np.column_stack([letters[clusters], boxes, fits.round(), pieces.lines[runs[:, 0]]])
    centres = (pieces.centres_of(runs)[:, :2] + 0.5) * shape / ink.shape
    gaps = pieces.gaps[runs[:, 0]].clip(0, 1)
    spaces = (gaps > otsu_threshold(gaps)) | (gaps == 1)
    corners = ((shape - centres if ink.turned else centres) - model.anchors[clusters]).round()
    parse = np.column_stack([letters[clusters], corners, np.full(len(runs), image), spaces])
    before = ink.block_of[ink.blobs[pieces.starts[:-1]]].searchsorted(np.arange(len(ink.blocks)))
    blocks = _block_rows(ink, page, np.append(pieces.lines, pieces.lines[-1] + 1)[before])
    return PageParse(marks.astype(np.int32), parse.astype(np.int32), blocks, ink.turned)


def _block_rows(ink: Ink, page: _Page, first_lines: np.ndarray) -> np.ndarray:
    boxes = ink.to_source(ink.blocks[:, 1:], page.box)
    return np.column_stack([np.full(len(boxes), page.image), ink.blocks[:, 0], boxes, first_lines]).astype(np.int32)


def parse_again(vocabulary: Vocabulary, book: Book, only: int | None, job: Job) -> Vocabulary:
    """The same entries, found and counted on these pages; or anew on `only` one of the pages that it has."""
    model, images = vocabulary.typecase, range(len(book.corpus))
    assert model
    pages = parse_images(vocabulary.entries, model, book, images if only is None else [only], {}, job)
    if only is not None:
        pages = [pages[0] if image == only else _earlier_parse(vocabulary, image) for image in images]
    words = WordLearner(vocabulary.entries, np.vstack([page.parse for page in pages]), model.size)
    words.spell(job)
    return with_parses(vocabulary, book, pages, words)


def _earlier_parse(vocabulary: Vocabulary, image: int) -> PageParse:
    assert vocabulary.marks is not None and vocabulary.mark_starts is not None
    placed, marks = vocabulary.occurrences(image), vocabulary.marks[slice(*vocabulary.mark_starts[image : image + 2])]
    parse = np.hstack([placed, np.tile([image, 1], (len(placed), 1))])
    return PageParse(marks, parse, vocabulary.blocks_on(image), image in vocabulary.turned)


def _small(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int16 if abs(rows).max(initial=0) < 2**15 else np.int32)
