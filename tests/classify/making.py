"""Small drawn shapes whose classes are known."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

STROKES = {
    "cross": [[(0, 4), (8, 4)], [(4, 0), (4, 8)]],
    "ell": [[(1, 0), (1, 8), (7, 8)]],
    "wedge": [[(0, 8), (4, 0), (8, 8), (0, 8)]],
}
NAMES = tuple(STROKES)


def shape(name, seed):
    """(32, 32) uint8: dark on light, each corner a little out of place."""
    random, picture = np.random.default_rng(seed), Image.new("L", (128, 128), 255)
    for stroke in STROKES[name]:
        points = 28 + 9 * np.array(stroke) + random.normal(0, 6, (len(stroke), 2)) + random.normal(0, 4, 2)
        ImageDraw.Draw(picture).line(points.ravel().tolist(), 0, 8)
    return np.asarray(picture.reduce(4))


def shapes(count, first=0):
    """Images whose classes take turns, and those classes."""
    names = [NAMES[number % 3] for number in range(first, first + count)]
    return [shape(name, seed) for seed, name in enumerate(names, first)], names


def shape_folder(folder, count=24, labelled=9, first=0):
    """The first few lie in a subfolder for their class. Each file is named CLASS-NUMBER.png."""
    for number, (image, name) in enumerate(zip(*shapes(count, first), strict=True)):
        path = Path(folder, name if number < labelled else "", f"{name}-{number:02}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return Path(folder).absolute()
