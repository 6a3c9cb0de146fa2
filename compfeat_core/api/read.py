"""The public functions that list occurrences, curate a vocabulary and read with it. See docs/letters.md."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run, of_type
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.occurrences import selected_occurrences
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import chosen_image
from compfeat_core.io.files import Location
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import table_output
from compfeat_core.occurrences.writing import BOXES, write_boxes, write_crops
from compfeat_core.pipeline import Run
from compfeat_core.pipeline.options import Option
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.read.curating import editing, text
from compfeat_core.tasks.read.stage import VOCABULARY

Numbers = int | Iterable[int]
ENTRY = Option(0, "An entry's id", "", high=2**31)
PIECE = Option(0, "A piece's number", "", high=2**40)


def occurrences(
    run: Run | Experiment,
    *,
    select: str | Iterable[str] = (),
    entry: Numbers = (),
    sort: str = "page",
    min_strength: float = 0.5,
    all_alignments: bool = False,
    out: Location | None = None,
    crops: Location | None = None,
    force: bool = False,
    job: Job | None = None,
) -> dict[str, np.ndarray]:
    """The columns of `compfeat occurrences`: where compositions such as "4:7", or entries, lie on the source images.

    With neither, every piece of ink under its letter. `out` is a CSV to write, and `crops` a folder.
    """
    runs, run, job, entries = as_experiment(run).runs, as_run(run), as_job(job), _numbers(entry, ENTRY)
    focus = FigureSettings().changed(select=select, sort=sort, min_strength=min_strength, all_alignments=all_alignments)
    if focus.select and entries:
        raise CompfeatError("Choose compositions or entries, but not both.")
    if not {LEVELS.name, VOCABULARY.name} & run.results.keys():
        raise CompfeatError(f"{run.name} has neither compositions nor a vocabulary: run one of them first.")
    table, folder = None if out is None else as_path(out, "out"), None if crops is None else as_path(crops, "crops")
    guard = Guard(runs, force=force)
    if table:
        check_suffix(table, [".csv"])
        guard.check(table, table_output(BOXES))
    of_letters = bool(entries) or (not focus.select and VOCABULARY.name in run.results)
    if of_letters:
        found = VOCABULARY.alphabet(run).occurrences(run.corpus, job, entries or None)
    else:
        _, found = selected_occurrences(Findings(run), Request(run, focus, job=job))
    warn_if_stale(run, job, lambda stage: stage is (VOCABULARY if of_letters else LEVELS))
    found = found.sorted(focus.sort)
    if folder:
        write_crops(run, found, folder, guard, job)
    if table:
        write_boxes(run, found, table, guard, job)
    return found.columns(run.corpus)


def curate(
    run: Run,
    *,
    split: Numbers = (),
    split_pieces: Numbers = (),
    merge: Numbers = (),
    names: Mapping[int, str] | None = None,
    reject: Numbers = (),
    reject_pieces: Numbers = (),
    restore: Numbers = (),
) -> Run:
    """The run with its vocabulary's letters so changed, in the order of these arguments."""
    run = as_run(run)
    alphabet, corpus = VOCABULARY.alphabet(run), run.corpus
    alphabet = editing.split(alphabet, corpus, _numbers(split, ENTRY))
    if pieces := _numbers(split_pieces, PIECE):
        alphabet = editing.split_off(alphabet, corpus, pieces)
    if entries := _numbers(merge, ENTRY):
        alphabet = editing.merged(alphabet, corpus, entries)
    if not isinstance(names, Mapping | None):
        raise CompfeatError("`names` must be a dict from ids to names, such as {12: 'e'}.")
    given = {ENTRY.checked(entry): of_type(str, name, "names[…]") for entry, name in (names or {}).items()}
    spread = [([v for v in alphabet.variants_of(entry) if v == entry or v not in given], entry) for entry in given]
    for group, entry in spread:  # a variant's own name wins
        alphabet = editing.named(alphabet, corpus, group, given[entry])
    alphabet = editing.rejected(alphabet, corpus, _numbers(reject, ENTRY))
    if pieces := _numbers(reject_pieces, PIECE):
        alphabet = editing.rejected_pieces(alphabet, corpus, pieces)
    alphabet = editing.rejected(alphabet, corpus, _numbers(restore, ENTRY), out=False)
    return VOCABULARY.with_alphabet(run, alphabet)


def transcribe(
    run: Run | Experiment,
    *,
    image: int | None = None,
    out: Location | None = None,
    force: bool = False,
    job: Job | None = None,
) -> str:
    """The text of every page, or of the one with that number. `out` is a .txt to write, or an .xml for ALTO."""
    runs, run, job = as_experiment(run).runs, as_run(run), as_job(job)
    alphabet, images = VOCABULARY.alphabet(run), list(range(len(run.corpus)))
    if image is not None:
        images = [chosen_image(Request(run, FigureSettings().changed(image=image)))]
    warn_if_stale(run, job, lambda stage: stage is VOCABULARY)
    if out is not None:
        check_suffix(path := as_path(out, "out"), text.SUFFIXES)
        text.write_text(run, alphabet, images, path, Guard(runs, force=force), job)
    read = text.plain_text(alphabet, images, job)
    if text.UNNAMED in read:
        job.on_warning(f"A letter without a name reads as {text.UNNAMED}. {alphabet.progress()}")
    return read


def _numbers(given: Any, option: Option) -> list[int]:
    several = np.iterable(given) and not isinstance(given, str)
    return [option.checked(number) for number in (given if several else [] if given is None else [given])]
