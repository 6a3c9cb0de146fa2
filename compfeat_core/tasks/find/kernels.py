"""The inner loops of indexing and scanning, with unsigned indices, which Numba turns into vector instructions."""

import numpy as np

from compfeat_core.parts.edges import DIRECTIONS, FULL
from compfeat_core.runtime.jit import kernel

RUN = 2048
"""Places that are correlated at once: few enough to stay in the cache."""


@kernel(fastmath=True)
def pool_tiles(edges: np.ndarray, corners: np.ndarray, side: int, tap: float) -> np.ndarray:
    """(side, side, 8, n) float32 tiles of edges (rows, columns, 8), filtered by [tap, 1, tap] both ways, to the ¾.

    Each takes in `side` + 2 rows and columns from its corner.
    """
    flat, cell, count = edges.reshape(len(edges), -1), np.uint64(DIRECTIONS), np.uint64(len(corners))
    tiles = np.empty((side, side * DIRECTIONS * len(corners)), np.float32)
    line, roots = np.empty((side + 2) * DIRECTIONS, np.float32), np.empty(side * DIRECTIONS, np.float32)
    weight, scale = np.float32(tap), np.float32(1 / (FULL * (1 + 2 * tap) ** 2))
    for y in range(side):
        for tile in range(count):
            row, first = corners[tile, 0] + y, corners[tile, 1] * DIRECTIONS
            above, own, below = flat[row, first:], flat[row + 1, first:], flat[row + 2, first:]
            for at in range(len(line)):
                line[at] = np.float32(own[at]) + weight * (np.float32(above[at]) + np.float32(below[at]))
            for at in range(np.uint64(len(roots))):
                root = np.sqrt(scale * (line[at + cell] + weight * (line[at] + line[at + cell + cell])))
                roots[at] = root * np.sqrt(root)
            for at in range(np.uint64(len(roots))):
                tiles[y, at * count + tile] = roots[at]
    return tiles.reshape(side, side, DIRECTIONS, -1)


@kernel(fastmath=True, error_model="numpy")
def join_tiles(tiles: np.ndarray, corners: np.ndarray, overlap: int, floor: float, unit: int, out: np.ndarray) -> None:
    """Put tiles (side, side, 8, n), less their overlap, at their corners (n, 2) in `out` (rows, columns, 8) int8.

    A cell is divided by the root of `floor` plus the mean energy of the 3×3 around it, and counted in 1 / `unit`.
    """
    side, step, flat = len(tiles), len(tiles) - 2 * overlap, out.reshape(len(out), -1)
    energy, values = np.zeros((side, side), np.float32), np.empty(step * DIRECTIONS, np.float32)
    gains, most = np.empty(side - 2, np.float32), np.float32(127)
    for tile, (top, left) in enumerate(corners):
        rows, columns = min(step, out.shape[0] - top), min(step, out.shape[1] - left)
        for y in range(overlap - 1, overlap + rows + 1):
            for x in range(np.uint64(overlap - 1), np.uint64(overlap + columns + 1)):
                square = np.float32(0)
                for direction in range(DIRECTIONS):
                    square += tiles[y, x, direction, tile] ** 2
                energy[y, x] = square
        for y in range(overlap, overlap + rows):
            for x in range(len(gains)):
                around = np.float32(0)
                for near in (y - 1, y, y + 1):
                    around += energy[near, x] + energy[near, x + 1] + energy[near, x + 2]
                gains[x] = np.float32(unit) / np.sqrt(around / np.float32(9) + np.float32(floor))
            inner, inner_gains = tiles[y, overlap:], gains[overlap - 1 :]
            for x in range(columns):
                for direction in range(DIRECTIONS):
                    values[x * DIRECTIONS + direction] = inner_gains[x] * inner[x, direction, tile]
            target = flat[top + y - overlap, left * DIRECTIONS :]
            for at in range(columns * DIRECTIONS):
                target[at] = np.int32(min(max(np.rint(values[at]), -most), most))


