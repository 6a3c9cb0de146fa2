"""Derive a curation: from the statements, for a vocabulary that was just learned; and for other pages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compfeat_core.images.anchors import NAME, PIXELS, SOURCE, find_pages
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.curation.edits import Draft
from compfeat_core.tasks.read.curation.shapes import nearest_shape, shape_of
from compfeat_core.tasks.read.page.blocks import bounds, in_line
from compfeat_core.tasks.read.script import is_right_to_left
from compfeat_core.tasks.read.statements import ON_BOXES, Act, Curation, Passage, Verdict, drawn_blocks
from compfeat_core.tasks.read.vocabulary import BOX, LINE, Vocabulary
from compfeat_core.text import format_count

MAX_SHIFT = 0.25
"""Two boxes hold the same piece if no edge differs by more than this share of the usual piece's height."""
MIN_FOUND = 0.5
"""A page that has only its name left, as after retouching, is the same if this share of its places is found."""
WHOLE = 0.9
"""A statement on a letter holds for a whole entry if it gave this share of the entry's pieces."""
STRAY = 0.1
"""Pieces that are less than this share both of their entry and of their statement follow the entry."""


class Referent(NamedTuple):
    """The ink that a statement speaks of."""

    pieces: np.ndarray
    """(m,) in the order of the places; those that are not found are left out."""
    seen: np.ndarray
    """(k,) bool: whether a piece's page was in view when the statement was made."""
    images: np.ndarray
    """(n,) the image that each of the statement's pages is, or −1."""


def replay(alphabet: CuratedAlphabet, job: Job) -> CuratedAlphabet:
    """Carry out the alphabet's statements in their order. On the vocabulary that they were made on, that is exact."""
    draft, idle = Draft(alphabet), 0
    for statement, match in zip(alphabet.statements, _referents(alphabet, job), strict=True):
        job.check()
        if statement.act is Act.DRAW_BLOCKS:
            idle += not drawn_blocks([statement], alphabet.corpus) and bool(statement.text)
        elif statement.act in ON_BOXES:
            passages = list(statement.passages(alphabet.corpus, match.images))
            draft.passages += [part for passage in passages for part in _by_lines(alphabet, passage)]
            idle += len(passages) < len(statement.lines)
        elif not len(match.pieces):
            idle += bool(len(statement.places.boxes))
        elif statement.act is Act.REJECT_PIECES:
            draft.reject(match.pieces)
        elif statement.act is Act.SPLIT_PIECES:
            sources = np.unique(draft.owners[match.pieces]).tolist()
            draft.split_off(np.concatenate([_part(draft, match, entry) for entry in sources]))
        elif entries := _entries(draft, match):
            draft.judge(statement.act, entries, statement.text)
    if idle:
        edits = format_count(len(alphabet.statements), "edit")
        job.on_warning(
            f"For {idle:,} of your {edits}, ink is not found on the pages as they are read now. "
            "They are kept, and hold again when it is."
        )
    return draft.finish()


