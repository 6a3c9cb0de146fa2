"""What searches by example find."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from compfeat_core.images.corpus import Corpus


class Hit(NamedTuple):
    """A place that was found, in the pixels of its source image."""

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
        """Each hit, with its image's name."""
        columns = (each.tolist() for each in (self.queries, self.images, self.boxes, self.scores))
        for query, image, (top, left, height, width), score in zip(*columns, strict=True):
            yield Hit(query + 1, corpus.names[image], left, top, width, height, score)
