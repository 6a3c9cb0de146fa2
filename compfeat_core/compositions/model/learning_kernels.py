"""Stochastic gradient ascent on a likelihood, with AdaGrad's step sizes."""

from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.contexts import Active
from compfeat_core.compositions.engine.kernels.contexts import add_contexts
from compfeat_core.compositions.model.kernels import add_tables, observe, state_chances, value_chances
from compfeat_core.compositions.model.neighbours import TABLES
from compfeat_core.runtime.jit import kernel


class Learning(NamedTuple):
    """Weights, changed in place, and AdaGrad's sums of their squared gradients."""

    weights: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> "Learning":
        return cls(weights, np.ones_like(weights))  # from 1, so that one small error moves a weight little


@kernel(error_model="numpy")
def learn(
    fixed: np.ndarray,
    values: np.ndarray,
    shares: np.ndarray,
    ideal: np.ndarray,
    gray_levels: int,
    active: Active,
    entries: np.ndarray,
    contexts: Learning,
    tables: Learning,
    with_bias: bool,
    rate: float,
) -> None:
    """One AdaGrad step up the log likelihood for each site, weighted by its share, on top of the `fixed` logits.

    The last row of `contexts` is the bias.
    """
    area, states = ideal.shape
    width = (gray_levels + 1) * (gray_levels - 1)
    prior, belief, blame = np.empty(states), np.empty(states), np.empty(gray_levels + 1)
    chances = np.empty((area, gray_levels + 1, gray_levels))
    logits, gradient = np.empty(fixed.shape[1], np.float32), np.empty(fixed.shape[1], np.float32)
    (weights, squares), (table_weights, table_squares) = contexts, tables
    bias = len(weights) - 1
    for site in range(len(fixed)):
        for logit in range(len(logits)):
            logits[logit], gradient[logit] = fixed[site, logit] + weights[bias, logit], 0
        add_contexts(logits, active, site, weights)
        state_chances(logits, prior)
        for state in range(states):
            belief[state] = prior[state]
        for pixel in range(area):
            if values[site, pixel] < gray_levels:
                add_tables(logits, entries, site, pixel, table_weights)
                value_chances(logits, pixel, chances)
                observe(belief, pixel, values[site, pixel], ideal, chances)

        for state in range(states):
            gradient[state] = shares[site] * (belief[state] - prior[state])
        for pixel in range(area):
            if values[site, pixel] == gray_levels:
                continue
            blame[:] = 0
            for state in range(states):
                blame[ideal[pixel, state]] += shares[site] * belief[state]
            first = states + pixel * width
            for kind in range(gray_levels + 1):
                for value in range(1, gray_levels):
                    error = (values[site, pixel] == value) - chances[pixel, kind, value]
                    gradient[first + kind * (gray_levels - 1) + value - 1] = blame[kind] * error
            for table in range(TABLES if len(table_weights) else 0):
                entry = entries[site, pixel, table]
                for logit in range(width):
                    slope = gradient[first + logit]
                    table_squares[pixel, entry, logit] += slope * slope
                    table_weights[pixel, entry, logit] += rate * slope / np.sqrt(table_squares[pixel, entry, logit])
        for place in range(active.ends[site], active.ends[site + 1]):
            _step(weights, squares, active.contexts[place], active.values[place], gradient, rate)
        if with_bias:
            _step(weights, squares, bias, np.float32(1), gradient, rate)


@kernel(inline="always")
def _step(weights: np.ndarray, squares: np.ndarray, row: int, value: float, gradient: np.ndarray, rate: float) -> None:
    for logit in range(len(gradient)):
        slope = value * gradient[logit]
        squares[row, logit] += slope * slope
        weights[row, logit] += rate * slope / np.sqrt(squares[row, logit])


@kernel(error_model="numpy")
def learn_values(entries: np.ndarray, values: np.ndarray, tables: Learning, rate: float) -> None:
    """Logistic regression of binary `values` (n,) on the sum of the weights at `entries` (n, TABLES)."""
    weights, squares = tables
    for case in range(len(values)):
        odds = 0.0
        for table in range(TABLES):
            odds += weights[entries[case, table]]
        error = values[case] - 1 / (1 + np.exp(-odds))
        for table in range(TABLES):
            entry = entries[case, table]
            squares[entry] += error * error
            weights[entry] += rate * error / np.sqrt(squares[entry])
