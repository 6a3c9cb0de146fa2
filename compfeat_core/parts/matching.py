"""Deformable matching: a map of edges is cut into sub-parts, and each shifts to where it fits best.

The sub-parts form a tree, as in a pictorial structure (Felzenszwalb and Huttenlocher 2005): those of the middle row
are a chain, and each column hangs from it. Many candidates are matched abreast, along the last axis of an array.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

FAINT = 0.05
"""The share of the template's energy that is added to a candidate's, so that a speck is like nothing."""


class PartLayout(NamedTuple):
    owners: np.ndarray
    """(rows, columns) the sub-part of each cell."""
    parents: np.ndarray
    """(parts,) the neighbour nearer the middle, which comes earlier. The first is its own."""
    stiffness: float
    """What a step between neighbours costs, as a share of a sub-part's mean energy."""
    clutter: float
    """What a sub-part pays for the energy under it, or it would seek out heavy ink. One half gives least squares."""


class Match(NamedTuple):
    scores: np.ndarray
    """(n,) the correlation with the candidate so bent, less the cost of bending: near 1 for a copy."""
    shifts: np.ndarray
    """(parts, 2, n) how far down and across each sub-part lies from the corner of its candidate."""


@lru_cache(64)
def lay_out(shape: tuple[int, int], part: tuple[int, int], stiffness: float, clutter: float) -> PartLayout:
    """Cut a template of `shape` cells into sub-parts of about `part` cells."""
    grid = np.rint(np.divide(shape, part)).clip(1).astype(np.int64)
    offsets = np.indices(grid.tolist()).reshape(2, -1) - grid[:, None] // 2
    order = np.argsort(abs(offsets).sum(axis=0), kind="stable")
    numbers, (down, across) = np.argsort(order), np.sign(offsets[:, order])
    parents = numbers[order - np.where(down, down * grid[1], across)]
    rows, columns = (np.arange(side) * count // side for side, count in zip(shape, grid, strict=True))
    return PartLayout(numbers[rows[:, None] * grid[1] + columns], parents, stiffness, clutter)


def abreast(maps: np.ndarray) -> np.ndarray:
    """Maps (n, rows, columns, 8) as candidates: (8, rows, columns, n) float32."""
    from compfeat_core.parts.matching_kernels import transpose

    return transpose(maps.reshape(len(maps), -1, 8)).reshape(8, *maps.shape[1:3], -1)


def match(template: np.ndarray, candidates: np.ndarray, layout: PartLayout) -> Match:
    """Fit a template (rows, columns, 8) to candidates (8, more rows, more columns, n), which leave room to shift.

    All are float32.
    """
    return best_fit(template, candidates, layout, np.square(template).sum(), energies_under(candidates, layout))


def energies_under(candidates: np.ndarray, layout: PartLayout) -> np.ndarray:
    """(parts, down, across, n) the candidates' sum of squares under each sub-part, at each shift."""
    from compfeat_core.parts.matching_kernels import part_energies

    down, across = np.subtract(candidates.shape[1:3], layout.owners.shape) + 1
    energies = np.zeros((len(layout.parents), down, across, candidates.shape[3]), np.float32)
    part_energies(np.einsum("cyxn,cyxn->yxn", candidates, candidates), layout.owners, energies)
    return energies


def best_fit(one: np.ndarray, many: np.ndarray, layout: PartLayout, own: float, energies: np.ndarray) -> Match:
    """Match one template to many candidates, or many templates to one: the template is the smaller.

    `own` is the energy of a template, and `energies` are `energies_under` the candidates.
    """
    from compfeat_core.parts.matching_kernels import best_shifts, part_products, totals

    parts, count = len(layout.parents), many.shape[3]
    products = np.zeros((*energies.shape[:3], count), np.float32)
    part_products(one, many, layout.owners, products)
    cost = layout.stiffness / parts
    shifts = best_shifts(products - np.float32(layout.clutter) * energies, layout.parents, cost * float(own))
    product, energy, steps = totals(products, energies, layout.parents, shifts)
    lengths = np.sqrt(own * (energy + FAINT * own) / (1 + FAINT)).clip(1e-9)
    return Match(product / lengths - cost * steps, shifts)


def bend(candidate: np.ndarray, layout: PartLayout, shifts: np.ndarray) -> np.ndarray:
    """(rows, columns, 8) what lies under the template in one candidate, given that one's `shifts` (parts, 2)."""
    rows, columns = np.indices(layout.owners.shape)
    return candidate[rows + shifts[layout.owners, 0], columns + shifts[layout.owners, 1]]
