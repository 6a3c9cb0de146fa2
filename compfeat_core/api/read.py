"""The verbs that list occurrences, curate a vocabulary and read with it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run, of_type
from compfeat_core.api.learn import run_json
from compfeat_core.api.saving import Destination
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, SaveAgain, Saved, verb
from compfeat_core.compositions.occurrences import selected_occurrences
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.concordance.files import BOXES, write_boxes, write_crops
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import chosen_image
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import table_output
from compfeat_core.parts.occurrences import part_occurrences
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data, Run
from compfeat_core.pipeline.options import Option
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim
from compfeat_core.tasks.read.curation import edits
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text import export
from compfeat_core.text import format_count

Numbers = int | Iterable[int] | Iterable[list[int]]
ENTRY = Option(0, "An entry's id", "", high=2**31)
PIECE = Option(0, "A piece's number", "", high=2**40)


def _parse_numbers(text: str) -> list[int]:
    if not all(word.strip().isdecimal() for word in text.split(",")):
        raise ValueError(f"{text} is not a whole number, or several with commas between")
    return [int(word) for word in text.split(",")]


def _parse_naming(text: str) -> tuple[int, str]:
    entry, equals, name = text.partition("=")
    if not (equals and entry.isdecimal()):
        raise ValueError(f"{text} is not an id and a name, such as 12=e")
    return int(entry), name


def _listing(help: str, metavar: str = "IDS") -> Argument:
    return Argument(help, metavar, parse=_parse_numbers, many=True)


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
    entry: Annotated[Numbers, _listing("letters, or parts; default: every letter, or every whole")] = (),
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
    entries = [number for group in _groups(entry, ENTRY) for number in group]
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
        found = VOCABULARY.alphabet(run).occurrences(run.corpus, job, entries or None)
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


def _curated_text(call: Call) -> str:
    before, alphabet = VOCABULARY.alphabet(call.arguments["run"].run), VOCABULARY.alphabet(call.run)
    new = [
        f"Entry {entry} is new: {format_count(int(alphabet.counts[entry]), 'occurrence')}, "
        f"from entry {alphabet.origins[entry]}."
        for entry in range(len(before), len(alphabet))
    ]
    return "\n".join([*new, alphabet.progress()])


NAMES = Argument("name an entry and its variants; may be repeated", "ID=TEXT", "--name", _parse_naming, many=True)


@verb(
    "curate", Aim.READ, "name, merge, split or reject a saved vocabulary's letters", text=_curated_text, json=run_json
)
def curate(
    run: Saved,
    *,
    split: Annotated[Numbers, _listing("set each apart from its variants; one that has none is cut in two")] = (),
    split_pieces: Annotated[Numbers, _listing("make a new entry of these: the CSV's column `piece`", "PIECES")] = (),
    merge: Annotated[Numbers, _listing("list these entries under the first")] = (),
    names: Annotated[Mapping[int, str] | list[tuple[int, str]] | None, NAMES] = None,
    reject: Annotated[Numbers, _listing("leave these entries out of the occurrences and the text")] = (),
    reject_pieces: Annotated[Numbers, _listing("leave these occurrences out", "PIECES")] = (),
    restore: Annotated[Numbers, _listing("take rejected entries back")] = (),
    out: SaveAgain = None,
    force: Force = False,
    job: Job | None = None,
) -> Run:
    """The run with its vocabulary's letters so changed, in the order of these arguments; also saved to `out`, if given.

    Each edit takes an id or a list of ids; a list of such lists makes it several times.
    """
    experiment, run, job = as_experiment(run), as_run(run), as_job(job)
    alphabet, corpus = VOCABULARY.alphabet(run), run.corpus
    for entries in _groups(split, ENTRY):
        alphabet = edits.split(alphabet, corpus, entries)
    for pieces in _groups(split_pieces, PIECE):
        alphabet = edits.split_off(alphabet, corpus, pieces)
    for entries in _groups(merge, ENTRY):
        alphabet = edits.merge_letters(alphabet, corpus, entries)
    try:
        names = dict(names or {})
    except (TypeError, ValueError):
        raise CompfeatError("`names` must be a dict from ids to names, such as {12: 'e'}.") from None
    given = {ENTRY.checked(entry): of_type(str, name, "names[…]") for entry, name in names.items()}
    spread = [([v for v in alphabet.variants_of(entry) if v == entry or v not in given], entry) for entry in given]
    for group, entry in spread:  # a variant's own name wins
        alphabet = edits.name_letters(alphabet, corpus, group, given[entry])
    for entries in _groups(reject, ENTRY):
        alphabet = edits.reject_letters(alphabet, corpus, entries)
    for pieces in _groups(reject_pieces, PIECE):
        alphabet = edits.reject_pieces(alphabet, corpus, pieces)
    for entries in _groups(restore, ENTRY):
        alphabet = edits.reject_letters(alphabet, corpus, entries, out=False)
    job.on_partial(run := VOCABULARY.with_alphabet(run, alphabet))
    if destination := Destination.of(out, force, experiment):
        destination.check(experiment.with_run(run))
        destination.save(experiment.with_run(run), job)
    return run


@verb(
    "transcribe",
    Aim.READ,
    "read the pages with the names of their letters",
    text=lambda call: f"Wrote {call.arguments['out']}." if "out" in call.arguments else call.result,
)
def transcribe(
    run: Saved,
    *,
    image: Annotated[int | None, Argument("only the page with this number", "N", parse=int)] = None,
    out: Annotated[OptionalPath, Argument("a .txt file, or .xml for ALTO (default: print the text)", "FILE")] = None,
    force: Force = False,
    job: Job | None = None,
) -> str:
    """The text of every page, or of the one with that number. `out` is a .txt to write, or an .xml for ALTO."""
    runs, run, job = as_experiment(run).runs, as_run(run), as_job(job)
    alphabet, images = VOCABULARY.alphabet(run), list(range(len(run.corpus)))
    if image is not None:
        images = [chosen_image(Request(run, FigureSettings().changed(image=image)))]
    warn_if_stale(run, job, lambda stage: stage is VOCABULARY)
    if out is not None:
        check_suffix(path := as_path(out, "out"), export.SUFFIXES)
        export.write_text(run, alphabet, images, path, Guard(runs, force=force), job)
    read = export.plain_text(alphabet, images, job)
    if export.UNNAMED in read:
        job.on_warning(f"A letter without a name reads as {export.UNNAMED}. {alphabet.progress()}")
    return read


def _groups(given: Any, option: Option) -> list[list[int]]:
    """The lists of numbers, none of them empty, in a number, a list of numbers or a list of such lists."""

    def as_list(value: Any) -> list[Any]:
        return list(value) if np.iterable(value) and not isinstance(value, str) else [value] * (value is not None)

    items = as_list(given)
    groups = items if all(isinstance(item, list | tuple) for item in items) else [items]
    return [[option.checked(number) for number in group] for group in groups if group]
