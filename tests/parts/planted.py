"""Frames with known shapes at known places."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from compfeat_core.parts.response import MARGIN

SIZE = 24
OUTLINES = (
    [(-1, 1), (0, -1), (1, 1), (-1, 1)],
    [(-1, -1), (1, -1), (-1, 1), (1, 1)],
)


def draw(side, shapes):
    """A frame with shapes, each a kind, the row and column of its centre, and a size."""
    frame = Image.new("L", (side * 4, side * 4))
    for kind, row, column, size in shapes:
        points = [(4 * (column + x * size * 0.4), 4 * (row + y * size * 0.4)) for x, y in OUTLINES[kind]]
        ImageDraw.Draw(frame).line(points, 255, round(size / 2), "curve")
    return np.asarray(frame.reduce(4), np.float32) / 255


def frames(count, side=44, seed=0):
    """The frames, each with one shape and two specks; and the shapes."""
    random = np.random.default_rng(seed)
    shapes = [(number % 2, *random.uniform(12, side - 12, 2), SIZE) for number in range(count)]
    images = [draw(side, [shape]) for shape in shapes]
    for image in images:
        for row, column in random.integers(0, side - 3, (2, 2)):
            image[row : row + 3, column : column + 3] = 1
    return images, shapes


def blurred_noise(count, side, sigma, seed=0):
    random = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(random.standard_normal((count, side, side)), (0, sigma, sigma))
    return list((0.5 + 0.15 * noise / noise.std()).clip(0, 1).astype(np.float32))


def plain_response(edges, layers):
    """What `response` must give."""
    rows, columns = edges.shape[:2]
    maps = [edges.transpose(2, 0, 1)]
    for layer in layers:
        below = np.pad(maps[-1], ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)))
        shifted = np.lib.stride_tricks.sliding_window_view(below, (rows, columns), axis=(1, 2))
        children = shifted[layer.children, MARGIN + layer.offsets[..., 0], MARGIN + layer.offsets[..., 1]]
        maps.append(children.min(axis=1))
    return np.concatenate(maps)
