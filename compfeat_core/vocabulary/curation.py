"""What a user has made of a vocabulary. It is laid over what was learned, which stays as it was."""

from dataclasses import dataclass, field

import numpy as np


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
    """Their mean, as `looks_of` gives them."""


@dataclass(frozen=True, eq=False)
class Testimony:
    """What was said of each piece of ink under an earlier vocabulary."""

    verdicts: tuple[Verdict, ...]
    pieces: np.ndarray
    """(k, 5) an index into `verdicts`, and the box in the source."""
    starts: np.ndarray
    """(pages + 1,) where each of `Curation.pages` starts in `pieces`."""


@dataclass(frozen=True, eq=False)
class Curation:
    """Keys are ids, as text. The entries that were split off take the ids after the learned ones."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    parents: tuple[int, ...] = ()
    """For each entry that was split off, the learned one that it came from."""
    moves: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """(m, 2) a row of `Vocabulary.marks`, and the entry that it now belongs to."""
    shapes: dict[str, Shape] = field(default_factory=dict)
    pages: tuple[str, ...] = ()
    """The images' names, by which pieces are known again after the images are loaded anew."""
    waiting: Testimony | None = None
    """Held while learning goes on, so that stopping it loses no name."""