def _referents(alphabet: CuratedAlphabet, job: Job) -> Iterator[Referent]:
    """One for each of the alphabet's statements."""
    from scipy.spatial import KDTree

    corpus, heights = alphabet.corpus, np.split(alphabet.marks[:, 3], alphabet.starts[1:-1])
    shifts = np.array([MAX_SHIFT * np.median(each) if len(each) else 1 for each in heights])

    def points(images: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(m, 5): within 1 of each other on every axis for one piece, and never for two pages."""
        edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        return np.column_stack([1000 * images, edges / shifts[images, None]])

    tree, found, images_of = KDTree(points(alphabet.images, alphabet.marks[:, BOX].astype(float))), [], {}
    hits, tries = np.zeros((2, len(corpus) + 1), np.int64)  # the last is for pages that are gone
    for statement in job.track("Finding what you said", alphabet.statements):
        places, pages = statement.places, statement.places.boxes[:, 0]
        if id(places.pages) not in images_of:
            images = find_pages(places.pages, corpus, (SOURCE, PIXELS, NAME))
            images_of[id(places.pages)] = images, images != find_pages(places.pages, corpus)
        images, doubtful = images_of[id(places.pages)]
        sought = points(images[pages], places.boxes_in(corpus, images))
        distances, pieces = tree.query(sought, p=np.inf, distance_upper_bound=1.001)
        near, tried = np.isfinite(distances), doubtful[pages] & (np.arange(len(pages)) >= len(statement.lines))
        np.add.at(tries, images[pages[tried]], 1)
        np.add.at(hits, images[pages[tried]], near[tried])
        found.append((pieces[near], pages[near], images, doubtful))
    for pieces, pages, images, doubtful in found:
        there = (images >= 0) & ~(doubtful & (hits <= MIN_FOUND * tries)[images])
        seen = np.isin(alphabet.images, images[there])
        yield Referent(_distinct(pieces[there[pages]]), seen, np.where(there, images, -1))


def _by_lines(alphabet: CuratedAlphabet, passage: Passage) -> list[Passage]:
    """The passage, or its parts if blocks that were drawn since have cut its line."""
    page, parts = alphabet.pieces_on(passage.image), []
    while len(own := page[in_line(alphabet.marks[page, BOX], alphabet.marks[page, LINE], passage.box)]):
        parts.append((box := bounds(alphabet.marks[own, BOX]), len(own)))
        middles = alphabet.marks[page, 2] + alphabet.marks[page, 4] / 2
        page = page[(middles < box[1]) | (middles > box[1] + box[3])]
    if len(parts) < 2:
        return [passage]
    backwards = is_right_to_left(passage.text) != (passage.image in alphabet.vocabulary.turned)
    boxes, counts = zip(*sorted(parts, key=lambda part: part[0][1], reverse=backwards), strict=True)
    words = np.array(passage.text.split(), str)
    lengths = np.char.str_len(words)
    homes = (np.cumsum(counts) / sum(counts)).searchsorted((lengths.cumsum() - lengths / 2) / max(lengths.sum(), 1))
    return [replace(passage, box=box, text=" ".join(words[homes == at])) for at, box in enumerate(boxes)]


def _distinct(values: np.ndarray) -> np.ndarray:
    """Each once, in the order in which they first come."""
    return values[np.sort(np.unique(values, return_index=True)[1])]


def _entries(draft: Draft, match: Referent) -> list[int]:
    """Those that a statement on a letter speaks of. An entry that holds other letters too is divided first."""
    owners = draft.owners[match.pieces]
    given = np.bincount(owners, minlength=len(draft.verdicts))
    seen = np.bincount(draft.owners[match.seen], minlength=len(draft.verdicts))
    entries, parts = [], dict[Verdict, list[int]]()
    for entry in _distinct(owners).tolist():
        if given[entry] >= WHOLE * seen[entry]:
            entries.append(entry)
        elif given[entry] >= STRAY * min(seen[entry], len(owners)):
            verdict = replace(draft.verdicts[entry], merged_into=-1)
            entries.append(draft.split_off(_part(draft, match, entry), verdict))
            parts.setdefault(verdict, []).append(entries[-1])
    for alike in parts.values():
        draft.join(alike)
    for group in draft.alphabet.letters:  # a variant that occurs only on other pages goes with the rest
        if (witnesses := [entry for entry in group if seen[entry]]) and set(witnesses) <= set(entries):
            entries += [entry for entry in group if not seen[entry] and not draft.verdicts[entry].apart]
    return entries


def _part(draft: Draft, match: Referent, entry: int) -> np.ndarray:
    """The entry's pieces that were given, and those on other pages that look more like them than like the rest."""
    own = np.flatnonzero(draft.owners == entry)
    given, unseen = np.isin(own, match.pieces), ~match.seen[own]
    if (given | unseen).all():
        return own
    if unseen.any():
        shapes = [shape_of(draft.alphabet, own[side]) for side in (given, ~given & ~unseen)]
        given[unseen] = nearest_shape(draft.alphabet, own[unseen], shapes) == 0
    return own[given]


def transfer_curation(parsed: Vocabulary, corpus: Corpus, curation: Curation) -> Vocabulary:
    """The same entries, parsed on other pages. The pieces of one that was split go to the part most like them."""
    placeless = replace(curation, moves=Curation().moves, passages=())
    draft = Draft(alphabet := CuratedAlphabet(replace(parsed, curation=placeless), corpus))
    for parent in set(curation.parents):
        heirs = [int(key) for key in curation.shapes if alphabet.origins[int(key)] == parent]
        shapes = [curation.shapes[str(heir)] for heir in heirs]
        if heirs and len(pieces := alphabet.pieces_of([parent])):
            draft.owners[pieces] = np.array(heirs)[nearest_shape(alphabet, pieces, shapes)]
    return draft.finish().vocabulary
