"""Decoded samples of any depth and colour model, and the one way in which they become gray."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError

LUMA = (299, 587, 114)
"""ITU-R BT.601, in thousandths: whole numbers, so that a gray picture stored as colour keeps its exact values."""
FILTER = Image.Resampling.LANCZOS
"""By which images are reduced."""
PIXELS_PER_STRIP = 500_000
FAR_BELOW = 1000
LINEAR_MEDIAN = 0.2
"""A source of over 8 bits is taken to be linear in light when its median is under this share of white."""
COLOUR_CHANNELS = {"gray": 1, "negative": 1, "rgb": 3, "cmyk": 4}

Box = tuple[int, int, int, int]
"""Top, left, height and width."""
Shape = tuple[int, int]
Model = Literal["gray", "negative", "rgb", "cmyk"]


class Gray(NamedTuple):
    values: np.ndarray
    """(height, width) float32, from black 0 to white 1."""
    two_valued: bool
    """Whether the source had only two values, which are then 0 and 1."""


@dataclass(frozen=True, eq=False)
class Raster:
    samples: np.ndarray
    """(height, width, channels): the model's channels, then perhaps alpha."""
    full: float
    """The sample that means full intensity, or opaque."""
    model: Model = "gray"
    premultiplied: bool = False
    unscaled: np.ndarray | None = None
    """The samples as they were stored, if they had to be brought between 0 and 1."""

    @classmethod
    def of(
        cls, samples: np.ndarray, full: float = 0, model: Model | None = None, premultiplied: bool = False
    ) -> "Raster":
        """From (height, width[, channels]) of any number type. The type gives `full`, the channels `model`."""
        samples = samples[..., None] if samples.ndim == 2 else samples
        model = model or ("gray" if samples.shape[2] < 3 else "rgb")
        unscaled = None
        if samples.dtype.kind == "b":
            samples, full = samples.astype(np.uint8), 1
        elif samples.dtype.kind != "u" or samples.dtype.itemsize > 2:
            samples, full, unscaled = _unit_range(samples, COLOUR_CHANNELS[model]), 1, samples
        return cls(samples, full or 256**samples.dtype.itemsize - 1, model, premultiplied, unscaled)

    @property
    def shape(self) -> Shape:
        return self.samples.shape[0], self.samples.shape[1]

    @property
    def deep(self) -> bool:
        """Whether it has more than 8 bits to a sample."""
        return self.samples.dtype.itemsize > 1

    def upright(self, orientation: int) -> "Raster":
        """Turned as an EXIF orientation says."""
        if orientation not in range(2, 9):
            return self
        down = -1 if orientation in (3, 4, 7, 8) else 1
        across = -1 if orientation in (2, 3, 6, 7) else 1
        return self.rearrange(
            lambda samples: (samples.swapaxes(0, 1) if orientation > 4 else samples)[::down, ::across]
        )

    def stretch(self, shape: Shape) -> "Raster":
        """Enlarged by repeating rows or columns, which makes no new tones."""
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(shape, self.shape, strict=True)
        )
        return self if shape == self.shape else self.rearrange(lambda samples: samples[rows][:, columns])

    def rearrange(self, move: Callable[[np.ndarray], np.ndarray]) -> "Raster":
        """The raster with `move` applied to its array of samples."""
        unscaled = None if self.unscaled is None else move(self.unscaled)
        return Raster(move(self.samples), self.full, self.model, self.premultiplied, unscaled)

    def cut(self, box: Box) -> "Raster":
        """The part within `box`, without a copy."""
        top, left, height, width = box
        if (height, width) == self.shape:
            return self
        return self.rearrange(lambda samples: samples[top : top + height, left : left + width])

    def strips(self, multiple: int = 1) -> Iterator["Raster"]:
        """From top to bottom, so that a huge image is never held as floats. Heights are multiples of `multiple`."""
        height, width = self.shape
        rows = max(1, PIXELS_PER_STRIP // width // multiple) * multiple
        return (self.cut((top, 0, min(rows, height - top), width)) for top in range(0, height, rows))

    def gray(self, invert: bool = False) -> np.ndarray:
        """(height, width) float32, from black 0 to white 1.

        Whole numbers are kept until one last division, so every way of storing a picture gives the same floats.
        """
        if self.model == "gray" and self.samples.shape[2] == 1 and not invert:
            return np.divide(self.samples[..., 0], self.full, dtype=np.float32, order="C")
        planes, white = self._on_white()
        gray = planes[0]
        if len(planes) == 3:
            gray, white = LUMA[0] * planes[0] + LUMA[1] * planes[1] + LUMA[2] * planes[2], white * sum(LUMA)
        return ((white - gray if invert else gray) / white).astype(np.float32, copy=False)

    def colours(self) -> np.ndarray:
        """(height, width, 1 or 3) float32, from 0 to 1."""
        planes, white = self._on_white()
        return (np.stack(planes, axis=2) / white).astype(np.float32, copy=False)

    def _on_white(self) -> tuple[list[np.ndarray], float]:
        """One plane of gray or three of colour, laid on white paper, and the value of that white."""
        channels, full = self.samples.shape[2], self.full
        count = COLOUR_CHANNELS[self.model]
        fits_float32 = channels == 1 or (channels == count == 3 and not self.deep)
        dtype = np.float32 if fits_float32 else np.float64
        planes: list[np.ndarray] = [self.samples[..., i].astype(dtype) for i in range(channels)]
        colours, white = planes[:count], full
        if self.model == "negative":
            colours = [full - colours[0]]
        elif self.model == "cmyk":
            colours, white = [(full - ink) * (full - colours[3]) for ink in colours[:3]], full * full
        if channels > count:
            alpha = planes[count]
            if not self.premultiplied:
                colours = [colour * alpha + white * (full - alpha) for colour in colours]
                white *= full
            elif self.model in ("gray", "rgb"):  # premultiplied ink is on white already
                colours = [np.minimum(colour + (full - alpha), full) for colour in colours]
        return colours, white


def _unit_range(samples: np.ndarray, colour_channels: int) -> np.ndarray:
    """Signed, wide or floating samples as float32 from 0 to 1. One that is not finite takes the median."""
    if samples.dtype.kind not in "iuf":
        raise CompfeatError("its pixels are not real numbers")
    colours, alpha = samples[..., :colour_channels], samples[..., colour_channels:]
    finite = np.isfinite(colours).all(axis=2)
    if not finite.any():
        raise CompfeatError("blank: none of its pixels is a finite number")
    if not finite.all():
        colours = np.where(finite[..., None], colours, np.quantile(colours[finite], 0.5, axis=0, method="lower"))
    low, high = float(colours.min()), float(colours.max())
    next_lowest = float(colours.min(where=colours > low, initial=high))
    if 0 < FAR_BELOW * (high - next_lowest) < next_lowest - low:  # a mark for missing data would squeeze all the rest
        low = next_lowest - (high - next_lowest) / FAR_BELOW
    # Keep a customary scale where the picture fills a fair part of it; otherwise stretch, to lose no precision.
    for white in (1, 255, 65535):
        if low >= 0 and high <= white and high - low > white / 16:
            low, high = 0, white
            break
    unit = np.empty(samples.shape, np.float32)
    rows = max(1, PIXELS_PER_STRIP // samples.shape[1])
    for top in range(0, len(samples), rows):
        halves = colours[top : top + rows].astype(np.float64) / 2  # the widest range would overflow
        unit[top : top + rows, :, :colour_channels] = np.maximum(halves - low / 2, 0) / (high / 2 - low / 2 or 1)
    if alpha.size:
        most = np.nan_to_num(alpha, posinf=0).max()
        opaque = (
            np.iinfo(alpha.dtype).max if alpha.dtype.kind != "f" else 1 if most < 2 else 255 if most < 256 else 65535
        )
        unit[..., colour_channels:] = np.clip(np.nan_to_num(alpha / opaque, nan=1), 0, 1)
    return unit
