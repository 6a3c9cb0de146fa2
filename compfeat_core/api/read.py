"""The verbs that list occurrences, curate a vocabulary and read with it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run, of_type
from compfeat_core.api.learn import PRINTS_RUN, learn, run_json
from compfeat_core.api.saving import Destination
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, Paths, SaveAgain, Saved, verb
from compfeat_core.compositions.figures.gallery import selected_occurrences
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.concordance.files import BOXES, write_boxes, write_crops
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.runs import new_run
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import read_text, table_output
from compfeat_core.parts.occurrences import part_occurrences
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data, Option, Run
from compfeat_core.presentation import Aim, FigureSettings, Request
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation import edits
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.page.blocks import Block, BlockKind
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text import export, proofreading
from compfeat_core.tasks.read.text.transcript import page_lines
from compfeat_core.text import format_count

Numbers = int | Iterable[int] | Iterable[list[int]]
ENTRY = Option(0, "An entry's id", "", high=2**31)
PIXEL = Option(0, "A block's place or size", "", high=2**30)
PIECE = Option(0, "A piece's number", "", high=2**40)
NOT_PLAIN = re.compile(r"\0|\A\W*(%PDF|\{\\rtf|<\?xml|<!doctype|<html)", re.IGNORECASE)
"""What shows a word processor's file, a PDF or markup."""


def _parse_numbers(text: str) -> list[int]:
    if not all(word.strip().isdecimal() for word in text.split(",")):
        raise ValueError(f"{text} is not a whole number, or several with commas between")
    return [int(word) for word in text.split(",")]


def _parse_pair(example: str, text: str) -> tuple[int, str]:
    number, equals, words = text.partition("=")
    if not (equals and number.isdecimal()):
        raise ValueError(f"{text} is not {example}")
    return int(number), words


_parse_naming = partial(_parse_pair, "an id and a name, such as 12=e")
_parse_correction = partial(_parse_pair, "a line's number and its text, such as 3=In the beginning")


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


def _curated_text(call: Call) -> str:
    before, alphabet = VOCABULARY.alphabet(call.arguments["run"].run), VOCABULARY.alphabet(call.run)
    new = [
        f"Entry {entry} is new: {format_count(int(alphabet.counts[entry]), 'occurrence')}, "
        f"from entry {alphabet.origins[entry]}."
        for entry in range(len(before), len(alphabet))
    ]
    if "text" in call.arguments and (line := proofreading.most_instructive_line(alphabet)):
        number = 1 + sum(bool(each.text) for each in page_lines(alphabet, line.image)[: line.number])
        new.append(f"Line {number} of page {line.image + 1} would teach most. It now reads: {line.text}")
    return "\n".join([alphabet.progress(), *new] if "text" in call.arguments else [*new, alphabet.progress()])


def _parse_block(text: str) -> tuple[Any, ...]:
    kind, _, box = text.partition(",")
    return (kind, *_parse_numbers(box)) if box else (kind,)


def _page(run: Run, image: int | None, needed_by: str = "") -> list[int]:
    """The image with that number, or every image."""
    if image is not None:
        return [chosen_image(Request(run, FigureSettings().changed(image=image)))]
    if needed_by and len(run.corpus) > 1:
        raise CompfeatError(f"Say which page the {needed_by} are for, with --image.")
    return list(range(len(run.corpus)))


def _blocks(given: Iterable[Sequence[Any]]) -> list[Block]:
    blocks, kinds = list[Block](), {kind.name.lower(): kind for kind in BlockKind}
    for block in given:
        if block in (("auto",), "auto"):
            continue
        if not (isinstance(block, list | tuple) and len(block) == 5 and block[0] in kinds):
            raise CompfeatError(
                f"A block is one of {', '.join(kinds)}, with its left, top, width and height: not {block!r}."
            )
        left, top, width, height = map(PIXEL.checked, block[1:])
        blocks.append((kinds[block[0]], (top, left, height, width)))
    return blocks


