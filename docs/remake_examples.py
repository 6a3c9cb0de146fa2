"""Remake the pictures of examples.md, and the start page's covers: python docs/remake_examples.py [NAME...]"""

import math
import re
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from compfeat_app.panels.examples import COVERS, EXAMPLES
from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.sheets import Picture
from compfeat_core.presentation import FigureSettings, Request, catalogue, presenter_of

DOCS = Path(__file__).parent
SIZE, GAP, MAX_ZOOM, MAX_TILES = np.array([470, 282]), 10, 7, 15


def pictures_of(example, run):
    """The tiles of the cover's figure, or else its first two pictures."""
    name, _, pane = (example.cover or next(iter(presenter_of(example.stage).figures(run))).name).partition(".")
    panes = catalogue.sheet(name, Request(run, FigureSettings().changed(hide_plain=True))).panes[int(pane or 1) - 1 :]
    tiles = [tile for pane in panes if not isinstance(pane, Picture) for tile in getattr(pane, "tiles", ())]
    pictures = [as_rgb(pane.pixels, pane.scale) for pane in panes if isinstance(pane, Picture)]
    return [as_rgb(tile) for tile in tiles[:MAX_TILES]] or [middle(each) for each in pictures[:2]]


def middle(pixels):
    """As much as half a cover shows at twice its size, so that single pixels can be seen."""
    height, width = (SIZE[1] - GAP) // 2, (SIZE[0] // 2 - GAP) // 2
    top, left = max((pixels.shape[0] - height) // 2, 0), max((pixels.shape[1] - width) // 3, 0)
    return pixels[top : top + height, left : left + width]


def cover(pictures):
    """As many as fill a grid whose cells have their shape."""
    height, width = np.median([each.shape[:2] for each in pictures], axis=0)
    columns = min(max(round(math.sqrt(len(pictures) * SIZE[0] / SIZE[1] * height / width)), 1), len(pictures))
    grid = (columns, len(pictures) // columns)
    sheet, cell = Image.new("RGB", tuple(SIZE + GAP), "white"), SIZE // grid
    for pixels, place in zip(pictures, np.ndindex(grid[::-1]), strict=False):
        picture = Image.fromarray(pixels)
        zoom = min(*(cell - GAP) / picture.size, MAX_ZOOM)
        method = Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.LANCZOS
        picture = ImageOps.expand(ImageOps.scale(picture, int(zoom) or zoom, method), 1, "#999")
        sheet.paste(picture, tuple((place[::-1] * cell + (cell + GAP - picture.size) // 2).tolist()))
    return sheet


if __name__ == "__main__":
    scripts = re.findall(r"```python\n(.*?)```", (DOCS / "examples.md").read_text("utf-8"), re.DOTALL)
    with chdir(DOCS / "examples"):
        for name in sys.argv[1:] or EXAMPLES:
            exec(next(script for script in scripts if f'"{name}.png"' in script), made := {})
            cover(pictures_of(EXAMPLES[name], made["run"])).save(COVERS / f"{name}.png")
