"""One PDF that documents whatever a run has computed."""

import io
import os
from functools import partial
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.paper.fonts import printable
from compfeat_core.figures.paper.style import METADATA, house_style
from compfeat_core.io.outputs import FIGURE, Guard
from compfeat_core.pipeline import Run, stages
from compfeat_core.presentation.report.contents import content, notes, sections
from compfeat_core.presentation.report.pages import Pages
from compfeat_core.runtime.job import Job


def write_report(run: Run, path: str | os.PathLike[str], job: Job | None = None, guard: Guard | None = None) -> None:
    """A figure that the run cannot give is replaced by the reason. If cancelled, `path` is untouched."""
    job = job or Job()
    if Path(path).suffix.lower() != ".pdf":
        raise CompfeatError(f"Cannot write {Path(path).name}: a report's name must end in .pdf.")
    guard = guard or Guard([run])
    guard.check(path, FIGURE)
    run.require_coherent(stages()[0].name)

    # The style is borrowed for one step at a time, so that other threads can draw in between.
    styled = house_style()
    pages = job.call(styled(Pages))
    for note in notes(run):
        job.call(partial(styled(pages.add), note))
    planned = sections(run, job)
    for done, section in enumerate(planned):
        job.report("Laying out the report", done, len(planned))
        job.call(partial(styled(pages.add), content(section)))

    figures, pdf = job.call(styled(pages.finish)), io.BytesIO()
    document = PdfPages(pdf, metadata=METADATA["pdf"] | {"Title": printable(f"Compfeat report: {run.name}")})
    for done, figure in enumerate(figures):
        job.report("Writing the report's pages", done, len(figures))
        job.call(partial(styled(document.savefig), figure))
    job.call(styled(document.close))
    job.report("Writing the report's pages", len(figures), len(figures))
    with guard.open(path, FIGURE) as file:
        file.write(pdf.getvalue())
