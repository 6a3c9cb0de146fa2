"""Kernels that find the contexts of a cell, and fit how they shift its odds."""

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree
from compfeat_core.runtime.jit import kernel

MIN_ACTIVATION = 0.02
"""A context that is less active than this counts as absent, which leaves a handful at each patch."""


@kernel()
def find_contexts(
    codes: np.ndarray, posterior: np.ndarray, tree: ContextTree, sites: np.ndarray, active: Active
) -> None:
    """Fill `active`, which must have room for every context at every site."""
    products = np.ones(len(tree.row) + 1, np.float32)
    found = 0
    for site in range(len(sites)):
        node = 0
        while node < len(tree.row):
            row, column = sites[site, 0] + tree.row[node], sites[site, 1] + tree.column[node]
            product = np.float32(0)
            if row >= 0 and 0 <= column < codes.shape[1]:
                product = products[tree.depth[node]] * posterior[codes[row, column], tree.state[node]]
            if product < MIN_ACTIVATION:
                node = tree.after[node]
                continue
            products[tree.depth[node] + 1] = product
            if tree.context[node] >= 0:
                active.contexts[found], active.values[found] = tree.context[node], product
                found += 1
            node += 1
        active.ends[site + 1] = found


@kernel(fastmath={"contract", "nsz"}, error_model="numpy")
def add_logistic_slopes(
    active: Active,
    fixed: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    loss: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Add up each state's cross-entropy (states,), its downhill gradient (k, states) and its Hessian (k, k, states).

    `fixed` log odds and `targets` are (sites, states). The last of `weights` (k, states) is the bias.
    """
    count, states = weights.shape
    odds, error, spread = np.empty(states), np.empty(states), np.empty(states)
    rows, values = np.full(count, count - 1, np.uint32), np.ones(count)
    for site in range(len(fixed)):
        terms = 1
        for place in range(active.ends[site], active.ends[site + 1]):
            rows[terms], values[terms] = active.contexts[place], active.values[place]
            terms += 1
        for state in range(states):
            odds[state] = fixed[site, state]
        for term in range(terms):
            for state in range(states):
                odds[state] += values[term] * weights[rows[term], state]
        for state in range(states):
            lesser = np.exp(-abs(odds[state]))
            chance = (1 if odds[state] > 0 else lesser) / (1 + lesser)
            loss[state] += np.log(1 + lesser) + max(odds[state], 0) - targets[site, state] * odds[state]
            error[state], spread[state] = targets[site, state] - chance, chance * (1 - chance)
        for term in range(terms):
            for state in range(states):
                gradient[rows[term], state] += values[term] * error[state]
            for other in range(terms):
                both, row, column = values[term] * values[other], rows[term], rows[other]
                for state in range(states):
                    hessian[row, column, state] += both * spread[state]


@kernel(inline="always")
def add_contexts(logits: np.ndarray, active: Active, site: int, weights: np.ndarray) -> None:
    """Add to `logits` (logits,) the weights (contexts, logits) of those that are active at one site."""
    for place in range(active.ends[site], active.ends[site + 1]):
        context, value = active.contexts[place], active.values[place]
        for logit in range(len(logits)):
            logits[logit] += value * weights[context, logit]


@kernel()
def add_weights(logits: np.ndarray, active: Active, weights: np.ndarray) -> None:
    """Add to `logits` (sites, logits) in place."""
    for site in range(len(logits)):
        add_contexts(logits[site], active, site, weights)
