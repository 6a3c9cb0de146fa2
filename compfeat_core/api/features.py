"""The verb that gives a feature matrix."""

from typing import Annotated, Any

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run
from compfeat_core.api.verbs import PATH_HELP, Argument, Call, Force, OptionalPath, Saved, verb
from compfeat_core.errors import CompfeatError
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS
from compfeat_core.io.outputs import Guard
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job, cancellable
from compfeat_core.stages import Aim
from compfeat_core.tasks.features.files import output_of, write_matrix
from compfeat_core.tasks.features.matrix import FeatureMatrix, compute_matrix, load_other_images, run_for_other_images
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings
from compfeat_core.text import format_count

CHOOSING = (*CHOOSING_SETTINGS, *ARRAY_SETTINGS)
"""The settings that say which images to take, and not what to make of them."""


def _text(call: Call) -> str:
    size = f"{format_count(len(call.result.columns), 'feature')} of {format_count(len(call.result.images), 'image')}"
    return f"Wrote {size} to {call.arguments['out']}."


def _json(call: Call) -> Data:
    rows = zip(call.result.images, call.result.groups, strict=True)
    return {"images": [{"name": name, "group": group} for name, group in rows], "columns": call.result.columns}


@verb(
    "features",
    Aim.CLASSIFY,
    "write a row of features for each image",
    text=_text,
    json=_json,
    settings=lambda: [*FeatureSettings.declared(), *CHOOSING],
    cluster=True,
)
def feature_matrix(
    run: Saved,
    images: Annotated[Any, Argument(f"{PATH_HELP} (default: the experiment's own images)", "PATH", many=True)] = None,
    *,
    out: Annotated[OptionalPath, Argument("a .npz, .csv or .mat file", "FILE", required=True)] = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> FeatureMatrix:
    """A row for each of `images`, or of the run's own, from what the run has learned; also written to `out`, if given.

    `settings` are those of the features, such as `bands=3`, and those that choose the images, such as `exclude`.
    """
    runs = as_experiment(run).runs
    run, job = as_run(run), as_job(job).with_partials_to()
    choosing = {name: settings.pop(name) for name in CHOOSING if name in settings}
    if choosing and images is None:
        raise CompfeatError(f"The setting {min(choosing)} applies to other images, and none are given.")
    chosen, target = _chosen(run, settings), None if out is None else as_path(out, "out")
    source = SOURCE_STAGES[chosen.source]
    with cancellable(job):
        if not _has(run, chosen.source):
            run = run.compute(source, job=job)
        warn_if_stale(run, job, lambda stage: stage.name == source)
        others = [] if images is None else [run_for_other_images(run, images, choosing)]
        guard = Guard([*runs, *others], force=force)
        if target:
            guard.check(target, output_of(target))
        matrix = compute_matrix(run, load_other_images(others[0], run, job) if others else run.corpus, chosen, job)
        if target:
            write_matrix(matrix, target, guard, job)
    return matrix


def _chosen(run: Run, settings: dict[str, Any]) -> FeatureSettings:
    """Unless told otherwise, a run that holds only parts, a vocabulary or a gray-level model is described by that."""
    run.changed(**settings)  # refuses unknown names
    if others := settings.keys() - FeatureSettings.declared().keys():
        raise CompfeatError(f"The setting {min(others)} belongs to learning: give it when the run is made.")
    chosen = run.settings.only(FeatureSettings).changed(**settings)
    learned = [source for source in SOURCE_STAGES if _has(run, source) and source not in ("best", "arrangements")]
    general = any(map(run.coherent, ("mixture", "map", "classes")))
    if learned and "features_from" not in settings and not general and chosen.features_from not in learned:
        return chosen.changed(features_from=learned[0])
    return chosen


def _has(run: Run, source: str) -> bool:
    return run.coherent(SOURCE_STAGES[source]) and run.results[SOURCE_STAGES[source]].complete
