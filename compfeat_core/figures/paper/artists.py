"""Matplotlib artists that each draw thousands of things, and that keep pixels exact in every format.

Their transform takes points measured from a top left corner.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.image import AxesImage
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from compfeat_core.figures.paper.fonts import font_for
from compfeat_core.runtime.job import checkpoint

FRAME_GRAY = 140
FRAME_WIDTH = 0.25
MAX_GLYPH_COLOURS = 32
"""A tile with more colours is a photograph or a filter, and is embedded as an image."""
MIN_SHRUNK_SHARE = 0.8
"""At a resolution that the page was not laid out for, a tile shrinks at most so far to keep whole pixels."""


@dataclass(frozen=True, eq=False)
class PositionedImage:
    """`pixels`, (h, w, 3) uint8, stretched over a box."""

    pixels: np.ndarray
    left: float
    top: float
    width: float
    height: float


class CrispImage(AxesImage):
    """Smoothed only where a PNG has fewer pixels than it has."""

    def draw(self, renderer: RendererBase) -> None:
        shrunk = not renderer.option_scale_image() and self.get_window_extent().width < self.get_size()[1] - 0.5
        self.set_interpolation("hanning" if shrunk else "none")
        super().draw(renderer)


class PixelBoxes(Artist):
    """Framed tiles, never smoothed when enlarged. Glyphs are paths in vector formats."""

    def __init__(self, boxes: Sequence[PositionedImage]) -> None:
        super().__init__()
        self.boxes = boxes

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        draw_box = self._draw_vector if renderer.option_scale_image() else self._draw_raster
        transform = self.get_transform().get_affine()
        context = renderer.new_gc()
        context.set_foreground((FRAME_GRAY / 255,) * 3)
        context.set_joinstyle("miter")
        context.set_snap(False)
        page_height = renderer.get_canvas_width_height()[1]
        for box in self.boxes:
            checkpoint()
            corners = transform.transform([(box.left, box.top + box.height), (box.left + box.width, box.top)])
            if corners[1, 1] > 0 and corners[0, 1] < page_height:  # else it is on another page
                draw_box(renderer, context, box.pixels, *corners[0], *(corners[1] - corners[0]))
        context.restore()

    def _draw_raster(
        self, renderer: Any, context: Any, pixels: np.ndarray, x: float, y: float, width: float, height: float
    ) -> None:
        rows, columns = pixels.shape[:2]
        zoom = int(width / columns + 1e-6)
        if zoom * columns >= MIN_SHRUNK_SHARE * width:
            x, width, height = x + (width - zoom * columns) / 2, zoom * columns, zoom * rows
        size = (max(1, round(width)), max(1, round(height)))
        method = Image.Resampling.NEAREST if size[0] >= columns else Image.Resampling.BOX
        image = Image.fromarray(pixels).resize(size, method).convert("RGBA")
        border = max(1, round(renderer.points_to_pixels(FRAME_WIDTH)))
        framed = Image.new("RGBA", (size[0] + 2 * border, size[1] + 2 * border), (FRAME_GRAY,) * 3)
        framed.paste(image, (border, border))
        renderer.draw_image(context, round(x) - border, round(y) - border, np.asarray(framed)[::-1].copy())

    def _draw_vector(
        self, renderer: Any, context: Any, pixels: np.ndarray, x: float, y: float, width: float, height: float
    ) -> None:
        context.set_linewidth(0)
        layers = list(_layers(pixels))
        if layers:
            rows, columns = pixels.shape[:2]
            onto_box = Affine2D().scale(width / columns, -height / rows).translate(x, y + height)
            for colour, path in layers:
                renderer.draw_path(context, path, onto_box, colour)
        else:
            image = np.asarray(Image.fromarray(pixels).convert("RGBA"))[::-1].copy()
            renderer.draw_image(context, x, y, image, Affine2D().scale(width, height))
        half = renderer.points_to_pixels(FRAME_WIDTH) / 2
        around = Affine2D().scale(width + 2 * half, height + 2 * half).translate(x - half, y - half)
        context.set_linewidth(FRAME_WIDTH)
        renderer.draw_path(context, Path.unit_rectangle(), around)


def _layers(pixels: np.ndarray) -> Iterator[tuple[tuple[float, ...], Path]]:
    """A glyph's colours, each with a path that also lies under all later ones, so that no seam can open."""
    packed = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colours = np.unique(packed)[::-1]
    if len(colours) <= MAX_GLYPH_COLOURS:
        for colour in colours:
            yield tuple(part / 255 for part in int(colour).to_bytes(3)), _covering(packed <= colour)


def _covering(mask: np.ndarray) -> Path:
    """Rectangles over the true pixels of `mask` (h, w): the runs of each band of equal rows."""
    tops = np.flatnonzero(np.r_[True, (mask[1:] != mask[:-1]).any(axis=1)])
    bottoms = np.r_[tops[1:], len(mask)]
    bands, edges = np.nonzero(np.diff(mask[tops], axis=1, prepend=False, append=False))
    left, right, top, bottom = edges[::2], edges[1::2], tops[bands[::2]], bottoms[bands[::2]]
    corners = np.stack([left, top, right, top, right, bottom, left, bottom, left, top], axis=1)
    codes = np.tile([Path.MOVETO, Path.LINETO, Path.LINETO, Path.LINETO, Path.CLOSEPOLY], len(left))
    return Path(corners.reshape(-1, 2), codes)


@dataclass(frozen=True)
class TileLabel:
    """One line of text and its place."""

    text: str
    left: float
    baseline: float
    colour: str


class Labels(Artist):
    """Single lines of plain text in one size, at a fraction of the cost of a Text each."""

    def __init__(self, labels: Sequence[TileLabel], size: float) -> None:
        super().__init__()
        self.labels = labels
        self.font = font_for("".join({character for label in labels for character in label.text}), size)

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        transform = self.get_transform().get_affine()
        page_height = renderer.get_canvas_width_height()[1]
        context = renderer.new_gc()
        for label in self.labels:
            checkpoint()
            x, y = transform.transform((label.left, label.baseline))
            context.set_foreground(label.colour)
            renderer.draw_text(context, x, page_height - y if renderer.flipy() else y, label.text, self.font, 0)
        context.restore()
