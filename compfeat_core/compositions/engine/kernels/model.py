"""The inner loops of the updated model, and its fit by AdaGrad.

In `compositions.model`, `result` describes the logits, `canvas` the pixels and sites, and `Predictor` the `model`.
Its fields are read by position, since the cache of compiled code would not notice a change in their order.
"""

from typing import TYPE_CHECKING

import numpy as np

from compfeat_core.compositions.contexts import Active
from compfeat_core.compositions.engine.kernels.contexts import add_contexts, find_contexts
from compfeat_core.runtime.jit import kernel

if TYPE_CHECKING:
    from compfeat_core.compositions.model.inference import Predictor

TABLES = 8
"""Of each pixel. Their 16-bit entries are added up in two 64-bit words."""
MAX_LOGIT = 30.0
"""Keeps every value of every pixel possible."""


@kernel(inline="always")
def _pixel_entries(
    pixels: np.ndarray, place: int, pixel: int, steps: np.ndarray, addends: np.ndarray
) -> tuple[np.uint64, np.uint64]:
    low = high = np.uint64(0)
    for neighbour in range(steps.shape[1]):
        value = pixels[np.uint64(place + steps[pixel, neighbour])]
        low += addends[pixel, neighbour, value, 0]
        high += addends[pixel, neighbour, value, 1]
    return low, high


@kernel()
def find_entries(pixels: np.ndarray, places: np.ndarray, steps: np.ndarray, addends: np.ndarray) -> np.ndarray:
    """(sites, area, TABLES) uint16: the entries that the neighbours of each pixel pick; (sites, 0, TABLES) if none.

    `places` (sites, area) and `steps` (area, neighbours) count along the flat `pixels`. `addends` is viewed as uint64.
    """
    words = np.empty((len(places), len(steps), 2), np.uint64)
    for site in range(len(places)):
        for pixel in range(len(steps)):
            low, high = _pixel_entries(pixels, places[site, pixel], pixel, steps, addends)
            words[site, pixel, 0], words[site, pixel, 1] = low, high
    return words.view(np.uint16)


@kernel(inline="always")
def add_tables(logits: np.ndarray, entries: np.ndarray, site: int, pixel: int, weights: np.ndarray) -> None:
    """Add to `logits` (logits,) the weights that one pixel's neighbours pick in each table."""
    area, _, width = weights.shape
    first = len(logits) - (area - pixel) * width
    for logit in range(width if area else 0):
        total = np.float32(0)
        for table in range(TABLES):
            total += weights[pixel, entries[site, pixel, table], logit]
        logits[first + logit] += total


@kernel()
def add_terms(model: "Predictor", logits: np.ndarray, active: Active, entries: np.ndarray) -> None:
    """Add to `logits` (sites, logits) in place."""
    _, _, _, _, _, context_weights, _, _, table_weights = model
    for site in range(len(logits)):
        own = logits[site]
        add_contexts(own, active, site, context_weights)
        for pixel in range(entries.shape[1]):
            add_tables(own, entries, site, pixel, table_weights)


@kernel(inline="always")
def state_chances(logits: np.ndarray, chances: np.ndarray) -> None:
    """Fill `chances` (states + 1,) with the softmax of the first logits."""
    top, total = logits[0], 0.0
    for state in range(len(chances)):
        top = max(top, logits[state])
    for state in range(len(chances)):
        chances[state] = np.exp(logits[state] - top)
        total += chances[state]
    for state in range(len(chances)):
        chances[state] *= 1 / total


@kernel(inline="always")
def value_chances(logits: np.ndarray, pixel: int, chances: np.ndarray) -> None:
    """Fill one pixel of `chances` (area, gray levels + 1, gray levels): P(value | the state's value)."""
    area, kinds, gray_levels = chances.shape
    logit = len(logits) - (area - pixel) * kinds * (gray_levels - 1)
    for kind in range(kinds):
        total = chances[pixel, kind, 0] = 1.0
        for value in range(1, gray_levels):
            chances[pixel, kind, value] = np.exp(np.float32(min(max(logits[logit], -MAX_LOGIT), MAX_LOGIT)))
            total += chances[pixel, kind, value]
            logit += 1
        for value in range(gray_levels):
            chances[pixel, kind, value] *= 1 / total


@kernel(inline="always")
def observe(belief: np.ndarray, pixel: int, value: int, ideal: np.ndarray, chances: np.ndarray) -> float:
    """Bayes' rule on the states for one more pixel. Returns the chance that its value had."""
    total = 0.0
    for state in range(len(belief)):
        belief[state] *= chances[pixel, ideal[pixel, state], value]
        total += belief[state]
    for state in range(len(belief)):
        belief[state] *= 1 / total
    return total


