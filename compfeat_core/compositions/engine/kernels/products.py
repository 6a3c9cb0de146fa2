"""Dot products between shifted maps. Sums are float32 inside a tile and float64 across tiles, in a fixed order.

An operand is a map, a row and a column. Indices are unsigned, which spares the check for negative ones and so lets the
loops vectorize.
"""

import numpy as np

from compfeat_core.runtime.jit import kernel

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
    """One operand against one: pairs (n, 2, 3), sums (n,)."""
    flat, length, step = maps.ravel(), maps.shape[1], _tile_size(stop - start)
    for tile in range(start, stop, step):
        for pair in range(len(pairs)):
            a, b = address(pairs[pair, 0], length, width, tile), address(pairs[pair, 1], length, width, tile)
            total = np.float32(0)
            for i in range(np.uint64(min(step, stop - tile))):
                total += flat[a + i] * flat[b + i]
            sums[pair] += total
