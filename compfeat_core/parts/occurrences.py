"""Where parts and wholes lie in a run's images."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.concordance.result import Occurrences
from compfeat_core.errors import CompfeatError
from compfeat_core.images.originals import Originals
from compfeat_core.parts.detection import best_matches, detect_wholes
from compfeat_core.parts.result import NOTHING, PartMatches
from compfeat_core.parts.sample import Subset
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

MOST_MATCHES = 2000
"""An edge or a pair fires almost everywhere, so only its best matches are listed."""


def originals(run: Run) -> Originals:
    """The run's gray or colour images, at their sources' resolution."""
    return Originals(run.corpus, run.image_settings)


def wholes_in(run: Run, images: Sequence[int], job: Job) -> PartMatches:
    """The wholes in these images, best first. Those that were searched when they were learned are not read again."""
    parts, rest = run.parts, Subset(originals(run), np.setdiff1d(images, run.parts.searched).astype(int))
    return parts.found.take(np.isin(parts.found.images, images)).join(detect_wholes(parts.hierarchy, rest, job))


def matches_in(run: Run, part: int, images: Sequence[int], job: Job, most: int = MOST_MATCHES) -> PartMatches:
    """The best matches, in these images, of the edge, pair or whole with this id."""
    if part >= run.parts.hierarchy.first_whole:
        found = wholes_in(run, images, job)
        return found.take(np.flatnonzero(found.ids == part)[:most])
    return best_matches(run.parts.hierarchy, part, Subset(originals(run), np.array(images)), most, job)


def part_occurrences(run: Run, ids: Sequence[int], job: Job) -> Occurrences:
    """Those of the parts with these ids in all the images, or else of every whole."""
    parts, images, first = run.parts, range(len(run.corpus)), run.parts.hierarchy.first_whole
    if not ids and not parts.wholes:
        raise CompfeatError(f"No whole was found in {run.name}: choose a smaller part by its id.")
    wanted = {parts.part(each).id for each in ids} or {whole.id for whole in parts.wholes}
    found = wholes_in(run, images, job) if max(wanted) >= first else NOTHING
    found = found.take(np.isin(found.ids, list(wanted)))
    found = found.join(matches_in(run, each, images, job) for each in sorted(wanted) if each < first)
    shown = run.corpus.boxes[found.images]
    starts = np.rint(found.boxes[:, :2]).clip(0, shown[:, 2:] - 1)
    ends = np.rint(found.boxes[:, :2] + found.boxes[:, 2:]).clip(starts + 1, shown[:, 2:])
    boxes = np.hstack([starts + shown[:, :2], ends - starts]).astype(np.int64)
    names = np.array([parts.name(each) for each in found.ids.tolist()], object)
    context = float(np.median(boxes[:, 2])) / 6 if len(found) else 0
    return Occurrences(found.images, boxes, found.ids, names, found.fits, np.full(len(found), -1), context)
