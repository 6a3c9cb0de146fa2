"""A figure as pixels for the screen."""

import io

import numpy as np
from PIL import Image

from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Drawing
from compfeat_core.figures.writing import png_bytes

MM_PER_INCH = 25.4


def preview_pixels(drawing: Drawing, layout: Layout, across: int, vector: bool) -> np.ndarray:
    """(h, across, 3) uint8, arranged exactly as the exported figure is."""
    png = png_bytes(drawing, layout, across * MM_PER_INCH / layout.settled().width, vector)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
