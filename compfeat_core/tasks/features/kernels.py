"""Counting arrangements 64 positions at a time. A plane has a bit for each window, the leftmost lowest."""

import numpy as np

from compfeat_core.compositions.engine.kernels.simd import count_ones
from compfeat_core.runtime.jit import kernel

ONE, WORD = np.uint64(1), np.uint64(64)


@kernel()
def mark_states(codes: np.ndarray, nearest: np.ndarray, slack: int, stride: int, planes: np.ndarray) -> None:
    """Fill zeroed planes (shifts, states, rows, words): where each state is within slack, shifted left by strides."""
    height, width = codes.shape
    for row in range(height):
        for column in range(width):
            planes[0, nearest[codes[row, column]], row, column >> 6] |= ONE << np.uint64(column & 63)
    last, words = width >> 6, planes.shape[3]
    for state in range(planes.shape[1]):
        plane, spare = planes[0, state], planes[1, state]
        for _ in range(slack):
            for row in range(height):
                for word in range(words):
                    bits = plane[row, word] | plane[row, word] << ONE | plane[row, word] >> ONE
                    bits |= plane[row, word - 1] >> (WORD - ONE) if word else np.uint64(0)
                    bits |= plane[row, word + 1] << (WORD - ONE) if word + 1 < words else np.uint64(0)
                    spare[row, word] = bits
                spare[row, last] &= (ONE << np.uint64(width & 63)) - ONE
            for row in range(height):
                above, below = max(row - 1, 0), min(row + 1, height - 1)
                for word in range(words):
                    plane[row, word] = spare[above, word] | spare[row, word] | spare[below, word]
        for shift in range(1, len(planes)):
            places = np.uint64(shift * stride)
            for row in range(height):
                for word in range(words):
                    after = plane[row, word + 1] << (WORD - places) if word + 1 < words else np.uint64(0)
                    planes[shift, state, row, word] = plane[row, word] >> places | after


@kernel()
def count_bits(planes: np.ndarray, cells: np.ndarray, stride: int, edges: np.ndarray) -> np.ndarray:
    """(bands, n) the positions at which all of cells (n, 4, 3) are marked. Fewer cells are given by repeating one."""
    _, states, rows, words = planes.shape
    flat, at = planes.ravel(), np.empty(4, np.uint64)
    counts = np.zeros((len(edges) - 1, len(cells)))
    for band in range(len(edges) - 1):
        for number in range(len(cells)):
            for cell in range(4):
                row, column, state = cells[number, cell, 0], cells[number, cell, 1], cells[number, cell, 2]
                at[cell] = ((column * states + state) * rows + row * stride + edges[band]) * words
            a, b, c, d, total = at[0], at[1], at[2], at[3], np.uint64(0)
            for i in range(np.uint64((edges[band + 1] - edges[band]) * words)):
                total += count_ones(flat[a + i] & flat[b + i] & flat[c + i] & flat[d + i])
            counts[band, number] = total
    return counts
