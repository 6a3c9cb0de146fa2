"""One search: scan at each size, match, add the best hits to the example (Almazán and others 2014), and match again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.parts.detection import non_overlapping
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.index import Index
from compfeat_core.tasks.find.scan import scan
from compfeat_core.tasks.find.template import Place, templates_of

BLANK = 40
"""A box with no edge as strong as this is blank."""
MIN_CANDIDATES, CANDIDATES_PER_HIT = 380, 3
EXPANSION, EXPANSION_WEIGHT, EXPANSION_RANGE = 3, 0.6, 0.04
"""So many of the best hits join the template. Their weight falls by a factor e with each RANGE of score."""
NEGLIGIBLE = 0.15
"""A hit of less weight is left out."""


class Found(NamedTuple):
    images: np.ndarray
    boxes: np.ndarray
    """(n, 4) in the images' pixels, which they may overhang."""
    scores: np.ndarray
    """(n,) falling, from 1 for a copy."""


NOTHING = Found(np.zeros(0, np.int64), np.zeros((0, 4), np.int64), np.zeros(0))


def search(index: Index, example: Place, right: Sequence[Place], wrong: Sequence[Place], count: int, job: Job) -> Found:
    """The best `count` places other than the example and the marked ones."""
    templates, taken = templates_of(index, example), [example, *right, *wrong]
    if index.edges(*example, templates[0].shape, np.zeros(2, np.int64)).max() < BLANK:
        return NOTHING
    for template in templates:
        job.check()
        template.teach(right, wrong)
    wanted = max(MIN_CANDIDATES, CANDIDATES_PER_HIT * count) + 3 * len(taken)
    sizes, places = scan(index, templates, wanted, job)
    found = Found(places[:, 0], np.zeros((len(places), 4), np.int64), np.full(len(places), -np.inf))

    def score(chosen: np.ndarray, leaders: Sequence[Place], weights: np.ndarray) -> None:
        for size in np.unique(sizes[chosen]).tolist():
            some, template = chosen[sizes[chosen] == size], templates[size]
            found.boxes[some], found.scores[some] = template.fit(template.mean(leaders, weights), places[some], job)

    score(np.arange(len(places)), [], np.zeros(0))
    if not len(best := _distinct(found, taken, max(count, EXPANSION))):
        return NOTHING
    weights = EXPANSION_WEIGHT * np.exp((found.scores[best[:EXPANSION]] - found.scores[best[0]]) / EXPANSION_RANGE)
    weights = weights[weights > NEGLIGIBLE]
    first, others = np.split(best, [len(weights)])
    leaders = [(int(found.images[hit]), found.boxes[hit].copy()) for hit in first]
    found.scores[:] = -np.inf
    score(others, leaders, weights)
    for hit in first:  # none may vouch for itself
        score(hit[None], leaders, weights * (first != hit))
    best = _distinct(found, taken, count)
    return Found(*(each[best] for each in found))


def _distinct(found: Found, taken: Sequence[Place], count: int) -> np.ndarray:
    """The best, each apart from the better ones and from the places that are taken."""
    order = np.argsort(-found.scores, kind="stable")[: np.isfinite(found.scores).sum()]
    images = np.concatenate([[image for image, _ in taken], found.images[order]])
    boxes = np.vstack([[box for _, box in taken], found.boxes[order]])
    return order[non_overlapping(images, boxes, len(taken))[len(taken) :][:count] - len(taken)]
