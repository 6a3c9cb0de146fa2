"""From typed lines to the reading of every page."""

import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from cachetools import LRUCache
from scipy.spatial import KDTree

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.curation.lookup import drawn_blocks
from compfeat_core.tasks.read.letters.sample import black_pixels, lattice_of, size_of
from compfeat_core.tasks.read.page.blocks import block_around, corners, extents
from compfeat_core.tasks.read.page.ink import Scan
from compfeat_core.tasks.read.statements import Passage
from compfeat_core.tasks.read.text.language import trigram_model
from compfeat_core.tasks.read.text.location import place_lines
from compfeat_core.tasks.read.text.recognizer import CandidateRuns, Examples, TypedLine, learn_recognizer, read_page
from compfeat_core.tasks.read.text.script import graphemes, reorder, visual_signs
from compfeat_core.tasks.read.text.transcript import current_passages, passage_rows
from compfeat_core.tasks.read.vocabulary import Reading, Recognizer

MIN_SCORE, MIN_SCORE_EACH = 9.0, 0.25
"""The log odds at which a typed line is found: in all, and for each character. A short one needs its neighbours."""
NEIGHBOURS = 5
MAX_LINE, MAX_SEARCH = 2000, 50_000
"""The most characters that are aligned at once, and the most lines times pages."""
MAX_TYPED_PAGES, OTHER_PAGES = 24, 5
"""The most pages that are learned from: with typed lines, and without."""
TRUSTED = 0.12
NAMED_EXAMPLES = 12
MAX_CACHE_BYTES = 250_000_000

_candidates: "LRUCache[object, CandidateRuns | None]" = LRUCache(
    MAX_CACHE_BYTES, lambda page: 1 + (page.features.nbytes if page else 0)
)
_lock = threading.Lock()


def locate_text(alphabet: CuratedAlphabet, text: str, images: Sequence[int], job: Job) -> list[Passage]:
    """Where typed `text` stands on these pages, line by line of the print. Warns of lines that are not found."""
    lines = [
        part
        for whole in text.splitlines()
        for part in textwrap.wrap("".join(graphemes(whole)), MAX_LINE, break_on_hyphens=False)
    ]
    if not lines:
        raise CompfeatError("The text is empty: type one line of the pages or more.")
    pages = [own for image in images if len(own := alphabet.pieces_on(image))]
    if len(lines) * len(pages) > MAX_SEARCH:
        most = MAX_SEARCH // len(pages)
        raise CompfeatError(f"That is too much text to look for: give at most {most:,} lines, or name their page.")
    found = place_lines(alphabet, lines, [pages] * len(lines), job) if pages else []
    sure = [each.score > max(MIN_SCORE, MIN_SCORE_EACH * len(each.marks)) for each in found]
    taken, spans = np.zeros(len(alphabet.marks), bool), dict[int, np.ndarray]()

    def take(line: int, marks: np.ndarray) -> None:
        span = np.arange(marks[marks >= 0].min(initial=len(taken)), marks.max() + 1)
        if len(span) and taken[span].mean() < 0.3:
            taken[span], spans[line], places[line] = True, span, marks

    places = dict[int, np.ndarray]()
    for line in sorted(np.flatnonzero(sure).tolist(), key=lambda line: -found[line].score):
        take(line, found[line].marks)
    if spans and len(spans) < len(lines):  # a short line or a heading is looked for beside its neighbours
        line_starts = np.flatnonzero(np.diff(alphabet.marks[:, 6], prepend=-1, append=-1))
        nearest = [spans[min(spans, key=lambda other: abs(other - line))] for line in range(len(lines))]
        stretches = [[spans.get(line, _beside(alphabet, span, taken))] for line, span in enumerate(nearest)]
        for line, each in enumerate(place_lines(alphabet, lines, stretches, job)):
            ends = np.searchsorted(
                line_starts, [each.marks[0] + 2, each.marks[0] - 1, each.marks[-1] + 3, each.marks[-1]], "right"
            )
            if line not in spans and each.score > 0 and (ends[0] > ends[1] or ends[2] > ends[3]):
                take(line, each.marks)
    passages = [each for line, marks in places.items() for each in _passages(alphabet, lines[line], marks)]
    lost = [line for line in range(len(lines)) if line not in spans]
    if not passages:
        raise CompfeatError(
            "That text was not found on the pages. Type whole lines as they are printed, and more of them."
        )
    if lost:
        first = lines[min(lost)][:60]
        job.on_warning(f"{len(lost):,} of the {len(lines):,} typed lines could not be found, such as “{first}”.")
    return sorted(passages, key=lambda each: (each.image, each.box))


