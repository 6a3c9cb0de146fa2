"""Layer 1: graded edges in eight directions, spread once onto cells of two pixels."""

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError

DIRECTIONS = 8
CELL = 2
"""Pixels to the side of a cell. Cell (r, c) is centred on pixel (2r, 2c)."""
FULL = 255
"""The strongest response. Responses are bytes, so that they are small, quick and exact."""
FIRES = 128
DEGREES = np.arange(DIRECTIONS) * 360 // DIRECTIONS
"""The way each edge runs, anticlockwise from rightwards, with the brighter side on its left."""
NORMALS = -np.column_stack([np.cos(np.radians(DEGREES)), np.sin(np.radians(DEGREES))]).astype(np.float32)
"""(directions, 2) the row and column of a step towards the brighter side."""

OPPONENTS = np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0], [-0.25, -0.25, 0.5]], np.float32)
"""Brightness, red against green, and blue against yellow."""
STRIP_PIXELS, MIN_STRIP_CELLS = 120_000, 48
"""A large image is graded in strips that stay in the cache, which is twice as fast."""
SMALLEST_FRAMED, FRAME_TOLERANCE = 100, 0.08


def channels_of(image: np.ndarray) -> np.ndarray:
    """(1 or 3, height, width) float32 brightness and colour differences of a gray or an RGB image, less any frame."""
    image = np.asarray(image, np.float32)
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise CompfeatError(f"An image must have the shape (height, width) or (height, width, 3), not {image.shape}.")
    if not np.isfinite(image).all():
        raise CompfeatError("An image has pixels that are not finite numbers.")
    if image.ndim == 2:
        return without_frame(image[None])
    if (image == image[..., :1]).all():
        return without_frame(image[None, ..., 0])
    return without_frame(np.einsum("oc,hwc->ohw", OPPONENTS, image))


def without_frame(channels: np.ndarray) -> np.ndarray:
    """Channels with a plain margin round a rectangular picture filled from within: else it is the plainest whole."""
    if min(channels.shape[1:]) < SMALLEST_FRAMED:
        return channels
    marked = np.abs(channels[0] - channels[0, 0, 0]) > FRAME_TOLERANCE
    rows, columns = (np.flatnonzero(marked.mean(axis) > 0.5)[2:-2] for axis in (1, 0))  # a frame's rim is blurred
    if len(rows) * len(columns) < marked.size / 2:
        return channels
    inner = marked[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    plain = not marked[:, [0, -1]].any() or not marked[[0, -1]].any()
    if not plain or np.r_[inner[0], inner[-1], inner[:, 0], inner[:, -1]].mean() < 0.8:
        return channels
    down, across = (np.arange(side) for side in marked.shape)
    return channels.take(down.clip(rows[0], rows[-1]), 1).take(across.clip(columns[0], columns[-1]), 2)


def resize(channels: np.ndarray, scale: float) -> np.ndarray:
    """Channels (n, height, width) at `scale` times their size. Under a pixel may be lost from the far sides."""
    if scale == 1:
        return channels
    height, width = channels.shape[1:]
    size = max(int(width * scale), 1), max(int(height * scale), 1)
    box = 0, 0, min(size[0] / scale, width), min(size[1] / scale, height)
    resized = (Image.fromarray(each).resize(size, Image.Resampling.BICUBIC, box) for each in channels)
    return np.stack([np.asarray(each) for each in resized])


def edge_map(channels: np.ndarray) -> np.ndarray:
    """(..., rows, columns, DIRECTIONS) uint8 edges of channels (..., n, height, width), a cell to every other pixel.

    At each pixel the channel with the steepest gradient counts. Its strength is m² / (m² + t²), for a gradient of
    length m and the t that kernels.CONTRAST describes. A direction at an angle a to it gets 2 cos a − 1 of that, or
    nothing, and a cell takes the most of its 3×3 pixels.
    """
    from compfeat_core.parts.kernels import PADDING, grade_edges

    *stack, count, height, width = channels.shape
    edges = np.empty((*stack, -(-height // CELL), -(-width // CELL), DIRECTIONS), np.uint8)
    step = CELL * max(STRIP_PIXELS // (CELL * width), MIN_STRIP_CELLS)
    for top in range(0, height, step):
        rows = np.arange(top - PADDING, min(top + step, height) + PADDING)
        padded = channels.take(rows, -2, mode="clip").take(np.arange(-PADDING, width + PADDING), -1, mode="clip")
        flat = padded.astype(np.float32, copy=False).reshape(-1, count, padded.shape[-2] * padded.shape[-1])
        strip = edges[..., top // CELL : (top + step) // CELL, :, :]
        strip[:] = grade_edges(flat, padded.shape[-1], NORMALS, *strip.shape[-3:-1]).reshape(strip.shape)
    return edges


def to_source(cells: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Rows or columns of cells, in a map made at `scale`, as distances from the source's top or left side."""
    return (cells * CELL + 0.5) / scale
