"""Name, merge, split and reject letters. Each gives a new alphabet, with one more statement.

A `Statement` is the record of one edit. It points at ink by `Anchors`, places on the pages, so that it can be applied
again after the letters are learned again. A `Verdict` is what the user has decided about one letter.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.anchors import Anchors
from compfeat_core.tasks.read.curation.alphabet import NO_VERDICT, UNFINISHED, CuratedAlphabet
from compfeat_core.tasks.read.curation.shapes import shape_of, smaller_half
from compfeat_core.tasks.read.statements import Act, Curation, Statement, Verdict
from compfeat_core.tasks.read.vocabulary import BOX, LETTER

MAX_NAME_LENGTH = 40


def name_letters(alphabet: CuratedAlphabet, entries: Sequence[int], name: str) -> CuratedAlphabet:
    """Give the entries a name. An empty one takes theirs away."""
    name = unicodedata.normalize("NFC", name.strip())
    # Control characters, surrogates, line breaks and non-characters would spoil the exported text.
    unfit = [sign for sign in name if unicodedata.category(sign) in ("Cc", "Cs", "Zl", "Zp") or sign in "\ufffe\uffff"]
    if unfit or len(name) > MAX_NAME_LENGTH:
        raise CompfeatError(f"A name must be one line of at most {MAX_NAME_LENGTH} characters, not {name!r}.")
    return _set_verdict(alphabet, Act.NAME, _with_merged(alphabet, entries), name)


def reject_letters(alphabet: CuratedAlphabet, entries: Sequence[int], *, out: bool = True) -> CuratedAlphabet:
    """Leave the entries out of the text, or with `out` false take them back."""
    return _set_verdict(alphabet, Act.REJECT if out else Act.RESTORE, _with_merged(alphabet, entries))


def merge_letters(alphabet: CuratedAlphabet, entries: Sequence[int]) -> CuratedAlphabet:
    """List the entries under the first, with the first name that any of them has."""
    members = _with_merged(alphabet, entries)
    if len(set(entries)) < 2:
        raise CompfeatError("Merging takes two letters or more.")
    root, name = int(alphabet.roots[entries[0]]), next(filter(None, alphabet.names[list(entries)]), "")
    return _set_verdict(alphabet, Act.MERGE, [root, *members], name)


def split(alphabet: CuratedAlphabet, entries: Sequence[int]) -> CuratedAlphabet:
    """Set each entry apart from its variants and merged entries. One that has none is cut in two by shape."""
    lone = [entry for entry in dict.fromkeys(_letters(alphabet, entries)) if len(alphabet.variants_of(entry)) == 1]
    for entry in dict.fromkeys(entries):
        if entry in lone:
            if not len(half := smaller_half(alphabet, alphabet.pieces_of([entry]))):
                raise CompfeatError(f"Entry {entry} cannot be split: it has no two occurrences that differ.")
            alphabet = split_off(alphabet, half)
        else:
            alphabet = _set_verdict(alphabet, Act.SET_APART, [entry])
    return alphabet


def split_off(alphabet: CuratedAlphabet, pieces: Sequence[int] | np.ndarray) -> CuratedAlphabet:
    """Make a new entry of `pieces`, with the last id."""
    (draft := Draft(alphabet)).split_off(chosen := _pieces(alphabet, pieces))
    return draft.finish(_statement(alphabet, Act.SPLIT_PIECES, chosen))


def reject_pieces(alphabet: CuratedAlphabet, pieces: Sequence[int] | np.ndarray) -> CuratedAlphabet:
    """Move `pieces` to rejected entries, from which they can be restored."""
    (draft := Draft(alphabet)).reject(chosen := _pieces(alphabet, pieces))
    return draft.finish(_statement(alphabet, Act.REJECT_PIECES, chosen))


def _set_verdict(alphabet: CuratedAlphabet, act: Act, entries: list[int], text: str = "") -> CuratedAlphabet:
    if not entries:
        return alphabet
    (draft := Draft(alphabet)).judge(act, entries, text)
    return draft.finish(_statement(alphabet, act, alphabet.pieces_of(entries), text))


def _statement(alphabet: CuratedAlphabet, act: Act, pieces: np.ndarray, text: str = "") -> Statement:
    return Statement(act, Anchors.on(alphabet.corpus, alphabet.images[pieces], alphabet.marks[pieces, BOX]), text)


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


class Draft:
    """A curation that is changed in place. An edit and its replay both come through here, and so agree."""

    def __init__(self, alphabet: CuratedAlphabet) -> None:
        self.alphabet, self.owners, self.verdicts = alphabet, alphabet.owners.copy(), list(alphabet.verdicts)
        self._origins, self._reshaped = list(alphabet.origins), set[int]()
        self.passages = list(alphabet.vocabulary.curation.passages)

    def judge(self, act: Act, entries: list[int], text: str = "") -> None:
        """Carry out an act on whole entries. A merge is into the first."""
        if act is Act.MERGE:
            roots = set(map(self._root, entries))
            members = [entry for entry in range(len(self.verdicts)) if self._root(entry) in roots]
            self._change(members, rejected=False, **{"name": text} if text else {})
            self.join([entries[0], *members])
            return
        self._detach(entries)
        if act is Act.NAME:
            self._change(entries, name=text)
        elif act is Act.SET_APART:
            self._change(entries, apart=True)
        else:
            self._change(entries, rejected=act is Act.REJECT)

    def join(self, entries: list[int]) -> None:
        """List them under the first."""
        self._change(entries, merged_into=entries[0])
        self._change(entries[:1], merged_into=-1)

    def split_off(self, pieces: np.ndarray, verdict: Verdict = NO_VERDICT) -> int:
        """Make a new entry of `pieces` (m,), and give its id."""
        self._origins.append(int(np.bincount(self.alphabet.marks[pieces, 0]).argmax()))
        self.verdicts.append(verdict)
        self._move(pieces, entry := len(self.verdicts) - 1)
        return entry

    def reject(self, pieces: np.ndarray) -> None:
        """Move `pieces` (m,) to a rejected entry, one for each learned entry that they came from."""
        origins = self.alphabet.marks[pieces, 0]
        for origin in np.unique(origins).tolist():
            added = range(len(self.alphabet.vocabulary.entries), len(self.verdicts))
            if bins := [entry for entry in added if self._origins[entry] == origin and self.verdicts[entry].rejected]:
                self._move(pieces[origins == origin], bins[0])
            else:
                self.split_off(pieces[origins == origin], Verdict(rejected=True))

    def finish(self, *statements: Statement) -> CuratedAlphabet:
        """The alphabet so changed, with these statements after its own."""
        vocabulary, shapes = self.alphabet.vocabulary, dict(self.alphabet.vocabulary.curation.shapes)
        for entry in self._reshaped:
            shapes.pop(str(entry), None)
            if len(own := np.flatnonzero(self.owners == entry)):
                shapes[str(entry)] = shape_of(self.alphabet, own)
        moved = np.flatnonzero(self.owners != self.alphabet.marks[:, 0])
        curation = Curation(
            {str(entry): verdict for entry, verdict in enumerate(self.verdicts) if verdict != NO_VERDICT},
            tuple(self._origins[len(vocabulary.entries) :]),
            np.column_stack([moved, self.owners[moved]]),
            shapes,
            tuple(self.passages),
        )
        return self.alphabet.changed(*statements, curation=curation)

    def _root(self, entry: int) -> int:
        return entry if (root := self.verdicts[entry].merged_into) < 0 else root

    def _detach(self, entries: list[int]) -> None:
        """Part them from the other entries that they were merged with."""
        groups: dict[tuple[int, bool], list[int]] = {}
        for entry in range(len(self.verdicts)):
            if (root := self.verdicts[entry].merged_into) >= 0 and (entry in entries) != (root in entries):
                groups.setdefault((root, entry in entries), []).append(entry)
        for group in groups.values():
            self.join(group)

    def _move(self, pieces: np.ndarray, entry: int) -> None:
        self._reshaped |= {entry, *np.unique(self.owners[pieces]).tolist()}
        self.owners[pieces] = entry

    def _change(self, entries: Iterable[int], **changes: Any) -> None:
        for entry in entries:
            self.verdicts[entry] = replace(self.verdicts[entry], **changes)