def _beside(alphabet: CuratedAlphabet, span: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The marks within a few lines of `span` that no typed line has taken."""
    page = alphabet.pieces_on(_image_of(alphabet, span[0]))
    return page[(abs(alphabet.marks[page, 6] - alphabet.marks[span[0], 6]) <= NEIGHBOURS) & ~taken[page]]


def _image_of(alphabet: CuratedAlphabet, piece: int) -> int:
    return int(alphabet.starts.searchsorted(piece, "right")) - 1


def _passages(alphabet: CuratedAlphabet, text: str, marks: np.ndarray) -> list[Passage]:
    """One for each printed line that the characters' `marks` (c,) lie in."""
    (signs, gaps), found = visual_signs(text), []
    marks = np.maximum.accumulate(np.where(marks < 0, marks[marks >= 0].min(), marks))
    image, lines = _image_of(alphabet, marks[0]), alphabet.marks[:, 6]
    page = alphabet.pieces_on(image)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(lines[marks])) + 1, len(marks)]):
        line = page[lines[page] == lines[marks[start]]]
        # A mark or two at the line's end are the rest of a broken letter, or dirt.
        first, last = marks[start], marks[stop - 1]
        own = np.arange(line[0] if first - line[0] < 3 else first, 1 + (line[-1] if line[-1] - last < 3 else last))
        shown = [sign for at in range(start, stop) for sign in [" "] * int(at > start and gaps[at] == 1) + [signs[at]]]
        box = extents(np.array(block_around(0, corners(alphabet.marks[own, 1:5]))[1:]))
        found.append(Passage(image, tuple(box.tolist()), "".join(shown[at] for at in reorder(shown)), True))
    return found


def read_pages(run: Run, alphabet: CuratedAlphabet, given: Recognizer | None, job: Job) -> CuratedAlphabet:
    """The alphabet with the reading of every page: by what its typed lines teach, or else by the `given` recognizer."""
    corpus, vocabulary = run.corpus, alphabet.vocabulary
    drawn, size = drawn_blocks(alphabet.statements, corpus), cache(lambda: size_of(corpus, black_pixels(corpus), job))

    def candidates(image: int) -> CandidateRuns | None:
        blocks, turned = drawn.get(image), image in vocabulary.turned
        key = run.results["images"].identity, image, turned, None if blocks is None else blocks.tobytes()
        with _lock:
            if key in _candidates or not len(alphabet.pieces_on(image)):
                return _candidates.get(key)
        scan = Scan.of(corpus, image, size(), run.image_settings, blocks)
        lattice = lattice_of(scan.turn() if turned else scan)
        page = CandidateRuns.of(lattice, corpus.boxes[image]) if lattice else None
        with _lock, suppress(ValueError):  # too large to keep
            _candidates[key] = page
        return page

    with serial_blas():
        recognizer = _learn(alphabet, candidates, given, job) or given
        if recognizer is None:
            return alphabet
        language = trigram_model([graphemes(line) for line in recognizer.typed.split("\n")], recognizer.labels)

        def read(image: int) -> np.ndarray:
            return read_page(recognizer, language, page) if (page := candidates(image)) else np.zeros((0, 8), np.int32)

        pages = []
        for glyphs in job.map(read, range(len(corpus))):
            pages.append(glyphs)
            job.report("Reading the pages", len(pages), len(corpus))
    pieces = [
        _same_ink(own[:, 1:5], alphabet.marks[alphabet.pieces_on(image), 1:5], alphabet.starts[image])
        for image, own in enumerate(pages)
    ]
    reading = Reading(
        recognizer,
        np.vstack(pages),
        np.cumsum([0, *map(len, pages)]),
        np.concatenate(pieces),
        vocabulary.typed_passages,
    )
    return replace(alphabet, vocabulary=replace(vocabulary, reading=reading))


