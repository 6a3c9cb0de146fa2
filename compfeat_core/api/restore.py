"""The verb that removes noise and fills in pixels."""

from typing import Annotated, Any

import numpy as np

from compfeat_core.api.arguments import as_job, as_path
from compfeat_core.api.learn import start
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, PathsOrSaved, verb
from compfeat_core.pipeline import Data
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim
from compfeat_core.tasks.restore.batch import Restored, restore_all
from compfeat_core.tasks.restore.presenter import describe_noise
from compfeat_core.text import format_count


def _finding(call: Call) -> str:
    sigmas, filled = np.array([each.noise for each in call.result]), sum(each.filled for each in call.result)
    holes = f" Filled in {format_count(filled, 'pixel')}." * bool(filled)
    return describe_noise(sigmas, format_count(len(sigmas), "image")) + holes


def _json(call: Call) -> Data:
    rows = [{key: value for key, value in each._asdict().items() if key != "image"} for each in call.result]
    return {"findings": {"noise": _finding(call)}, "restored": rows}


@verb(
    "restore",
    Aim.RESTORE,
    "remove noise from images, and fill in masked pixels",
    text=lambda call: f"{_finding(call)}\nWrote {format_count(len(call.result), 'file')} to {call.arguments['out']}.",
    json=_json,
    settings=lambda: ["noise", "mask", "stroke", "using", "exclude", "variable", "axes", "pdf_dpi"],
    cluster=True,
)
def restore(
    paths: PathsOrSaved,
    *,
    out: Annotated[OptionalPath, Argument("where to write the results", "FOLDER", required=True)] = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> list[Restored]:
    """Remove the noise from images or arrays, and fill in what `mask` marks. Gives a named tuple for each source.

    With `out`, each result is written into that folder under its source's name; otherwise it is the tuple's `image`.
    """
    job = as_job(job)
    run = start(paths, [], settings, job).run
    return restore_all(run, None if out is None else as_path(out, "out"), force, job)
