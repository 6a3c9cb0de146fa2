"""The verbs that read a book: teach its vocabulary, add pages, and write its text."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from compfeat_core.api.arguments import as_experiment, as_job, as_path, as_run, of_type
from compfeat_core.api.learn import PRINTS_RUN, learn, run_json
from compfeat_core.api.number_lists import ENTRY, Numbers, as_number_groups, number_list, parse_numbers
from compfeat_core.api.saving import Destination
from compfeat_core.api.verbs import Argument, Call, Force, OptionalPath, Paths, SaveAgain, Saved, verb
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.runs import new_run
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.outputs import Guard, check_suffix
from compfeat_core.io.tables import read_text
from compfeat_core.pipeline import Option, Run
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

PIXEL = Option(0, "A block's place or size", "", high=2**30)
PIECE = Option(0, "A piece's number", "", high=2**40)
NOT_PLAIN = re.compile(r"\0|\A\W*(%PDF|\{\\rtf|<\?xml|<!doctype|<html)", re.IGNORECASE)
"""What shows a word processor's file, a PDF or markup."""


def _parse_pair(example: str, text: str) -> tuple[int, str]:
    number, equals, words = text.partition("=")
    if not (equals and number.isdecimal()):
        raise ValueError(f"{text} is not {example}")
    return int(number), words


_parse_naming = partial(_parse_pair, "an id and a name, such as 12=e")
_parse_correction = partial(_parse_pair, "a line's number and its text, such as 3=In the beginning")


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
    return (kind, *parse_numbers(box)) if box else (kind,)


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
    split: Annotated[Numbers, number_list("set each apart from its variants; one that has none is cut in two")] = (),
    split_pieces: Annotated[Numbers, number_list("make a new entry of these: the CSV's column `piece`", "PIECES")] = (),
    merge: Annotated[Numbers, number_list("list these entries under the first")] = (),
    names: Annotated[Mapping[int, str] | list[tuple[int, str]] | None, NAMES] = None,
    reject: Annotated[Numbers, number_list("leave these entries out of the occurrences and the text")] = (),
    reject_pieces: Annotated[Numbers, number_list("leave these occurrences out", "PIECES")] = (),
    restore: Annotated[Numbers, number_list("take rejected entries back")] = (),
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
    for entries in as_number_groups(split, ENTRY):
        alphabet = edits.split(alphabet, entries)
    for pieces in as_number_groups(split_pieces, PIECE):
        alphabet = edits.split_off(alphabet, pieces)
    for entries in as_number_groups(merge, ENTRY):
        alphabet = edits.merge_letters(alphabet, entries)
    try:
        names = dict(names or {})
    except (TypeError, ValueError):
        raise CompfeatError("`names` must be a dict from ids to names, such as {12: 'e'}.") from None
    given = {ENTRY.checked(entry): of_type(str, name, "names[…]") for entry, name in names.items()}
    spread = [([v for v in alphabet.variants_of(entry) if v == entry or v not in given], entry) for entry in given]
    for group, entry in spread:  # a variant's own name wins
        alphabet = edits.name_letters(alphabet, group, given[entry])
    for entries in as_number_groups(reject, ENTRY):
        alphabet = edits.reject_letters(alphabet, entries)
    for pieces in as_number_groups(reject_pieces, PIECE):
        alphabet = edits.reject_pieces(alphabet, pieces)
    for entries in as_number_groups(restore, ENTRY):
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
