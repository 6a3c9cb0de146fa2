"""A composition's detections on every image, as boxes on the sources."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.compositions.detection import detections
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.images.boxes import to_source
from compfeat_core.occurrences.occurrences import Occurrences, joined, of_one
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_names

USES = ("select", "min_strength", "all_alignments")


def occurrences_of(findings: Findings, refs: Sequence[Ref], focus: FigureSettings, job: Job) -> Occurrences:
    """Page by page, and from the top. The fit is the detection's strength."""
    corpus, layer = findings.run.corpus, findings.layer

    def on(image: int) -> Occurrences:
        parts = []
        for ref in refs:
            found = detections(layer, image, findings.hierarchy.cells(ref), focus.min_strength, focus.all_alignments)
            boxes = to_source(corpus, image, np.hstack([found.corners, found.sizes]))
            parts.append(of_one(findings.name(ref), "", np.full(len(found), image), boxes, found.strengths))
        together = joined(parts)
        return together.taken(np.lexsort((together.boxes[:, 1], together.boxes[:, 0])))

    pages = []
    for page in job.map(on, range(len(corpus))):
        pages.append(page)
        job.report("Finding the occurrences", len(pages), len(corpus))
    return joined(pages)


def selected_occurrences(findings: Findings, request: Request) -> tuple[str, Occurrences]:
    refs = list(dict.fromkeys(findings.selected(request.settings.select)))
    return format_names([findings.name(ref) for ref in refs]), occurrences_of(
        findings, refs, request.settings, request.job
    )
