"""Remake the pictures of examples.md, and the welcome view's covers: python docs/remake_examples.py"""

import re
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageOps

from compfeat_app.panels.examples import COVERS, EXAMPLES
from compfeat_core.figures.sheets import UNUSED_TINT
from compfeat_core.presentation import FigureSettings, Request, catalogue

DOCS = Path(__file__).parent
SIZE, GAP, MAX_ZOOM = np.array([470, 282]), 10, 7
FIGURES = {"thesis": "level-6", "alphabet": "specimen", "cells": "isa-basis"}
COLUMNS_AND_ROWS = {"thesis": (5, 3), "groups": (2, 1), "alphabet": (5, 3), "cells": (2, 4)}


def tiles_of(name, run):
    if name not in FIGURES:
        return [run.corpus.pixels(image)[300:565, 200:420].astype(float) for image in (0, len(run.corpus) - 1)]
    sheet = catalogue.sheet(FIGURES[name], Request(run, FigureSettings().changed(hide_plain=True)))
    return [tile for pane in sheet.panes for tile in getattr(pane, "tiles", ())]


def cover(tiles, grid):
    sheet, cell = Image.new("RGB", tuple(SIZE + GAP), "white"), SIZE // grid
    for tile, place in zip(tiles, np.ndindex(grid[::-1]), strict=False):
        if tile.ndim == 2:
            tile = np.where(np.isnan(tile)[..., None], ImageColor.getrgb(UNUSED_TINT), 255 * tile[..., None])
        picture = Image.fromarray(tile.astype(np.uint8))
        zoom = min(*(cell - GAP) // picture.size, MAX_ZOOM)
        picture = ImageOps.expand(ImageOps.scale(picture, zoom, Image.Resampling.NEAREST), 1, "#999")
        sheet.paste(picture, tuple((place[::-1] * cell + (cell + GAP - picture.size) // 2).tolist()))
    return sheet


if __name__ == "__main__":
    scripts = re.findall(r"```python\n(.*?)```", (DOCS / "examples.md").read_text("utf-8"), re.DOTALL)
    with chdir(DOCS / "examples"):
        for name, script in zip(EXAMPLES, scripts, strict=True):
            exec(script, made := {})
            cover(tiles_of(name, made["run"]), COLUMNS_AND_ROWS[name]).save(COVERS / f"{name}.png")
