"""A learned vocabulary: shapes made of smaller shapes, and where they lie on each page."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from compfeat_core.tasks.read.statements import Curation, Passage
from compfeat_core.text import format_count

STROKE, LETTER, WORD = "stroke", "letter", "word"
BOX, FIT, LINE = slice(1, 5), 5, 6
"""Columns of `Vocabulary.marks` and of `Reading.glyphs`."""
FULL_FIT = 1000


@dataclass(frozen=True)
class EntryPart:
    """Another entry, with its top left corner at this row and column of the whole."""

    entry: int
    row: int
    column: int


@dataclass(frozen=True, eq=False)
class Entry:
    ink: np.ndarray
    """(h, w) bool, cropped to the ink."""
    count: int
    """How often it occurs in the parse, by itself or as a part of a larger entry."""
    parts: tuple[EntryPart, ...]
    """A word's two halves, or the strokes that fit a letter. All have lower ids."""
    alone: int = 0
    """How many of those occurrences are not inside a larger entry."""
    matched: int = 0
    """How many were matched on the page, alone or in a word; the rest are known only as strokes of a larger shape."""
    kind: str = ""
    """Read it from `Vocabulary.kinds`, since a result of version 1 lacks it."""
    variant_of: int = -1
    """The commonest entry that seems to be the same letter, if that is another."""


@dataclass(frozen=True, eq=False)
class Round:
    """The vocabulary as one round of learning parsed with it."""

    entries: int
    explained: float
    """The share of the sample's ink that its letters account for: their mean fit, weighted by ink."""
    ink_per_occurrence: float
    """The mean number of ink pixels that one occurrence explains."""
    leaders: tuple[np.ndarray, ...]
    """The ink, each (h, w) bool, of the few entries that explained the most."""


@dataclass(frozen=True, eq=False)
class SampledBands:
    """The parts of the pages that a vocabulary was learned from."""

    boxes: np.ndarray
    """(n, 5) image, top, left, height and width."""
    ink: int
    """Ink pixels in the boxes. Solid black areas are not ink."""
    corpus_ink: int
    seed: int

    def describe(self) -> str:
        """How much ink was learned from, in words."""
        if self.ink == self.corpus_ink:
            return f"all {self.ink:,} ink pixels"
        images = format_count(len(np.unique(self.boxes[:, 0])), "image")
        return f"{self.ink:,} of {self.corpus_ink:,} ink pixels, from {images}, drawn with seed {self.seed}"


@dataclass(frozen=True, eq=False)
class LetterModel:
    """What it takes to find the k letters on a page, in the order of their ids. See `letters/descriptors.py`."""

    size: float
    """The x-height, in the corpus's pixels."""
    axes: np.ndarray
    """(spectrum, d) from a spectrum to a descriptor."""
    metric: np.ndarray
    """(d, d) from a descriptor to the space in which letters are told apart."""
    centres: np.ndarray
    """(k, d) each letter's mean descriptor."""
    counts: np.ndarray
    uncut: np.ndarray
    """(k, 2) how often each began, and ended, with no cut."""
    anchors: np.ndarray
    """(k, 2) the centre of ink within each letter's drawing."""
    misfit: float
    """That of a usual occurrence."""


