"""A run as plain data, and as text."""

from compfeat_core.pipeline.run import Run
from compfeat_core.pipeline.stage import Data, shown_stages, stages


def summary(run: Run) -> Data:
    """Whatever the run has computed, in the shape that docs/command-line.md gives."""
    data: Data = {}
    for stage in stages():
        part = stage.summary(run) if run.coherent(stage.name) else stage.empty_summary()
        if stage.family and run.coherent(stage.name):
            part = {stage.family.step.key: {stage.member: part}}
        for key, value in part.items():
            data[key] = data[key] | value if key in data else value
    older = [stage.name for stage in shown_stages(run) if run.is_older(stage.name)]
    return data | ({"older_method": older} if older else {})


def text(run: Run) -> str:
    return "\n".join(line for stage in shown_stages(run) for line in stage.lines(run)) or f"{run.name}: nothing is run"
