"""What stands out from the ground of a gray or an RGB image, as a drawing does from its paper."""

import numpy as np

INKED = 0.25
"""A pixel with more ink than this is part of a mark."""


def border_of(image: np.ndarray) -> np.ndarray:
    """(n,) or (n, 3): the outermost pixels."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def ground_of(image: np.ndarray) -> np.ndarray:
    """Float32, shaped as the image: the plane that most of its border lies in, since light may fall off across it."""
    tilt = np.zeros(image.shape, np.float32)
    for pixels, plane in (image, tilt), (image.swapaxes(0, 1), tilt.swapaxes(0, 1)):
        sides, reach = pixels[:, [0, -1]], len(pixels) // 3
        slope = np.median(sides[reach:] - sides[: len(sides) - reach], axis=(0, 1)) / max(reach, 1)
        plane += np.multiply.outer(np.arange(len(pixels)), slope)[:, None]
    return tilt + np.median(border_of(image - tilt), axis=0)


def ink_of(image: np.ndarray) -> np.ndarray:
    """(height, width) float32: how far each pixel is from the ground in any channel, where the furthest has 1."""
    ink = np.atleast_3d(abs(image - ground_of(image))).max(axis=2)
    return ink / ink.max() if ink.max() > 1e-5 else np.zeros_like(ink)
