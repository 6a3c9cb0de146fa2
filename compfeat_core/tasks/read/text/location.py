"""Find where typed lines stand among the marks, by expectation-maximization of what each entry reads as."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.letters.kmeans import apply_metric, distances
from compfeat_core.tasks.read.page.blocks import bounds
from compfeat_core.tasks.read.script import graphemes, reorder, visual_signs
from compfeat_core.tasks.read.statements import Passage
from compfeat_core.tasks.read.text.fonts import font_samples
from compfeat_core.tasks.read.text.kernels import align_marks
from compfeat_core.tasks.read.text.transcript import breaks_between
from compfeat_core.tasks.read.vocabulary import BOX, LETTER, LINE

MIN_SCORE = 9.0
"""The log odds at which a typed line is found, beside those for each character. A short one needs its neighbours."""
FEW_SIGNS, MIN_SCORE_EACH = (50, 150, 1000), (0.5, 0.9, 1.6)
"""The more is typed, the better any text of the same language fits somewhere, and the true one fits better still."""
NEIGHBOURS = 5
MAX_LINE, MAX_SEARCH = 120, 50_000
"""The most characters that are aligned at once, and the most lines times pages."""
OVERHANG = 12
"""A line runs off its page if few of so many characters at one end have a mark."""
ROUNDS = 5
BREAK_ODDS = np.array([[0.1, -1.0, -3], [-1.5, 1.3, 0.5], [-3, -1, 2.5]], np.float32)
"""Log odds of a typed break (rows) at one on the page (columns): none, a space or a line's end."""
TEMPERATURE = 0.04
UNLIKE = 0.25
"""The chance that a book's letter is not like the fonts'."""
PRIOR_COUNT = 1.5
MAX_PAGES_TRIED = 3
"""For each line after the first round, beside the pages of the lines next to it."""


class Placement(NamedTuple):
    score: float
    """Log odds against chance, with no help from the line's own letters."""
    marks: np.ndarray
    """(c,) the mark under each character from the left, or −1."""


def locate_text(alphabet: CuratedAlphabet, text: str, images: Sequence[int], job: Job) -> list[Passage]:
    """Where typed `text` stands on these pages, line by line of the print. Warns of lines that are not found."""
    paragraphs = [_wrap("".join(graphemes(line))) for line in text.splitlines()]
    if not (lines := [line for paragraph in paragraphs for line in paragraph]):
        raise CompfeatError("The text is empty: type one line of the pages or more.")
    pages = [own for image in images if len(own := alphabet.pieces_on(image))]
    if len(lines) * len(pages) > MAX_SEARCH:
        most = MAX_SEARCH // len(pages)
        raise CompfeatError(f"That is too much text to look for: give at most {most:,} lines, or name their page.")
    if not (placed := _find_lines(alphabet, lines, pages, job) if pages else {}):
        raise CompfeatError(
            "That text was not found on the pages. Type whole lines as they are printed, and more of them."
        )
    if lost := [text[:60] for line, text in enumerate(lines) if line not in placed]:
        job.on_warning(f"{len(lost):,} of the {len(lines):,} typed lines could not be found, such as “{lost[0]}”.")
    firsts, groups = set(accumulate(map(len, paragraphs), initial=0)), list[list[int]]()
    for line in sorted(placed):  # the parts of a paragraph are joined again where they follow one another
        if line in firsts or line - 1 not in placed or not _follows(alphabet, placed[line - 1], placed[line]):
            groups.append([])
        groups[-1].append(line)
    joined = ((" ".join(lines[at] for at in group), np.concatenate([placed[at] for at in group])) for group in groups)
    return sorted((each for own in joined for each in _passages(alphabet, *own)), key=lambda x: (x.image, x.box))


def _wrap(paragraph: str) -> list[str]:
    """In parts of like length."""
    width = MAX_LINE if len(paragraph) <= MAX_LINE else len(paragraph) // (len(paragraph) // MAX_LINE + 1) + 10
    return textwrap.wrap(paragraph, width, break_on_hyphens=False)


def _follows(alphabet: CuratedAlphabet, before: np.ndarray, marks: np.ndarray) -> bool:
    last, first = before.max(), marks[marks >= 0].min()
    return bool(abs(first - last) < OVERHANG / 2 and alphabet.images[first] == alphabet.images[last])


def _find_lines(
    alphabet: CuratedAlphabet, lines: list[str], pages: list[np.ndarray], job: Job
) -> dict[int, np.ndarray]:
    """By their numbers, the marks (c,) of those `lines` that are surely on one of `pages`."""
    taken, placed = np.zeros(len(alphabet.marks), bool), dict[int, np.ndarray]()

    def take(line: int, marks: np.ndarray) -> None:
        overhangs = any((end < 0).sum() > 0.6 * OVERHANG for end in (marks[:OVERHANG], marks[-OVERHANG:]))
        if marks.max() >= 0 and not overhangs and taken[_span(marks)].mean() < 0.3:
            taken[_span(marks)], placed[line] = True, marks

    found = place_lines(alphabet, lines, [pages] * len(lines), job)
    needed = np.interp(sum(len(each.marks) for each in found), FEW_SIGNS, MIN_SCORE_EACH)
    for line, each in sorted(enumerate(found), key=lambda pair: -pair[1].score):
        if each.score > MIN_SCORE + needed * len(each.marks):
            take(line, each.marks)
    if 0 < len(placed) < len(lines):  # a short line or a heading is looked for beside its neighbours
        line_starts = np.flatnonzero(np.diff(alphabet.marks[:, LINE], prepend=-1, append=-1))
        nearest = [_span(placed[min(placed, key=lambda other: abs(other - line))]) for line in range(len(lines))]
        stretches = [[span if line in placed else _beside(alphabet, span, taken)] for line, span in enumerate(nearest)]
        for line, each in enumerate(place_lines(alphabet, lines, stretches, job)):
            first, last = each.marks[[0, -1]]
            ends = line_starts.searchsorted([first + 2, first - 1, last + 3, last], "right")
            near = any(abs(other - line) <= NEIGHBOURS for other in placed)
            likely = each.score > max(0, needed / 2 * len(each.marks) - MIN_SCORE)
            if line not in placed and near and likely and (ends[0] > ends[1] or ends[2] > ends[3]):
                take(line, each.marks)
    return placed


