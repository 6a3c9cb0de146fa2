"""Name, merge, split and reject letters. Each gives a new alphabet, with one more statement."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.anchors import Anchors
from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.curation.alphabet import UNFINISHED, CuratedAlphabet
from compfeat_core.tasks.read.curation.draft import Draft
from compfeat_core.tasks.read.curation.shapes import smaller_half
from compfeat_core.tasks.read.statements import Act, Statement
from compfeat_core.tasks.read.vocabulary import LETTER

MAX_NAME_LENGTH = 40


def name_letters(alphabet: CuratedAlphabet, corpus: Corpus, entries: Sequence[int], name: str) -> CuratedAlphabet:
    """Give the entries a name. An empty one takes theirs away."""
    name = unicodedata.normalize("NFC", name.strip())
    unfit = [sign for sign in name if unicodedata.category(sign) in ("Cc", "Cs", "Zl", "Zp") or sign in "\ufffe\uffff"]
    if unfit or len(name) > MAX_NAME_LENGTH:
        raise CompfeatError(f"A name must be one line of at most {MAX_NAME_LENGTH} characters, not {name!r}.")
    return _judge(alphabet, corpus, Act.NAME, _with_merged(alphabet, entries), name)


def reject_letters(
    alphabet: CuratedAlphabet, corpus: Corpus, entries: Sequence[int], *, out: bool = True
) -> CuratedAlphabet:
    """Leave the entries out of the text, or with `out` false take them back."""
    return _judge(alphabet, corpus, Act.REJECT if out else Act.RESTORE, _with_merged(alphabet, entries))


def merge_letters(alphabet: CuratedAlphabet, corpus: Corpus, entries: Sequence[int]) -> CuratedAlphabet:
    """List the entries under the first, with the first name that any of them has."""
    members = _with_merged(alphabet, entries)
    if len(set(entries)) < 2:
        raise CompfeatError("Merging takes two letters or more.")
    root, name = int(alphabet.roots[entries[0]]), next(filter(None, alphabet.names[list(entries)]), "")
    return _judge(alphabet, corpus, Act.MERGE, [root, *members], name)


def split(alphabet: CuratedAlphabet, corpus: Corpus, entries: Sequence[int]) -> CuratedAlphabet:
    """Set each entry apart from its variants and merged entries. One that has none is cut in two by shape."""
    lone = [entry for entry in dict.fromkeys(_letters(alphabet, entries)) if len(alphabet.variants_of(entry)) == 1]
    for entry in dict.fromkeys(entries):
        if entry in lone:
            if not len(half := smaller_half(alphabet, corpus, alphabet.pieces_of([entry]))):
                raise CompfeatError(f"Entry {entry} cannot be split: it has no two occurrences that differ.")
            alphabet = split_off(alphabet, corpus, half)
        else:
            alphabet = _judge(alphabet, corpus, Act.SET_APART, [entry])
    return alphabet


def split_off(alphabet: CuratedAlphabet, corpus: Corpus, pieces: Sequence[int] | np.ndarray) -> CuratedAlphabet:
    """Make a new entry of `pieces`, with the last id."""
    (draft := Draft(alphabet, corpus)).split_off(chosen := _pieces(alphabet, pieces))
    return draft.finish(_statement(alphabet, corpus, Act.SPLIT_PIECES, chosen))


def reject_pieces(alphabet: CuratedAlphabet, corpus: Corpus, pieces: Sequence[int] | np.ndarray) -> CuratedAlphabet:
    """Move `pieces` to rejected entries, from which they can be restored."""
    (draft := Draft(alphabet, corpus)).reject(chosen := _pieces(alphabet, pieces))
    return draft.finish(_statement(alphabet, corpus, Act.REJECT_PIECES, chosen))


def _judge(alphabet: CuratedAlphabet, corpus: Corpus, act: Act, entries: list[int], text: str = "") -> CuratedAlphabet:
    if not entries:
        return alphabet
    (draft := Draft(alphabet, corpus)).judge(act, entries, text)
    return draft.finish(_statement(alphabet, corpus, act, alphabet.pieces_of(entries), text))


def _statement(alphabet: CuratedAlphabet, corpus: Corpus, act: Act, pieces: np.ndarray, text: str = "") -> Statement:
    found = alphabet.locate(pieces)
    return Statement(act, Anchors.on(corpus, found.images, found.boxes), text)


def _letters(alphabet: CuratedAlphabet, entries: Sequence[int]) -> Sequence[int]:
    if not alphabet.vocabulary.parsed:
        raise CompfeatError(UNFINISHED)
    for entry in entries:
        if (kind := alphabet.kinds[alphabet.checked(entry)]) != LETTER:
            raise CompfeatError(f"Entry {entry} is a {kind}, and only letters are curated.")
    return entries


def _with_merged(alphabet: CuratedAlphabet, entries: Sequence[int]) -> list[int]:
    return np.flatnonzero(np.isin(alphabet.roots, alphabet.roots[list(_letters(alphabet, entries))])).tolist()


def _pieces(alphabet: CuratedAlphabet, pieces: Sequence[int] | np.ndarray) -> np.ndarray:
    count = alphabet.starts[-1]
    if wrong := [piece for piece in pieces if not 0 <= piece < count]:
        raise CompfeatError(f"There is no piece {wrong[0]}: their numbers run from 0 to {count - 1}.")
    return np.unique(pieces)
