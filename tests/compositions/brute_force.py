"""The method as it is stated, in float64 and plain Python. A composition is a sorted tuple of (row, column, state)."""

import math
from fractions import Fraction
from itertools import product

import numpy as np


def as_tuples(cells):
    return [tuple(map(tuple, each)) for each in cells.tolist()]


def activation(grid, cells):
    """(rows, columns) over the corners where it fits."""
    rows, columns = (max(grid.shape[axis + 1] - max(cell[axis] for cell in cells), 0) for axis in (0, 1))
    return math.prod(grid[state, r : r + rows, c : c + columns].astype(float) for r, c, state in cells)


def probability(grids, cells):
    """And the number of positions."""
    maps = [activation(grid, cells) for grid in grids]
    positions = sum(each.size for each in maps)
    return sum(each.sum() for each in maps) / max(positions, 1), positions


def joinings(a, b):
    ours, span = {cell[:2] for cell in a}, len(a) + len(b)
    beside = {(r + dr, c + dc) for r, c in ours for dr, dc in ((0, 1), (1, 0), (0, -1), (-1, 0))}
    for down, right in product(range(-span, span + 1), repeat=2):
        theirs = {(r + down, c + right) for r, c, _ in b}
        if theirs & beside and not theirs & ours:
            cells = [*a, *((r + down, c + right, state) for r, c, state in b)]
            yield tuple(sorted((r - min(down, 0), c - min(right, 0), state) for r, c, state in cells))


def candidates(grids, parts, order):
    """{cells: (probability, least chance)} from a list of parts."""
    alone = {part: probability(grids, part)[0] for part in parts}
    chances = {}
    for a, b in product(parts, repeat=2):
        for cells in joinings(a, b) if len(a) + len(b) == order and len(a) <= len(b) else ():
            chances[cells] = min(chances.get(cells, math.inf), alone[a] * alone[b])
    return {cells: (probability(grids, cells)[0], chance) for cells, chance in chances.items()}


def distance(a, b, pictures, penalty, printed):
    theirs = {cell[:2]: cell[2] for cell in b}
    shared = [(state, theirs[r, c]) for r, c, state in a if (r, c) in theirs]
    differing = sum(int((pictures[s] != pictures[t]).sum()) for s, t in shared)
    return (Fraction(differing, pictures[0].size) + (1 if printed else 2) * penalty * (len(a) - len(shared))) / len(a)


def overlapped_share(grids, ours, theirs):
    """Of one's activation, where the other shares a cell with it and is at least half as strong."""
    order, offsets = len(ours), {(r - s, c - t) for r, c, _ in ours for s, t, _ in theirs}
    covered = total = 0
    for grid in grids:
        own, other = activation(grid, ours), np.pad(activation(grid, theirs), 2 * order)
        shifted = [other[2 * order + r :, 2 * order + c :][: own.shape[0], : own.shape[1]] for r, c in offsets]
        covered += own[np.max(shifted, axis=0) >= own / 2**order].sum()
        total += own.sum()
    return covered / total
