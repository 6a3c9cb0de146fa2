"""The verbs that save and open experiments, and those that act on their images."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run
from compfeat_core.api.learn import learn, run_json, run_text
from compfeat_core.api.saving import Destination
from compfeat_core.api.verbs import Argument, Call, Force, PathsOrSaved, SaveAgain, Saved, verb
from compfeat_core.images.export import write_binarized
from compfeat_core.images.runs import relink_runs, source_notice
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, Settings
from compfeat_core.presentation import Aim, presenter_of, shown_presenters
from compfeat_core.presentation import summary as summaries
from compfeat_core.presentation.command_line import settings_read
from compfeat_core.runtime.files import Location
from compfeat_core.runtime.job import Job
from compfeat_core.storage import experiments
from compfeat_core.storage.experiments import Experiment
from compfeat_core.storage.hand_work import check_destination
from compfeat_core.text import format_count


def save(
    experiment: Experiment | Run | Iterable[Run], path: Location, *, job: Job | None = None, force: bool = False
) -> None:
    """Write runs atomically. Only `force` replaces a file that is not an experiment, or hand work that they lack."""
    whole, target = as_experiment(experiment), as_path(path)
    check_destination(whole, target, force=force)
    experiments.save(whole, target, job=as_job(job))


def load(path: Location, *, job: Job | None = None) -> Experiment:
    """Read an experiment. Nothing is recomputed, and its images need not be there."""
    return experiments.load(as_path(path), job=as_job(job))


def _warned(call: Call) -> Call:
    """Say what learning would have said, and what has become of the images since."""
    experiment, run = call.arguments["run"], call.run
    if len(experiment.runs) > 1:
        names = "; ".join(f"{number}: {each.name}" for number, each in enumerate(experiment.runs, 1))
        call.job.on_warning(f"This is run {experiment.active + 1}; choose another with --run ({names}).")
    warnings = [warning for each in shown_presenters(run) for warning in each.warnings(run)]
    for warning in filter(None, [*warnings, source_notice(run, call.job)]):
        call.job.on_warning(warning)
    return call


@verb(
    "show",
    Aim.BEGIN,
    "print a saved experiment",
    text=lambda call: run_text(_warned(call)),
    json=lambda call: run_json(_warned(call)),
)
def summary(run: Saved) -> Data:
    """Whatever the run has computed, as the dicts and lists of the command line's JSON."""
    return summaries.summary(as_run(run))


def images_json(call: Call) -> Data:
    """The JSON of the images alone."""
    return presenter_of(IMAGES).summary(call.run)


def _binarized_json(call: Call) -> Data:
    data = images_json(call)
    return data | {"images": [each | {"file": file} for each, file in zip(data["images"], call.result, strict=True)]}


@verb(
    "binarize",
    Aim.BEGIN,
    "write each image as the method sees it, as PNG",
    text=lambda call: f"Wrote {format_count(len(call.result), 'image')} to {call.arguments['out']}.",
    json=_binarized_json,
    settings=lambda: ["kind", *settings_read([IMAGES], Settings())],
)
def binarize(
    paths: PathsOrSaved,
    *,
    out: Annotated[Location, Argument("where to write the images", "FOLDER")],
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> list[str]:
    """Write each image in black and white, as a PNG in the folder `out`. Gives the files' names within that folder."""
    folder, job = as_path(out, "out"), as_job(job)
    return write_binarized(learn(paths, IMAGES.name, job=job, **settings), folder, job, force=force)


@verb(
    "relink",
    Aim.BEGIN,
    "find a saved experiment's moved images by their content, and save it again",
    text=lambda call: f"Relinked the images of {call.arguments['out']}.",
    json=lambda call: presenter_of(IMAGES).summary(call.result.run),
)
def relink_experiment(
    experiment: Saved,
    folder: Annotated[Location, Argument("where the images are now", "FOLDER")],
    *,
    out: SaveAgain = None,
    force: Force = False,
    job: Job | None = None,
) -> Experiment:
    """The experiment with the moved images of all its runs found again, by their content, under `folder`."""
    whole, job = as_experiment(experiment), as_job(job)
    whole = replace(whole, runs=relink_runs(whole.runs, as_path(folder, "folder"), job))
    if destination := Destination.of(out, force, whole):
        destination.check(whole)
        destination.save(whole, job)
        for notice in filter(None, (source_notice(run, job) for run in whole.runs)):
            job.on_warning(notice)
    return whole


def relink(run: Run, folder: Location, *, job: Job | None = None) -> Run:
    """The run with its moved images found again, by their content, under `folder`."""
    return relink_experiment(as_run(run), folder, job=job).run
