"""Carrying a curation over: to a vocabulary that is learned again, and to other pages."""

from dataclasses import replace

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.vocabulary.curating.alphabet import NO_VERDICT, Alphabet
from compfeat_core.vocabulary.curating.dividing import inks_of, looks_of, nearest
from compfeat_core.vocabulary.curating.editing import moves_to
from compfeat_core.vocabulary.curation import Curation, Testimony, Verdict
from compfeat_core.vocabulary.entries import Vocabulary

MIN_OVERLAP = 0.6
"""Two boxes hold the same piece if they share this much of their union."""


def awaiting(earlier: Vocabulary) -> Curation:
    """The names and rejections, tied to places on the pages and no longer to entries."""
    if not earlier.curation.verdicts:
        return earlier.curation if earlier.curation.waiting else Curation()
    alphabet = Alphabet(earlier)
    said = [Verdict(verdict.name, rejected=verdict.rejected) for verdict in alphabet.verdicts]
    verdicts = tuple(dict.fromkeys([NO_VERDICT, *said]))
    labels = np.array([verdicts.index(verdict) for verdict in said])[alphabet.owners]
    pieces = np.column_stack([labels, alphabet.marks[:, 1:5]]).astype(np.int32)
    return Curation(pages=earlier.curation.pages, waiting=Testimony(verdicts, pieces, alphabet.starts))


def inherited(learned: Vocabulary, corpus: Corpus, earlier: Curation, job: Job) -> Vocabulary:
    """An entry takes what was said of more than half of its pieces, on the pages that were there before."""
    if (testimony := earlier.waiting) is None:
        return learned
    alphabet, pages = Alphabet.on(learned, corpus), {name: page for page, name in enumerate(earlier.pages)}
    votes = np.zeros((len(alphabet), len(testimony.verdicts)), np.int64)
    for image, name in enumerate(corpus.names):
        job.report("Carrying the names over", image, len(corpus))
        if name in pages:
            old = testimony.pieces[slice(*testimony.starts[pages[name] : pages[name] + 2])].astype(np.int64)
            new = alphabet.marks[alphabet.pieces_on(image)].astype(np.int64)
            np.add.at(votes, (new[:, 0], _labels(old, new[:, 1:5])), 1)
    winners = np.where(2 * votes.max(axis=1) > votes.sum(axis=1), votes.argmax(axis=1), 0).tolist()
    verdicts = {str(entry): testimony.verdicts[winner] for entry, winner in enumerate(winners) if winner}
    curated = replace(alphabet.vocabulary, curation=Curation(verdicts, pages=corpus.names))
    job.on_warning(f"The names were carried over, but not the merges and splits. {Alphabet(curated).progress()}")
    return curated


def _labels(old: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(n,) the label of the piece among `old` (m, 5) that each of `boxes` (n, 4) is; 0 for none."""
    from scipy.spatial import KDTree

    if not len(old) or not len(boxes):
        return np.zeros(len(boxes), np.int64)
    old = old[KDTree(old[:, 1:3] + old[:, 3:] / 2).query(boxes[:, :2] + boxes[:, 2:] / 2)[1]]
    ends = np.minimum(old[:, 1:3] + old[:, 3:], boxes[:, :2] + boxes[:, 2:])
    shared = (ends - np.maximum(old[:, 1:3], boxes[:, :2])).clip(0).prod(axis=1)
    union = old[:, 3:].prod(axis=1) + boxes[:, 2:].prod(axis=1) - shared
    return np.where(shared >= MIN_OVERLAP * union, old[:, 0], 0)


def reapplied(parsed: Vocabulary, corpus: Corpus, curation: Curation) -> Vocabulary:
    """The same entries, parsed on other pages. The pieces of one that was split go to the part most like them."""
    fresh = replace(curation, moves=Curation().moves, pages=corpus.names)
    alphabet = Alphabet.on(replace(parsed, curation=fresh), corpus)
    owners = alphabet.owners.copy()
    for parent in set(curation.parents):
        heirs = [int(key) for key in curation.shapes if alphabet.origins[int(key)] == parent]
        means = np.array([curation.shapes[str(heir)].look for heir in heirs])
        if len(pieces := np.flatnonzero(alphabet.owners == parent)):
            owners[pieces] = np.array(heirs)[nearest(looks_of(inks_of(alphabet, corpus, pieces)), means)]
    return replace(alphabet.vocabulary, curation=replace(fresh, moves=moves_to(alphabet, owners)))