def _correct(alphabet: CuratedAlphabet, image: int, corrections: Any, alike: bool) -> CuratedAlphabet:
    try:
        corrections = dict(corrections)
    except (TypeError, ValueError):
        raise CompfeatError("`corrections` must be a dict from lines' numbers to their texts.") from None
    lines = [line.number for line in page_lines(alphabet, image) if line.text]
    for number, text in corrections.items():
        if number not in range(1, len(lines) + 1):
            raise CompfeatError(f"Page {image + 1} has no line {number}: it has {format_count(len(lines), 'line')}.")
        line, text = page_lines(alphabet, image)[lines[number - 1]], of_type(str, text, "corrections[…]")
        others = proofreading.similar_corrections(alphabet, line, text) if alike else []
        alphabet = proofreading.state_passages(proofreading.correct_line(alphabet, line, text), others)
    return alphabet


def _typed_text(text: Any) -> str:
    """The lines themselves, or those in the file that they name."""
    if isinstance(text, str) and not (os.path.isfile(text) or text.endswith(".txt")):  # noqa: PTH113 (never raises)
        return text
    typed = read_text(path := as_path(text, "text"))
    if NOT_PLAIN.search(typed):
        raise CompfeatError(f"{path.name} is not plain text: save the typed lines as a .txt file, and give that.")
    return typed


TEXT = Argument("learn to read from these typed lines, or a page", "FILE", parse=Path)
CORRECTIONS = Argument(
    "make a line of --image read so; may be repeated", "LINE=TEXT", "--correct", _parse_correction, many=True
)
BLOCKS = Argument(
    "the blocks of --image in their order, such as text,80,90,700,1200; or auto",
    "KIND,LEFT,TOP,WIDTH,HEIGHT",
    "--block",
    _parse_block,
    many=True,
)
NAMES = Argument("name an entry and its variants; may be repeated", "ID=TEXT", "--name", _parse_naming, many=True)


