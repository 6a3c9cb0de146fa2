"""An image may be held as several black-and-white views: each octave of its pyramid, at each of its cuts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class BinaryView(NamedTuple):
    octave: int = 0
    """How many times the image was halved."""
    cut: int = 0
    """Steps from the threshold: above 0, only the lighter parts stay white."""

    def sides(self, sides: ArrayLike) -> np.ndarray:
        """Its height or width, or an array of them, for those of the image."""
        return np.maximum(np.right_shift(sides, self.octave), 1)

    def plane_bytes(self, shapes: np.ndarray) -> np.ndarray:
        """(...,) the size of one of its bit planes, for images of shapes (..., 2)."""
        sides = self.sides(shapes).astype(np.int64)
        return sides[..., 0] * ((sides[..., 1] + 7) // 8)


PLAIN = BinaryView()


def views_for(scales: int, cuts: int) -> list[BinaryView]:
    """In the order in which they are stored. The first is the image itself."""
    steps = sorted(range(-(cuts // 2), cuts // 2 + 1), key=abs)
    return [BinaryView(octave, cut) for octave in range(scales) for cut in steps]


def planes_of(
    packed: np.ndarray, shape: list[int], planes: int, views: list[BinaryView], view: BinaryView
) -> np.ndarray:
    """(planes, height, bytes): one view's part of an image's bytes."""
    start = stop = height = 0
    for octave, _ in views[: views.index(view) + 1]:  # in plain integers, since counting comes here for every image
        height, width = max(shape[0] >> octave, 1), max(shape[1] >> octave, 1)
        start, stop = stop, stop + planes * height * ((width + 7) // 8)
    return packed[start:stop].reshape(planes, height, -1)
