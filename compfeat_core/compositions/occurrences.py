"""A composition's detections on every image, as boxes on the sources."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.compositions.detection import detections
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.concordance.result import Occurrences, concatenate_occurrences, make_occurrences
from compfeat_core.images.boxes import to_source
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_names

USES = ("select", "min_strength", "all_alignments")


def occurrences_of(result: SearchResult, refs: Sequence[Ref], focus: FigureSettings, job: Job) -> Occurrences:
    """The detections of some compositions, page by page and from the top. The fit is their strength."""
    corpus, layer = result.run.corpus, result.layer

    def on(image: int) -> Occurrences:
        parts = []
        for ref in refs:
            found = detections(layer, image, result.hierarchy.cells(ref), focus.min_strength, focus.all_alignments)
            boxes = to_source(corpus, image, np.hstack([found.corners, found.sizes]))
            parts.append(make_occurrences(ref.name, "", np.full(len(found), image), boxes, found.strengths))
        together = concatenate_occurrences(parts)
        return together.take(np.lexsort((together.boxes[:, 1], together.boxes[:, 0])))

    pages = []
    for page in job.map(on, range(len(corpus))):
        pages.append(page)
        job.report("Finding the occurrences", len(pages), len(corpus))
    return concatenate_occurrences(pages)


def selected_occurrences(result: SearchResult, request: Request) -> tuple[str, Occurrences]:
    """The names of the compositions that a request selects, in words, and their occurrences."""
    refs = list(dict.fromkeys(result.selected(request.settings.select)))
    return format_names([ref.name for ref in refs]), occurrences_of(result, refs, request.settings, request.job)
