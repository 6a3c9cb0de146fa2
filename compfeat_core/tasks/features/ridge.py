"""The one linear classifier: ridge regression on Gram matrices, with its choices tested by nested cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.ranks import occurrence_numbers
from compfeat_core.runtime.job import Job

FOLDS = 5
MIN_UNITS = 2
"""For a class to be tested: one to learn from, and one to test."""
SHARED_FOLDS = 1 + 2 / np.pi
"""The folds learn from each other's images, which by chance makes a linear rule's accuracy vary so many times more."""
INTERCEPT = 1000
"""A constant feature. Without it, the centring over all the images would tie a fold's guesses to each other."""
RIDGES = (0.3, 0.03, 3.0)
"""Penalties for a Gram matrix whose diagonal averages 1, the usual one first."""
EVENING = (0, 0.3), (1, 0.6)
"""Shares of the labels' variance that are explained, and the powers that even out unequal classes there."""
SHARPNESSES = np.r_[0, np.geomspace(0.5, 200, 32)]
USUAL_SHARPNESS = 15.0
"""The scale of the logits, where there are too few labels to choose one."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How held-out images were classified."""

    confusion: np.ndarray
    """(classes, classes) how many of each were taken for each. A class that was not tested has a row of zeros."""
    interval: tuple[float, ...]
    """The ends of the accuracy's 95% interval."""

    @property
    def accuracy(self) -> float:
        """The mean over the tested classes."""
        sizes = self.confusion.sum(axis=1)
        return float((self.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean())

    @property
    def chance(self) -> float:
        return 1 / int(self.confusion.any(axis=1).sum())

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval lies above chance."""
        return self.interval[0] > self.chance


class Fit(NamedTuple):
    """An image's logits are its row of the chosen Gram matrix times `weights` (n, classes), plus `bias`."""

    choice: int
    weights: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray
    """(n, classes) each image's logits by a fit, and a choice, that its unit had no part in; NaN if untested."""
    evaluation: Evaluation | None
    """None unless two classes could be tested."""


class _Trial(NamedTuple):
    losses: np.ndarray
    weights: np.ndarray


def fit_ridge(grams: Sequence[np.ndarray], labels: np.ndarray, units: np.ndarray, job: Job) -> Fit:
    """Choose among `grams`, each (n, n), and fit `labels` (n,), which count from 0. Images of one unit share a fold.

    The first is kept unless another is clearly better. The penalty and the logits' scale are chosen with it, by
    leaving out one unit at a time; and all that is done again without each fold, to test it.
    """
    testable = _has_partner(labels, units)
    _, firsts, unit = np.unique(units, return_index=True, return_inverse=True)
    # Dealt in turn within each class, so that every fold learns from every class.
    folds = (np.argsort(np.argsort(labels[firsts], kind="stable")) % FOLDS)[unit]
    folds[np.isin(units, units[~testable])] = -1
    tests = [folds == fold for fold in np.unique(folds[folds >= 0])] + [np.zeros(len(labels), bool)]

    def trials(option: tuple[np.ndarray, float]) -> list[_Trial]:
        inverse = np.linalg.inv(option[0].astype(float) + INTERCEPT + option[1] * np.eye(len(labels)))
        return [_trial(inverse, labels, units, test) for test in tests]

    options = list(product(grams, RIDGES))
    tried = list(job.track("Telling the classes apart", job.map(trials, options), len(options)))
    held_out = np.full((len(labels), labels.max() + 1), np.nan)
    for test, fits in zip(tests, zip(*tried, strict=True), strict=True):
        best = _choose([fit.losses for fit in fits])
        choice, weights = best // len(RIDGES), fits[best].weights
        held_out[test] = grams[choice][test] @ weights + (bias := INTERCEPT * weights.sum(axis=0))
    return Fit(choice, weights, bias, held_out, _evaluate(held_out, labels, units))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sample_classes(labels: np.ndarray, units: np.ndarray, most: int) -> np.ndarray:
    """At most `most` images at random, ascending: two of each class, and then in proportion to its size.

    Every unit gives one before any gives a second, and unlabelled images (−1) give way to those that can be tested.
    """
    shuffled = np.random.default_rng(0).permutation(len(labels))
    shuffled = shuffled[np.argsort(occurrence_numbers((units * (labels.max() + 2) + labels)[shuffled]), kind="stable")]
    own = labels[shuffled]
    turns = occurrence_numbers(own)
    shares = (turns - 1) / np.bincount(own + 1)[own + 1] + (own < 0) * (turns >= most // 4)
    return np.sort(shuffled[np.lexsort([own, shares])[:most]])


def count_units(labels: np.ndarray, units: np.ndarray, classes: int = 0) -> np.ndarray:
    """(classes,) how many units have an image of each."""
    return np.bincount(np.unique(np.column_stack([labels, units])[labels >= 0], axis=0)[:, 0], minlength=classes)


def evaluate_size(sizes: np.ndarray, labels: np.ndarray, units: np.ndarray, job: Job) -> Evaluation | None:
    """How well the images' heights and widths (n, 2) alone give their labels; None if they are all of one size."""
    if not np.ptp(sizes, axis=0).any():
        return None
    distances = sum(np.subtract.outer(side, side) ** 2 for side in np.log(sizes.T))
    return fit_ridge([np.exp(-distances / 0.02)], labels, units, job).evaluation


def judgement(found: Evaluation, by_size: Evaluation | None) -> str:
    """A sentence on whether an accuracy is a finding."""
    if not found.beats_chance:
        return "That is not shown to beat chance."
    if not by_size or not by_size.beats_chance:
        return "That is better than chance."
    if not is_finding(found, by_size):
        return f"The images' size explains it: size alone gives {by_size.accuracy:.1%}."
    return f"That is better than chance, and than the {by_size.accuracy:.1%} that the images' size alone gives."


def is_finding(found: Evaluation, by_size: Evaluation | None) -> bool:
    """Whether the accuracy is shown to beat chance, and also size alone if that does."""
    return found.beats_chance and not (by_size and by_size.beats_chance and by_size.accuracy >= found.interval[0])


def _has_partner(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    return count_units(labels, units)[labels] >= MIN_UNITS


def _trial(inverse: np.ndarray, labels: np.ndarray, units: np.ndarray, test: np.ndarray) -> _Trial:
    """The fit without `test`, and its losses leaving out each unit. Both follow from the inverse of the whole."""
    truth, train = np.eye(labels.max() + 1)[labels] * ~test[:, None], np.flatnonzero(~test)
    shares = truth[train].mean(axis=0).clip(1e-9)
    rows = inverse[test]
    removed = np.linalg.solve(rows[:, test], rows)
    weights = (inverse @ truth - rows.T @ (removed @ truth)) * ~test[:, None]
    if not len(scored := train[_has_partner(labels[train], units[train])]):
        return _Trial(np.zeros(0), USUAL_SHARPNESS * _evening(shares, 1) * weights)
    errors = weights / np.where(test, 1, inverse.diagonal() - (rows * removed).sum(axis=0))[:, None]
    for unit in np.flatnonzero(np.bincount(units[train]) > 1):
        own = np.flatnonzero(units == unit)
        errors[own] = np.linalg.solve(inverse[np.ix_(own, own)] - rows[:, own].T @ removed[:, own], weights[own])
    scores, own = (truth - errors)[scored], shares[labels[scored]]
    above_share = ((scores * truth[scored]).sum(axis=1) - own) / (1 - own).clip(1e-9)
    scores *= (evening := _evening(shares, np.average(above_share, weights=1 / own)))
    scores -= scores.max(axis=1, keepdims=True)
    # As Platt (1999) does: a few labels that are all guessed right do not make for certainty.
    doubt = 1 / (len(scored) + 2)
    wanted = (1 - doubt) * (scores * truth[scored]).sum(axis=1) + doubt * np.sort(scores)[:, -2:].mean(axis=1)
    losses = np.array([np.log(np.exp(each * scores).sum(axis=1)) - each * wanted for each in SHARPNESSES])
    losses /= own * len(shares)  # a small class counts as much as a large one
    best = losses.sum(axis=1).argmin()
    return _Trial(losses[best], max(SHARPNESSES[best], 1e-3) * evening * weights)


def _evening(shares: np.ndarray, explained: float) -> np.ndarray:
    """(classes,) factors for their scores, so that none is favoured for its share of the labels.

    Where the features explain nothing, a class's score is its share. The more they explain, the less it leans on that:
    dividing by the whole share would then give a large class's images to the small ones.
    """
    return (shares * len(shares)) ** -np.interp(explained, *EVENING)


def _choose(losses: list[np.ndarray]) -> int:
    """The best penalty of the first Gram matrix, unless another option beats it by a standard error."""
    totals = np.sum(losses, axis=1)
    usual, best = int(totals[: len(RIDGES)].argmin()), int(totals.argmin())
    gains = losses[usual] - losses[best]
    return best if len(gains) and gains.mean() > gains.std() / np.sqrt(len(gains)) else usual


def _evaluate(held_out: np.ndarray, labels: np.ndarray, units: np.ndarray) -> Evaluation | None:
    """The interval is Clopper and Pearson's, for as many independent trials as would give the accuracy its variance."""
    from scipy.special import betaincinv

    tested, confusion = ~np.isnan(held_out[:, 0]), np.zeros((held_out.shape[1],) * 2, np.int64)
    np.add.at(confusion, (labels[tested], held_out[tested].argmax(axis=1)), 1)
    if (classes := np.count_nonzero(sizes := confusion.sum(axis=1))) < 2:
        return None
    trials = 1 / np.square(np.bincount(units[tested], 1 / sizes[labels[tested]] / classes)).sum() / SHARED_FOLDS
    right = trials * Evaluation(confusion, ()).accuracy
    low = betaincinv(right, trials - right + 1, 0.025) if right else 0
    high = betaincinv(right + 1, trials - right, 0.975) if right < trials else 1
    return Evaluation(confusion, (float(low), float(high)))
