"""Find the pieces of ink that statements speak of."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.images.anchors import NAME, PIXELS, SIZE, SOURCE, Anchors, find_pages, page_keys
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.page.blocks import BlockKind
from compfeat_core.tasks.read.statements import ON_BOXES, Act, Passage, Statement

MAX_SHIFT = 0.25
"""Two boxes hold the same piece if no edge differs by more than this share of the usual piece's height."""
MIN_FOUND = 0.5
"""A page that has only its name left, as after retouching, is the same if this share of its places is found."""


class Referent(NamedTuple):
    pieces: np.ndarray
    """(m,) in the order of the places; those that are not found are left out."""
    seen: np.ndarray
    """(k,) bool: whether a piece's page was in view when the statement was made."""


def match_statements(alphabet: CuratedAlphabet, corpus: Corpus, job: Job) -> Iterator[Referent]:
    """The pieces that each of the alphabet's statements speaks of."""
    finder, found, images_of = _Finder(alphabet), [], {}
    hits, tries = np.zeros((2, len(corpus) + 1), np.int64)  # the last is for pages that are gone
    for done, statement in enumerate(alphabet.statements):
        job.report("Finding what you said", done, len(alphabet.statements))
        places = statement.places
        if id(places.pages) not in images_of:
            images = find_pages(places.pages, corpus, (SOURCE, PIXELS, NAME))
            images_of[id(places.pages)] = images, images != find_pages(places.pages, corpus)
        images, doubtful = images_of[id(places.pages)]
        found.append(pieces := finder.pieces(places, corpus, images))
        tried = doubtful[places.boxes[:, 0]] & (statement.act not in ON_BOXES)
        np.add.at(tries, images[places.boxes[tried, 0]], 1)
        np.add.at(hits, images[places.boxes[tried, 0]], pieces[tried] >= 0)
    for statement, pieces in zip(alphabet.statements, found, strict=True):
        images, doubtful = images_of[id(statement.places.pages)]
        there = (images >= 0) & ~(doubtful & (hits <= MIN_FOUND * tries)[images])
        kept = pieces[(pieces >= 0) & there[statement.places.boxes[:, 0]]]
        seen = np.isin(np.arange(len(corpus)), images[there]).repeat(np.diff(alphabet.starts))
        yield Referent(kept[np.sort(np.unique(kept, return_index=True)[1])], seen)


def boxes_said(statement: Statement, corpus: Corpus) -> Iterator[tuple[int, tuple[int, int, int, int], str]]:
    """The image, box and line of text for each place of a statement whose page is in the corpus."""
    places = statement.places
    images = find_pages(places.pages, corpus)
    # A page that has only its name left is the same if it has its shape, as after retouching.
    named = find_pages(places.pages, corpus, (SOURCE, PIXELS, NAME))
    images = np.where(
        (images < 0) & (page_keys(corpus)[named, SIZE] == places.pages[:, SIZE]).all(axis=1), named, images
    )
    boxes = places.boxes_in(corpus, images).round().astype(int).tolist()
    for image, box, text in zip(images[places.boxes[:, 0]].tolist(), boxes, statement.text.split("\n"), strict=False):
        if image >= 0:
            yield image, tuple(box), text


def passages_said(statements: Sequence[Statement], corpus: Corpus) -> tuple[Passage, ...]:
    """The typed lines and corrections, in their order."""
    said = (each for each in statements if each.act in (Act.TYPE, Act.CORRECT))
    return tuple(Passage(*place, each.act is Act.TYPE) for each in said for place in boxes_said(each, corpus))


def drawn_blocks(statements: Sequence[Statement], corpus: Corpus) -> dict[int, np.ndarray]:
    """By image, the blocks (b, 5) that were last drawn on it: kind, top, left, height and width in the source."""
    drawn = {}
    for statement in statements:
        if statement.act is Act.DRAW_BLOCKS and (places := list(boxes_said(statement, corpus))):
            drawn[places[0][0]] = np.array([[BlockKind[kind], *box] for _, box, kind in places if kind])
    return {image: blocks for image, blocks in drawn.items() if len(blocks)}


class _Finder:
    def __init__(self, alphabet: CuratedAlphabet) -> None:
        from scipy.spatial import KDTree

        counts, marks = np.diff(alphabet.starts), alphabet.marks
        heights = np.split(marks[:, 3], alphabet.starts[1:-1])
        self._shifts = np.array([MAX_SHIFT * np.median(each) if len(each) else 1 for each in heights])
        self._tree = KDTree(self._points(np.arange(len(counts)).repeat(counts), marks[:, 1:5].astype(float)))

    def pieces(self, places: Anchors, corpus: Corpus, images: np.ndarray) -> np.ndarray:
        """(m,) the piece at each place, or −1, given the image (n,) that each of its pages is."""
        points = self._points(images[places.boxes[:, 0]], places.boxes_in(corpus, images))
        distances, pieces = self._tree.query(points, p=np.inf, distance_upper_bound=1.001)
        return np.where(np.isfinite(distances), pieces, -1)

    def _points(self, images: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(m, 5): within 1 of each other on every axis for one piece, and never for two pages."""
        edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        return np.column_stack([1000 * images, edges / self._shifts[images, None]])
