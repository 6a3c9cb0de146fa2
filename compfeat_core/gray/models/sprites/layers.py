"""Masked sprites in front of a background, and the frames that they make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

OUTLIERS = 0.2
"""The chance that a layer's pixel shows something else, whose gray is then uniform from 0 to 1."""


def likeness(seen: np.ndarray, expected: np.ndarray, spread: float) -> np.ndarray:
    """How much likelier a gray is as the layer's own than as an outlier."""
    peak = (1 - OUTLIERS) / OUTLIERS / (spread * (2 * np.pi) ** 0.5)
    return peak * np.exp(-0.5 * np.square((seen - expected) / spread).clip(max=100))


@dataclass(frozen=True, eq=False)
class Sprite:
    grays: np.ndarray
    """(h, w) float32."""
    mask: np.ndarray
    """(h, w) bool."""
    spread: float
    """The standard deviation of its grays from frame to frame."""
    corners: np.ndarray
    """(frames, 2) the row and column of its top left, which may lie outside the frame."""

    @property
    def picture(self) -> np.ndarray:
        """(h, w) NaN outside the mask."""
        return np.where(self.mask, self.grays, np.nan)

    def placed(self, shape: tuple[int, ...], frames: Sequence[int] | np.ndarray | slice = slice(None)) -> np.ndarray:
        """(frames, height, width) its picture where each frame has it, and NaN elsewhere."""
        return cut_out(self.picture[None], -self.corners[frames], shape, np.nan)


def cut_out(frames: np.ndarray, corners: np.ndarray, shape: tuple[int, ...], outside: float = 0) -> np.ndarray:
    """(n, *shape) the box at each of `corners` (n, 2), from its own of `frames` or from the only one."""
    boxes = np.full((len(corners), *shape), outside, np.float32)
    for box, frame, (top, left) in zip(
        boxes, np.broadcast_to(frames, (len(boxes), *frames.shape[1:])), corners.tolist(), strict=True
    ):
        part = frame[max(top, 0) : max(top + shape[0], 0), max(left, 0) : max(left + shape[1], 0)]
        box[max(-top, 0) :, max(-left, 0) :][: len(part), : part.shape[1]] = part
    return boxes


def rebuilt(background: np.ndarray, sprites: Sequence[Sprite], frames: Sequence[int] | np.ndarray) -> np.ndarray:
    """(frames, height, width). The first sprite is in front."""
    shown = np.broadcast_to(background, (len(frames), *background.shape))
    for sprite in reversed(sprites):
        shown = np.where(np.isnan(own := sprite.placed(background.shape, frames)), shown, own)
    return shown


def depth_votes(frames: np.ndarray, sprites: Sequence[Sprite], numbers: np.ndarray) -> np.ndarray:
    """(sprites, sprites) where two overlap, how many pixels of `frames` look like the first and not like the second."""
    placed = [sprite.placed(frames.shape[1:], numbers) for sprite in sprites]
    like = [likeness(frames, own, sprite.spread) for own, sprite in zip(placed, sprites, strict=True)]
    return np.array([[np.sum((one > 1) & (other < 1)) for other in like] for one in like]).reshape(len(like), len(like))
