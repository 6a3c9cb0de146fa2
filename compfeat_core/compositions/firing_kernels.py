"""Kernels of statistical sparsening."""

import numpy as np

from compfeat_core.compiled import kernel


@kernel(fastmath={"reassoc", "contract", "nsz"})
def add_pooled(
    maps: np.ndarray,
    width: int,
    start: int,
    rows: int,
    side: int,
    pairs: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sketches: np.ndarray,
) -> None:
    """Sum the product of each of pairs (n, 2, 3) over squares of a side, and add the sums to sketches (n, size).

    `slots` and `weights` (squares down, squares across, copies) say where a sum goes and what multiplies it.
    """
    flat, length = maps.ravel(), maps.shape[1]
    columns = np.zeros(slots.shape[1] * side, np.float32)
    for pair in range(len(pairs)):
        a = pairs[pair, 0, 0] * length + pairs[pair, 0, 1] * width + pairs[pair, 0, 2] + start
        b = pairs[pair, 1, 0] * length + pairs[pair, 1, 1] * width + pairs[pair, 1, 2] + start
        for down in range(len(slots)):
            for column in range(len(columns)):
                columns[column] = 0
            for row in range(down * side, min(down * side + side, rows)):
                first, second = np.uint64(a + row * width), np.uint64(b + row * width)
                for at in range(np.uint64(width)):
                    columns[at] += flat[first + at] * flat[second + at]
            for across in range(slots.shape[1]):
                total = np.float32(0)
                for column in range(side):
                    total += columns[np.uint64(across * side + column)]
                for copy in range(slots.shape[2]):
                    sketches[pair, slots[down, across, copy]] += weights[down, across, copy] * total


@kernel()
def find_links(
    similarities: np.ndarray, first: int, counts: np.ndarray, links: np.ndarray, values: np.ndarray
) -> int:
    """List the better composition that each fires most like, for every least count that it survives itself.

    Row i of `similarities` belongs to rank `first` + i, and `counts` are expected counts by rank. Fills `links` (k, 2)
    and `values` (k,) as far as they have room, and returns the k that they need.
    """
    found = 0
    for row in range(len(similarities)):
        rank, excluded = first + row, -1.0
        while excluded < counts[rank]:
            best, most = -1, np.float32(0)
            for other in range(rank):
                if similarities[row, other] > most and counts[other] > excluded:
                    best, most = other, similarities[row, other]
            if best < 0:
                break
            if found < len(links):
                links[found, 0], links[found, 1], values[found] = rank, best, min(most, 1)
            found, excluded = found + 1, counts[best]
    return found
