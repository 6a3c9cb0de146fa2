"""Where the spaces are: a logistic regression on the gap, on the line's other gaps, and on the characters around it."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

from compfeat_core.tasks.read.text.candidates import CandidateRuns, Examples

USUAL = np.array([-10.0, 12, 7])
"""The weights of 1, of the gap in x-heights, and of the gap over the line's usual space, before any line is typed."""
STIFFNESS = 0.05


def space_features(page: CandidateRuns, runs: np.ndarray, labels: np.ndarray, classes: int) -> sparse.csr_array:
    """(g, 3 + 2 · classes) for the gaps before `runs` (g,), which read as `labels` (g,)."""
    lines, usual = page.lines[runs], np.ones(len(runs))
    gaps = page.gaps_before(runs).clip(0, 1.5) * (np.diff(lines, prepend=-1) == 0)
    for own in np.split(np.arange(len(gaps)), np.flatnonzero(np.diff(lines)) + 1):
        if len(own) > 4:  # a heading may be letterspaced
            gaps[own] = (gaps[own] - np.clip(np.median(gaps[own]) - 0.25, 0, 0.7)).clip(0)
        usual[own] = np.median([*gaps[own][gaps[own] > 0.25 + np.median(gaps[own])], 0.7])
    sides, rows = np.column_stack([np.roll(labels, 1), classes + labels]).ravel(), np.arange(len(gaps)).repeat(2)
    around = sparse.coo_array((np.ones(len(rows)), (rows, sides)), (len(gaps), 2 * classes))
    widths = np.column_stack([np.ones(len(gaps)), gaps.clip(0, 1), (gaps / usual).clip(0, 1)])
    return sparse.hstack([widths, around], "csr")


def fit_spacing(labels: Sequence[str], typed: Sequence[Examples]) -> np.ndarray:
    """The weights whose product with `space_features` is above 0 where a space was typed."""
    rows, spaces = [sparse.csr_array((0, len(USUAL) + 2 * len(labels)))], np.zeros(0)
    for page, runs, texts, spaced in typed:
        if len(adjoining := 1 + np.flatnonzero(page.runs[runs[1:], 0] == page.runs[runs[:-1], 1])):
            rows.append(space_features(page, runs, np.array([*map(labels.index, texts)]), len(labels))[adjoining])
            spaces = np.append(spaces, np.take(spaced, adjoining))
    features = sparse.vstack(rows, "csr")
    start = np.pad(USUAL, (0, features.shape[1] - len(USUAL)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = features @ weights, weights - start
        cost = np.logaddexp(0, scores).sum() - scores @ spaces + STIFFNESS * moved @ moved / 2
        return cost, features.T @ (special.expit(scores) - spaces) + STIFFNESS * moved

    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