def _learn(
    alphabet: CuratedAlphabet, candidates: Callable[[int], CandidateRuns | None], given: Recognizer | None, job: Job
) -> Recognizer | None:
    passages = current_passages(alphabet.vocabulary.curation.passages)
    typed = [image for image, _ in Counter(each.image for each in passages if each.typed).most_common(MAX_TYPED_PAGES)]
    if not typed:
        return None
    inked = np.setdiff1d(np.flatnonzero(np.diff(alphabet.starts)), typed)
    images = typed + inked[:: len(inked) // OTHER_PAGES + 1].tolist()
    pages = {image: page for image, page in zip(images, job.map(candidates, images), strict=True) if page}
    passages = [each for each in passages if each.image in pages and each.text]
    stretches = [[_marks_in(alphabet, each)] for each in passages]
    if not passages:
        return None
    bare = replace(alphabet, vocabulary=replace(alphabet.vocabulary, reading=None))
    entries = np.flatnonzero((bare.names != "") & ~bare.rejected).tolist()
    named = [piece for entry in entries for piece in _best(bare, entry, list(pages))]
    texts = {piece: bare.names[bare.owners[piece]] for piece in named}
    for passage, (_, marks, trust) in zip(
        passages, place_lines(bare, [x.text for x in passages], stretches, job), strict=True
    ):
        signs = visual_signs(passage.text)[0]
        # Beside a character with no mark, or a mark with no character, there is a ligature or a broken letter.
        steady = np.convolve(np.pad(np.diff(marks) == 1, 1, constant_values=True), [1, 1], "valid") == 2
        texts |= {marks[at]: signs[at] for at in np.flatnonzero((marks >= 0) & steady & (trust > TRUSTED))}
    seeds = []
    for image, page in pages.items():
        own = np.intersect1d(list(texts), alphabet.pieces_on(image)).astype(np.int64)
        runs = _same_ink(alphabet.marks[own, 1:5], page.boxes, 0)
        seeds.append(Examples(page, runs[runs >= 0], [texts[piece] for piece in own[runs >= 0]]))
    lines = [TypedLine(pages[each.image], each.box, each.text) for each in passages]
    return learn_recognizer(lines, seeds, list(pages.values()), given, job)


def _best(alphabet: CuratedAlphabet, entry: int, images: list[int]) -> np.ndarray:
    """An entry's best-fitting pieces on these pages."""
    own = np.flatnonzero(alphabet.owners == entry)
    own = own[np.isin(alphabet.starts.searchsorted(own, "right") - 1, images)]
    return own[np.argsort(-alphabet.marks[own, 5], kind="stable")[:NAMED_EXAMPLES]]


def _marks_in(alphabet: CuratedAlphabet, passage: Passage) -> np.ndarray:
    page = alphabet.pieces_on(passage.image)
    return page[passage_rows(alphabet.marks[page], passage)]


def _same_ink(boxes: np.ndarray, others: np.ndarray, first: int) -> np.ndarray:
    """(n,) which of `others` (m, 4), numbered from `first`, is nearly each of `boxes` (n, 4); or −1."""
    if not (len(boxes) and len(others)):
        return np.full(len(boxes), -1)
    slack = 1 + np.median(boxes[:, 2]) / 6
    away, found = KDTree(corners(others)).query(corners(boxes), p=np.inf, distance_upper_bound=slack)
    return np.where(np.isfinite(away), found + first, -1)
