"""Where the spaces are: a logistic regression on the gap, on the line's other gaps, and on the characters around it."""

import numpy as np
from scipy import optimize, sparse, special

USUAL = np.array([-10.0, 12, 7])
"""The weights of 1, of the gap in x-heights, and of the gap over the line's usual space, before any line is typed."""
STIFFNESS = 0.05


def space_features(gaps: np.ndarray, lines: np.ndarray, labels: np.ndarray, classes: int) -> sparse.csr_array:
    """(g, 3 + 2 · classes) for the `gaps` (g,) before glyphs with these `lines` and `labels`."""
    gaps, usual = gaps.clip(0, 1.5) * (np.diff(lines, prepend=-1) == 0), np.ones(len(gaps))
    for own in np.split(np.arange(len(gaps)), np.flatnonzero(np.diff(lines)) + 1):
        if len(own) > 4:  # a heading may be letterspaced
            gaps[own] = (gaps[own] - np.clip(np.median(gaps[own]) - 0.25, 0, 0.7)).clip(0)
        usual[own] = np.median([*gaps[own][gaps[own] > 0.25 + np.median(gaps[own])], 0.7])
    sides, rows = np.column_stack([np.roll(labels, 1), classes + labels]).ravel(), np.arange(len(gaps)).repeat(2)
    around = sparse.coo_array((np.ones(len(rows)), (rows, sides)), (len(gaps), 2 * classes))
    return sparse.hstack(
        [np.column_stack([np.ones(len(gaps)), gaps.clip(0, 1), (gaps / usual).clip(0, 1)]), around], "csr"
    )


def fit_spacing(features: sparse.csr_array, spaces: np.ndarray) -> np.ndarray:
    """The weights under which `features @ weights` is above 0 where there are `spaces` (g,)."""
    start = np.pad(USUAL, (0, features.shape[1] - len(USUAL)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = features @ weights, weights - start
        cost = np.logaddexp(0, scores).sum() - scores @ spaces + STIFFNESS * moved @ moved / 2
        return cost, features.T @ (special.expit(scores) - spaces) + STIFFNESS * moved

    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
