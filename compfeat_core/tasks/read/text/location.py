"""Find where typed lines stand among the marks, by expectation-maximization of what each entry reads as."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.letters.kmeans import apply_metric, distances
from compfeat_core.tasks.read.text.fonts import font_samples
from compfeat_core.tasks.read.text.kernels import align_marks
from compfeat_core.tasks.read.text.script import visual_signs
from compfeat_core.tasks.read.text.transcript import breaks_between
from compfeat_core.tasks.read.vocabulary import LETTER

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
    trust: np.ndarray
    """(c,) the chance that such a mark reads so."""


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
    owners, breaks = (
        alphabet.owners,
        {id(own): breaks_between(alphabet.marks[own]) for each in stretches for own in each},
    )
    counts, found, choices = np.zeros_like(prior), list[Placement](), [list(each) for each in stretches]
    for done in range(ROUNDS):
        job.report("Finding the typed lines", done, ROUNDS)
        before, found = found, []
        for line, (own, (_, gaps)) in enumerate(zip(codes, typed, strict=True)):
            job.check()
            others = counts - _count(own, before[line], owners, prior) if before else counts
            chances = (others + PRIOR_COUNT * prior) / (others.sum(axis=0) + PRIOR_COUNT)
            odds = np.log(0.9 * chances / usual[:, None] + 0.1).astype(np.float32)
            tried = [align_marks(owners[each], breaks[id(each)], own, gaps, odds, BREAK_ODDS) for each in choices[line]]
            best = np.argsort([-score for score, _ in tried], kind="stable")[: max(MAX_PAGES_TRIED, len(tried) // 4)]
            (score, places), choices[line] = tried[best[0]], [choices[line][each] for each in best]
            marks = np.append(choices[line][0], -1)[places]
            found.append(Placement(score, marks, chances[own, owners[marks]] * (marks >= 0)))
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
        centres, letters = (
            apply_metric(model.centres, model.metric),
            np.flatnonzero(np.array(alphabet.vocabulary.kinds) == LETTER),
        )
        apart = np.array(
            [distances(apply_metric(x @ model.axes, model.metric), centres).min(axis=0) for x in samples.values()]
        )
        likeness, shares = np.exp((apart.min(axis=0) - apart) / TEMPERATURE), usual[list(samples)]
        odds[np.array([*samples])[:, None], letters] = UNLIKE + (1 - UNLIKE) * likeness * shares.sum() / (
            shares @ likeness
        )
    chances = odds[:, alphabet.origins] * usual[:, None]
    named = np.array(signs, object)[:, None] == alphabet.names
    return np.where(alphabet.names != "", 0.3 * chances + 0.7 * named, chances)
