"""Derive a curation: from the statements, for a vocabulary that was just learned; and for other pages."""

from dataclasses import replace

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.curation.draft import Draft
from compfeat_core.tasks.read.curation.lookup import Referent, boxes_said, match_statements, passages_said
from compfeat_core.tasks.read.curation.shapes import nearest_shape, shape_of
from compfeat_core.tasks.read.statements import ON_BOXES, Act, Curation, Verdict
from compfeat_core.tasks.read.vocabulary import Vocabulary
from compfeat_core.text import format_count

WHOLE = 0.9
"""A statement on a letter holds for a whole entry if it gave this share of the entry's pieces."""
STRAY = 0.1
"""Pieces that are less than this share both of their entry and of their statement follow the entry."""


def replay(alphabet: CuratedAlphabet, corpus: Corpus, job: Job) -> CuratedAlphabet:
    """Carry out the alphabet's statements in their order. On the vocabulary that they were made on, that is exact."""
    draft, idle = Draft(alphabet, corpus), 0
    for statement, match in zip(alphabet.statements, match_statements(alphabet, corpus, job), strict=True):
        job.check()
        if statement.act in ON_BOXES:
            idle += not any(boxes_said(statement, corpus))
        elif not len(match.pieces):
            idle += bool(len(statement.places.boxes))
        elif statement.act is Act.REJECT_PIECES:
            draft.reject(match.pieces)
        elif statement.act is Act.SPLIT_PIECES:
            sources = np.unique(draft.owners[match.pieces]).tolist()
            draft.split_off(np.concatenate([_part(draft, match, entry) for entry in sources]))
        elif entries := _entries(draft, match):
            draft.judge(statement.act, entries, statement.text)
    replayed = with_passages(draft.finish(), corpus)
    if idle:
        edits = format_count(len(alphabet.statements), "edit")
        job.on_warning(
            f"The ink of {idle:,} of your {edits} is not found on the pages as they are read now. "
            f"They are kept, and hold again when it is. {replayed.progress()}"
        )
    return replayed


def with_passages(alphabet: CuratedAlphabet, corpus: Corpus) -> CuratedAlphabet:
    """The alphabet with the typed lines and corrections of its statements."""
    curation = replace(alphabet.vocabulary.curation, passages=passages_said(alphabet.statements, corpus))
    return replace(alphabet, vocabulary=replace(alphabet.vocabulary, curation=curation))


def _entries(draft: Draft, match: Referent) -> list[int]:
    """Those that a statement on a letter speaks of. An entry that holds other letters too is divided first."""
    owners = draft.owners[match.pieces]
    given = np.bincount(owners, minlength=len(draft.verdicts))
    seen = np.bincount(draft.owners[match.seen], minlength=len(draft.verdicts))
    entries, parts = [], dict[Verdict, list[int]]()
    for entry in owners[np.sort(np.unique(owners, return_index=True)[1])].tolist():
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
        shapes = [shape_of(draft.alphabet, draft.corpus, own[side]) for side in (given, ~given & ~unseen)]
        given[unseen] = nearest_shape(draft.alphabet, draft.corpus, own[unseen], shapes) == 0
    return own[given]


def transfer_curation(parsed: Vocabulary, corpus: Corpus, curation: Curation) -> Vocabulary:
    """The same entries, parsed on other pages. The pieces of one that was split go to the part most like them."""
    alphabet = CuratedAlphabet.on(
        replace(parsed, curation=replace(curation, moves=Curation().moves, passages=())), corpus
    )
    draft = Draft(alphabet, corpus)
    for parent in set(curation.parents):
        heirs = [int(key) for key in curation.shapes if alphabet.origins[int(key)] == parent]
        shapes = [curation.shapes[str(heir)] for heir in heirs]
        if heirs and len(pieces := alphabet.pieces_of([parent])):
            draft.owners[pieces] = np.array(heirs)[nearest_shape(alphabet, corpus, pieces, shapes)]
    return draft.finish().vocabulary
