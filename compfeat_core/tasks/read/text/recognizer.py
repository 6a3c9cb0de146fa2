"""Learn to read from typed lines, and read a page.

The typed characters are dealt out to runs of ink, and a classifier learns from those, from fonts, and from the runs
that are no letter. It then reads other pages with the help of the text's trigrams, and learns from what it is sure of.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.page.blocks import in_line
from compfeat_core.tasks.read.script import UNNAMED, graphemes, visual_signs
from compfeat_core.tasks.read.text import kernels
from compfeat_core.tasks.read.text.candidates import CONTEXT, CandidateRuns, Examples
from compfeat_core.tasks.read.text.classifier import Layers, initial_layers, log_probabilities, train
from compfeat_core.tasks.read.text.fonts import font_samples, repertoire
from compfeat_core.tasks.read.text.language import LONGEST, trigram_model
from compfeat_core.tasks.read.text.spaces import USUAL, fit_spacing, space_features
from compfeat_core.tasks.read.vocabulary import FULL_FIT, Recognizer

STEPS = 200, 200, 300
"""Of training, in each round."""
SURE = 0.7
"""A glyph that was read with this probability is learned from."""
SHARES = {"typed": 0.27, "read": 0.18, "fonts": 0.3, "no letter": 0.25}
"""Of the examples in a batch."""
LANGUAGE_WEIGHT = 0.6
NO_LETTER_WEIGHT = 0.55
GLYPH = -1.5
"""Log odds of any glyph, lest an m be read as two letters."""
CHOICES = 4
SLIP, MISSED, NEW_LIGATURE = -8.0, -13.0, -9.0
"""Log odds that ink is not what was typed for it, that a typed character has no ink, and that two share their ink."""
PLAIN = 0.97
GUESS = 0.8
"""The most that a character which was never typed is trusted."""
STRAY = 1.0
"""A dot that begins a line this far before its first word is dirt."""
DASHES = "-", "¬", "–", "—"


class TypedLine(NamedTuple):
    page: CandidateRuns
    box: Sequence[int]
    text: str


def learn_recognizer(
    lines: Sequence[TypedLine],
    seeds: list[Examples],
    others: Sequence[CandidateRuns],
    given: Recognizer | None,
    job: Job,
) -> Recognizer:
    """Learn from typed `lines`, and from the `others` pages as it comes to read them.

    `seeds` are first guesses at the characters of some runs, and `given` was learned from other pages of the book.
    """
    typed = "\n".join(filter(None, [given.typed if given else "", *map(_visual_text, lines)]))
    labels = tuple(dict.fromkeys(["", *sorted({*graphemes(typed)} - {" ", UNNAMED}), *repertoire(typed)]))
    random, known, read = np.random.default_rng(0), seeds, list[Examples]()
    untrained = Recognizer(labels, initial_layers(lines[0].page.features.shape[1], len(labels), random), USUAL, typed)
    recognizer = replace(given, typed=typed) if given else untrained
    for steps in job.track("Learning from the typed lines", STEPS):
        if recognizer is not untrained:
            known = [_align(recognizer, line) for line in lines]
            read = [_sure(recognizer, page, known) for page in others]
        added = sorted({text for each in known for text in each.texts} - set(recognizer.labels))
        labels, layers = (*recognizer.labels, *added), recognizer.layers
        layers = (*layers[:2], np.pad(layers[2], ((0, 0), (0, len(added)))), np.pad(layers[3], (0, len(added))))
        layers = train(layers, *_training_set(labels, known, read, random), steps, random, job)
        recognizer = replace(recognizer, labels=labels, layers=layers)
    return replace(recognizer, spacing=fit_spacing(labels, known))


def read_page(recognizer: Recognizer, page: CandidateRuns) -> np.ndarray:
    """(g, 8) rows of `Reading.glyphs`."""
    runs, labels, chances = _decode(recognizer, page)
    texts, gaps = np.array(recognizer.labels)[labels], page.gaps_before(runs)
    dashes = np.isin(texts, DASHES)  # a long one is cut into several
    kept = ~(dashes & np.roll(dashes, 1) & (abs(gaps) < 0.01))
    if "—" in recognizer.labels:
        labels[np.roll(~kept, -1)] = recognizer.labels.index("—")
    begins = np.diff(page.lines[runs], prepend=-1) > 0
    kept &= ~(np.isin(texts, [".", ",", "’", "'"]) & begins & (np.roll(gaps, -1) > STRAY))
    chances[np.array([label not in recognizer.typed for label in recognizer.labels])[labels]] *= GUESS
    runs, labels, chances = runs[kept], labels[kept], chances[kept]
    if not len(runs):
        return np.zeros((0, 8), np.int32)
    spaces = space_features(page, runs, labels, len(recognizer.labels)) @ recognizer.spacing > 0
    return np.column_stack([labels, page.boxes[runs], FULL_FIT * chances, page.lines[runs], spaces]).astype(np.int32)


def _visual_text(line: TypedLine) -> str:
    signs, gaps = visual_signs(line.text)
    return "".join(" " * int(gap == 1) + sign for gap, sign in zip(gaps.tolist(), signs, strict=False))


def _scores(layers: Layers, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(r, classes) twice: log probabilities, and what a reading gains by each."""
    found = log_probabilities(layers, features.astype(np.float32))
    scores = found - NO_LETTER_WEIGHT * found[:, :1].clip(-6) + GLYPH
    scores[:, 0] = kernels.NEVER
    return found, scores


