"""A figure as pixels for the screen."""

import io

import numpy as np
from PIL import Image

from compfeat_core.figures.writing import png_bytes
from compfeat_core.pipeline import Layout
from compfeat_core.sheets import Sheet

MM_PER_INCH = 25.4


def preview_pixels(sheet: Sheet, layout: Layout, across: int) -> np.ndarray:
    """(h, across, 3) uint8, arranged exactly as the exported figure is."""
    png = png_bytes(sheet, layout, across * MM_PER_INCH / layout.width)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
