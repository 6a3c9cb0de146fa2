"""The verbs that learn from images, or apply what was learned."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from compfeat_core.api.arguments import as_experiment, as_job, as_path
from compfeat_core.api.saving import Destination, compute_and_save
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, Paths, PathsOrSaved, SaveAs, Saved, verb
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import applied_run, new_run, source_notice, with_assumed_kind, with_labels
from compfeat_core.images.stage import SPLIT
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import table_output, write_table
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data, Run, Settings, goal, named
from compfeat_core.presentation import Aim, presenter_of, shown_presenters, summary
from compfeat_core.presentation.command_line import settings_read
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment, is_experiment, load
from compfeat_core.tasks.classify.figures import COLUMNS, class_rows
from compfeat_core.tasks.classify.stage import CLASSES
from compfeat_core.tasks.compare.stage import DIFFERENCES
from compfeat_core.tasks.sweep.settings import Variations, as_variations
from compfeat_core.tasks.sweep.stage import STABILITY

Using = Annotated[Any, Argument("take what this experiment learned", "FILE.compfeat", opens=True)]
ClassTable = Annotated[OptionalPath, Argument("write each unlabelled or new image's class here", "FILE.csv")]


def run_text(call: Call) -> str:
    """The tables of the run that a command made."""
    summary.warn_if_stale(call.run, call.job)
    return summary.text(call.run)


def run_json(call: Call) -> Data:
    """Its summary. The keys of a family's member are repeated at the top: the one asked for, or else the last saved."""
    summary.warn_if_stale(call.run, call.job)
    data, members = summary.summary(call.run), [each for each in shown_presenters(call.run) if each.family]
    asked = [each for each in members if each.name in call.stages]
    if asked or (members and not call.run.coherent(goal().name)):
        member = (asked or members)[-1]
        return data | data[member.family][member.member]
    return data


PRINTS_RUN: Data = {"text": run_text, "json": run_json, "cluster": True}


@verb("run", Aim.THESIS, "learn patches and compositions, and print a table of levels", **PRINTS_RUN)
def learn(
    paths: PathsOrSaved, *stages: str, out: SaveAs = None, force: Force = False, job: Job | None = None, **settings: Any
) -> Run:
    """Load images and compute `stages`: by default patches, their mixture and the compositions. Gives the run.

    `paths` are files, folders or samples; an array, a Pillow image or a list of those; or a run or saved experiment.
    `settings` are the command line's flags with underscores, such as `kind="typeset"` or `levels=5`.
    `out` is a file to save the experiment in. Its hand work on the same images is kept.
    """
    names = [name for each in stages for name in (each if isinstance(each, list | tuple | set) else [each])]
    job = as_job(job)
    experiment = start(paths, names, settings, job)
    if all(presenter_of(name).switch for name in names):
        names = [*experiment.run.default_stages(), *names]
        if experiment.origin and not isinstance(paths, Experiment):
            switched = [each.name for each in shown_presenters(experiment.run) if each.switch]
            names += switched
            experiment = experiment.with_run(_afresh(experiment.run, names, job))
    return compute_and_save(experiment, names, Destination.of(out, force, experiment), job)