@kernel(error_model="numpy")
def pixel_chances(model: "Predictor", logits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(sites, area): the chance of each of `values` (sites, area), given those before it; 1 outside the image."""
    (gray_levels, _, ideal), result = model[:3], np.ones(values.shape)
    belief = np.empty(ideal.shape[1])
    chances = np.empty((len(ideal), gray_levels + 1, gray_levels))
    for site in range(len(logits)):
        own = logits[site]
        state_chances(own, belief)
        for pixel in range(len(ideal)):
            if values[site, pixel] < gray_levels:
                value_chances(own, pixel, chances)
                result[site, pixel] = observe(belief, pixel, values[site, pixel], ideal, chances)
    return result


@kernel(inline="always")
def _pick(chances: np.ndarray, uniform: float) -> int:
    for choice in range(len(chances) - 1):
        uniform -= chances[choice]
        if uniform < 0:
            return choice
    return len(chances) - 1


@kernel(error_model="numpy")
def draw(
    model: "Predictor",
    pixels: np.ndarray,
    codes: np.ndarray,
    sites: np.ndarray,
    places: np.ndarray,
    steps: np.ndarray,
    uniforms: np.ndarray,
    active: Active,
) -> None:
    """Draw `sites`, which are in raster order, onto a canvas, from `uniforms` (sites, 1 + area)."""
    gray_levels, base, ideal, posterior, tree, context_weights, _, addends, table_weights = model
    prior = np.empty(ideal.shape[1])
    chances = np.empty((len(ideal), gray_levels + 1, gray_levels))
    words = np.empty((1, len(ideal), 2), np.uint64)
    entries = words.view(np.uint16)
    for site in range(len(sites)):
        logits = base.copy()
        find_contexts(codes, posterior, tree, sites[site : site + 1], active)
        add_contexts(logits, active, 0, context_weights)
        state_chances(logits, prior)
        state, code = _pick(prior, uniforms[site, 0]), 0
        for pixel in range(len(ideal)):
            place = places[site, pixel]
            if pixels[place] < gray_levels:
                if len(steps):
                    words[0, pixel, 0], words[0, pixel, 1] = _pixel_entries(pixels, place, pixel, steps, addends)
                add_tables(logits, entries, 0, pixel, table_weights)
                value_chances(logits, pixel, chances)
                pixels[place] = _pick(chances[pixel, ideal[pixel, state]], uniforms[site, 1 + pixel])
                code = code * gray_levels + pixels[place]
        if pixels[place] < gray_levels:  # the last pixel is inside, so the patch is whole
            codes[sites[site, 0], sites[site, 1]] = code


@kernel(error_model="numpy")
def learn(
    model: "Predictor",
    fixed: np.ndarray,
    values: np.ndarray,
    shares: np.ndarray,
    active: Active,
    entries: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
    with_bias: bool,
    rate: float,
) -> None:
    """One AdaGrad step up the log likelihood for each site, weighted by its share, on top of the `fixed` logits.

    The model's base, context weights and table weights change in place, and so do the `sums` of their squared slopes.
    """
    gray_levels, base, ideal, _, _, weights, _, _, table_weights = model
    (bias_squares, squares, table_squares), bias = sums, base.reshape(1, -1)
    area, states = ideal.shape
    width = (gray_levels + 1) * (gray_levels - 1)
    prior, belief, blame = np.empty(states), np.empty(states), np.empty(gray_levels + 1)
    chances = np.empty((area, gray_levels + 1, gray_levels))
    logits, gradient = np.empty(fixed.shape[1], np.float32), np.empty(fixed.shape[1], np.float32)
    for site in range(len(fixed)):
        for logit in range(len(logits)):
            logits[logit], gradient[logit] = fixed[site, logit] + base[logit], 0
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
            _step(bias, bias_squares, 0, np.float32(1), gradient, rate)


@kernel(inline="always")
def _step(weights: np.ndarray, squares: np.ndarray, row: int, value: float, gradient: np.ndarray, rate: float) -> None:
    for logit in range(len(gradient)):
        slope = value * gradient[logit]
        squares[row, logit] += slope * slope
        weights[row, logit] += rate * slope / np.sqrt(squares[row, logit])


@kernel(error_model="numpy")
def learn_values(
    entries: np.ndarray, values: np.ndarray, weights: np.ndarray, squares: np.ndarray, rate: float
) -> None:
    """Logistic regression of binary `values` (n,) on the sum of the weights at `entries` (n, TABLES)."""
    for case in range(len(values)):
        odds = 0.0
        for table in range(TABLES):
            odds += weights[entries[case, table]]
        error = values[case] - 1 / (1 + np.exp(-odds))
        for table in range(TABLES):
            entry = entries[case, table]
            squares[entry] += error * error
            weights[entry] += rate * error / np.sqrt(squares[entry])