@verb(
    "curate",
    Aim.READ,
    "teach a saved vocabulary typed lines, correct its text, or mend its letters",
    text=_curated_text,
    json=run_json,
)
def curate(
    run: Saved,
    *,
    text: Annotated[OptionalPath, TEXT] = None,
    image: Annotated[
        int | None, Argument("the page's number (default: find the typed lines' pages)", "N", parse=int)
    ] = None,
    blocks: Annotated[Sequence[Sequence[Any]] | None, BLOCKS] = None,
    corrections: Annotated[Mapping[int, str] | list[tuple[int, str]] | None, CORRECTIONS] = None,
    also_alike: Annotated[bool, Argument("correct the letters that look like a corrected one too")] = False,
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
    """The run with its letters and text so changed; also saved to `out`, if given.

    `text` is typed lines, or the path of a file of them. `blocks` are (kind, left, top, width, height), and
    `corrections` map a line's number to its text: both are for the page `image`. The edits of letters come first, in
    the order of their arguments. Each takes an id or a list of ids; a list of such lists makes it several times.
    """
    experiment, run, job = as_experiment(run), as_run(run), as_job(job)
    run.require_coherent(VOCABULARY.name)
    alphabet = VOCABULARY.alphabet(run)
    for entries in _groups(split, ENTRY):
        alphabet = edits.split(alphabet, entries)
    for pieces in _groups(split_pieces, PIECE):
        alphabet = edits.split_off(alphabet, pieces)
    for entries in _groups(merge, ENTRY):
        alphabet = edits.merge_letters(alphabet, entries)
    try:
        names = dict(names or {})
    except (TypeError, ValueError):
        raise CompfeatError("`names` must be a dict from ids to names, such as {12: 'e'}.") from None
    given = {ENTRY.checked(entry): of_type(str, name, "names[…]") for entry, name in names.items()}
    spread = [([v for v in alphabet.variants_of(entry) if v == entry or v not in given], entry) for entry in given]
    for group, entry in spread:  # a variant's own name wins
        alphabet = edits.name_letters(alphabet, group, given[entry])
    for entries in _groups(reject, ENTRY):
        alphabet = edits.reject_letters(alphabet, entries)
    for pieces in _groups(reject_pieces, PIECE):
        alphabet = edits.reject_pieces(alphabet, pieces)
    for entries in _groups(restore, ENTRY):
        alphabet = edits.reject_letters(alphabet, entries, out=False)
    if blocks is not None:
        alphabet = VOCABULARY.draw_blocks(run, alphabet, _page(run, image, "blocks")[0], _blocks(blocks), job)
    if corrections:
        alphabet = _correct(alphabet, _page(run, image, "corrections")[0], corrections, also_alike)
    if text is not None:
        alphabet = VOCABULARY.type_text(alphabet, _typed_text(text), _page(run, image), job)
    if alphabet.vocabulary.has_unlearned_lines:
        alphabet = VOCABULARY.read(run, alphabet, job)
    job.on_partial(run := VOCABULARY.with_alphabet(run, alphabet))
    if destination := Destination.of(out, force, experiment):
        destination.check(experiment.with_run(run))
        destination.save(experiment.with_run(run), job)
    return run


@verb("add", Aim.READ, "add pages to a saved book, and read them with all that was typed and named", **PRINTS_RUN)
def add_pages(run: Saved, paths: Paths, *, out: SaveAgain = None, force: Force = False, job: Job | None = None) -> Run:
    """The run with the pages at `paths` after its own, and its letters learned again from all; also saved to `out`."""
    experiment = as_experiment(run)
    return learn(experiment.with_run(with_pages(experiment.run, paths)), VOCABULARY.name, out=out, force=force, job=job)


def with_pages(run: Run, paths: Paths) -> Run:
    """The run with more files or folders among its paths, yet to be loaded."""
    if run.arrays or not (added := new_run(paths).paths):
        raise CompfeatError("Pages are added as files or folders, to a book that was opened from such.")
    longer = replace(run, paths=tuple(dict.fromkeys([*run.paths, *added])))
    return longer.mark_for_redo(IMAGES.name) if IMAGES.name in run.results else longer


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
    out: Annotated[
        OptionalPath, Argument("a .txt file, .xml for ALTO, or a searchable .pdf (default: print the text)", "FILE")
    ] = None,
    force: Force = False,
    job: Job | None = None,
) -> str:
    """The text of every page, or of the one with that number. `out` is a .txt, an .xml for ALTO or a .pdf to write."""
    runs, run, job = as_experiment(run).runs, as_run(run), as_job(job)
    run.require_coherent(VOCABULARY.name)
    alphabet, images = VOCABULARY.alphabet(run), _page(run, image)
    if alphabet.vocabulary.has_unlearned_lines:
        alphabet = VOCABULARY.read(run, alphabet, job)
    warn_if_stale(run, job, lambda stage: stage is VOCABULARY)
    if out is not None:
        check_suffix(path := as_path(out, "out"), export.SUFFIXES)
        export.write_text(run, alphabet, images, path, Guard(runs, force=force), job)
    read = export.plain_text(alphabet, images, job)
    if export.UNNAMED in read:
        job.on_warning(f"A letter without a name reads as {export.UNNAMED}. {alphabet.progress()}")
    if omitted := export.left_out(alphabet, images, illegible=True):
        job.on_warning(f"Left out as not text: {omitted}. The tab Blocks shows where.")
    return read


def _groups(given: Any, option: Option) -> list[list[int]]:
    """The lists of numbers, none of them empty, in a number, a list of numbers or a list of such lists."""

    def as_list(value: Any) -> list[Any]:
        return list(value) if np.iterable(value) and not isinstance(value, str) else [value] * (value is not None)

    items = as_list(given)
    groups = items if all(isinstance(item, list | tuple) for item in items) else [items]
    return [[option.checked(number) for number in group] for group in groups if group]