@kernel()
def correlate_pieces(flat: np.ndarray, offsets: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (places,) with the correlation of a flat int16 map and a chain of pieces.

    `offsets` and `taps` are (pieces, a multiple of 8), and a piece's sum must fit in int16. A piece may lie one place
    from where its neighbour puts it.
    """
    pieces, one = len(taps), np.uint64(1)
    fit, fits = np.empty(RUN, np.int16), np.empty((pieces, RUN), np.int32)
    reach = pieces // 2
    for first in range(0, len(out) - 2 * reach, RUN - 2 * reach):
        start, length = np.uint64(first), min(RUN, len(out) - first)
        for piece in range(pieces):
            fit[:] = 0
            for tap in range(0, taps.shape[1], 8):
                w, o = taps[piece, tap:], offsets[piece, tap:]
                a, b, c, d, e, f, g, h = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
                p, q, r, s, t, u, v, z = o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7]
                for x in range(np.uint64(length)):
                    at = start + x
                    fit[x] += (a * flat[p + at] + b * flat[q + at] + c * flat[r + at] + d * flat[s + at]) + (
                        e * flat[t + at] + f * flat[u + at] + g * flat[v + at] + h * flat[z + at]
                    )
            for x in range(np.uint64(length)):
                fits[piece, x] = fit[x]
        for end, inward in ((0, 1), (pieces - 1, -1)):
            for piece in range(end, reach, inward):
                outer, inner = fits[piece], fits[piece + inward]
                for x in range(np.uint64(length - 2)):
                    inner[x + one] += max(outer[x], outer[x + one], outer[x + one + one])
        for x in range(np.uint64(reach), np.uint64(length - reach)):
            out[start + x] = fits[reach, x]


@kernel()
def summed_squares(cells: np.ndarray) -> np.ndarray:
    """(rows, columns) int32 the energy above and left of each cell of a map (8, rows, columns). It may wrap round."""
    _, rows, columns = cells.shape
    sums, squares = np.zeros((rows, columns), np.int32), np.empty(columns, np.int32)
    for row in range(rows - 1):
        for x in range(columns):
            square = 0
            for direction in range(DIRECTIONS):
                square += cells[direction, row, x] * cells[direction, row, x]
            squares[x] = square
        total = 0
        for x in range(columns):
            sums[row + 1, x] = sums[row, x] + total
            total += squares[x]
    return sums


@kernel(fastmath=True)
def find_peaks(
    products: np.ndarray, inside: np.ndarray, sums: np.ndarray, height: int, width: int, faint: float, least: float
) -> np.ndarray:
    """Whether flat `products` peak, `inside`, above `least` times the root of `faint` plus a window's energy.

    A peak tops its eight neighbours, and the next one to each side. `inside` and the summed-area table `sums` are
    (rows, columns).
    """
    line, energy, found = inside.shape[1], sums.ravel(), np.zeros(len(products), np.bool_)
    middles = inside.ravel()[height // 2 * line + width // 2 :]
    steps = np.uint64(1), np.uint64(2), np.uint64(line - 1), np.uint64(line), np.uint64(line + 1)
    across, down = np.uint64(width), np.uint64(height * line)
    for place in range(np.uint64(max(len(products) - 2 * line - 2, 0))):
        at = place + steps[4]
        before = max(products[at - steps[0]], products[at - steps[1]], products[at - steps[2]], products[at - steps[3]])
        after = max(products[at + steps[0]], products[at + steps[1]], products[at + steps[2]], products[at + steps[3]])
        value = products[at]
        peak = middles[at] & (value > max(before, products[place])) & (value >= max(after, products[at + steps[4]]))
        under = np.int32(energy[at + down + across] - energy[at + down] - energy[at + across] + energy[at])
        found[at] = peak & (value * abs(value) > np.float32(least**2) * (np.float32(under) + np.float32(faint)))
    return found