def _span(marks: np.ndarray) -> np.ndarray:
    """All the marks from the first to the last of `marks` (c,)."""
    return np.arange(marks[marks >= 0].min(), marks.max() + 1)


def _beside(alphabet: CuratedAlphabet, span: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The marks within a few lines of `span` that no typed line has taken."""
    page = alphabet.pieces_on(alphabet.images[span[0]])
    return page[(abs(alphabet.marks[page, LINE] - alphabet.marks[span[0], LINE]) <= NEIGHBOURS) & ~taken[page]]


def _passages(alphabet: CuratedAlphabet, text: str, marks: np.ndarray) -> list[Passage]:
    """One for each printed line that the characters' `marks` (c,) lie in."""
    (signs, gaps), found = visual_signs(text), []
    marks = np.maximum.accumulate(np.where(marks < 0, marks[marks >= 0].min(), marks))
    image, lines = int(alphabet.images[marks[0]]), alphabet.marks[:, LINE]
    page = alphabet.pieces_on(image)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(lines[marks])) + 1, len(marks)]):
        line = page[lines[page] == lines[marks[start]]]
        # A mark or two at the line's end are the rest of a broken letter, or dirt.
        first, last = marks[start], marks[stop - 1]
        own = np.arange(line[0] if first - line[0] < 3 else first, 1 + (line[-1] if line[-1] - last < 3 else last))
        shown = [sign for at in range(start, stop) for sign in [" "] * int(at > start and gaps[at] == 1) + [signs[at]]]
        found.append(
            Passage(image, bounds(alphabet.marks[own, BOX]), "".join(shown[at] for at in reorder(shown)), True)
        )
    return found


def place_lines(
    alphabet: CuratedAlphabet, lines: Sequence[str], stretches: Sequence[list[np.ndarray]], job: Job
) -> list[Placement]:
    """The best place for each of `lines` in any of its `stretches`, which are marks (m,) in reading order."""
    typed = [visual_signs(line) for line in lines]
    signs = sorted({sign for own, _ in typed for sign in own})
    numbers = {sign: number for number, sign in enumerate(signs)}
    codes = [np.array([numbers[sign] for sign in own], np.int64) for own, _ in typed]
    usual = np.bincount(np.concatenate(codes)) + 0.0
    usual = (usual + 3) / (usual.sum() + 3 * max(len(signs), 30))
    prior = _prior(alphabet, signs, usual)
    owners = alphabet.owners
    breaks = {id(own): breaks_between(alphabet.marks[own]) for each in stretches for own in each}
    counts, found, choices = np.zeros_like(prior), list[Placement](), [list(each) for each in stretches]
    for _ in job.track("Finding the typed lines", range(ROUNDS)):
        before, found = found, []
        for line, (own, (_, gaps)) in enumerate(zip(codes, typed, strict=True)):
            job.check()
            others = counts - _count(own, before[line], owners, prior) if before else counts
            chances = (others + PRIOR_COUNT * prior) / (others.sum(axis=0) + PRIOR_COUNT)
            odds = np.log(0.9 * chances / usual[:, None] + 0.1).astype(np.float32)
            tried = [align_marks(owners[each], breaks[id(each)], own, gaps, odds, BREAK_ODDS) for each in choices[line]]
            best = np.argsort([-score for score, _ in tried], kind="stable")[: max(MAX_PAGES_TRIED, len(tried) // 4)]
            (score, places), choices[line] = tried[best[0]], [choices[line][each] for each in best]
            found.append(Placement(score, np.append(choices[line][0], -1)[places]))
        counts = np.sum([_count(own, each, owners, prior) for own, each in zip(codes, found, strict=True)], axis=0)
    return found


def _count(codes: np.ndarray, placement: Placement, owners: np.ndarray, like: np.ndarray) -> np.ndarray:
    counts, paired = np.zeros_like(like), placement.marks >= 0
    np.add.at(counts, (codes[paired], owners[placement.marks[paired]]), 1 if placement.score > 0 else 0.2)
    return counts


def _prior(alphabet: CuratedAlphabet, signs: list[str], usual: np.ndarray) -> np.ndarray:
    """(signs, entries) the chance that each entry reads as each sign: by its name, or else by its likeness to fonts."""
    odds, model = np.ones((len(signs), len(alphabet))), alphabet.vocabulary.typecase
    samples = {row: each[1] for row, sign in enumerate(signs) if (each := font_samples(sign))}
    if model and samples:
        centres = apply_metric(model.centres, model.metric)
        drawn = (apply_metric(each @ model.axes, model.metric) for each in samples.values())
        apart = np.array([distances(each, centres).min(axis=0) for each in drawn])
        likeness, shares = np.exp((apart.min(axis=0) - apart) / TEMPERATURE), usual[list(samples)]
        cells = np.ix_(list(samples), np.array(alphabet.vocabulary.kinds) == LETTER)
        odds[cells] = UNLIKE + (1 - UNLIKE) * likeness * shares.sum() / (shares @ likeness)
    chances = odds[:, alphabet.origins] * usual[:, None]
    named = np.array(signs, object)[:, None] == alphabet.names
    return np.where(alphabet.names != "", 0.3 * chances + 0.7 * named, chances)
