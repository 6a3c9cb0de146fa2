"""Boxes on the source images, each with what was found there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.text import format_count, format_names

FIT_DECIMALS = 4
ARRAYS = ("images", "boxes", "entries", "names", "fits", "pieces")


class Sorting(Focus):
    """The sequence in which occurrences are shown."""

    sort: str = setting(
        "page",
        "Sort by",
        "The order of occurrences: page by page, the best fit first, or the worst first.",
        choices=("page", "fit", "misfit"),
    )


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Where something occurs. Each array has a row for each of n occurrences."""

    images: np.ndarray
    boxes: np.ndarray
    """(n, 4) top, left, height and width, in the source's pixels."""
    entries: np.ndarray
    """What occurs: an id, or a text such as "4:7"."""
    names: np.ndarray
    fits: np.ndarray
    """From 0 to 1; but for a whole, in nats."""
    pieces: np.ndarray
    """The number by which each can be curated; −1 if it has none."""
    context: float = 0
    """How many of the source's pixels around one are worth showing; 0 for as many as it is high."""

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: np.ndarray | slice) -> "Occurrences":
        """Those of some rows."""
        return replace(self, **{name: getattr(self, name)[rows] for name in ARRAYS})

    def sorted(self, by: str) -> "Occurrences":
        """The same, sorted by "page", "fit" or "misfit". Equals keep their order."""
        return self.take(np.argsort({"page": self.images, "fit": -self.fits, "misfit": self.fits}[by], kind="stable"))

    def columns(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """The columns (n,) of the CSV, by name."""
        top, left, height, width = self.boxes.T
        return {
            "image": np.array(corpus.names, object)[self.images],
            "left": left,
            "top": top,
            "width": width,
            "height": height,
            "entry": self.entries,
            "name": self.names,
            "fit": self.fits.astype(np.float64).round(FIT_DECIMALS),
            "group": np.array(corpus.groups, object)[self.images],
            "piece": self.pieces,
        }

    def per_image(self, corpus: Corpus) -> np.ndarray:
        """(images,) how many each image has."""
        return np.bincount(self.images, minlength=len(corpus))

    def per_group(self, corpus: Corpus) -> dict[str, int]:
        """How many each group has, by its name."""
        counts = dict.fromkeys(corpus.group_names, 0)
        for group, count in zip(corpus.groups, self.per_image(corpus).tolist(), strict=True):
            counts[group] = counts.get(group, 0) + count
        return counts

    def describe(self, corpus: Corpus) -> str:
        """A sentence on how many there are, and in how many images."""
        groups = [f"{count:,} in {group or 'unlabelled images'}" for group, count in self.per_group(corpus).items()]
        images = f"{np.count_nonzero(self.per_image(corpus)):,} of {format_count(len(corpus), 'image')}"
        return f"{format_count(len(self), 'occurrence')}, on {images}{f': {format_names(groups)}' * (len(groups) > 1)}."


def make_occurrences(
    entry: int | str, name: str, images: np.ndarray, boxes: np.ndarray, fits: np.ndarray
) -> Occurrences:
    """The occurrences of one entry that has no pieces, from images (n,), boxes (n, 4) and fits (n,)."""
    count = len(images)
    return Occurrences(images, boxes, np.full(count, entry), np.full(count, name, object), fits, np.full(count, -1))


def concatenate_occurrences(parts: Sequence[Occurrences]) -> Occurrences:
    """One list from several, end to end."""
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
    return replace(parts[0], **arrays)
