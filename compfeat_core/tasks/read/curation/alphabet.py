"""A vocabulary as its curation shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from compfeat_core.concordance.result import Occurrences, concatenate_occurrences, make_occurrences
from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.page.blocks import in_line
from compfeat_core.tasks.read.statements import Passage, Statement, Verdict
from compfeat_core.tasks.read.vocabulary import BOX, FIT, FULL_FIT, LETTER, LINE, Entry, Vocabulary
from compfeat_core.text import format_count

UNFINISHED = "The pages are parsed when learning has finished: run it to the end first."
DOUBTFUL = 0.9
"""A glyph that is less probable is marked."""
CLICK_SLACK = 3
NO_VERDICT = Verdict()


@dataclass(frozen=True, eq=False)
class CuratedAlphabet:
    """A piece is one of the vocabulary's k marks, and is known by its row."""

    vocabulary: Vocabulary
    corpus: Corpus
    """The pages that it was parsed on."""
    statements: tuple[Statement, ...] = ()
    """Those that its curation follows from. Only an alphabet that will be edited needs them."""

    def changed(self, *statements: Statement, **fields: Any) -> "CuratedAlphabet":
        """With these statements after its own, and these fields of its vocabulary."""
        return CuratedAlphabet(replace(self.vocabulary, **fields), self.corpus, (*self.statements, *statements))

    def __len__(self) -> int:
        return len(self.vocabulary.entries) + len(self.vocabulary.curation.parents)

    # Entries

    @cached_property
    def origins(self) -> list[int]:
        """For each entry, the learned one that it is or came from."""
        return [*range(len(self.vocabulary.entries)), *self.vocabulary.curation.parents]

    @cached_property
    def entries(self) -> list[Entry]:
        """Every entry, with those that were split off."""
        entries = [self.vocabulary.entries[origin] for origin in self.origins]
        for key, shape in self.vocabulary.curation.shapes.items():
            number, own = int(key), int(self.counts[int(key)])
            entries[number] = replace(entries[number], ink=shape.ink, count=own, alone=min(entries[number].alone, own))
        return entries

    @cached_property
    def kinds(self) -> list[str]:
        """Whether each entry is a stroke, a letter or a word."""
        return [self.vocabulary.kinds[origin] for origin in self.origins]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """What the user decided about each entry."""
        return [self.vocabulary.curation.verdicts.get(str(number), NO_VERDICT) for number in range(len(self))]

    @cached_property
    def roots(self) -> np.ndarray:
        """(entries,) the id under which each is listed."""
        merged = np.array([verdict.merged_into for verdict in self.verdicts], np.int64)
        return np.where(merged < 0, np.arange(len(self)), merged)

    @cached_property
    def names(self) -> np.ndarray:
        """(entries,) each one's name: the user's, or else what most of it reads as; or an empty string."""
        return np.array([each.name or self._read_as.get(entry, "") for entry, each in enumerate(self.verdicts)], object)

    @cached_property
    def guessed(self) -> np.ndarray:
        """(entries,) bool: whether the name is a guess, since the user neither named it nor typed any of its pieces."""
        typed = np.array([bool(verdict.name) for verdict in self.verdicts])
        for passage in self.vocabulary.curation.passages:
            typed[self.owners[self.pieces_in(passage)]] = True
        return (self.names != "") & ~typed

    @cached_property
    def overruled(self) -> dict[int, str]:
        """By entry, what the user's name or rejection puts in place of the recognizer's reading."""
        named = {x: each.name for x, each in enumerate(self.verdicts) if each.name not in ("", self._read_as.get(x))}
        return named | dict.fromkeys(np.flatnonzero(self.rejected).tolist(), "")

    @cached_property
    def _read_as(self) -> dict[int, str]:
        if (reading := self.vocabulary.reading) is None:
            return {}
        votes, found = np.zeros((len(self), len(reading.recognizer.labels))), reading.pieces >= 0
        np.add.at(votes, (self.owners[reading.pieces[found]], reading.glyphs[found, 0]), 1)
        agreed = np.flatnonzero(3 * votes.max(axis=1) > self.counts).tolist()
        return {entry: reading.recognizer.labels[votes[entry].argmax()] for entry in agreed}

    @cached_property
    def rejected(self) -> np.ndarray:
        """(entries,) bool: whether each is left out of the text."""
        return np.array([verdict.rejected for verdict in self.verdicts], bool)

    @cached_property
    def counts(self) -> np.ndarray:
        """(entries,) a letter's own pieces, and how often any other entry occurs."""
        learned = [self.vocabulary.entries[origin] for origin in self.origins]
        own = np.bincount(self.owners, minlength=len(self)) if len(self.owners) else [each.matched for each in learned]
        return np.where([kind == LETTER for kind in self.kinds], own, [each.count for each in learned])

    @cached_property
    def letters(self) -> list[tuple[int, ...]]:
        """The variants of each letter, the rejected too. The commonest come first, in and among them."""
        groups: dict[object, list[int]] = {}
        for entry in np.argsort(-self.counts, kind="stable").tolist():
            if self.kinds[entry] == LETTER:
                root, head = self.roots[entry], self.entries[self.roots[entry]].variant_of
                alone = self.verdicts[root].apart or self.origins[root] != root
                key = alone, root if alone or head < 0 else head, self.names[entry], self.rejected[entry]
                groups.setdefault(key, []).append(entry)
        return sorted(map(tuple, groups.values()), key=lambda group: -self.counts[list(group)].sum())

    @cached_property
    def kept_letters(self) -> list[list[int]]:
        """Those of `letters` that occur, and are not rejected."""
        return [list(group) for group in self.letters if self.counts[group[0]] and not self.rejected[group[0]]]

    def of_kind(self, kind: str) -> list[int]:
        """The ids of the strokes, letters or words, the commonest first."""
        return [number for number in self.vocabulary.ranked() if self.kinds[number] == kind]

    def variants_of(self, entry: int) -> tuple[int, ...]:
        """The entries that seem to be the same letter as this one, itself included."""
        return next((group for group in self.letters if entry in group), (entry,))

    def checked(self, entry: int) -> int:
        """The id itself; a CompfeatError if there is no such entry."""
        if not 0 <= entry < len(self):
            raise CompfeatError(f"There is no entry {entry}: the ids run from 0 to {len(self) - 1}.")
        return entry

    def title(self, entry: int) -> str:
        """An entry's id and name, in words."""
        return f"entry {entry}" + (f", “{self.names[entry]}”" if self.names[entry] else "")

    def progress(self) -> str:
        """A sentence on how much of the text the names read."""
        if reading := self.vocabulary.reading:
            lines, doubtful = reading.recognizer.typed.count("\n") + 1, reading.glyphs[:, FIT] < FULL_FIT * DOUBTFUL
            glyphs, share = format_count(len(doubtful), "letter"), doubtful.sum() / max(len(doubtful), 1)
            return f"From {format_count(lines, 'typed line')}, {glyphs} were read; {share:.1%} of them are doubtful."
        letters = self.kept_letters
        named = [group for group in letters if self.names[group[0]]]
        pieces, read = (sum(int(self.counts[group].sum()) for group in groups) for groups in (letters, named))
        share = np.floor(1000 * read / max(pieces, 1)) / 1000
        return f"Named: {len(named):,} of {format_count(len(letters), 'letter')}, which read {share:.1%} of the text."

    def summary(self) -> list[dict[str, Any]]:
        """The JSON's entries. "#" is ink."""
        heads = {variant: group[0] for group in self.letters for variant in group[1:]}
        return [
            {
                "id": number,
                "pixels": ["".join(row) for row in np.where(entry.ink, "#", ".")],
                "count": entry.count,
                "alone": entry.alone,
                "parts": [{"id": part.entry, "row": part.row, "column": part.column} for part in entry.parts],
                "kind": self.kinds[number],
                "name": self.names[number],
                "guessed": bool(self.guessed[number]),
                "variant_of": heads.get(number),
                "merged_into": None if verdict.merged_into < 0 else verdict.merged_into,
                "rejected": verdict.rejected,
            }
            for number, (entry, verdict) in enumerate(zip(self.entries, self.verdicts, strict=True))
        ]

    # Pieces

    @property
    def marks(self) -> np.ndarray:
        """(k, 7) as `Vocabulary.marks`; empty while learning goes on."""
        return np.zeros((0, 7), np.int64) if self.vocabulary.marks is None else self.vocabulary.marks

    @property
    def starts(self) -> np.ndarray:
        """(pages + 1,) where each page's pieces start."""
        if self.vocabulary.mark_starts is None:
            raise CompfeatError(UNFINISHED)
        return self.vocabulary.mark_starts.astype(np.int64)

    @cached_property
    def images(self) -> np.ndarray:
        """(k,) each piece's page."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    @cached_property
    def owners(self) -> np.ndarray:
        """(k,) each piece's entry, before any merging."""
        owners, (pieces, entries) = self.marks[:, 0].astype(np.int64), self.vocabulary.curation.moves.T
        owners[pieces] = entries
        return owners

    def pieces_of(self, entries: Sequence[int]) -> np.ndarray:
        """The pieces of these entries, with those of the first entry first."""
        pieces = np.flatnonzero(np.isin(self.owners, entries))
        return pieces[np.argsort(self.owners[pieces] != entries[0], kind="stable")]

    def pieces_on(self, image: int) -> np.ndarray:
        """The pieces of a page, in reading order."""
        return np.arange(*self.starts[image : image + 2])

    def pieces_in(self, passage: Passage) -> np.ndarray:
        """The pieces that a typed line or a correction speaks of."""
        page = self.pieces_on(passage.image)
        return page[in_line(self.marks[page, BOX], self.marks[page, LINE], passage.box)]

    def piece_at(self, image: int, row: int, column: int) -> int | None:
        """Of the pieces that lie on or beside a pixel of the image, the one whose middle is nearest."""
        pieces = self.pieces_on(image)
        boxes = from_source(self.corpus, image, self.marks[pieces, BOX])
        away = np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - (row + 0.5, column + 0.5)) / (boxes[:, 2:] / 2 + CLICK_SLACK)
        reach = away.max(axis=1)
        return int(pieces[reach.argmin()]) if reach.min(initial=2) <= 1 else None

    def locate(self, pieces: np.ndarray) -> Occurrences:
        """The pages, boxes, entries and names of `pieces` (n,)."""
        images, owners, marks = self.images[pieces], self.owners[pieces], self.marks[pieces].astype(np.int64)
        size = float(np.median(self.marks[:: len(self.marks) // 1000 + 1, 3])) if len(self.marks) else 0
        fits = marks[:, FIT] / FULL_FIT
        return Occurrences(images, marks[:, BOX], self.roots[owners], self.names[owners], fits, pieces, size)

    def occurrences(self, job: Job, entries: Sequence[int] | None = None) -> Occurrences:
        """Of some entries, with whatever was merged into them; by default, of every letter that is not rejected."""
        if entries is None:
            return self.locate(np.flatnonzero(~self.rejected[self.owners]))
        chosen = np.isin(np.arange(len(self)), [self.checked(entry) for entry in entries])
        letters = self.locate(np.flatnonzero((chosen | chosen[self.roots])[self.owners]))
        others = [self._placed(entry, job) for entry in dict.fromkeys(entries) if self.kinds[entry] != LETTER]
        return concatenate_occurrences([letters, *others]).sorted("page")

    def _placed(self, entry: int, job: Job) -> Occurrences:
        """A stroke or a word. Its fit is the share of its ink that lies on ink."""
        corpus, ink, pages = self.corpus, self.entries[entry].ink, []
        for image in job.track("Finding the occurrences", range(len(corpus))):
            corners = self.vocabulary.places(image, entry)
            corners = corners[np.lexsort(corners.T[::-1])]
            points = (corners[:, None] + np.argwhere(ink)).clip(0, corpus.shapes[image] - 1)
            fits = (corpus.pixels(image)[points[..., 0], points[..., 1]] == 0).mean(axis=1) if len(corners) else []
            boxes = to_source(corpus, image, np.hstack([corners, np.broadcast_to(ink.shape, corners.shape)]))
            pages.append(make_occurrences(entry, "", np.full(len(corners), image), boxes, np.array(fits, float)))
        return concatenate_occurrences(pages)
