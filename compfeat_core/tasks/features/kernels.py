"""Counting arrangements 64 positions at a time. A plane has a bit for each window."""

import numpy as np

from compfeat_core.compositions.engine.kernels.simd import count_ones
from compfeat_core.runtime.jit import kernel


@kernel()
def count_bits(planes: np.ndarray, cells: np.ndarray, stride: int, edges: np.ndarray) -> np.ndarray:
    """(bands, n) the positions at which all of cells (n, 4, 3) are marked. Fewer cells are given by repeating one.

    `planes` (shifts, states, rows, words) mark where each state is, shifted left by 0, 1 and 2 strides.
    """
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
