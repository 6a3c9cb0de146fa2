"""Kernels that make activation maps, and take dot products between shifted ones.

`maps` is always (maps, positions) float32, over one flat piece of a corpus. An operand is a map, a row and a column.
Indices are unsigned, which spares the check for negative ones and so lets the loops vectorize.
"""

import numpy as np

from compfeat_core.runtime.jit import kernel

SCALE = 2.0**48
"""Maps hold activations times this. Activations never exceed 1, so float32's upper range would otherwise go unused."""
FLOOR = 2.0**-62
"""Scaled activations below this become 0, so that no product of two is denormal: those are very slow."""


@kernel()
def paint_posteriors(planes: np.ndarray, side: int, first_row: int, table: np.ndarray, out: np.ndarray) -> None:
    """Look up the patches of bit planes (planes, height, bytes) in `table`, into `out` (states, rows, columns)."""
    states, rows, columns = out.shape
    base = len(planes) + 1
    digits = np.zeros(1 << side, np.uint32)  # a row of a patch's bits, read in that base
    for bits in range(1, 1 << side):
        digits[bits] = digits[bits >> 1] * base + (bits & 1)
    codes = np.empty(columns, np.uint32)
    last_byte = np.uint64(planes.shape[2] - 1)
    for row in range(rows):
        for column in range(columns):
            codes[column] = 0
        for line in range(side):
            weight = base ** (side * (side - 1 - line))
            for plane in range(len(planes)):
                packed = planes[plane, (first_row + row) * side + line]
                for column in range(columns):
                    byte, bit = np.uint64(column * side >> 3), column * side & 7
                    window = np.int64(packed[byte]) << 8 | packed[min(byte + np.uint64(1), last_byte)]
                    codes[column] += weight * digits[np.uint64(window >> (16 - side - bit) & ((1 << side) - 1))]
        for state in range(states):
            for column in range(columns):
                out[state, row, column] = table[state, codes[column]]


@kernel()
def build_maps(maps: np.ndarray, states: int, recipes: np.ndarray, width: int) -> None:
    """Scale the states' maps, then make each later one from its two parts: recipes (n, 2, 3) of map, row and column."""
    length = maps.shape[1]
    for state in range(states):
        out = maps[state]
        for at in range(length):
            out[at] = (out[at] if out[at] >= np.float32(FLOOR / SCALE) else np.float32(0)) * np.float32(SCALE)
    for number in range(len(recipes)):
        a, b = recipes[number, 0], recipes[number, 1]
        first, second = maps[a[0], a[1] * width + a[2] :], maps[b[0], b[1] * width + b[2] :]
        out = maps[states + number]
        known = min(len(first), len(second))
        for at in range(known):
            product = first[at] * second[at]
            out[at] = (product if product >= np.float32(FLOOR * SCALE) else np.float32(0)) * np.float32(1 / SCALE)
        for at in range(known, length):
            out[at] = 0


@kernel()
def paint_loosely(
    codes: np.ndarray, top: int, left: int, step: int, slack: int, table: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (states, rows, columns) from every step-th of the windows' codes: the greatest value within slack."""
    states, rows, columns = out.shape
    height, width = codes.shape
    line = np.zeros(width + 2 * slack, np.float32)
    for row in range(rows):
        middle = top + row * step
        for state in range(states):
            values, target = table[state], out[state, row]
            if not slack:
                for column in range(columns):
                    target[column] = values[codes[middle, np.uint64(left + column * step)]]
                continue
            line[:] = 0
            inner = line[slack:]
            for near in range(max(middle - slack, 0), min(middle + slack + 1, height)):
                for column in range(width):
                    inner[column] = max(inner[column], values[codes[near, column]])
            for column in range(columns):
                best = np.float32(0)
                for shift in range(2 * slack + 1):
                    best = max(best, line[np.uint64(left + column * step + shift)])
                target[column] = best


TILE = 6144
"""Operands this long stay in the second-level cache; shorter tiles lose more in adding up their lanes."""
REORDERED = {"reassoc", "contract", "nsz"}


@kernel()
def address(operand: np.ndarray, length: int, width: int, start: int) -> np.uint64:
    """Where an operand (3,) starts among the flattened maps."""
    return np.uint64(operand[0] * length + operand[1] * width + operand[2] + start)


@kernel()
def _tile_size(positions: int) -> int:
    """Near TILE, in whole cache lines, and such that the last tile is no sliver."""
    tiles = (positions + TILE - 1) // TILE
    return ((positions + tiles - 1) // tiles + 15) // 16 * 16


@kernel(fastmath=REORDERED)
def add_products(maps: np.ndarray, width: int, start: int, stop: int, pairs: np.ndarray, sums: np.ndarray) -> None:
    """Add to sums (n,) the dot products of pairs (n, 2, 3): in float32 inside a tile, and float64 across tiles."""
    flat, length, step = maps.ravel(), maps.shape[1], _tile_size(stop - start)
    for tile in range(start, stop, step):
        for pair in range(len(pairs)):
            a, b = address(pairs[pair, 0], length, width, tile), address(pairs[pair, 1], length, width, tile)
            total = np.float32(0)
            for i in range(np.uint64(min(step, stop - tile))):
                total += flat[a + i] * flat[b + i]
            sums[pair] += total
