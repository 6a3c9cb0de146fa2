"""One search: scan, align, add the best hits to the template (Almazán and others 2014), and align again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.aligning import aligned, slack_for, windows
from compfeat_core.tasks.find.index import Index, coarser
from compfeat_core.tasks.find.scanning import FAINT, candidates

MARGIN = (1, 3)
"""Cells around the box that count too: the space after a word tells it from the start of a longer one."""
MAX_TEMPLATE_CELLS = 4000
"""A larger example is sought in coarser maps."""
MIN_CANDIDATES, CANDIDATES_PER_HIT = 400, 2
BATCH = 100
"""Candidates that are aligned at once."""
EXPANSION, EXPANSION_WEIGHT, EXPANSION_RANGE = 3, 0.6, 0.04
"""So many of the best hits join the template. Their weight falls by a factor e with each RANGE of score."""
REPULSION = 0.5
"""How much of what sets the wrong hits apart is taken from the template; and of a place's greater likeness to one
of them, from its score."""
SAME_PLACE = 0.25
"""Boxes that share more of their union are one hit."""

Place = tuple[int, np.ndarray]
"""An image, and a top, left, height and width in its pixels."""


class Found(NamedTuple):
    images: np.ndarray
    boxes: np.ndarray
    """(n, 4) in the images' pixels, which they may overhang."""
    scores: np.ndarray
    """(n,) falling, from 1 for a copy."""


NOTHING = Found(np.zeros(0, np.int64), np.zeros((0, 4), np.int64), np.zeros(0))


def search(index: Index, example: Place, right: Sequence[Place], wrong: Sequence[Place], count: int, job: Job) -> Found:
    """The best `count` places other than the example and the marked ones."""
    size = example[1][2:]
    while np.prod(size / index.cell + 2 * np.array(MARGIN)) > MAX_TEMPLATE_CELLS:
        index = coarser(index)
    corner = np.rint(example[1][:2] / index.cell).astype(np.int64) - MARGIN
    height, width = (np.rint(size / index.cell).clip(1).astype(np.int64) + 2 * np.array(MARGIN)).tolist()
    inset = example[1][:2] - corner * index.cell
    own = windows(index, np.array([[example[0], *corner]]), (height, width))[0]
    if not own[MARGIN[0] : -MARGIN[0], :, MARGIN[1] : -MARGIN[1]].any():
        return NOTHING

    def bent(template: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        job.check()
        return aligned(template, windows(index, places, (height, width), slack_for(width)))

    def marked(marks: Sequence[Place]) -> np.ndarray:
        corners = [(image, *(box[:2] + (box[2:] - size) / 2 - inset) / index.cell) for image, box in marks]
        return bent(own, np.rint(corners).astype(np.int64))[0] if marks else own[None][:0]

    def scored(template: np.ndarray, places: np.ndarray) -> Found:
        cells, shifts = bent(template, places)
        likeness = _likeness(template, cells)
        nearest = np.max([likeness, *(_likeness(each, cells) for each in avoided)], axis=0)
        boxes = _boxes(places[:, 1:] * index.cell + inset, size, shifts * index.cell)
        return Found(places[:, 0], boxes, likeness - REPULSION * (nearest - likeness))

    def batches(template: np.ndarray, places: np.ndarray) -> list[Found]:
        return [scored(template, places[first : first + BATCH]) for first in range(0, len(places), BATCH)]

    def ranked(parts: list[Found], count: int) -> tuple[Found, list[int]]:
        found = Found(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))
        best = _distinct(found, [example, *right, *wrong], count)
        return Found(*(each[best] for each in found)), best

    taught, avoided = np.concatenate([own[None], marked(right)]), marked(wrong)
    template = _template(taught, np.ones(len(taught)), avoided)
    wanted = max(MIN_CANDIDATES, CANDIDATES_PER_HIT * count) + len(taught) + len(avoided)
    places = candidates(index, template, wanted, job)
    found, best = ranked(batches(template, places), max(count, wanted // 2))
    if not best:
        return NOTHING
    leaders, others = np.split(places[best], [EXPANSION])
    examples = np.concatenate([bent(template, leaders)[0], taught])
    weights = EXPANSION_WEIGHT * np.exp((found.scores[:EXPANSION] - found.scores[0]) / EXPANSION_RANGE)
    weights = np.append(weights, np.ones(len(taught)))
    parts = batches(_template(examples, weights, avoided), others)
    for at, leader in enumerate(leaders):  # none may vouch for itself
        parts.append(scored(_template(examples, weights * (np.arange(len(weights)) != at), avoided), leader[None]))
    return ranked(parts, count)[0]


def _template(examples: np.ndarray, weights: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """The mean of the examples, less some of what the avoided have and it has not."""
    mean = np.average(examples, axis=0, weights=weights).astype(np.float32)
    if not len(avoided):
        return mean
    other = avoided.mean(axis=0)
    return mean - REPULSION * (other - mean * (other * mean).sum() / np.square(mean).sum())


def _likeness(template: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(n,) normalized correlation."""
    own, theirs = np.square(template).sum(), np.einsum("nrcx,nrcx->n", cells, cells)
    return np.einsum("nrcx,rcx->n", cells, template) / np.sqrt(own * (theirs + FAINT * own) / (1 + FAINT) + 1)


def _boxes(corners: np.ndarray, size: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(n, 4) the example's box at `corners` (n, 2), with its ends where `shifts` (n, columns, 2) took them."""
    first, last = shifts[:, MARGIN[1], 1], shifts[:, -1 - MARGIN[1], 1]
    top = corners[:, 0] + np.rint(shifts[..., 0].mean(axis=1)).astype(np.int64)
    return np.column_stack([top, corners[:, 1] + first, np.full(len(top), size[0]), (size[1] + last - first).clip(1)])


def _distinct(found: Found, taken: Sequence[Place], count: int) -> list[int]:
    """The best, each apart from the better ones and from the places that are taken."""
    ends, areas = found.boxes[:, :2] + found.boxes[:, 2:], found.boxes[:, 2:].prod(axis=1)

    def at(image: int, box: np.ndarray) -> np.ndarray:
        both = (np.minimum(ends, box[:2] + box[2:]) - np.maximum(found.boxes[:, :2], box[:2])).clip(0).prod(axis=1)
        return (found.images == image) & (both > SAME_PLACE * (areas + box[2:].prod() - both))

    gone, best = np.any([at(*place) for place in taken], axis=0), list[int]()
    for hit in np.argsort(-found.scores, kind="stable").tolist():
        if not gone[hit] and len(best) < count:
            best.append(hit)
            gone |= at(found.images[hit], found.boxes[hit])
    return best
