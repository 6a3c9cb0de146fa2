"""The inner loops of deformable matching. The last axis of an array runs over candidates, which are done abreast."""

import numpy as np

from compfeat_core.runtime.jit import kernel


@kernel(fastmath=True, inline="always")
def _add_products(total: np.ndarray, one: np.ndarray, many: np.ndarray, first: int) -> None:
    """total (n,) += one (8,) @ many[:, first : first + n], unrolled so that the loop over n is vectorized."""
    a, b, c, d, e, f, g, h = one[0], one[1], one[2], one[3], one[4], one[5], one[6], one[7]
    for n in range(np.uint64(len(total))):
        at = np.uint64(first) + n
        total[n] += (a * many[0, at] + b * many[1, at] + c * many[2, at] + d * many[3, at]) + (
            e * many[4, at] + f * many[5, at] + g * many[6, at] + h * many[7, at]
        )


@kernel(fastmath=True)
def part_products(one: np.ndarray, many: np.ndarray, owners: np.ndarray, products: np.ndarray) -> None:
    """Add to `products` (parts, down, across, n) the inner product of each sub-part with what lies under it.

    Of `one` (rows, columns, 8) and `many` (8, rows, columns, n), the template is the one that has the shape of
    `owners`, which gives each cell's sub-part. The other is larger by the shifts.
    """
    parts, down, across, count = products.shape
    used, flat, runs = np.abs(one).sum(axis=2) > 0, many.reshape(8, -1), products.reshape(parts, down, -1)
    for y in range(many.shape[1]):
        for x in range(owners.shape[1]):
            first = (y * many.shape[2] + x) * count
            for dy in range(down):
                if one.shape[:2] != owners.shape:
                    for dx in range(across):
                        if used[y + dy, x + dx]:
                            _add_products(products[owners[y, x], dy, dx], one[y + dy, x + dx], flat, first)
                elif 0 <= y - dy < len(one) and used[y - dy, x]:  # every shift across, in one run
                    _add_products(runs[owners[y - dy, x], dy], one[y - dy, x], flat, first)


@kernel(fastmath=True)
def part_energies(squares: np.ndarray, owners: np.ndarray, energies: np.ndarray) -> None:
    """Add to `energies` (parts, down, across, n) the sum of `squares` (rows, columns, n) under a sub-part."""
    parts, down, across, count = energies.shape
    sums, rows = energies.reshape(parts, down, -1), squares.reshape(len(squares), -1)
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            part, first = owners[y, x], np.uint64(x * count)
            for dy in range(down):
                for at in range(np.uint64(across * count)):
                    sums[part, dy, at] += rows[y + dy, first + at]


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
    """(8, cells, n) float32 of values (n, cells, 8). NumPy takes several times as long."""
    result = np.empty(values.shape[::-1], np.float32)
    for cell in range(values.shape[1]):
        for n in range(len(values)):
            for channel in range(8):
                result[channel, cell, n] = values[n, cell, channel]
    return result
