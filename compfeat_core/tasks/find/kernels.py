"""The inner loops of indexing and scanning, with unsigned indices, which Numba turns into vector instructions."""

import numpy as np

from compfeat_core.parts.edges import FULL
from compfeat_core.runtime.jit import kernel

RUN = 2048
"""Places that are correlated at once: few enough to stay in the cache."""


@kernel(fastmath=True)
def pool_tiles(edges: np.ndarray, top: int, side: int, overlap: int, tap: float) -> np.ndarray:
    """(side, side, across, channels) float32 tiles that cover edges (rows, columns, channels) from the row `top`.

    The edges are filtered by [tap, 1, tap] both ways, raised to the power of ¾, and continued past their border.
    """
    rows, columns, channels = edges.shape
    flat, length, step = edges.reshape(rows, -1), columns * channels, side - 2 * overlap
    tiles = np.empty((side, side, -(-columns // step), channels), np.float32)
    line, pooled = np.empty(length + 2 * channels, np.float32), np.empty(length, np.float32)
    weight, scale, cell = np.float32(tap), np.float32(1 / (FULL * (1 + 2 * tap) ** 2)), np.uint64(channels)
    for y in range(side):
        row = min(max(top - overlap + y, 0), rows - 1)
        above, own, below = flat[max(row - 1, 0)], flat[row], flat[min(row + 1, rows - 1)]
        for at in range(np.uint64(length)):
            line[cell + at] = np.float32(own[at]) + weight * (np.float32(above[at]) + np.float32(below[at]))
        for at in range(channels):
            line[at], line[length + channels + at] = line[channels + at], line[length + at]
        for at in range(np.uint64(length)):
            root = np.sqrt(scale * (line[cell + at] + weight * (line[at] + line[cell + cell + at])))
            pooled[at] = root * np.sqrt(root)
        for x in range(side):
            for tile in range(tiles.shape[2]):
                first = np.uint64(min(max(tile * step - overlap + x, 0), columns - 1) * channels)
                for channel in range(cell):
                    tiles[y, x, tile, channel] = pooled[first + channel]
    return tiles


@kernel(fastmath=True, error_model="numpy")
def join_tiles(tiles: np.ndarray, overlap: int, floor: float, unit: float, out: np.ndarray) -> None:
    """Fill `out` (rows, columns, channels) int8 from tiles (side, side, across, channels), less their overlap.

    A cell is divided by the root of `floor` plus the mean energy of the 3×3 around it, and counted in 1 / `unit`.
    """
    rows, columns, channels = out.shape
    energy, step = np.zeros(tiles.shape[:3], np.float32), len(tiles) - 2 * overlap
    for y, x, tile in np.ndindex(energy.shape):
        for channel in range(channels):
            energy[y, x, tile] += tiles[y, x, tile, channel] ** 2
    for y in range(overlap, overlap + rows):
        for column in range(columns):
            tile, x, around = column // step, overlap + column % step, 0.0
            for near in range(y - 1, y + 2):
                around += energy[near, x - 1, tile] + energy[near, x, tile] + energy[near, x + 1, tile]
            gain = np.float32(unit / np.sqrt(around / 9 + floor))
            for channel in range(channels):
                out[y - overlap, column, channel] = min(max(np.rint(gain * tiles[y, x, tile, channel]), -127), 127)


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
    """(rows + 1, columns + 1) the summed-area table of the energy of a map (channels, rows, columns)."""
    channels, rows, columns = cells.shape
    sums, squares = np.zeros((rows + 1, columns + 1)), np.empty(columns, np.int32)
    for row in range(rows):
        squares[:] = 0
        for channel in range(channels):
            for x in range(columns):
                squares[x] += cells[channel, row, x] * cells[channel, row, x]
        total = 0
        for x in range(columns):
            total += squares[x]
            sums[row + 1, x + 1] = sums[row, x + 1] + total
    return sums


@kernel(fastmath=True, error_model="numpy")
def normalize(fits: np.ndarray, inside: np.ndarray, sums: np.ndarray, window: np.ndarray, faint: float) -> np.ndarray:
    """`fits` over the root of `faint` and the energy in a window; 0 where not `inside`, whose shape the result has.

    `window` is the first place's top, left, height and width in the summed-area table `sums`.
    """
    (top, left, height, width), result = window, np.empty(inside.shape, np.float32)
    for row in range(len(inside)):
        upper, lower = sums[top + row, left:], sums[top + row + height, left:]
        for x in range(np.uint64(inside.shape[1])):
            far = x + np.uint64(width)
            energy = np.float32(lower[far] - lower[x] - upper[far] + upper[x] + faint)
            result[row, x] = fits[row, x] * np.float32(inside[row, x]) / np.sqrt(energy)
    return result


@kernel()
def peaks(values: np.ndarray, down: int, across: int, least: float) -> np.ndarray:
    """(n, 2) the places above `least` that nothing within `down` rows and `across` columns exceeds."""
    rows, columns = values.shape
    found, count = np.empty((values.size, 2), np.int32), 0
    for row in range(rows):
        above = 0
        for x in range(np.uint64(columns)):  # most rows have none, and this loop is vectorised
            above += values[row, x] > least
        for column in range(columns if above else 0):
            value = values[row, column]
            if value <= least or value < values[row, min(column + 1, columns - 1)]:
                continue
            highest = True
            for y in range(max(row - down, 0), min(row + down + 1, rows)):
                for x in range(max(column - across, 0), min(column + across + 1, columns)):
                    highest &= values[y, x] <= value
                if not highest:
                    break
            if highest:
                found[count, 0], found[count, 1] = row, column
                count += 1
    return found[:count].copy()


@kernel()
def suppress_overlaps(images: np.ndarray, boxes: np.ndarray, fixed: int, most: float) -> np.ndarray:
    """(n,) whether each box is kept: the first `fixed`, and any that shares at `most` with each kept before it."""
    kept = np.ones(len(images), np.bool_)
    for one in range(len(images)):
        top, left, height, width = boxes[one]
        for other in range(max(one + 1, fixed), len(images) * kept[one]):
            if images[other] == images[one]:
                y, x, h, w = boxes[other]
                both = max(min(top + height, y + h) - max(top, y), 0) * max(min(left + width, x + w) - max(left, x), 0)
                kept[other] &= both <= most * (height * width + h * w - both)
    return kept
