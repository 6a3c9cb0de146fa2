"""Kernels that put parts side by side. A packed cell is one int32 that sorts as (row, column, state) does."""

import numpy as np

from compfeat_core.runtime.jit import kernel

ROW_SHIFT, COLUMN_SHIFT = 24, 16


@kernel()
def _offsets(a: np.ndarray, b: np.ndarray, marks: np.ndarray, out: np.ndarray) -> int:
    """Write to `out` each place of b's corner, from a's, at which they share an edge and no cell. Return how many.

    `marks` is scratch space, for the places that overlap or were found already.
    """
    middle, count = len(marks) // 2, 0
    marks[:] = False
    for i in range(len(a)):
        for j in range(len(b)):
            marks[middle + a[i, 0] - b[j, 0], middle + a[i, 1] - b[j, 1]] = True
    for i in range(len(a)):
        for j in range(len(b)):
            for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                row, column = a[i, 0] - b[j, 0] + down, a[i, 1] - b[j, 1] + right
                if not marks[middle + row, middle + column]:
                    marks[middle + row, middle + column] = True
                    out[count, 0], out[count, 1] = row, column
                    count += 1
    return count


@kernel()
def list_pairs(first: np.ndarray, second: np.ndarray, pairs: np.ndarray, cells: np.ndarray) -> int:
    """Join parts (m, i, 3) to parts (n, j, 3) in every way, and return the number of ways.

    As far as there is room, write each to `pairs` (ways, 2, 3), as the number, row and column of both parts, and its
    sorted packed cells to `cells` (ways, i + j). Parts of one order are one list, and each two of them meet once.
    """
    i, j = first.shape[1], second.shape[1]
    marks = np.zeros((2 * (i + j) + 1, 2 * (i + j) + 1), np.bool_)
    offsets = np.empty((4 * i * j, 2), np.int64)
    count = 0
    for a in range(len(first)):
        for b in range(a if i == j else 0, len(second)):
            for way in range(_offsets(first[a], second[b], marks, offsets)):
                row, column = offsets[way, 0], offsets[way, 1]
                if i == j and a == b and (row < 0 or (row == 0 and column < 0)):
                    continue
                if count < len(pairs):
                    pair = pairs[count]
                    pair[0, 0], pair[0, 1], pair[0, 2] = a, max(-row, 0), max(-column, 0)
                    pair[1, 0], pair[1, 1], pair[1, 2] = b, max(row, 0), max(column, 0)
                    _merge(first[a], second[b], pair, cells[count])
                count += 1
    return count


@kernel()
def _merge(a: np.ndarray, b: np.ndarray, pair: np.ndarray, out: np.ndarray) -> None:
    for filled in range(len(out)):
        side = 0 if filled < len(a) else 1
        cell = a[filled] if side == 0 else b[filled - len(a)]
        packed = (cell[0] + pair[side, 1]) << ROW_SHIFT | (cell[1] + pair[side, 2]) << COLUMN_SHIFT | cell[2]
        place = filled
        while place and out[place - 1] > packed:
            out[place] = out[place - 1]
            place -= 1
        out[place] = packed


@kernel()
def first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """(n,) for each of rows (n, k), the first row that equals it."""
    table = np.full(2 * len(rows) + 1, -1, np.int32)
    firsts = np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        mixed = 0
        for value in rows[row]:
            mixed = (mixed ^ value ^ mixed >> 29) * 0x2545F4914F6CDD1D
        slot = (mixed >> 20) % len(table)
        while table[slot] >= 0:
            same = 0
            while same < rows.shape[1] and rows[row, same] == rows[table[slot], same]:
                same += 1
            if same == rows.shape[1]:
                break
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]
    return firsts
