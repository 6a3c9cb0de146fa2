"""From typed lines to the reading of every page."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from cachetools import LRUCache
from scipy.spatial import KDTree

from compfeat_core.pipeline import Run
from compfeat_core.runtime.caches import on_release
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.letters.sample import Book, lattice_of
from compfeat_core.tasks.read.page.blocks import corners, extents
from compfeat_core.tasks.read.script import UNNAMED, visual_signs
from compfeat_core.tasks.read.statements import Passage, drawn_blocks
from compfeat_core.tasks.read.text.candidates import CandidateRuns, Examples
from compfeat_core.tasks.read.text.location import place_lines
from compfeat_core.tasks.read.text.recognizer import TypedLine, learn_recognizer, read_page
from compfeat_core.tasks.read.vocabulary import BOX, Reading, Recognizer

MAX_TYPED_PAGES, OTHER_PAGES = 24, 5
"""The most pages that are learned from: with typed lines, and without."""
MAX_CACHE_BYTES = 250_000_000

_candidates: "LRUCache[object, CandidateRuns | None]" = LRUCache(
    MAX_CACHE_BYTES, lambda page: 1 + (page.features.nbytes if page else 0)
)
_lock = threading.Lock()


@on_release
def _forget_candidates() -> None:
    with _lock:
        _candidates.clear()


def read_pages(run: Run, alphabet: CuratedAlphabet, given: Recognizer | None, job: Job) -> CuratedAlphabet:
    """The alphabet with the reading of every page: by what its typed lines teach, or else by the `given` recognizer."""
    corpus, vocabulary = run.corpus, alphabet.vocabulary
    drawn = drawn_blocks(alphabet.statements, corpus)
    book = cache(lambda: Book(corpus, run.image_settings, drawn, job))  # it is not needed if all pages are kept

    def candidates(image: int) -> CandidateRuns | None:
        blocks, turned = drawn.get(image), image in vocabulary.turned
        key = run.results["images"].identity, image, turned, None if blocks is None else blocks.tobytes()
        with _lock:
            if key in _candidates or not len(alphabet.pieces_on(image)):
                return _candidates.get(key)
        scan = book().scan(image)
        lattice = lattice_of(scan.turn() if turned else scan)
        page = CandidateRuns.of(lattice, corpus.boxes[image]) if lattice else None
        with _lock, suppress(ValueError):  # too large to keep
            _candidates[key] = page
        return page

    with serial_blas():
        recognizer = _learn(alphabet, candidates, given, job) or given
        if recognizer is None:
            return alphabet

        def read(image: int) -> np.ndarray:
            return read_page(recognizer, page) if (page := candidates(image)) else np.zeros((0, 8), np.int32)

        pages = list(job.track("Reading the pages", job.map(read, range(len(corpus))), len(corpus)))
    marks = np.split(alphabet.marks[:, BOX], alphabet.starts[1:-1])
    pieces = np.concatenate(list(map(_same_ink, (glyphs[:, BOX] for glyphs in pages), marks, alphabet.starts)))
    starts = np.cumsum([0, *map(len, pages)])
    return alphabet.changed(reading=Reading(recognizer, np.vstack(pages), starts, pieces, vocabulary.typed_passages))


def _learn(
    alphabet: CuratedAlphabet, candidates: Callable[[int], CandidateRuns | None], given: Recognizer | None, job: Job
) -> Recognizer | None:
    passages, typed_passages = _current(alphabet.vocabulary.curation.passages), alphabet.vocabulary.typed_passages
    typed = [image for image, _ in Counter(each.image for each in typed_passages).most_common(MAX_TYPED_PAGES)]
    if not typed:
        return None
    inked = np.setdiff1d(np.flatnonzero(np.diff(alphabet.starts)), typed)
    images = typed + inked[:: len(inked) // OTHER_PAGES + 1].tolist()
    pages = {image: page for image, page in zip(images, job.map(candidates, images), strict=True) if page}
    passages = [each for each in passages if each.image in pages and each.text]
    if not passages:
        return None
    stretches = [[alphabet.pieces_in(each)] for each in passages]
    placements = place_lines(alphabet.changed(reading=None), [each.text for each in passages], stretches, job)
    texts = dict[int, str]()
    for passage, (_, marks) in zip(passages, placements, strict=True):
        signs = visual_signs(passage.text)[0]
        texts |= {mark: sign for mark, sign in zip(marks, signs, strict=True) if sign != UNNAMED}
    seeds = []
    for image, page in pages.items():
        own = np.intersect1d(list(texts), alphabet.pieces_on(image)).astype(np.int64)
        runs = _same_ink(alphabet.marks[own, BOX], page.boxes, 0)
        seeds.append(Examples(page, runs[runs >= 0], [texts[piece] for piece in own[runs >= 0]]))
    lines = [TypedLine(pages[each.image], each.box, each.text) for each in passages]
    return learn_recognizer(lines, seeds, list(pages.values()), given, job)


def _current(passages: Sequence[Passage]) -> list[Passage]:
    """Those that no later one covers."""
    boxes, images = corners(np.array([x.box for x in passages]).reshape(-1, 4)), np.array([x.image for x in passages])
    covered = np.zeros(len(passages), bool)
    for at, box in enumerate(boxes):
        shared = (np.minimum(boxes[:at, 2:], box[2:]) - np.maximum(boxes[:at, :2], box[:2])).clip(0).prod(axis=1)
        covered[:at] |= (images[:at] == images[at]) & (shared > 0.8 * extents(boxes[:at])[:, 2:].prod(axis=1))
    return [each for each, gone in zip(passages, covered, strict=True) if not gone]


def _same_ink(boxes: np.ndarray, others: np.ndarray, first: int) -> np.ndarray:
    """(n,) which of `others` (m, 4), numbered from `first`, is nearly each of `boxes` (n, 4); or −1."""
    if not (len(boxes) and len(others)):
        return np.full(len(boxes), -1)
    slack = 1 + np.median(boxes[:, 2]) / 6
    away, found = KDTree(corners(others)).query(corners(boxes), p=np.inf, distance_upper_bound=slack)
    return np.where(np.isfinite(away), found + first, -1)
