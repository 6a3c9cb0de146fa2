"""The verb that lists where wholes, compositions or letters lie on the source images."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import numpy as np

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run
from compfeat_core.api.number_lists import ENTRY, Numbers, as_number_groups, number_list
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, Saved, verb
from compfeat_core.compositions.figures.gallery import selected_occurrences
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.concordance.files import BOXES, write_boxes, write_crops
from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import table_output
from compfeat_core.parts.occurrences import part_occurrences
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data
from compfeat_core.presentation import Aim, FigureSettings, Request
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.text import format_count


def _counts(call: Call) -> dict[str, dict[str, int]]:
    """The occurrences in each image, and in each group."""
    names = {"image": call.run.corpus.names, "group": call.run.corpus.group_names}
    return {key: dict.fromkeys(each, 0) | Counter(call.result[key]) for key, each in names.items()}


def _counts_text(call: Call) -> str:
    lines = [format_count(len(call.result["image"]), "occurrence")]
    for key, counts in _counts(call).items():
        if len(counts) > 1 and any(counts.values()):
            lines += [f"\nBy {key}:", *(f"{count:>9,}  {name}" for name, count in counts.items() if count)]
    return "\n".join(lines)


def _counts_json(call: Call) -> Data:
    listed = {f"{key}s": [{"name": x, "count": n} for x, n in counts.items()] for key, counts in _counts(call).items()}
    return {"count": len(call.result["image"])} | listed


@verb(
    "occurrences",
    Aim.READ,
    "list where wholes, compositions or letters lie on the source images",
    text=_counts_text,
    json=_counts_json,
    view=FigureSettings,
    settings=lambda: ["select", "sort", "min_strength", "all_alignments"],
    cluster=True,
)
def occurrences(
    run: Saved,
    *,
    select: str | Iterable[str] = (),
    entry: Annotated[Numbers, number_list("letters, or parts; default: every letter, or every whole")] = (),
    sort: str = "page",
    min_strength: float = 0.5,
    all_alignments: bool = False,
    out: Annotated[OptionalPath, Argument("write their boxes here", "FILE.csv")] = None,
    crops: Annotated[OptionalPath, Argument("write each here, cut from its source", "FOLDER")] = None,
    force: Force = False,
    job: Job | None = None,
) -> dict[str, np.ndarray]:
    """The columns of `compfeat occurrences`: where compositions such as "4:7", or entries, lie on the source images.

    Entries are a vocabulary's, or else the ids of parts. With neither: every piece of ink under its letter, or else
    every whole. `out` is a CSV to write, and `crops` a folder.
    """
    runs, run, job = as_experiment(run).runs, as_run(run), as_job(job)
    entries = [number for group in as_number_groups(entry, ENTRY) for number in group]
    focus = FigureSettings().changed(select=select, sort=sort, min_strength=min_strength, all_alignments=all_alignments)
    if focus.select and entries:
        raise CompfeatError("Choose compositions or entries, but not both.")
    if not {LEVELS.name, VOCABULARY.name, PARTS.name} & run.results.keys():
        raise CompfeatError(f"{run.name} has neither compositions nor a vocabulary nor parts: run one of them first.")
    table, folder = None if out is None else as_path(out, "out"), None if crops is None else as_path(crops, "crops")
    guard = Guard(runs, force=force)
    if table:
        check_suffix(table, [".csv"])
        guard.check(table, table_output(BOXES))
    learned = [stage for stage in (VOCABULARY, PARTS) if stage.name in run.results and not focus.select]
    source = next(iter(learned), VOCABULARY if entries else LEVELS)
    if source is VOCABULARY:
        run.require_coherent(VOCABULARY.name)
        found = VOCABULARY.alphabet(run).occurrences(job, entries or None)
    elif source is PARTS:
        run.require_coherent(PARTS.name)
        found = part_occurrences(run, entries, job)
    else:
        _, found = selected_occurrences(SearchResult(run), Request(run, focus, job=job))
    warn_if_stale(run, job, lambda stage: stage is source)
    found = found.sorted(focus.sort)
    if folder:
        write_crops(run, found, folder, guard, job)
    if table:
        write_boxes(run, found, table, guard, job)
    return found.columns(run.corpus)
