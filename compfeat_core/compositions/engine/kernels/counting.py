"""Dot products between shifted maps. Sums are float32 inside a tile and float64 across tiles, in a fixed order.

An operand is a map, a row and a column. Indices are unsigned, which spares the check for negative ones and so lets the
loops vectorize.
"""

import numpy as np

from compfeat_core.compiled import kernel

TILE = 6144
"""Seven operands this long stay in the second-level cache; shorter tiles lose more in adding up their lanes."""
REORDERED = {"reassoc", "contract", "nsz"}


@kernel()
def _address(operand: np.ndarray, length: int, width: int, start: int) -> np.uint64:
    return np.uint64(operand[0] * length + operand[1] * width + operand[2] + start)


@kernel()
def _tile_size(positions: int) -> int:
    """Near TILE, in whole cache lines, and such that the last tile is no sliver."""
    tiles = (positions + TILE - 1) // TILE
    return ((positions + tiles - 1) // tiles + 15) // 16 * 16


@kernel(fastmath=REORDERED)
def add_wide_blocks(maps: np.ndarray, width: int, start: int, stop: int, blocks: np.ndarray, sums: np.ndarray) -> None:
    """Four operands against three: blocks (n, 7, 3), sums (n, 12). With its operands that fills 16 vector registers."""
    flat, length, step = maps.ravel(), maps.shape[1], _tile_size(stop - start)
    at = np.empty(7, np.uint64)
    for tile in range(start, stop, step):
        for block in range(len(blocks)):
            for operand in range(7):
                at[operand] = _address(blocks[block, operand], length, width, tile)
            a, b, c, d, x, y, z = at[0], at[1], at[2], at[3], at[4], at[5], at[6]
            ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = np.float32(0)
            for i in range(np.uint64(min(step, stop - tile))):
                p, q, r = flat[x + i], flat[y + i], flat[z + i]
                v = flat[a + i]
                ax, ay, az = ax + v * p, ay + v * q, az + v * r
                v = flat[b + i]
                bx, by, bz = bx + v * p, by + v * q, bz + v * r
                v = flat[c + i]
                cx, cy, cz = cx + v * p, cy + v * q, cz + v * r
                v = flat[d + i]
                dx, dy, dz = dx + v * p, dy + v * q, dz + v * r
            for slot, total in enumerate((ax, ay, az, bx, by, bz, cx, cy, cz, dx, dy, dz)):
                sums[block, slot] += total


@kernel(fastmath=REORDERED)
def add_narrow_blocks(
    maps: np.ndarray, width: int, start: int, stop: int, blocks: np.ndarray, sums: np.ndarray
) -> None:
    """Four operands against two: blocks (n, 6, 3), sums (n, 8)."""
    flat, length, step = maps.ravel(), maps.shape[1], _tile_size(stop - start)
    at = np.empty(6, np.uint64)
    for tile in range(start, stop, step):
        for block in range(len(blocks)):
            for operand in range(6):
                at[operand] = _address(blocks[block, operand], length, width, tile)
            a, b, c, d, x, y = at[0], at[1], at[2], at[3], at[4], at[5]
            ax = ay = bx = by = cx = cy = dx = dy = np.float32(0)
            for i in range(np.uint64(min(step, stop - tile))):
                p, q = flat[x + i], flat[y + i]
                ax, ay = ax + flat[a + i] * p, ay + flat[a + i] * q
                bx, by = bx + flat[b + i] * p, by + flat[b + i] * q
                cx, cy = cx + flat[c + i] * p, cy + flat[c + i] * q
                dx, dy = dx + flat[d + i] * p, dy + flat[d + i] * q
            for slot, total in enumerate((ax, ay, bx, by, cx, cy, dx, dy)):
                sums[block, slot] += total


@kernel(fastmath=REORDERED)
def add_products(maps: np.ndarray, width: int, start: int, stop: int, pairs: np.ndarray, sums: np.ndarray) -> None:
    """One operand against one: pairs (n, 2, 3), sums (n,)."""
    flat, length, step = maps.ravel(), maps.shape[1], _tile_size(stop - start)
    for tile in range(start, stop, step):
        for pair in range(len(pairs)):
            a, b = _address(pairs[pair, 0], length, width, tile), _address(pairs[pair, 1], length, width, tile)
            total = np.float32(0)
            for i in range(np.uint64(min(step, stop - tile))):
                total += flat[a + i] * flat[b + i]
            sums[pair] += total
