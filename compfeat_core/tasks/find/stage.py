"""The stage that finds the places like each example. Only the hits are saved: the index is quick to make again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from cachetools import LRUCache, cached

from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_finer_gray
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, Settings, Stage, require_array
from compfeat_core.runtime.caches import releasable
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.find.boxes import locate_box, split_name
from compfeat_core.tasks.find.index import Index, build_index, cell_for
from compfeat_core.tasks.find.result import Hits
from compfeat_core.tasks.find.search import search
from compfeat_core.tasks.find.settings import BOX_SETTINGS, FindSettings, Search, searches_of
from compfeat_core.tasks.find.template import Place

SCORE_DIGITS = 4
EXAMPLE_SIDE = 48
"""Pixels. An example that the images' reduction leaves smaller is sought in a finer index."""
MOST_QUICK = 3
"""So many new or changed searches are made at once, without Run."""


class FindStage(Stage[FindSettings, Hits]):
    name, title = "hits", "Find by example"
    needs = (IMAGES,)
    version = 2
    former_needs: ClassVar = {1: ("mixture",)}

    @serial_blas()
    def make(self, run: Run, settings: FindSettings, job: Job) -> Hits:
        searches, earlier = searches_of(settings), self._earlier(run)
        rows: list[tuple[Any, ...]] = []
        by_zoom: dict[int, list[tuple[int, Search]]] = {} if searches else {1: []}  # an index awaits the first box
        for query, asked in enumerate(searches):
            if (before := earlier.get(_key(asked))) is not None:
                columns = run.hits.images, run.hits.boxes, run.hits.scores, run.hits.known
                rows += zip(repeat(query), *(column[run.hits.queries == before] for column in columns))
            elif example := _locate_present(run.corpus, [asked.box], job):
                by_zoom.setdefault(_zoom_for(run, *example[0]), []).append((query, asked))
        for zoom, group in by_zoom.items():
            shapes, index = _index_of(run, zoom, job)
            found = job.map(partial(_hits_of, replace(run.corpus, shapes=shapes), index, settings.max_hits, job), group)
            rows += chain.from_iterable(job.track("Searching", found, len(group)))
        rows.sort(key=lambda row: row[0])
        queries, images, boxes, scores, known = ([row[column] for row in rows] for column in range(5))
        return Hits(
            np.array(queries, np.int64),
            np.array(images, np.int64),
            np.array(boxes, np.int64).reshape(-1, 4),
            np.array(scores, np.float64).round(SCORE_DIGITS),
            np.array(known, bool),
        )

    def implied_settings(self, before: Settings, changes: Data) -> Data:
        """Marks belong to their example, and go with it."""
        if not changes.keys() & set(BOX_SETTINGS):
            return {}
        staying = {split_name(each)[1] for each in {*before.example} & {*changes.get("example", before.example)}}
        implied = {
            name: tuple(mark for mark in getattr(before, name) if split_name(mark)[1] in staying - {""})
            for name in BOX_SETTINGS[1:]
            if changes.get("example", before.example) != before.example
        }
        searches_of(before.with_values(implied | changes).only(FindSettings))  # refuses a mark of no search
        return implied

    def quick_update(self, run: Run) -> Callable[[Job], Run] | None:
        if run.status(self.name) != "stale" or not run.can_resume(self.name):
            return None
        new = {_key(each) for each in searches_of(run.settings.only(FindSettings))} - self._earlier(run).keys()
        return (lambda job: run.compute(self.name, job=job)) if len(new) <= MOST_QUICK else None

    def _earlier(self, run: Run) -> dict[Search, int]:
        """The number of each search whose hits in the run still hold."""
        if not run.can_resume(self.name) or self.made_with(run).max_hits != run.settings.max_hits:
            return {}
        return {_key(each): query for query, each in enumerate(searches_of(self.made_with(run)))}

    def check(self, run: Run) -> None:
        hits, images = run.hits, len(run.corpus) if run.coherent(self.name) else np.inf
        require_array("queries", hits.queries, (-1,), "iu", 0, len(self.made_with(run).example) - 1)
        require_array("hits' images", hits.images, (len(hits),), "iu", 0, images - 1)
        require_array("hits' boxes", hits.boxes, (len(hits), 4), "iu")
        require_array("hits' scores", hits.scores, (len(hits),), "f")
        require_array("marks", hits.known, (len(hits),), "b")


FIND = FindStage()


def _hits_of(seen: Corpus, index: Index, most: int, job: Job, numbered: tuple[int, Search]) -> list[tuple[Any, ...]]:
    """The rows of `Hits` for one search, given with its number."""
    query, asked = numbered
    example, right, wrong = (_locate_present(seen, each, job) for each in ([asked.box], asked.right, asked.wrong))
    shown = [[(image, from_source(seen, image, box)) for image, box in each] for each in (example, right, wrong)]
    images, boxes, scores = search(index, shown[0][0], shown[1], shown[2], most, job)
    others = zip(images, to_source(seen, images, boxes), scores.clip(max=1), strict=True)
    rows = [(query, image, box, 1, True) for image, box in (*example, *right)]
    rows += [(query, image, box, score, False) for image, box, score in others if box[2:].all()]
    return rows[:most]


def _zoom_for(run: Run, image: int, box: np.ndarray) -> int:
    """How many times finer than the run's images the index must be, for an example to keep its detail."""
    corpus, zoom = run.corpus, 1
    if run.image_settings.stroke_width:  # pages are reduced only as far as their strokes allow
        return zoom
    side = np.sqrt(box[2:].prod() * corpus.shapes[image].prod() / corpus.boxes[image, 2:].prod())
    while zoom * side < EXAMPLE_SIDE and (zoom * corpus.shapes < corpus.boxes[:, 2:]).any():
        zoom *= 2
    return zoom


@releasable
@cached(LRUCache(1), key=lambda run, zoom, job: (run.results[IMAGES.name].identity, zoom), lock=Lock())
def _index_of(run: Run, zoom: int, job: Job) -> tuple[np.ndarray, Index]:
    """The images' shapes (n, 2) in the index, and that index. It holds no names, which may change under one key."""
    corpus, settings = run.corpus, run.image_settings
    shapes = corpus.boxes[:, 2:].clip(corpus.shapes, zoom * corpus.shapes)
    cell = cell_for(corpus, int(shapes.prod(axis=1).sum()))
    try:
        return shapes, build_index(lambda image: read_finer_gray(corpus, image, settings, zoom), len(corpus), cell, job)
    except CompfeatError as error:
        job.on_warning(f"{error} The binarized images are searched instead, which show less.")
        return corpus.shapes, build_index(corpus.shades, len(corpus), cell, job)


def _key(search: Search) -> Search:
    return replace(search, name="")


def _locate_present(corpus: Corpus, places: Sequence[str], job: Job) -> list[Place]:
    """In the source's pixels. An image may have been left out since a box was drawn on it."""
    present = []
    for place in places:
        try:
            present.append(locate_box(corpus, place))
        except CompfeatError as error:
            job.on_warning(f"A box is passed over. {error}")
    return present
