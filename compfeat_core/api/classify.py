"""The verb that classifies images from a few labels."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from compfeat_core.api.arguments import as_job, as_path
from compfeat_core.api.learn import PRINTS_RUN, ClassTable, checked_table, start
from compfeat_core.api.saving import Destination, compute_and_save
from compfeat_core.api.verbs import Argument, Force, PathsOrSaved, SaveAs, verb
from compfeat_core.errors import CompfeatError
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.tables import normalize_name
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.classify.evidence import hierarchy_with_wholes, winning_wholes
from compfeat_core.tasks.classify.stage import CLASSES


def _pair(word: str) -> tuple[str, str]:
    key, sign, name = word.rpartition("=")
    if not (key and sign):
        raise ValueError("it needs an equals sign before the class")
    return key, name


LABEL = Argument("put an image in a class, or with no CLASS in none", "IMAGE=CLASS", parse=_pair, many=True)
WHOLE = Argument("put every unlabelled image that a whole fits best in a class", "ID=CLASS", parse=_pair, many=True)


@verb("classify", Aim.CLASSIFY, "give every image a class, from a few that are labelled", **PRINTS_RUN)
def classify(
    paths: PathsOrSaved,
    *,
    label: Annotated[Any, LABEL] = (),
    name_whole: Annotated[Any, WHOLE] = (),
    out: SaveAs = None,
    table: ClassTable = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> Run:
    """A run that has learned from all the images, fitted the labelled ones, and given each other a class.

    The images' groups are their labels. `label` adds others, as {image's name: class}, and `name_whole` as
    {whole's id: class}. Those are hand work: if `paths` is a saved file and there is no `out`, they are saved in it.
    """
    job, labels, wholes = as_job(job), _as_pairs(label, "label"), _as_pairs(name_whole, "name_whole")
    experiment = start(paths, [CLASSES.name], settings, job)
    if out is None and (labels or wholes) and experiment.origin and not isinstance(paths, Experiment):
        out = as_path(paths[0] if isinstance(paths, list | tuple) else paths)
    write, destination = checked_table(table, experiment, force), Destination.of(out, force, experiment)
    if destination:
        experiment = destination.take_over(experiment, [CLASSES.name], job)
    run = _with_labels(experiment.run.compute(IMAGES.name, job=job), labels, wholes, job)
    if not CLASSES.is_applied(run):
        now = CLASSES.labelling(run)
        if len(now.names) < 2 and not (labels or wholes):
            raise CompfeatError(
                "Classifying needs labels of at least two classes: put some images in a subfolder for each, or give "
                "--groups or --label."
            )
        if CLASSES.name in run.results and run.classes.names != now.names:  # a folder has been renamed
            run = run.mark_for_redo(CLASSES.name)
    return write(compute_and_save(experiment.with_run(run), [CLASSES.name], destination, job))


def _as_pairs(given: Any, name: str) -> dict[str, str]:
    try:
        pairs = given if isinstance(given, Mapping) else dict(given)
    except (TypeError, ValueError):
        raise CompfeatError(f"`{name}` must be a dict that gives each its class.") from None
    return {normalize_name(str(key)): "" if value is None else str(value) for key, value in pairs.items()}


def _with_labels(run: Run, labels: dict[str, str], wholes: dict[str, str], job: Job) -> Run:
    numbers = {normalize_name(name): image for image, name in enumerate(run.corpus.names)}
    if unknown := labels.keys() - numbers.keys():
        raise CompfeatError(f"No image is called {min(unknown)}. Their names are such as {run.corpus.names[0]}.")
    for image, name in labels.items():
        run = CLASSES.with_label(run, [numbers[image]], name)
    if wholes and not hierarchy_with_wholes(run):
        run = run.compute("parts", job=job)
    for whole, name in wholes.items():
        hierarchy = hierarchy_with_wholes(run)
        winners = winning_wholes(run, hierarchy, job) if hierarchy and whole.isdecimal() else np.zeros(0, int)
        won = np.flatnonzero(winners.astype(str) == whole)
        if not len(won):
            raise CompfeatError(
                f"No image is won by a whole with the id {whole}: the figure wholes-to-name lists them."
            )
        run = CLASSES.with_label(run, won, name, by_whole=True)
    return run