@verb(
    "apply",
    Aim.OTHER,
    "apply what a saved experiment learned to other images",
    settings=lambda: ["kind", *settings_read([SPLIT], Settings()), "seed"],
    **PRINTS_RUN,
)
def apply(
    run: Saved,
    paths: Paths,
    *,
    out: SaveAs = None,
    table: ClassTable = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> Run:
    """A run on other images that learns nothing: it counts the compositions and parts of `run`, and reads with it.

    It also finds its parts and gives its classes, which `table` is a CSV for. `out` is a file in which to save the
    experiment with this run added.
    """
    experiment = _with_applied(as_experiment(run), paths, settings)
    if table is not None and not CLASSES.is_applied(experiment.run):
        raise CompfeatError(f"{as_experiment(run).run.name} has no classes to write a table of: classify first.")
    return checked_table(table, experiment, force)(learn(experiment, out=out, force=force, job=job))


@verb("compare", Aim.CLASSIFY, "test which compositions or parts tell groups of images apart", **PRINTS_RUN)
def compare(
    paths: PathsOrSaved,
    *,
    using: Using = None,
    out: SaveAs = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> Run:
    """A run that has tested which compositions tell the images' groups apart.

    They are learned from all the images, or taken from `using`: a run, or a saved experiment.
    """
    if using is None:
        experiment = start(paths, [DIFFERENCES.name], settings, as_job(job))
        return learn(experiment, DIFFERENCES.name, out=out, force=force, job=job, **_by_parts(experiment.run, settings))
    saved = load(as_path(using), job=as_job(job)) if isinstance(using, str | os.PathLike) else as_experiment(using)
    applied = _with_applied(saved, paths, settings | _by_parts(saved.run, settings))
    if not named(applied.run.needs(DIFFERENCES.name)[0]).is_applied(applied.run):
        raise CompfeatError(f"{saved.run.name} has no {applied.run.settings.compare_by} to apply: run it first.")
    return learn(applied, *applied.run.default_stages(), DIFFERENCES.name, out=out, force=force, job=job)


@verb(
    "sweep", Aim.THESIS, "learn under several settings, or from resampled images, and see what is stable", **PRINTS_RUN
)
def sweep(
    paths: PathsOrSaved,
    vary: Variations = (),
    *,
    out: SaveAs = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> Run:
    """A run that has learned again under each combination in `vary`, such as `{"radius": ["1/3", "1/2"]}`."""
    settings |= {"vary": varied} if (varied := as_variations(vary)) else {}
    return learn(paths, STABILITY.name, out=out, force=force, job=job, **settings)


def start(paths: Any, stages: list[str], settings: Data, job: Job) -> Experiment:
    """The experiment that a verb works on, with `settings` applied: a new one on the images, or the one given."""
    places = paths if isinstance(paths, list | tuple) else [paths]
    if isinstance(paths, Run | Experiment):
        experiment = as_experiment(paths)
    elif not any(isinstance(place, str | os.PathLike) and is_experiment(place) for place in places):
        return Experiment((with_assumed_kind(new_run(paths, **settings), stages, with_labels(settings)),))
    elif len(places) > 1:
        raise CompfeatError("A saved experiment cannot be given together with other paths.")
    else:
        experiment = load(places[0], job=job)
    return experiment.with_run(experiment.run.changed(**with_labels(settings))) if settings else experiment


def _by_parts(run: Run, settings: Data) -> Data:
    """Unless told otherwise, a run that has parts and no compositions is compared by its parts."""
    only_parts = PARTS.name in run.results and LEVELS.name not in run.results
    return {"compare_by": PARTS.name} if only_parts and "compare_by" not in settings else {}


def checked_table(table: Any, experiment: Experiment, force: bool) -> Callable[[Run], Run]:
    """A function that writes a run's classes to `table`, if that is given. A path that will not do is refused now."""
    if table is None:
        return lambda run: run
    check_suffix(path := as_path(table, "table"), [".csv"])
    Guard(experiment.runs, force=force).check(path, table_output(CLASSES.name, COLUMNS))

    def write(run: Run) -> Run:
        write_table(path, CLASSES.name, COLUMNS, class_rows(run), Guard([*experiment.runs, run], force=force))
        return run

    return write


def _with_applied(experiment: Experiment, paths: Any, settings: Data) -> Experiment:
    applied = applied_run(experiment.run, paths, **settings)
    return replace(experiment, runs=(*experiment.runs, applied), active=len(experiment.runs))


def _afresh(run: Run, stages: list[str], job: Job) -> Run:
    """Without what those stages made. The images stay, to be compared with the new ones or to stand in for them."""
    for stage in [named(name) for name in dict.fromkeys(stages) if name in run.results]:
        if stage.needs:
            run = replace(run, results={name: result for name, result in run.results.items() if name != stage.name})
        elif run.status(stage.name) == "done" and stage.loss(run, job):
            job.on_warning(f"{source_notice(run, job)} The binarized images in the experiment are used instead.")
        else:
            run = run.mark_for_redo(stage.name)
    return run
