"""What is learned of a film's layers, beside the linear model of the same frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from compfeat_core.gray.model import GrayFit, GrayImages, later
from compfeat_core.gray.models.sprites.layers import Sprite


def reduced_frame(images: GrayImages, image: int, reduction: int) -> np.ndarray:
    gray = images.gray(image)
    height, width = (length // reduction for length in gray.shape)
    blocks = gray[: height * reduction, : width * reduction].reshape(height, reduction, width, reduction)
    return blocks.mean(axis=(1, 3), dtype=np.float32).clip(0, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class SpriteFit(GrayFit):
    reduction: int
    """A pixel here is so many of the loaded frames', each way."""
    background: np.ndarray
    """(height, width)."""
    sprites: tuple[Sprite, ...]
    """The front one first. Once the fit is finished, their corners are for every frame."""
    mean: np.ndarray = later()
    """(height, width) of the linear model."""
    components: np.ndarray = later()
    """(k, height, width) its orthonormal principal components."""
    clip: np.ndarray = later()
    """(n, height, width) uint8: some held-out frames."""
    clip_frames: np.ndarray = later()
    """(n,) which those are."""

    def linear(self, frame: np.ndarray) -> np.ndarray:
        """The nearest that the linear model comes to it."""
        return self.mean + np.tensordot(np.tensordot(self.components, frame - self.mean), self.components, 1)

    def summary(self) -> dict[str, Any]:
        def described(sprite: Sprite) -> dict[str, Any]:
            marks = np.where(sprite.mask, "#", ".").repeat(self.reduction, 0).repeat(self.reduction, 1)
            corners = self.reduction * sprite.corners if self.finished else sprite.corners[:0]
            return {"mask": ["".join(row) for row in marks], "corners": corners.tolist()}

        return super().summary() | {"sprites": [described(sprite) for sprite in self.sprites]}
