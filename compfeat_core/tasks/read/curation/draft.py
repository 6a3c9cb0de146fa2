"""What each act does to a curation. An edit and its replay both come through here, and so agree."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.curation.alphabet import NO_VERDICT, CuratedAlphabet
from compfeat_core.tasks.read.curation.shapes import shape_of
from compfeat_core.tasks.read.statements import Act, Curation, Statement, Verdict


class Draft:
    """A curation that is changed in place. The alphabet that it starts from stays as it was."""

    def __init__(self, alphabet: CuratedAlphabet, corpus: Corpus) -> None:
        self.alphabet, self.corpus = alphabet, corpus
        self.owners, self.verdicts = alphabet.owners.copy(), list(alphabet.verdicts)
        self._origins, self._reshaped = list(alphabet.origins), set[int]()

    def judge(self, act: Act, entries: list[int], text: str = "") -> None:
        """Carry out an act on whole entries. A merge is into the first."""
        if act is Act.MERGE:
            roots = set(map(self._root, entries))
            members = [entry for entry in range(len(self.verdicts)) if self._root(entry) in roots]
            self._change(members, rejected=False, **{"name": text} if text else {})
            self.join([entries[0], *members])
            return
        self._detach(entries)
        changes: dict[Act, dict[str, Any]] = {
            Act.NAME: {"name": text},
            Act.SET_APART: {"apart": True},
            Act.REJECT: {"rejected": True},
            Act.RESTORE: {"rejected": False},
        }
        self._change(entries, **changes[act])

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
                shapes[str(entry)] = shape_of(self.alphabet, self.corpus, own)
        moved = np.flatnonzero(self.owners != self.alphabet.marks[:, 0])
        curation = Curation(
            {str(entry): verdict for entry, verdict in enumerate(self.verdicts) if verdict != NO_VERDICT},
            tuple(self._origins[len(vocabulary.entries) :]),
            np.column_stack([moved, self.owners[moved]]),
            shapes,
            vocabulary.curation.passages,
        )
        return CuratedAlphabet(replace(vocabulary, curation=curation), (*self.alphabet.statements, *statements))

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
