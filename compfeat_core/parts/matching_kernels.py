"""The inner loops of deformable matching. The last axis of an array runs over candidates, which are done abreast."""

import numpy as np

from compfeat_core.runtime.jit import kernel

CHANNELS = 8


@kernel(fastmath=True, inline="always")
def _add_products(total: np.ndarray, one: np.ndarray, many: np.ndarray) -> None:
    """total (n,) += one (CHANNELS,) @ many (CHANNELS, n), unrolled so that the loop over n is vectorized."""
    a, b, c, d, e, f, g, h = one[0], one[1], one[2], one[3], one[4], one[5], one[6], one[7]
    for n in range(len(total)):
        total[n] += (a * many[0, n] + b * many[1, n] + c * many[2, n] + d * many[3, n]) + (
            e * many[4, n] + f * many[5, n] + g * many[6, n] + h * many[7, n]
        )


@kernel(fastmath=True)
def part_products(one: np.ndarray, many: np.ndarray, owners: np.ndarray, products: np.ndarray) -> None:
    """Add to `products` (parts, down, across, n) the inner product of each sub-part with what lies under it.

    Of `one` (rows, columns, CHANNELS) and `many` (rows, columns, CHANNELS, n), the template is the one that has the
    shape of `owners`, which gives each cell's sub-part. The other is larger by the shifts.
    """
    _, down, across, _ = products.shape
    used = np.abs(one).sum(axis=2) > 0
    reverse = one.shape[:2] != owners.shape
    for y in range(many.shape[0]):
        for x in range(many.shape[1]):
            for dy in range(down):
                for dx in range(across):
                    row, column = (y + dy, x + dx) if reverse else (y - dy, x - dx)
                    if 0 <= row < one.shape[0] and 0 <= column < one.shape[1] and used[row, column]:
                        part = owners[y, x] if reverse else owners[row, column]
                        _add_products(products[part, dy, dx], one[row, column], many[y, x])


@kernel(fastmath=True)
def part_energies(squares: np.ndarray, owners: np.ndarray, energies: np.ndarray) -> None:
    """Add to `energies` (parts, down, across, n) the sum of `squares` (rows, columns, n) under a sub-part."""
    _, down, across, count = energies.shape
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            part = energies[owners[y, x]]
            for dy in range(down):
                for dx in range(across):
                    for n in range(count):
                        part[dy, dx, n] += squares[y + dy, x + dx, n]


@kernel(fastmath=True)
def best_shifts(gains: np.ndarray, parents: np.ndarray, cost: float) -> np.ndarray:
    """(parts, 2, n) the shifts of greatest total gain, by dynamic programming over a tree. Overwrites `gains`.

    A sub-part comes after its parent, and may lie one step down and one across from it, at `cost` each.
    """
    parts, down, across, count = gains.shape
    step, passed = np.float32(cost), np.empty((down, across, count), np.float32)
    for part in range(parts - 1, 0, -1):
        own, parent = gains[part], gains[parents[part]]
        for y in range(down):
            above, below = max(y - 1, 0), min(y + 1, down - 1)
            for x in range(across):
                for n in range(count):
                    passed[y, x, n] = max(own[y, x, n], max(own[above, x, n], own[below, x, n]) - step)
            for x in range(across):
                left, right = max(x - 1, 0), min(x + 1, across - 1)
                for n in range(count):
                    parent[y, x, n] += max(passed[y, x, n], max(passed[y, left, n], passed[y, right, n]) - step)
    shifts = np.zeros((parts, 2, count), np.int64)
    for part in range(parts):
        for n in range(count):
            row, column = shifts[parents[part], 0, n], shifts[parents[part], 1, n]
            reach, price = (1, step) if part else (max(down, across), np.float32(0))
            best, best_y, best_x = np.float32(-1e30), 0, 0
            for y in range(max(row - reach, 0), min(row + reach + 1, down)):
                for x in range(max(column - reach, 0), min(column + reach + 1, across)):
                    value = gains[part, y, x, n] - price * np.float32(abs(y - row) + abs(x - column))
                    if value > best:
                        best, best_y, best_x = value, y, x
            shifts[part, 0, n], shifts[part, 1, n] = best_y, best_x
    return shifts


@kernel(fastmath=True)
def totals(products: np.ndarray, energies: np.ndarray, parents: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(3, n) the sums over the sub-parts of the products and the energies at `shifts`, and of the steps between."""
    sums, spread = np.zeros((3, shifts.shape[2]), np.float32), energies.shape[3] > 1
    for part, parent in enumerate(parents):
        for n in range(shifts.shape[2]):
            y, x = shifts[part, 0, n], shifts[part, 1, n]
            sums[0, n] += products[part, y, x, n]
            sums[1, n] += energies[part, y, x, n * spread]
            sums[2, n] += abs(y - shifts[parent, 0, n]) + abs(x - shifts[parent, 1, n])
    return sums


@kernel()
def transpose(values: np.ndarray) -> np.ndarray:
    """float32. NumPy takes several times as long."""
    result = np.empty(values.shape[::-1], np.float32)
    for row in range(len(result)):
        for column in range(len(values)):
            result[row, column] = values[column, row]
    return result
