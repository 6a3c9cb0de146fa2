"""A run as plain data, and as text."""

from collections.abc import Callable

from compfeat_core.pipeline import Data, Run, Stage, final_stages, named, shown_stages
from compfeat_core.presentation.presenter import presenters, shown_presenters
from compfeat_core.runtime.job import Job


def summary(run: Run) -> Data:
    """Whatever the run has computed, in the shape that docs/command-line.md gives."""
    data: Data = {}
    for each in presenters():
        part = each.summary(run) if run.coherent(each.name) else each.empty_summary()
        if each.family and run.coherent(each.name):
            part = {each.family: {each.member: part}}
        for key, value in part.items():
            data[key] = data[key] | value if key in data else value
    marks = {
        "findings": findings(run),
        "stale": stale(run),
        "older_method": [name for name in stale(run) if run.is_older(name)],
    }
    return data | {mark: names for mark, names in marks.items() if names}


def findings(run: Run) -> dict[str, str]:
    """By the name of each stage that has a result, its sentence on what was found."""
    return {each.name: sentence for each in shown_presenters(run) if (sentence := each.finding(run))}


def stale(run: Run) -> list[str]:
    """The stages whose results are shown although computing would give others."""
    inherited = [name for name, result in run.learned.results.items() if not result.complete] if run.learned else []
    return [
        stage.name
        for stage in shown_stages(run)
        if run.status(stage.name) == "stale" or stage.is_partly_stale(run.value(stage.name)) or stage.name in inherited
    ]


def warn_if_stale(run: Run, job: Job, only: Callable[[Stage], bool] = lambda _: True) -> None:
    """Warn through `job` of the stale results among the stages that `only` accepts."""
    if titles := [named(name).title for name in stale(run) if only(named(name))]:
        job.on_warning(
            f"These results of {run.name} are stale, not those of its present settings: {', '.join(titles)}."
        )


def text(run: Run) -> str:
    """What a command prints: the findings of the results that no other builds on, and then every stage's lines."""
    final = {stage.name for stage in final_stages(run)}
    opening = [f"{sentence}\n" for name, sentence in findings(run).items() if name in final]
    lines = [line for each in shown_presenters(run) for line in each.lines(run)]
    return "\n".join(opening + lines) or f"{run.name}: nothing is run"