@dataclass(frozen=True, eq=False)
class Recognizer:
    """What typed lines taught: a classifier of runs of ink, the order of characters, and where spaces go."""

    labels: tuple[str, ...]
    """What each class reads as, from left to right. The first is for runs that are no letter."""
    layers: tuple[np.ndarray, ...]
    """The classifier's weights and biases."""
    spacing: np.ndarray
    """The weights of `text/spaces.py`."""
    typed: str
    """The typed lines, each with its characters from left to right."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The pages as a recognizer reads them. It cuts the ink anew, so its g glyphs need not be the marks."""

    recognizer: Recognizer
    glyphs: np.ndarray
    """(g, 8) as `Vocabulary.marks`, with a label for an entry and a probability for a fit; and 1 after a space."""
    starts: np.ndarray
    """(pages + 1,) where each page starts in `glyphs`."""
    pieces: np.ndarray
    """(g,) the mark that each lies on, or −1."""
    passages: tuple[Passage, ...]
    """The typed lines that it follows from."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """An entry's id is its index. While learning goes on there are no parses, and counts are over the sample."""

    entries: tuple[Entry, ...]
    sample: SampledBands
    rounds: tuple[Round, ...] = ()
    placements: np.ndarray | None = None
    """(m, 3) entry, top and left of every occurrence, page after page, in the smallest type that holds them."""
    page_starts: np.ndarray | None = None
    """(pages + 1,) where each page starts in `placements`, and where the last one ends."""
    marks: np.ndarray | None = None
    """(k, 7) each piece of ink in reading order: its letter, box in the source, fit in thousandths, and line."""
    mark_starts: np.ndarray | None = None
    """(pages + 1,) as `page_starts`, for `marks`."""
    curation: Curation = field(default_factory=Curation)
    typecase: LetterModel | None = None
    blocks: np.ndarray | None = None
    """(b, 7) page, `BlockKind`, top, left, height and width in the source, and first line. Before version 3, None."""
    turned: tuple[int, ...] = ()
    """The pages that lie upside down."""
    drawn: tuple[int, ...] = ()
    """The pages whose blocks the user drew."""
    reading: Reading | None = None
    """None until a line has been typed."""

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """Each entry's. A letter is whatever is matched on the page: a stop, a ligature or a stray piece too."""
        return tuple(entry.kind or self._evident_kind(entry) for entry in self.entries)

    def _evident_kind(self, entry: Entry) -> str:
        if not entry.matched:
            return STROKE
        parts = [self.entries[part.entry] for part in entry.parts]
        return WORD if len(parts) == 2 and all(p.matched - p.alone >= entry.matched for p in parts) else LETTER

    @property
    def parsed(self) -> bool:
        """Whether learning has finished, and every page has been parsed."""
        return self.placements is not None

    @property
    def typed_passages(self) -> tuple[Passage, ...]:
        """The typed lines on these pages."""
        return tuple(passage for passage in self.curation.passages if passage.typed)

    @property
    def has_unlearned_lines(self) -> bool:
        """Whether lines were typed since the pages were last read."""
        return self.typed_passages != (self.reading.passages if self.reading else ())

    def occurrences(self, image: int) -> np.ndarray:
        """(m, 3) int64 entry, top and left: the parse of one page. An entry may overhang the page's edge."""
        if self.placements is None or self.page_starts is None:
            return np.zeros((0, 3), np.int64)
        image = range(len(self.page_starts) - 1)[image]  # it may count from the end
        return self.placements[self.page_starts[image] : self.page_starts[image + 1]].astype(np.int64)

    def blocks_on(self, image: int) -> np.ndarray:
        """(b, 7) the rows of `blocks` for one page."""
        return np.zeros((0, 7), np.int32) if self.blocks is None else self.blocks[self.blocks[:, 0] == image]

    def places(self, image: int, entry: int) -> np.ndarray:
        """(m, 2) top and left of one entry on a page, by itself or inside larger entries."""
        inside: dict[int, np.ndarray] = {entry: np.zeros((1, 2), np.int64)}
        for whole in range(entry + 1, len(self.entries)):
            parts = [part for part in self.entries[whole].parts if part.entry in inside]
            if parts:
                inside[whole] = np.vstack([inside[part.entry] + (part.row, part.column) for part in parts])
        parse = self.occurrences(image)
        return np.vstack(
            [(parse[parse[:, 0] == whole, None, 1:] + offsets).reshape(-1, 2) for whole, offsets in inside.items()]
        )

    def redraw(self, image: int, shape: tuple[int, int]) -> np.ndarray:
        """(h, w) bool: the ink of a page, drawn from its parse alone."""
        page, parse = np.zeros(shape, bool), self.occurrences(image)
        for entry in np.unique(parse[:, 0]):
            stamp(page, self.entries[entry].ink, parse[parse[:, 0] == entry, 1:])
        return page

    def ranked(self) -> list[int]:
        """Every id, those whose matches hold the most ink first: letters, then syllables and words."""
        return sorted(range(len(self.entries)), key=lambda i: -self.entries[i].matched * int(self.entries[i].ink.sum()))

    def used_in(self, entry: int) -> list[int]:
        """The entries that have this one as a part, the commonest first."""
        wholes = [whole for whole, each in enumerate(self.entries) if any(part.entry == entry for part in each.parts)]
        return sorted(wholes, key=lambda whole: -self.entries[whole].count)


def stamp(page: np.ndarray, ink: np.ndarray, corners: np.ndarray) -> None:
    """Draw `ink` (h, w) on a bool `page` at each of the top left `corners` (m, 2), clipped to the page."""
    points = (corners[:, None] + np.argwhere(ink)).reshape(-1, 2)
    rows, columns = points[((points >= 0) & (points < page.shape)).all(axis=1)].T
    page[rows, columns] = True
