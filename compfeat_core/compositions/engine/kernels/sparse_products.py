"""Dot products that visit only the sites of one composition, the anchor, and there read sixteen maps at once.

Positions go by words of 64, with a bit for each.
"""

import numpy as np

from compfeat_core.compositions.engine.kernels.maps import SCALE
from compfeat_core.compositions.engine.kernels.simd import (
    LANES,
    add_to,
    differing,
    filled,
    load,
    lowest_bit,
    only_over,
    plus,
    store,
    times,
)
from compfeat_core.runtime.jit import kernel

BATCH = 6
"""Products whose sums stay in registers together, even in those of AVX2."""
RUN = 256
"""Sites that are summed in float32 before that sum joins the one in float64."""


@kernel()
def interleave(maps: np.ndarray, blocks: np.ndarray, first: int, stop: int, table: np.ndarray) -> None:
    """Fill some positions of `table`, which is flat (blocks, positions, LANES), with the maps (blocks, LANES)."""
    flat, length = maps.ravel(), maps.shape[1]
    for block in range(len(blocks)):
        starts = blocks[block] * length
        for at in range(first, stop):
            for lane in range(LANES):
                table[np.uint64((block * length + at) * LANES + lane)] = flat[np.uint64(starts[lane] + at)]


@kernel()
def find_changes(maps: np.ndarray, states: int, widest: int) -> np.ndarray:
    """(widest, words) uint64. Row w marks where one of the w + 1 cells from there differs from the cell before it."""
    flat, length = maps.ravel(), maps.shape[1]
    changes = np.zeros((widest, length // 64 + 2), np.uint64)
    changes[0, 0] = (1 << LANES) - 1
    for at in range(LANES, length, LANES):
        bits = 0
        for state in range(states):
            bits |= differing(load(flat, state * length + at), load(flat, state * length + at - 1))
        changes[0, at >> 6] |= np.uint64(bits << (at & 63))
    for row in range(1, widest):
        for word in range(changes.shape[1] - 1):
            changes[row, word] = changes[row - 1, word] | _word(changes[row - 1], 64 * word + 1)
    return changes


@kernel(inline="always")
def _word(bits: np.ndarray, at: int) -> np.uint64:
    word, shift = np.uint64(at >> 6), np.uint64(at & 63)
    return bits[word] >> shift | bits[word + np.uint64(1)] << np.uint64(1) << np.uint64(63) - shift


@kernel(inline="always")
def _activation(flat: np.ndarray, at: int, factors: np.ndarray, floor: float, out: np.ndarray) -> int:
    """A word's sites: where the product of the maps that start at `factors` is over the floor. `out` (64,) gets it."""
    zero, least, unscale = filled(np.float32(0)), filled(floor * np.float32(SCALE)), filled(np.float32(1 / SCALE))
    bits = 0
    for lane in range(0, 64, LANES):
        row = filled(np.float32(SCALE))
        for factor in factors:
            row = times(only_over(times(row, load(flat, at + lane + factor)), least), unscale)
        bits |= differing(row, zero) << lane
        store(out, lane, row)
    return bits


@kernel()
def add_sparse_products(
    maps: np.ndarray,
    table: np.ndarray,
    changes: np.ndarray,
    width: int,
    start: int,
    stop: int,
    anchors: np.ndarray,
    floors: np.ndarray,
    factors: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to flat `sums` (n, LANES) each of the dot `products` (n, 3). See `ProductPlan`."""
    flat, length = maps.ravel(), maps.shape[1]
    sites, weights = np.empty(RUN + 64, np.int64), np.empty(RUN + 64, np.float32)
    values, shifts = np.empty(64, np.float32), np.empty(len(products), np.int64)
    for anchor in range(len(anchors)):
        first, last, low, high, top, left, bottom, right = anchors[anchor]
        for product in range(first, last):
            shifts[product] = (products[product, 0] * length + products[product, 1] * width + products[product, 2]) * 16
        places = np.empty(high - low, np.int64)
        for factor in range(low, high):
            places[factor - low] = factors[factor, 0] * length + factors[factor, 1] * width + factors[factor, 2]
        changing, floor, found = changes[right - left], floors[anchor], 0
        for at in range(start, stop, 64):
            bits = _activation(flat, at, places, floor, values)
            if not bits:
                continue
            # A site whose surroundings repeat those of the site before it only adds to that one's weight.
            fresh = 1 if stop - at >= 64 else 1 | -1 << stop - at
            for row in range(top, bottom + 1):
                fresh |= np.int64(_word(changing, at + row * width + left))  # type: ignore[assignment]
            bits &= fresh if stop - at >= 64 else fresh & ~(-1 << stop - at)
            while bits:
                lane = lowest_bit(bits)
                repeats = np.float32(lowest_bit(fresh & -2 << lane) - lane)
                sites[np.uint64(found)] = (at + lane) * LANES
                weights[np.uint64(found)] = values[np.uint64(lane)] * repeats
                found += 1
                bits &= bits - 1
            if found >= RUN:
                _add_batches(table, sites, weights, found, shifts, first, last, sums)
                found = 0
        if found:
            _add_batches(table, sites, weights, found, shifts, first, last, sums)


@kernel()
def _add_batches(
    table: np.ndarray,
    sites: np.ndarray,
    weights: np.ndarray,
    found: int,
    shifts: np.ndarray,
    start: int,
    stop: int,
    sums: np.ndarray,
) -> None:
    for first in range(start, stop, BATCH):
        a, b, c = shifts[first], shifts[first + 1], shifts[first + 2]
        d, e, f = shifts[first + 3], shifts[first + 4], shifts[first + 5]
        u = v = w = x = y = z = filled(np.float32(0))
        for site in range(np.uint64(found)):
            at, weight = sites[site], filled(weights[site])
            u, v = plus(u, times(weight, load(table, at + a))), plus(v, times(weight, load(table, at + b)))
            w, x = plus(w, times(weight, load(table, at + c))), plus(x, times(weight, load(table, at + d)))
            y, z = plus(y, times(weight, load(table, at + e))), plus(z, times(weight, load(table, at + f)))
        for slot, total in enumerate((u, v, w, x, y, z)):
            add_to(sums, (first + slot) * LANES, total)
