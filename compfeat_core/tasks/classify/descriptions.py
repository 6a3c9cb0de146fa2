"""The descriptions of a set of images, made when first wanted and then kept, so that a new label only refits."""

from collections.abc import Sequence
from functools import lru_cache
from threading import RLock

import numpy as np
from cachetools import LRUCache

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.caches import releasable
from compfeat_core.runtime.job import Job, blocks
from compfeat_core.tasks.features.describer import GRID, Describer, ReducedOriginals

MAX_KEPT_BYTES, BATCH, SAMPLED = 600_000_000, 64, 300
EXAMPLES = "examples"
WORDS = {
    "place": "parts pooled by place",
    "image": "parts pooled over the image",
    "wholes": "learned wholes, found anywhere",
    "arrangements": "arrangements of patches",
    "colours": "its colours",
    EXAMPLES: "matching each example as a whole",
}
"""By the name of a description. All but the last are columns; so is "pixels", the baseline."""
WIDTH, WIDTH_OF_FEW = 0.06, 0.1
"""An example counts e times less for each so much of its match that is lost. Any wider, and the Gram matrix of
many examples is nearly singular."""
FLOORS = {"place": 3, "image": 0.3, "wholes": 3, "arrangements": 0.1, "colours": 1000, "pixels": 1000}
"""Added to each column's spread, as a share of the mean spread, so that a nearly constant one is not blown up."""

Mix = dict[str, float]
"""Descriptions by name, with their shares."""


class Descriptions:
    """Of `images`, by `describer`. Threads may share it."""

    def __init__(self, describer: Describer, images: Sequence[np.ndarray]) -> None:
        self.describer, self.images, self._lock = describer, images, RLock()
        self.sample = np.sort(np.random.default_rng(0).permutation(len(images))[:SAMPLED])
        self._kept: LRUCache[tuple, np.ndarray] = LRUCache(MAX_KEPT_BYTES, lambda row: row.nbytes)
        self._scalings: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def columns(self, name: str, images: np.ndarray, job: Job) -> np.ndarray:
        """(images, columns) of one description, or of "shapes"."""
        source, placed = "pairs" if name in ("place", "image") else name, self.describer.hierarchy.first_whole * GRID**2
        with self._lock:
            rows = {image: self._kept.get((source, image)) for image in images.tolist()}
        missing = [image for image, row in rows.items() if row is None]
        for block in blocks(len(missing), BATCH):
            job.report("Describing the images", block.start, len(missing))
            batch = missing[block]
            described = self.describer.describe(source, [self.images[image] for image in batch], job.quiet())
            with self._lock:
                for image, row in zip(batch, described, strict=True):
                    rows[image] = self._kept[source, image] = row.copy()
        part = {"place": slice(placed), "image": slice(placed, None)}.get(name, slice(None))
        return np.array([np.asarray(rows[image])[part] for image in images.tolist()])

    def scaling(self, name: str, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the factor, each (columns,), that give rows a mean squared length of 1. No label is used."""
        if name not in self._scalings:
            rows = self.columns(name, self.sample, job)
            centre, spread = rows.mean(axis=0), rows.std(axis=0)
            factor = 1 / (spread / (spread.mean() or 1) + FLOORS[name])
            self._scalings[name] = centre, factor / (float(np.linalg.norm(spread * factor)) or 1)
        return self._scalings[name]

    def standardized(self, name: str, images: np.ndarray, job: Job) -> np.ndarray:
        """(images, columns) centred and scaled."""
        (centre, factor), rows = self.scaling(name, job), self.columns(name, images, job)
        return np.multiply(np.subtract(rows, centre, out=rows), factor, out=rows)

    def likeness(self, images: np.ndarray, examples: np.ndarray, turn: bool, job: Job) -> np.ndarray:
        """(images, examples) from 0 to 1, to examples that are rows of "shapes". Only new pairs are matched."""
        from compfeat_core.parts.shapes import similarities

        with self._lock:
            blank = np.full(len(self.images), np.nan, np.float32)
            kept = [self._kept.setdefault((turn, example.tobytes()), blank.copy()) for example in examples]
        found = np.column_stack([column[images] for column in kept])
        for lacks in (np.all, np.any):  # new examples, and then new images
            columns = np.flatnonzero(lacks(np.isnan(found), axis=0))
            if len(rows := np.flatnonzero(np.isnan(found[:, columns]).any(axis=1))):
                shapes = self.columns("shapes", images[rows], job)
                found[np.ix_(rows, columns)] = similarities(shapes, examples[columns], job, turn=turn)
        for column, values in zip(kept, found.T, strict=True):
            column[images] = values
        return np.exp((found - 1) / (WIDTH_OF_FEW if turn else WIDTH))

    def gram(self, name: str, images: np.ndarray, others: np.ndarray, turn: bool, job: Job) -> np.ndarray:
        """(images, others) how alike they are by one description."""
        if name == EXAMPLES:
            return self.likeness(images, self.columns("shapes", others, job), turn, job)
        rows = self.standardized(name, images, job)
        return rows @ (rows if others is images else self.standardized(name, others, job)).T


@releasable
@lru_cache(maxsize=1)
def descriptions_of(describer: Describer, corpus: Corpus, settings: ImageSettings) -> Descriptions:
    """Those of a corpus's originals. The last that were asked for are kept."""
    return Descriptions(describer, ReducedOriginals(corpus, settings, describer.max_side))
