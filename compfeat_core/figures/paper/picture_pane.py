"""A Picture on Matplotlib's Axes, with its wash and outlines."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from PIL import Image

from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.paper.artists import FRAME_GRAY, FRAME_WIDTH, CrispImage
from compfeat_core.figures.paper.guides import Keys
from compfeat_core.figures.paper.page import FAINT_INK, POINTS_PER_MM, Block, Page, Scale, Words, paragraph
from compfeat_core.figures.paper.style import POINTS_PER_INCH
from compfeat_core.figures.sheets import Picture, reduction_factor

MAX_HEIGHT = 170 * POINTS_PER_MM
"""Unless the pane is wider than this: a page scan and its caption then fit on a sheet of paper."""
MAX_ASPECT = 1.6
"""A picture is at most so many times as tall as its pane is wide."""


def picture_block(picture: Picture, width: float, scale: Scale) -> Block:
    """A picture with its title and keys, at most `width` points wide and a whole number of pixels large."""
    (rows, columns), em = picture.shape, scale.em
    if not picture.pixels.size:
        return paragraph(picture.title, width, em)
    title, keys = Words(picture.title, width, em), picture_keys(picture)
    tallest = min(max(MAX_HEIGHT, width), MAX_ASPECT * width)
    cell = scale.whole_pixels(min(width / columns, tallest / rows) * scale.squeeze)
    height = title.height + 0.2 * em + rows * cell + keys.block(width, em).height

    def draw(page: Page, left: float, top: float) -> None:
        x, y = scale.snapped(left + (width - columns * cell) / 2), scale.snapped(top + title.height + 0.2 * em)
        axes = page.axes(x, y, columns * cell, rows * cell)
        handles = paint_picture(axes, picture, keys, cell, scale.dpi)
        title.head(axes, 0.2 * em)
        keys.block(width, em, axes, handles).draw(page, left, y + rows * cell)
        page.whole_rows.append((top, top + height))

    return Block(height, draw, title.height)


def picture_keys(picture: Picture) -> Keys:
    """The picture's legend and colour bar."""
    return Keys([meaning for _, meaning in picture.legend], picture.scale)


def paint_picture(axes: Axes, picture: Picture, keys: Keys, cell: float, dpi: float) -> list[Patch]:
    """Draw it in `axes`, whose units become its pixels, each about `cell` points wide. Gives the legend's handles."""
    rows, columns = picture.shape

    def show(pixels: np.ndarray) -> None:
        """Values go through the colour bar's scale, where there is one."""
        pixels = _reduced(pixels, columns * cell * dpi / POINTS_PER_INCH)
        colorizer = keys.colorizer if picture.scale and pixels.ndim == 2 else None
        image = CrispImage(axes, origin="upper", extent=(0, columns, rows, 0), colorizer=colorizer)
        image.set_data(pixels if colorizer else as_rgb(pixels))
        axes.add_image(image)

    show(picture.pixels)
    if picture.wash is not None:
        show(picture.wash)
    for outline in picture.outlines:
        ends = np.clip(outline.segments.reshape(-1, 2), 0, (columns, rows))
        path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(outline.segments)))
        thickness = float(np.clip(0.6 * cell, 0.4, 1))
        for colour, width in (("black", 2 * thickness), (outline.colour, thickness)):  # cased, to show on any colour
            axes.add_artist(PathPatch(path, fill=False, color=colour, lw=width, capstyle="projecting", snap=False))
    axes.set(xlim=(0, columns), ylim=(rows, 0), aspect="equal", xticks=[], yticks=[])
    # The frame lies behind the picture, and so covers none of it.
    half = max(1, round(FRAME_WIDTH * dpi / POINTS_PER_INCH)) * POINTS_PER_INCH / dpi
    axes.spines[:].set(visible=True, color=str(FRAME_GRAY / 255), linewidth=2 * half, zorder=-1)
    return [Patch(fc=colour, ec=FAINT_INK, lw=FRAME_WIDTH) for colour, _ in picture.legend]


def _reduced(pixels: np.ndarray, dots_across: float) -> np.ndarray:
    """A very large picture, averaged down as far as the page's resolution allows."""
    step = min(reduction_factor(pixels.shape), round(pixels.shape[1] / dots_across))
    if step < 2:
        return pixels
    return np.asarray(
        Image.fromarray(pixels if pixels.ndim == 3 else pixels.astype(np.float32, copy=False)).reduce(step)
    )
