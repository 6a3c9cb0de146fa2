"""Measures of sparseness, and of the dependence that is left between uncorrelated responses."""

import numpy as np

TINY, FAINT = 1e-30, 0.3
MARGINAL_EDGES = np.linspace(-10, 10, 82)
BOWTIE_EDGES = np.linspace(-3, 3, 32)
"""Both in standard deviations. The number of bins is odd, so that one is centred on 0."""


def standardize(values: np.ndarray) -> np.ndarray:
    """Float64 columns with mean 0 and variance 1; a constant column becomes 0."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    return centred / (centred.std(axis=0) + TINY)


def excess_kurtosis(values: np.ndarray) -> np.ndarray:
    """One for each column; 0 for a Gaussian."""
    return np.square(np.square(standardize(values))).mean(axis=0) - 3


def correlations(values: np.ndarray) -> np.ndarray:
    """(units, units) Pearson's, for values (n, units)."""
    scores = standardize(values)
    return scores.T @ scores / len(scores)


def affinities(responses: np.ndarray) -> np.ndarray:
    """(units, units) how far two units are active together, for responses (n, units).

    Magnitudes relative to the patch's contrast: squares would leave the answer to a few extreme patches.
    """
    magnitudes = np.abs(responses)
    return correlations(magnitudes / (magnitudes.mean(axis=1, keepdims=True) + 0.1 * magnitudes.mean()))


def energy_correlations(responses: np.ndarray) -> np.ndarray:
    """(units, units) the correlations between squares, for responses (n, units)."""
    return correlations(np.square(responses, dtype=np.float64))


def mean_over_pairs(matrix: np.ndarray, pairs: np.ndarray | bool = True) -> float:
    """The mean of the entries that `pairs` marks, off the diagonal."""
    return float(matrix[pairs & ~np.eye(len(matrix), dtype=bool)].mean())


def regress_out(child: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """What is left of `child` (n,) without its linear dependence on `parent`, in its standard deviations."""
    child, parent = standardize(child), standardize(parent)
    rest = child - parent * np.mean(child * parent)
    return standardize(rest) if rest.std() > 1e-6 else np.zeros_like(rest)


def bowtie_ratio(child: np.ndarray, parent: np.ndarray) -> float:
    """The child's spread for the top tenth of parent magnitudes, over that for the bottom fifth."""
    ranked = child[np.argsort(np.abs(parent), kind="stable")]
    top, bottom = ranked[-max(len(ranked) // 10, 1) :].std(), ranked[: max(len(ranked) // 5, 1)].std()
    floor = 1e-6 * top + TINY  # blank paper gives the bottom fifth no spread at all
    return float(max(top, floor) / max(bottom, floor))


def marginal(values: np.ndarray) -> np.ndarray:
    """The density of standardized `values` (n,) in the bins of MARGINAL_EDGES."""
    return np.histogram(standardize(values), MARGINAL_EDGES)[0] / (len(values) * np.diff(MARGINAL_EDGES))


def typical_slope(child: np.ndarray, parent: np.ndarray) -> float:
    """The median of child over parent, where that is not faint. Least squares heeds only the few largest pairs."""
    clear = np.abs(standardize(parent)) > FAINT
    return float(np.median((child - child.mean())[clear] / (parent - parent.mean())[clear])) if clear.any() else 0.0


def bowtie(child: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """(child bins, parent bins) the child's histogram given the parent, each column scaled to a peak of 1.

    The `typical_slope` is taken out, which levels it. The unit is the spread that least squares leaves.
    """
    rest = child - typical_slope(child, parent) * parent
    spread = float(child.std()) * max(1 - np.mean(standardize(child) * standardize(parent)) ** 2, 1e-6) ** 0.5
    counts = np.histogram2d((rest - rest.mean()) / (spread + TINY), standardize(parent), (BOWTIE_EDGES,) * 2)[0]
    return (counts / np.maximum(counts.max(axis=0), 1)).astype(np.float32)


def centres(edges: np.ndarray) -> np.ndarray:
    """The middle of each bin of a histogram."""
    return (edges[1:] + edges[:-1]) / 2
