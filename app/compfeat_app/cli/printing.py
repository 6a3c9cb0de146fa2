"""Results on standard output, as JSON or as short tables."""

import json

from compfeat_app.cli.progress import warn
from compfeat_core.pipeline import Data, Run, Stage, goal, shown_stages
from compfeat_core.presentation.summary import summary, text, warn_if_stale
from compfeat_core.runtime.job import Job


def print_json(data: Data) -> None:
    print(json.dumps(data, allow_nan=False))


def print_run(run: Run, *, as_json: bool, asked: Stage | None = None) -> None:
    """The keys of a family's member are repeated at the top: those of the one asked for, or else the last saved."""
    warn_if_stale(run, Job(on_warning=warn))
    if not as_json:
        print(text(run))
        return
    data, members = summary(run), [stage for stage in shown_stages(run) if stage.family]
    if asked not in members:
        asked = members[-1] if members and not run.coherent(goal().name) else None
    print_json(data | data[asked.family.step.key][asked.member] if asked and asked.family else data)
