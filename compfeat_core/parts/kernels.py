"""The inner loops, on flat arrays with unsigned indices, which Numba turns into vector instructions."""

import numpy as np

from compfeat_core.runtime.jit import kernel

SIGMA = 0.9
SURROUND = 15
CONTRAST, FLOOR = 1.3, 0.006
"""An edge is at half strength where the gradient is CONTRAST times its mean over the surround, plus FLOOR."""

_TAPS = np.arange(-3, 4, dtype=np.float32)
_BLUR = np.exp(-(_TAPS**2) / (2 * SIGMA**2)) / np.exp(-(_TAPS**2) / (2 * SIGMA**2)).sum()
_SLOPE = _TAPS * _BLUR / (_TAPS**2 * _BLUR).sum()
BLUR, SLOPE, MEAN = tuple(_BLUR), tuple(_SLOPE), (np.float32(1 / SURROUND),) * SURROUND
"""Constant tuples, so that `correlate` is unrolled and vectorised. As arguments they are five times as slow."""
PADDING = len(_TAPS) // 2 + SURROUND // 2 + 1


@kernel()
def correlate(values: np.ndarray, taps: tuple[float, ...], step: int) -> np.ndarray:
    """Filter a flat image along its rows (`step` 1) or its columns (`step` its width); 0 where the taps do not fit."""
    result, reach = np.zeros(len(values), np.float32), len(taps) // 2 * step
    for at in range(np.uint64(len(values) - 2 * reach)):
        total = np.float32(0)
        for number in range(len(taps)):
            total += taps[number] * values[at + np.uint64(number * step)]
        result[at + np.uint64(reach)] = total
    return result


@kernel(error_model="numpy")
def grade_edges(padded: np.ndarray, width: int, normals: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(images, rows, columns, directions) uint8 edges of flat channels (images, n, pixels) with their PADDING."""
    out = np.empty((len(padded), rows, columns, len(normals)), np.uint8)
    pixels, one, line = padded.shape[2], np.uint64(1), np.uint64(width)
    down, across = np.empty(pixels, np.float32), np.empty(pixels, np.float32)
    graded, spread = np.empty(pixels, np.uint8), np.empty(pixels, np.uint8)
    for image in range(len(padded)):
        length = np.full(pixels, -1, np.float32)
        for flat in padded[image]:
            rise = correlate(correlate(flat, BLUR, 1), SLOPE, width)
            run = correlate(correlate(flat, SLOPE, 1), BLUR, width)
            for at in range(pixels):
                steep, old = np.sqrt(rise[at] * rise[at] + run[at] * run[at]), (down[at], across[at])
                down[at], across[at] = (rise[at], run[at]) if steep > length[at] else old
                length[at] = max(steep, length[at])
        gain = correlate(correlate(length, MEAN, 1), MEAN, width)
        for at in range(pixels):
            half = np.float32(CONTRAST) * gain[at] + np.float32(FLOOR)
            gain[at] = np.float32(255) * length[at] / (down[at] * down[at] + across[at] * across[at] + half * half)
        for direction in range(len(normals)):
            sine, cosine = np.float32(2) * normals[direction, 0], np.float32(2) * normals[direction, 1]
            for at in range(pixels):
                tuned = gain[at] * (sine * down[at] + cosine * across[at] - length[at])
                graded[at] = np.int32(max(tuned, np.float32(0)))
            for at in range(np.uint64(pixels - 2 * width)):
                spread[at] = max(graded[at], graded[at + line], graded[at + line + line])
            for at in range(np.uint64(pixels - 2)):
                graded[at] = max(spread[at], spread[at + one], spread[at + one + one])
            for row in range(rows):
                for column in range(columns):
                    first = np.uint64((2 * row + PADDING - 1) * width + 2 * column + PADDING - 1)
                    out[image, row, column, direction] = graded[first]
    return out


@kernel()
def respond(maps: np.ndarray, sources: np.ndarray, inside: np.ndarray, first: int) -> None:
    """Fill flat maps, each as long as `inside`, from `first` on: each is the lesser of those at its two `sources`."""
    for pair in range(len(sources)):
        one, other = np.uint64(sources[pair, 0]), np.uint64(sources[pair, 1])
        target = np.uint64(first + pair * len(inside))
        for at in range(np.uint64(len(inside))):
            maps[target + at] = min(maps[one + at], maps[other + at], inside[at])


@kernel(fastmath={"contract"})
def pool(
    maps: np.ndarray, sources: np.ndarray, inside: np.ndarray, down: np.ndarray, across: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Respond, and pool each map while it is cached, by weights `down` (grid, rows / 2) and `across` (grid, columns).

    Gives the roots of the sums (parts, grid, grid, images), and the peaks and the sums' totals (parts, images).
    """
    parts, grid, images = len(maps) - 2, len(down), inside.shape[2]
    roots, means = np.empty((parts, grid, grid, images), np.float32), np.zeros((parts, images), np.float32)
    peaks, width = np.zeros((parts, images), np.int32), across.shape[1] * images
    line, most, sums = np.empty(width, np.float32), np.empty(width, np.uint8), np.empty(images, np.float32)
    flat, mask, rows = maps.ravel(), inside.ravel(), maps.reshape(len(maps), len(inside), -1)
    edges = parts - len(sources)
    spare = max(sources.max() // inside.size + 2, edges + 1) if len(sources) else parts  # for maps with no parent
    for part in range(parts):
        slot = min(part + 1, spare)
        if part >= edges:
            respond(flat, sources[part - edges : part - edges + 1], mask, slot * inside.size)
        most[:] = 0
        for step in range(down.shape[1]):
            for at in range(width):
                most[at] = np.maximum(most[at], np.maximum(rows[slot, 2 * step, at], rows[slot, 2 * step + 1, at]))
        for column in range(across.shape[1]):
            for image in range(images):
                peaks[part, image] = np.maximum(peaks[part, image], np.int32(most[np.uint64(column * images + image)]))
        for upper in range(grid):
            line[:] = 0
            for step in range(down.shape[1]):
                weight = down[upper, step]
                for at in range(width if weight else 0):
                    line[at] += weight * np.float32(np.int32(rows[slot, 2 * step, at] + rows[slot, 2 * step + 1, at]))
            for left in range(grid):
                sums[:] = 0
                for column in range(across.shape[1]):
                    weight = across[left, column]
                    for image in range(images if weight else 0):
                        sums[image] += weight * line[np.uint64(column * images + image)]
                for image in range(images):
                    means[part, image] += sums[image]
                    roots[part, upper, left, image] = np.sqrt(sums[image])
    return roots, peaks, means


@kernel()
def suppress_non_maxima(images: np.ndarray, boxes: np.ndarray, fixed: int, overlap: float) -> np.ndarray:
    """(n,) bool. Each box (n, 4) that is kept drops later ones on its image that share `overlap` of the smaller."""
    kept = np.ones(len(boxes), np.bool_)
    for best in range(len(boxes)):
        top, left, height, width = boxes[best]
        for other in range(max(best + 1, fixed), len(boxes) if kept[best] else 0):
            if kept[other] and images[other] == images[best]:
                y, x, rows, columns = boxes[other]
                down, across = min(top + height, y + rows) - max(top, y), min(left + width, x + columns) - max(left, x)
                kept[other] = max(down, 0) * max(across, 0) < overlap * min(height * width, rows * columns)
    return kept
