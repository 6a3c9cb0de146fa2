"""What older files lack: the marks of a result of version 1, and the statements of a file of format 2."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from compfeat_core.images.anchors import NAME, SIZE, Anchors, digest_of, page_keys
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Run
from compfeat_core.runtime.caches import releasable
from compfeat_core.tasks.read.curation.alphabet import NO_VERDICT, CuratedAlphabet
from compfeat_core.tasks.read.statements import Act, Curation, Statement
from compfeat_core.tasks.read.vocabulary import FULL_FIT, LINE, WORD, Vocabulary


@releasable
@lru_cache(maxsize=4)
def derive_marks(vocabulary: Vocabulary, corpus: Corpus) -> Vocabulary:
    """A parsed vocabulary of version 1, with the marks that follow from its parse."""
    pages = [_marks_on(vocabulary, corpus, image) for image in range(len(corpus))]
    return replace(vocabulary, marks=np.vstack(pages).astype(np.int32), mark_starts=np.cumsum([0, *map(len, pages)]))


def _marks_on(vocabulary: Vocabulary, corpus: Corpus, image: int) -> np.ndarray:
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
    marks[downwards[1:], LINE] = np.cumsum(np.diff(middles[downwards]) > np.median(marks[:, 3]) / 2)
    zoom = corpus.boxes[image, 2:] / corpus.shapes[image]
    marks[:, 1:3] = corpus.boxes[image, :2] + marks[:, 1:3] * zoom
    marks[:, 3:5] = np.maximum(1, marks[:, 3:5] * zoom)
    return marks[np.lexsort((marks[:, 2], marks[:, LINE]))]


def statements_of(
    run: Run, given: Vocabulary | None, pages: Sequence[str] = (), waiting: dict[str, Any] | None = None
) -> tuple[Statement, ...]:
    """`given` is the vocabulary that the run applies. `pages` and `waiting` are as the file's curation had them."""
    vocabulary, corpus, coherent = run.vocabulary, run.corpus, run.coherent("vocabulary")
    base = given.curation if given else Curation()
    if waiting:
        rows, starts, acts = waiting["pieces"], waiting["starts"], _waiting_acts(waiting)
    elif vocabulary.marks is not None and (vocabulary.curation.verdicts or vocabulary.curation.parents or given):
        rows, starts, acts = vocabulary.marks, vocabulary.mark_starts, _acts(CuratedAlphabet(vocabulary, corpus), base)
    else:
        return ()
    keys = page_keys(corpus) if coherent and not waiting else _keys_by_name(pages, corpus)
    boxes = np.column_stack([np.arange(len(keys)).repeat(np.diff(starts)), rows[:, 1:5]]).astype(np.int32)
    return tuple(Statement(act, Anchors(keys, boxes[pieces]), text) for act, pieces, text in acts if len(pieces))


def _acts(alphabet: CuratedAlphabet, base: Curation) -> Iterator[tuple[Act, np.ndarray, str]]:
    learned = len(alphabet.vocabulary.entries)
    before = [base.verdicts.get(str(entry), NO_VERDICT) for entry in range(len(alphabet))]
    for entry in range(learned, len(alphabet)):
        if alphabet.rejected[entry]:
            yield Act.REJECT_PIECES, alphabet.pieces_of([entry]), ""
        elif entry >= learned + len(base.parents):
            yield Act.SPLIT_PIECES, alphabet.pieces_of([entry]), ""
    for entry, verdict in enumerate(alphabet.verdicts):
        if verdict.apart and verdict != before[entry]:
            yield Act.SET_APART, alphabet.pieces_of([entry]), ""
    for root in sorted({verdict.merged_into for verdict in alphabet.verdicts} - {-1}):
        yield Act.MERGE, alphabet.pieces_of([root, *np.flatnonzero(alphabet.roots == root)]), ""
    for group in alphabet.letters:
        verdict = alphabet.verdicts[group[0]]
        if any(before[entry].name != verdict.name for entry in group):
            yield Act.NAME, alphabet.pieces_of(group), verdict.name
        if any(before[entry].rejected != verdict.rejected for entry in group):
            yield Act.REJECT if verdict.rejected else Act.RESTORE, alphabet.pieces_of(group), ""


def _waiting_acts(waiting: dict[str, Any]) -> Iterator[tuple[Act, np.ndarray, str]]:
    """A file that was saved while learning went on has a verdict for each piece."""
    for number, verdict in enumerate(waiting["verdicts"]):
        pieces = np.flatnonzero(waiting["pieces"][:, 0] == number)
        if verdict["name"]:
            yield Act.NAME, pieces, str(verdict["name"])
        if verdict["rejected"]:
            yield Act.REJECT, pieces, ""


def _keys_by_name(names: Sequence[str], corpus: Corpus) -> np.ndarray:
    """For pages that may have been loaded again since, at another size."""
    known = dict(zip(corpus.names, page_keys(corpus), strict=True))
    keys = np.array([known.get(name, np.zeros(5)) for name in names], np.int64).reshape(-1, 5)
    keys[:, NAME], keys[:, SIZE] = [digest_of(name) for name in names], 0
    return keys
