"""Kernels that find each composition's better neighbours. They restate `equations.pixel_distances`."""

import numpy as np

from compfeat_core.runtime.jit import kernel

BLOCK = 256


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
