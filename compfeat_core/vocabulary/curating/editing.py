"""Naming, merging, splitting and rejecting. Each gives a new alphabet, and leaves the old one for undoing."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.vocabulary.curating.alphabet import NO_VERDICT, UNFINISHED, Alphabet
from compfeat_core.vocabulary.curating.dividing import inks_of, lesser_half, looks_of, shape_of
from compfeat_core.vocabulary.entries import LETTER

MAX_NAME_LENGTH = 40


def named(alphabet: Alphabet, corpus: Corpus, entries: Sequence[int], name: str) -> Alphabet:
    """An empty name takes theirs away."""
    name = unicodedata.normalize("NFC", name.strip())
    unfit = [sign for sign in name if unicodedata.category(sign) in ("Cc", "Cs", "Zl", "Zp") or sign in "\ufffe\uffff"]
    if unfit or len(name) > MAX_NAME_LENGTH:
        raise CompfeatError(f"A name must be one line of at most {MAX_NAME_LENGTH} characters, not {name!r}.")
    return _judged(alphabet, corpus, _with_merged(alphabet, entries), name=name)


def rejected(alphabet: Alphabet, corpus: Corpus, entries: Sequence[int], *, out: bool = True) -> Alphabet:
    return _judged(alphabet, corpus, _with_merged(alphabet, entries), rejected=out)


def merged(alphabet: Alphabet, corpus: Corpus, entries: Sequence[int]) -> Alphabet:
    """Into the first, under the first name that any of them has."""
    members = _with_merged(alphabet, entries)
    if len(set(entries)) < 2:
        raise CompfeatError("Merging takes two letters or more.")
    root, name = int(alphabet.roots[entries[0]]), next(filter(None, alphabet.names[list(entries)]), "")
    alphabet = _judged(alphabet, corpus, members, name=name, rejected=False, merged_into=root)
    return _judged(alphabet, corpus, [root], merged_into=-1)


def split(alphabet: Alphabet, corpus: Corpus, entries: Sequence[int]) -> Alphabet:
    """One that has variants, or was merged, is set apart from the others. One that has none is cut in two by shape."""
    lone = [entry for entry in dict.fromkeys(_letters(alphabet, entries)) if len(alphabet.variants_of(entry)) == 1]
    for entry in dict.fromkeys(entries):
        if entry in lone:
            pieces = np.flatnonzero(alphabet.owners == entry)
            half = lesser_half(looks_of(inks_of(alphabet, corpus, pieces))) if len(pieces) > 1 else np.zeros(1, bool)
            if not half.any():
                raise CompfeatError(f"Entry {entry} cannot be split: it has no two occurrences that differ.")
            alphabet = split_off(alphabet, corpus, pieces[half])
        else:
            if heirs := [each for each in np.flatnonzero(alphabet.roots == entry).tolist() if each != entry]:
                alphabet = _judged(alphabet, corpus, heirs, merged_into=heirs[0])
                alphabet = _judged(alphabet, corpus, heirs[:1], merged_into=-1)
            alphabet = _judged(alphabet, corpus, [entry], merged_into=-1, apart=True)
    return alphabet


def split_off(alphabet: Alphabet, corpus: Corpus, pieces: Sequence[int] | np.ndarray) -> Alphabet:
    """They become a new entry, with the last id."""
    chosen = _pieces(alphabet, pieces)
    parents = (*alphabet.vocabulary.curation.parents, int(np.bincount(alphabet.marks[chosen, 0]).argmax()))
    return _moved(_changed(alphabet, corpus, parents=parents), corpus, chosen, len(alphabet))


def rejected_pieces(alphabet: Alphabet, corpus: Corpus, pieces: Sequence[int] | np.ndarray) -> Alphabet:
    """They go to a rejected entry, one for each that they came from, and so can be restored."""
    chosen = _pieces(alphabet, pieces)
    for origin in np.unique(alphabet.marks[chosen, 0]).tolist():
        own, added = chosen[alphabet.marks[chosen, 0] == origin], range(len(alphabet.vocabulary.entries), len(alphabet))
        if bins := [entry for entry in added if alphabet.origins[entry] == origin and alphabet.rejected[entry]]:
            alphabet = _moved(alphabet, corpus, own, bins[0])
        else:
            alphabet = _judged(split_off(alphabet, corpus, own), corpus, [len(alphabet)], rejected=True)
    return alphabet


def _moved(alphabet: Alphabet, corpus: Corpus, pieces: np.ndarray, entry: int) -> Alphabet:
    owners, shapes = alphabet.owners.copy(), dict(alphabet.vocabulary.curation.shapes)
    owners[pieces] = entry
    for changed in {entry, *alphabet.owners[pieces].tolist()}:
        if len(own := np.flatnonzero(owners == changed)):
            shapes[str(changed)] = shape_of(alphabet, corpus, own)
    return _changed(alphabet, corpus, moves=moves_to(alphabet, owners), shapes=shapes)


def moves_to(alphabet: Alphabet, owners: np.ndarray) -> np.ndarray:
    moved = np.flatnonzero(owners != alphabet.marks[:, 0])
    return np.column_stack([moved, owners[moved]])


def _letters(alphabet: Alphabet, entries: Sequence[int]) -> Sequence[int]:
    if not alphabet.vocabulary.parsed:
        raise CompfeatError(UNFINISHED)
    for entry in entries:
        if (kind := alphabet.kinds[alphabet.checked(entry)]) != LETTER:
            raise CompfeatError(f"Entry {entry} is a {kind}, and only letters are curated.")
    return entries


def _with_merged(alphabet: Alphabet, entries: Sequence[int]) -> list[int]:
    return np.flatnonzero(np.isin(alphabet.roots, alphabet.roots[list(_letters(alphabet, entries))])).tolist()


def _pieces(alphabet: Alphabet, pieces: Sequence[int] | np.ndarray) -> np.ndarray:
    count = alphabet.starts[-1]
    if wrong := [piece for piece in pieces if not 0 <= piece < count]:
        raise CompfeatError(f"There is no piece {wrong[0]}: their numbers run from 0 to {count - 1}.")
    return np.unique(pieces)


def _judged(alphabet: Alphabet, corpus: Corpus, entries: Iterable[int], **changes: Any) -> Alphabet:
    changed = {str(entry): replace(alphabet.verdicts[entry], **changes) for entry in entries}
    verdicts = (alphabet.vocabulary.curation.verdicts | changed).items()
    return _changed(alphabet, corpus, verdicts={key: verdict for key, verdict in verdicts if verdict != NO_VERDICT})


def _changed(alphabet: Alphabet, corpus: Corpus, **changes: Any) -> Alphabet:
    curation = replace(alphabet.vocabulary.curation, pages=corpus.names, **changes)
    return Alphabet(replace(alphabet.vocabulary, curation=curation))
