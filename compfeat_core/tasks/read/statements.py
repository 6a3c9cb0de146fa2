"""What a user said about ink on the pages, and what follows from that for the entries of one vocabulary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

import numpy as np

from compfeat_core.images.anchors import NAME, PIXELS, SIZE, SOURCE, Anchors, find_pages, page_keys
from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.page.blocks import BlockKind, Drawn


class Act(StrEnum):
    """Experiments hold these words, so none may change.

    The first five speak of letters, and give their pieces as examples. The next two speak of just their pieces.
    The last three have a line of text for each box: what it reads, or which kind of block it is. Any further boxes
    are pieces of the same pages, by which a page that was retouched is told from another of its name.
    """

    NAME = "name"
    MERGE = "merge"
    SET_APART = "set apart"
    REJECT = "reject"
    RESTORE = "restore"
    SPLIT_PIECES = "split pieces"
    REJECT_PIECES = "reject pieces"
    TYPE = "type"
    CORRECT = "correct"
    DRAW_BLOCKS = "draw blocks"


ON_BOXES = Act.TYPE, Act.CORRECT, Act.DRAW_BLOCKS


@dataclass(frozen=True)
class Passage:
    """Ink within one line, and what the user said that it reads."""

    image: int
    box: tuple[int, int, int, int]
    """Top, left, height and width in the source."""
    text: str
    typed: bool
    """Whether it was typed to teach the recognizer, and is no mere correction."""


@dataclass(frozen=True, eq=False)
class Statement:
    """One edit. It names no entry, so it holds for any vocabulary of the same pages."""

    act: Act
    places: Anchors
    text: str = ""

    @cached_property
    def identity(self) -> str:
        """A digest of all that it says."""
        parts = f"{self.act} {self.text}".encode(), self.places.pages[:, SOURCE].tobytes(), self.places.boxes.tobytes()
        return sha256(b"\0".join(parts)).hexdigest()

    @property
    def lines(self) -> list[str]:
        """The text of each of its first boxes, if the act is one of `ON_BOXES`."""
        return self.text.split("\n") if self.act in ON_BOXES else []

    def passages(self, corpus: Corpus, images: np.ndarray) -> Iterator[Passage]:
        """Each box with its line of text, given the image (n,) that each of its pages now is, or −1."""
        boxes = self.places.boxes_in(corpus, images).round().astype(int).tolist()
        for page, box, text in zip(self.places.boxes[:, 0], boxes, self.lines, strict=False):
            if images[page] >= 0:
                yield Passage(int(images[page]), tuple(box), text, self.act is Act.TYPE)


def drawn_blocks(statements: Sequence[Statement], corpus: Corpus) -> Drawn:
    """The blocks that were last drawn on each page. One that has only its name left must have its size too."""
    drawn = {}
    for statement in (each for each in statements if each.act is Act.DRAW_BLOCKS):
        pages = statement.places.pages
        named = find_pages(pages, corpus, (SOURCE, PIXELS, NAME))
        alike = (page_keys(corpus)[named, SIZE] == pages[:, SIZE]).all(axis=1)
        if blocks := list(statement.passages(corpus, np.where(alike, named, find_pages(pages, corpus)))):
            drawn[blocks[0].image] = np.array([[BlockKind[each.text], *each.box] for each in blocks if each.text])
    return {image: blocks for image, blocks in drawn.items() if len(blocks)}


@dataclass(frozen=True)
class Verdict:
    """On one letter."""

    name: str = ""
    merged_into: int = -1
    """An entry that is not itself merged."""
    apart: bool = False
    """Whether it was taken out from among its variants."""
    rejected: bool = False


@dataclass(frozen=True, eq=False)
class Shape:
    """Of an entry whose pieces were divided."""

    ink: np.ndarray
    """(h, w) bool: its most usual piece."""
    look: np.ndarray
    """Their mean descriptor."""


@dataclass(frozen=True, eq=False)
class Curation:
    """Derived from the statements, and laid over what was learned.

    Keys are ids, as text. The entries that were split off take the ids after the learned ones.
    """

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    parents: tuple[int, ...] = ()
    """For each entry that was split off, the learned one that it came from."""
    moves: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """(m, 2) a row of `Vocabulary.marks`, and the entry that it now belongs to."""
    shapes: dict[str, Shape] = field(default_factory=dict)
    passages: tuple[Passage, ...] = ()
    """The later ones win."""
