"""The verb that finds places by example."""

import os
from typing import Annotated, Any

from compfeat_core.api.arguments import as_job, as_path
from compfeat_core.api.images import images_json
from compfeat_core.api.learn import start
from compfeat_core.api.saving import Destination, compute_and_save
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, PathsOrSaved, verb
from compfeat_core.concordance.files import write_crops
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import csv_text, write_sheet
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.preset_advice import holds_pages
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import table_output
from compfeat_core.pipeline import Run, Settings
from compfeat_core.presentation import Aim, presenter_of
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import SUFFIX, is_experiment
from compfeat_core.tasks.find.boxes import as_boxes, locate_box, split_name
from compfeat_core.tasks.find.figures import COLUMNS, hit_occurrences, hits_table
from compfeat_core.tasks.find.result import Hit
from compfeat_core.tasks.find.stage import FIND

QUERIES = Argument(
    "boxes, in the columns image, left, top, width, height, and perhaps name", "QUERIES.csv", flag="--queries"
)
OUT = Argument(f"by default the hits are printed; a {SUFFIX} saves the experiment", "HITS.csv")


def _table(run: Run) -> Sheet:
    return Sheet("", "", (), table=hits_table(run))


def _text(call: Call) -> str:
    if "out" in call.arguments:
        return presenter_of(FIND).finding(call.run)
    return "\n".join(csv_text(_table(call.run)).splitlines())


@verb(
    "find",
    Aim.FIND,
    "list the places that look like some boxes, best first",
    text=_text,
    json=lambda call: images_json(call) | presenter_of(FIND).summary(call.run),
)
def find(
    images: PathsOrSaved,
    queries: Annotated[Any, QUERIES] = (),
    *,
    right: Any = (),
    wrong: Any = (),
    out: Annotated[OptionalPath, OUT] = None,
    crops: Annotated[OptionalPath, Argument("write each hit here, cut from its source", "FOLDER")] = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> list[Hit]:
    """The places like each query, best first, in a run's images or in any that `learn` takes.

    `queries`, `right` and `wrong` are each a CSV file, or a list of (image, left, top, width, height) or of hits.
    A sixth value names a query, or the query that a mark is for.
    `out` is a CSV for the hits, or a .compfeat for the experiment; `crops` is a folder for their pictures.
    """
    job, boxes = as_job(job), {"example": queries, "right_hit": right, "wrong_hit": wrong}
    for name, given in boxes.items():
        if places := as_boxes(given):
            settings[name] = (*places, *settings.get(name, ()))
    experiment = start(images, [FIND.name], settings, job)
    if not (run := experiment.run).settings.example:
        raise CompfeatError("There is nothing to look for: list boxes in a CSV file, and name it with --queries.")
    files = [each for each in boxes.values() if isinstance(each, str | os.PathLike)]
    guard, target = Guard(experiment.runs, force=force, inputs=files), None if out is None else as_path(out, "out")
    table = target if target and not is_experiment(target) else None
    if table:
        check_suffix(table, [".csv", SUFFIX])
        guard.check(table, table_output(FIND.name, COLUMNS))
    destination = Destination.of(None if table else target, force, experiment)
    if destination:
        destination.check_nothing_is_lost(experiment, [FIND.name], job)
    if not run.results and "kind" not in settings and run.settings.kind == Settings().kind and holds_pages(run, job):
        run = run.changed(kind="handwriting", **settings)  # even print, since this preset reduces pages least
    run = run.compute(IMAGES.name, job=job)
    for place in (*run.settings.example, *run.settings.right_hit, *run.settings.wrong_hit):
        locate_box(run.corpus, split_name(place)[0])  # refuses a box that is on none of the images
    run = compute_and_save(experiment.with_run(run), [FIND.name], destination, job)
    if table:
        write_sheet(_table(run), table, None, guard, FIND.name)
    if crops is not None:
        write_crops(run, hit_occurrences(run), as_path(crops, "crops"), guard, job)
    return list(run.hits.rows(run.corpus))
