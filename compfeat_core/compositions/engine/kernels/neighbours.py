"""Kernels that find each composition's better neighbours: by `equations.pixel_distances`, or by how they fire."""

import numpy as np

from compfeat_core.compositions.engine.kernels.maps import REORDERED, address
from compfeat_core.runtime.jit import kernel

BLOCK, CHUNK = 256, 256
SITES = 128
"""The firings drawn for each composition. The kernels work on all of them at once, as lanes of a vector."""


@kernel()
def first_neighbours(places: np.ndarray, states: np.ndarray, costs: np.ndarray, limit: int) -> np.ndarray:
    """(n,) for each composition, the first earlier one that costs less than `limit` to match, or −1.

    `places` and `states` are (n, order). `costs` (states, states + 1) is the price of meeting each state, or none.
    A block of rivals is priced once for every cell that there can be, so a composition only adds up rows of that.
    """
    count, order = places.shape
    rivals = np.full(count, -1, np.int32)
    held = np.empty((places.max() + 1, BLOCK), np.int32)
    prices = np.empty((len(held), len(costs), BLOCK), np.int32)
    total = np.empty(BLOCK, np.int32)
    for first in range(0, count, BLOCK):
        held[:] = len(costs)
        for rival in range(min(BLOCK, count - first)):
            for cell in range(order):
                held[places[first + rival, cell], rival] = states[first + rival, cell]
        for place in range(len(held)):
            for state in range(len(costs)):
                for rival in range(BLOCK):
                    prices[place, state, rival] = costs[state, np.uint32(held[place, rival])]
        for ours in range(first + 1, count):
            if rivals[ours] >= 0:
                continue
            for rival in range(BLOCK):
                total[rival] = 0
            for cell in range(order):
                place, state = places[ours, cell], states[ours, cell]
                for rival in range(BLOCK):
                    total[rival] += prices[place, state, rival]
            near = False
            for rival in range(BLOCK):
                near |= total[rival] < np.int32(limit)
            for rival in range(min(BLOCK, ours - first) if near else 0):
                if total[rival] < limit:
                    rivals[ours] = first + rival
                    break
    return rivals


@kernel(fastmath=REORDERED)
def draw_sites(
    maps: np.ndarray, width: int, start: int, stop: int, pairs: np.ndarray, gaps: np.ndarray, ahead: np.ndarray
) -> np.ndarray:
    """(k, 2) a pair and a position, each time the running sum of one of pairs (n, 2, 3) has grown by its gap (n,).

    `ahead` (n,) is what each sum lacks for its next site, and is carried from piece to piece.
    """
    flat, length = maps.ravel(), maps.shape[1]
    sites = np.empty((len(pairs) * SITES, 2), np.int32)
    found = 0
    for pair in range(len(pairs)):
        a, b = address(pairs[pair, 0], length, width, 0), address(pairs[pair, 1], length, width, 0)
        for chunk in range(start, stop if ahead[pair] < np.inf else start, CHUNK):
            first, last = np.uint64(chunk), np.uint64(min(chunk + CHUNK, stop))
            total = np.float32(0)
            for at in range(first, last):
                total += flat[a + at] * flat[b + at]
            if total < ahead[pair]:
                ahead[pair] -= total
                continue
            for at in range(first, last):
                ahead[pair] -= flat[a + at] * flat[b + at]
                while ahead[pair] < 0 and found < len(sites):
                    sites[found, 0], sites[found, 1] = pair, at
                    found += 1
                    ahead[pair] += gaps[pair]
    return sites[:found].copy()


@kernel()
def covered_shares(costs: np.ndarray, sites: np.ndarray, cells: np.ndarray, first: int, slack: int) -> np.ndarray:
    """(m, first + m): for the ranks from `first`, the share of their sites at which each better composition fires.

    `costs` (positions, states) are negative log activations, `sites` (m, SITES, 2) holds corners and the widths of
    their pieces, and `cells` (n, order, 3) is the whole level. A composition fires at a site if, laid anywhere that
    shares a cell with it, it costs at most `slack` a cell more than the one that was drawn.
    """
    order, states = cells.shape[1], costs.shape[1]
    reach, side = order - 1, 3 * order - 2
    shares = np.zeros((len(sites), first + len(sites)), np.float32)
    around = np.empty((side * side * states, SITES), np.uint8)
    tried = np.empty(side * side, np.int64)
    corner = reach * side + reach
    bar, total, best = np.empty(SITES, np.int16), np.empty(SITES, np.int16), np.empty(SITES, np.int16)
    for row in range(len(sites)):
        own = cells[first + row]
        _gather(costs, sites[row], own, around)
        for site in range(SITES):
            bar[site] = slack * order
            for cell in range(order):
                bar[site] += around[(corner + own[cell, 0] * side + own[cell, 1]) * states + own[cell, 2], site]
        tried[:] = -1
        for other in range(first + row):
            for site in range(SITES):
                best[site] = 32767
            for ours in range(order):
                for theirs in range(order):
                    origin = corner + (own[ours, 0] - cells[other, theirs, 0]) * side
                    origin += own[ours, 1] - cells[other, theirs, 1]
                    if tried[origin] == other:
                        continue
                    tried[origin] = other
                    for site in range(SITES):
                        total[site] = 0
                    for cell in range(order):
                        place = origin + cells[other, cell, 0] * side + cells[other, cell, 1]
                        line = np.uint64(place * states + cells[other, cell, 2])
                        for site in range(SITES):
                            total[site] += around[line, site]
                    for site in range(SITES):
                        best[site] = min(best[site], total[site])
            covered = 0
            for site in range(SITES):
                covered += best[site] <= bar[site]
            shares[row, other] = covered / SITES
    return shares


@kernel()
def _gather(costs: np.ndarray, sites: np.ndarray, own: np.ndarray, around: np.ndarray) -> None:
    """Fill `around` (rows · columns · states, SITES) wherever a composition that shares a cell with `own` can reach."""
    order, states = len(own), costs.shape[1]
    reach, side = order - 1, 3 * order - 2
    for down in range(-reach, side - reach):
        for right in range(-reach, side - reach):
            near = False
            for cell in range(order):
                near |= abs(down - own[cell, 0]) + abs(right - own[cell, 1]) <= reach
            target = ((reach + down) * side + reach + right) * states
            for site in range(SITES if near else 0):
                source = np.uint64(sites[site, 0] + down * sites[site, 1] + right)
                for state in range(states):
                    around[np.uint64(target + state), site] = costs[source, state]
