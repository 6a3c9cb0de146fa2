"""The inner loops, on flat arrays with unsigned indices, which Numba turns into vector instructions."""

import numpy as np

from compfeat_core.runtime.jit import kernel


@kernel()
def correlate(values: np.ndarray, taps: np.ndarray, step: int) -> np.ndarray:
    """Filter a flat image along its rows (`step` 1) or its columns (`step` its width); 0 where the taps do not fit."""
    result = np.zeros(len(values), np.float32)
    reach = len(taps) // 2 * step
    for number in range(len(taps)):
        tap, source, target = taps[number], np.uint64(number * step), np.uint64(reach)
        for at in range(np.uint64(len(values) - 2 * reach)):
            result[target + at] += tap * values[source + at]
    return result


@kernel(error_model="numpy")
def grade_edges(
    down: np.ndarray,
    across: np.ndarray,
    half: np.ndarray,
    normals: np.ndarray,
    width: int,
    margin: int,
    out: np.ndarray,
) -> None:
    """Fill `out` (rows, columns, directions) from a flat gradient, whose strength is one half at the length `half`."""
    graded = np.empty(len(down), np.uint8)
    length, gain = np.empty(len(down), np.float32), np.empty(len(down), np.float32)
    for at in range(len(down)):
        square = down[at] * down[at] + across[at] * across[at]
        length[at] = np.sqrt(square)
        gain[at] = np.float32(255) * length[at] / (square + half[at] * half[at])
    spread, one, line = np.empty(len(down), np.uint8), np.uint64(1), np.uint64(width)
    for direction in range(len(normals)):
        sine, cosine = np.float32(2) * normals[direction, 0], np.float32(2) * normals[direction, 1]
        for at in range(len(down)):
            tuned = gain[at] * (sine * down[at] + cosine * across[at] - length[at])
            graded[at] = np.int32(max(tuned, np.float32(0)))
        for at in range(np.uint64(len(down) - 2 * width)):
            spread[at] = max(graded[at], graded[at + line], graded[at + line + line])
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                first = np.uint64((2 * row + margin - 1) * width + 2 * column + margin - 1)
                out[row, column, direction] = max(spread[first], spread[first + one], spread[first + one + one])


@kernel()
def respond(maps: np.ndarray, sources: np.ndarray, inside: np.ndarray, first: int) -> None:
    """Fill flat maps, each as long as `inside`, from `first` on: each is the lesser of those at its two `sources`."""
    for pair in range(len(sources)):
        one, other = np.uint64(sources[pair, 0]), np.uint64(sources[pair, 1])
        target = np.uint64(first + pair * len(inside))
        for at in range(np.uint64(len(inside))):
            maps[target + at] = min(maps[one + at], maps[other + at], inside[at])


@kernel()
def pool(maps: np.ndarray, down: np.ndarray, across: np.ndarray, sums: np.ndarray, peaks: np.ndarray) -> None:
    """Pool maps (parts, rows, columns · images) by weights `down` (grid, rows / 2) and `across` (grid, columns).

    `sums` (parts, grid, grid, images) and `peaks` (parts, images) must begin as zeros.
    """
    images = peaks.shape[1]
    width = across.shape[1] * images
    lines, most = np.empty((len(down), width), np.float32), np.empty(width, np.uint8)
    both = np.empty(width, np.float32)
    for part in range(len(maps)):
        for at in range(width):
            most[at] = 0
        for upper in range(len(down)):
            for at in range(width):
                lines[upper, at] = 0
        for step in range(down.shape[1]):
            first, second = maps[part, 2 * step], maps[part, 2 * step + 1]
            for at in range(width):
                most[at] = np.maximum(most[at], np.maximum(first[at], second[at]))
            for at in range(width):
                both[at] = np.int32(np.int32(first[at]) + np.int32(second[at]))
            for upper in range(len(down)):
                weight = down[upper, step]
                for at in range(width if weight else 0):
                    lines[upper, at] += weight * both[at]
        for column in range(across.shape[1]):
            start = np.uint64(column * images)
            for image in range(images):
                peaks[part, image] = np.maximum(peaks[part, image], most[start + np.uint64(image)])
            for left in range(len(across)):
                weight = across[left, column]
                for upper in range(len(down) if weight else 0):
                    for image in range(images):
                        sums[part, upper, left, image] += weight * lines[upper, start + np.uint64(image)]