def _decode(recognizer: Recognizer, page: CandidateRuns) -> tuple[np.ndarray, ...]:
    """The runs that read a page best, their labels and their probabilities."""
    found, scores = _scores(recognizer.layers, page.features)
    rows, labels, best = np.arange(len(scores)), [], []
    for _ in range(CHOICES):
        labels.append(scores.argmax(axis=1))
        best.append(scores[rows, labels[-1]])
        scores[rows, labels[-1]] = kernels.NEVER
    choices = np.column_stack(labels), np.column_stack(best)
    spellings, trigrams = trigram_model(recognizer.typed, recognizer.labels)
    runs, chosen = kernels.decode(page.runs, *choices, page.skips, page.breaks, spellings, LANGUAGE_WEIGHT * trigrams).T
    return runs, chosen, np.exp(found[runs, chosen])


def _sure(recognizer: Recognizer, page: CandidateRuns, known: list[Examples]) -> Examples:
    runs, chosen, chances = _decode(recognizer, page)
    typed = [line for each in known if each.page is page for line in page.lines[each.runs[:1]]]
    kept = (chances > SURE) & ~np.isin(page.lines[runs], typed)
    return Examples(page, runs[kept], [recognizer.labels[label] for label in chosen[kept]])


def _align(recognizer: Recognizer, line: TypedLine) -> Examples:
    """The runs that spell a typed line."""
    page, labels, (signs, gaps) = line.page, recognizer.labels, visual_signs(line.text)
    if not (len(own := in_line(page.boxes, page.lines, line.box)) and signs):
        return Examples(page, own[:0], [])
    (found, scores), numbers = _scores(recognizer.layers, page.features[own]), {x: at for at, x in enumerate(labels)}
    widths, odds = np.diff(page.cores[own])[:, 0], np.full((len(own), len(signs), LONGEST), kernels.NEVER, np.float32)
    apart = (gaps[:-1] > 0) | [sign.isupper() or sign.isdigit() for sign in signs]  # these end no ligature
    whole = np.log1p(-np.exp(found[:, :1]).clip(0, 0.99))
    for length in range(1, LONGEST + 1):
        firsts = [at for at in range(len(signs) - length + 1) if not apart[at + 1 : at + length].any()]
        spelt = [numbers.get("".join(signs[at : at + length]), 0) for at in firsts]
        ligature = NEW_LIGATURE + whole - 4 * (length - 2) - 9 * (widths[:, None] < 0.45 * length)
        odds[:, firsts, length - 1] = np.maximum(scores[:, spelt], SLIP + whole if length == 1 else ligature)
    odds += np.where((gaps[:-1] > 0) == (page.breaks[page.runs[own, :1]] > 0), 0, -2)[..., None]
    start, stop = page.runs[own, 0].min(), page.runs[own, 1].max()
    rows, firsts, lengths = kernels.align_runs(page.runs[own] - start, odds, page.skips[start:stop], MISSED).T
    texts = ["".join(signs[at : at + length]) for at, length in zip(firsts, lengths, strict=True)]
    # Ink that plainly is one character is no new ligature: more was typed than is printed.
    padded = (lengths > 1) & (found[rows, 1:].max(axis=1) > np.log(PLAIN))
    kept = [at for at, text in enumerate(texts) if UNNAMED not in text and (text in numbers or not padded[at])]
    return Examples(page, own[rows[kept]], [texts[at] for at in kept], (gaps[firsts[kept]] == 1).tolist())


def _training_set(
    labels: Sequence[str], known: list[Examples], read: list[Examples], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features (n, d), labels (n,) and weights (n,). Rare classes weigh more, and so do fonts for the untyped."""
    numbers, groups = {label: at for at, label in enumerate(labels)}, {}
    for name, examples in (("typed", known), ("read", read)):
        if texts := [numbers[text] for each in examples for text in each.texts]:
            groups[name] = np.vstack([each.page.features[each.runs] for each in examples]), np.array(texts)
    chosen: dict[CandidateRuns, list[int]] = {}
    for each in known + read:
        chosen.setdefault(each.page, []).extend(each.runs)
    rivals = np.vstack([page.features[page.rivals(np.unique(runs).astype(int))] for page, runs in chosen.items()])
    groups["no letter"] = rivals, np.zeros(len(rivals), np.int64)
    if drawn := {at: forms[0] for at, label in enumerate(labels) if label and (forms := font_samples(label))}:
        features = np.vstack(list(drawn.values()))
        if "typed" in groups:  # a font knows nothing of cuts and neighbours
            features[:, -CONTEXT:] = random.choice(groups["typed"][0][:, -CONTEXT:], len(features))
        groups["fonts"] = features, np.repeat(list(drawn), [len(each) for each in drawn.values()])
    weights, seen = [], np.bincount([numbers[text] for each in known for text in each.texts], minlength=len(labels))
    for name, (_, own) in groups.items():
        each = (1 + seen[own]) ** -0.3 if name == "fonts" else np.bincount(own)[own] ** -0.4
        weights.append(SHARES[name] * each / max(each.sum(), 1e-9))
    features, classes = zip(*groups.values(), strict=True)
    return np.vstack(features, dtype=np.float32), np.concatenate(classes), np.concatenate(weights)
