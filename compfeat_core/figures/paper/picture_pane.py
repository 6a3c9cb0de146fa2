"""A Picture with its wash, outlines and keys."""

import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from PIL import Image

from compfeat_core.colours import as_rgb
from compfeat_core.figures.paper.artists import PixelBoxes, Placed
from compfeat_core.figures.paper.keys import draw_colour_bar, draw_legend
from compfeat_core.figures.paper.page import POINTS_PER_MM, Page
from compfeat_core.sheets import Picture, coarsening

MAX_HEIGHT = 170 * POINTS_PER_MM
"""Unless the pane is wider than this: a page scan and its caption then fit on a sheet of paper."""
MAX_ASPECT = 1.6
"""A picture is at most so many times as tall as its pane is wide."""


def draw_picture(page: Page, picture: Picture, left: float, top: float, width: float) -> float:
    """The title goes above `top`. Returns the y under the picture and its keys."""
    page.write_above(picture.title, left, top, width, left + width / 2)
    rows, columns = picture.shape
    if not picture.pixels.size:
        return top
    cell = page.whole_pixels(min(width / columns, min(max(MAX_HEIGHT, width), MAX_ASPECT * width) / rows))
    x, y = page.snapped(left + (width - columns * cell) / 2), page.snapped(top + 0.2 * page.font_size)
    box = (x, y, columns * cell, rows * cell)
    page.add(PixelBoxes([Placed(as_rgb(_reduced(picture.pixels, box[2] / page.pixel), picture.scale), *box)]))
    if picture.wash is not None:
        page.add(PixelBoxes([Placed(_reduced(picture.wash, box[2] / page.pixel), *box)], framed=False))
    for outline in picture.outlines:
        ends = np.clip(outline.segments.reshape(-1, 2), 0, (columns, rows)) * cell + (x, y)
        path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(outline.segments)))
        thickness = float(np.clip(0.6 * cell, 0.4, 1))
        page.add(PathPatch(path, fill=False, color=outline.colour, lw=thickness, capstyle="projecting", snap=False))
    entries = [(colour, meaning, "bars") for colour, meaning in picture.legend]
    bottom = draw_legend(page, entries, left, y + rows * cell, width, x)
    return draw_colour_bar(page, picture.scale, left, bottom, width)


def _reduced(pixels: np.ndarray, dots_across: float) -> np.ndarray:
    """A very large picture, averaged down as far as the page's resolution allows."""
    step = min(coarsening(pixels.shape), round(pixels.shape[1] / dots_across))
    if step < 2:
        return pixels
    return np.asarray(
        Image.fromarray(pixels if pixels.ndim == 3 else pixels.astype(np.float32, copy=False)).reduce(step)
    )
