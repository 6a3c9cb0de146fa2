"""The public way to a feature matrix."""

from typing import Any

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run
from compfeat_core.errors import CompfeatError
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS
from compfeat_core.io.files import Location
from compfeat_core.io.outputs import Guard
from compfeat_core.pipeline import Run
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job, cancellable
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.features.matrix import FeatureMatrix, alike, loaded, matrix_of
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings
from compfeat_core.tasks.features.writing import output_of, write_matrix

CHOOSING = (*CHOOSING_SETTINGS, *ARRAY_SETTINGS)
"""The settings that say which images to take, and not what to make of them."""


def feature_matrix(
    run: Run | Experiment, images: Any = None, *, out: Location | None = None, job: Job | None = None, **settings: Any
) -> FeatureMatrix:
    """A row for each of `images`, or of the run's own, from what the run has learned; also written to `out`, if given.

    `settings` are those of the features, such as `bands=3`, and those that choose the images, such as `exclude`.
    """
    runs = as_experiment(run).runs
    run, job, force = as_run(run), as_job(job).with_partials_to(), settings.pop("force", False)
    choosing = {name: settings.pop(name) for name in CHOOSING if name in settings}
    if choosing and images is None:
        raise CompfeatError(f"The setting {min(choosing)} applies to other images, and none are given.")
    chosen, target = _chosen(run, settings), None if out is None else as_path(out, "out")
    source = SOURCE_STAGES[chosen.features_from]
    with cancellable(job):
        if not _has(run, chosen.features_from):
            run = run.compute(source, job=job)
        warn_if_stale(run, job, lambda stage: stage.name == source)
        others = [] if images is None else [alike(run, images, choosing)]
        guard = Guard([*runs, *others], force=force)
        if target:
            guard.check(target, output_of(target))
        matrix = matrix_of(run, loaded(others[0], run, job) if others else run.corpus, chosen, job)
        if target:
            write_matrix(matrix, target, guard, job)
    return matrix


def _chosen(run: Run, settings: dict[str, Any]) -> FeatureSettings:
    """Unless told otherwise, a run that holds only a vocabulary or a gray-level model is described by that."""
    run.changed(**settings)  # refuses unknown names
    if others := settings.keys() - FeatureSettings.declared().keys():
        raise CompfeatError(f"The setting {min(others)} belongs to learning: give it when the run is made.")
    chosen = run.settings.only(FeatureSettings).changed(**settings)
    learned = [source for source in SOURCE_STAGES if _has(run, source) and source != "arrangements"]
    if learned and "features_from" not in settings and not _has(run, chosen.features_from):
        return chosen.changed(features_from=learned[0])
    return chosen


def _has(run: Run, source: str) -> bool:
    return run.coherent(SOURCE_STAGES[source]) and run.results[SOURCE_STAGES[source]].complete
