"""What a search by example is asked, and what it finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline.options import Options, setting


def _boxes(label: str, help: str) -> Any:
    help = f"{help}, as IMAGE,LEFT,TOP,WIDTH,HEIGHT in the source's pixels."
    return setting((), label, help, when=lambda _: False, hand_work=label.lower())


@dataclass(frozen=True, kw_only=True)
class FindingSettings(Options):
    example: tuple[str, ...] = _boxes("Example", "A box to find the like of")
    right_hit: tuple[str, ...] = _boxes("Right hit", "Another place where the one example occurs")
    wrong_hit: tuple[str, ...] = _boxes("Wrong hit", "A place that only looks like the one example")
    max_hits: int = setting(120, "Most hits", "How many places to list for each example.", low=1, high=5000)


class Hit(NamedTuple):
    query: int
    """Counted from 1."""
    image: str
    left: int
    top: int
    width: int
    height: int
    score: float


@dataclass(frozen=True, eq=False)
class Hits:
    """Query by query: the example itself, then the places marked right, then the others, best first."""

    queries: np.ndarray
    """(n,) from 0."""
    images: np.ndarray
    boxes: np.ndarray
    """(n, 4) top, left, height and width in the source."""
    scores: np.ndarray
    """(n,) up to 1, which the example and the places marked right are given."""
    known: np.ndarray
    """(n,) bool: whether it is one of those."""

    def __len__(self) -> int:
        return len(self.queries)

    def rows(self, corpus: Corpus) -> Iterator[Hit]:
        columns = (each.tolist() for each in (self.queries, self.images, self.boxes, self.scores))
        for query, image, (top, left, height, width), score in zip(*columns, strict=True):
            yield Hit(query + 1, corpus.names[image], left, top, width, height, score)
