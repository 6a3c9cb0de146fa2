"""The stage that finds the places like each example. Only the hits are saved: the index is quick to make again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.boxes import locate_box, split_name
from compfeat_core.tasks.find.index import Index, build_index, cell_for
from compfeat_core.tasks.find.result import Hits
from compfeat_core.tasks.find.search import search
from compfeat_core.tasks.find.settings import BOX_SETTINGS, FindSettings, Search, searches_of
from compfeat_core.tasks.find.template import Place

SCORE_DIGITS = 4
MOST_QUICK = 3
"""So many new or changed searches are made at once, without Run."""


class FindStage(Stage[FindSettings, Hits]):
    name, title = "hits", "Find by example"
    needs = (IMAGES,)
    version = 2
    former_needs: ClassVar = {1: ("mixture",)}

    def make(self, run: Run, settings: FindSettings, job: Job) -> Hits:
        corpus, index = run.corpus, _index_of(run, job)
        searches, earlier = searches_of(settings), self._earlier(run)

        def hits_of(query: int) -> list[tuple[Any, ...]]:
            asked = searches[query]
            if (before := earlier.get(_key(asked))) is not None:
                kept = np.flatnonzero(run.hits.queries == before)
                columns = run.hits.images, run.hits.boxes, run.hits.scores, run.hits.known
                return [(query, *(column[row] for column in columns)) for row in kept]
            example, right, wrong = (
                _locate_present(corpus, each, job) for each in ([asked.box], asked.right, asked.wrong)
            )
            if not example:
                return []
            known = [*example, *right]
            shown = [[(i, from_source(corpus, i, box)) for i, box in each] for each in (example, right, wrong)]
            found = search(index, shown[0][0], shown[1], shown[2], settings.max_hits, job)
            boxes = to_source(corpus, found.images, found.boxes)
            others = zip(found.images, boxes, found.scores.clip(max=1), strict=True)
            rows = [(query, image, box, 1, True) for image, box in known]
            rows += [(query, image, box, score, False) for image, box, score in others if box[2:].all()]
            return rows[: settings.max_hits]

        rows: list[tuple[Any, ...]] = []
        for done, each in enumerate(job.map(hits_of, range(len(settings.example))), 1):
            rows += each
            job.report("Searching", done, len(settings.example))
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


@cached(LRUCache(1), key=lambda run, job: run.results[IMAGES.name].identity, lock=Lock())
def _index_of(run: Run, job: Job) -> Index:
    corpus, settings = run.corpus, run.image_settings
    try:
        return build_index(
            lambda image: read_finer_gray(corpus, image, settings, 1), len(corpus), cell_for(corpus), job
        )
    except CompfeatError as error:
        job.on_warning(f"{error} The binarized images are searched instead, which show less.")
        return build_index(corpus.shades, len(corpus), cell_for(corpus), job)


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
