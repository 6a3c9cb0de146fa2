"""Whether a PDF page is only a scan, and how to draw that pixel for pixel. Callers hold PDFium's lock."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import PdfMatrix, raw

from compfeat_core.images.limits import MAX_PIXELS
from compfeat_core.images.raster import Shape

MIN_COVER = 0.25
"""The share of the page that a scan covers at least."""
WHOLE_PAGE = 0.9
MIN_HIDING_DPI = 100
"""A picture of the whole page that is this fine is a scan, also over the text that was recognized in it."""
MIN_SIDE = 16
MAX_UNSQUARE = 1.1
INSET = 0.01
"""Pixels. PDFium rounds a picture's edges outward, and would resample it for the least excess."""
FINE = 1 << 24
"""The side of a device on which whole coordinates are exact enough."""


class PdfScan(NamedTuple):
    shape: Shape
    matrix: tuple[float, ...]
    """From the points of the page as it is displayed to the scan's pixels."""


def scan_on(page: Any) -> PdfScan | None:
    """Several pictures, such as a scanner's strips or layers, are taken together at the finest one's resolution."""
    size = np.array(page.get_size())
    corners: list[np.ndarray] = []
    densities, drawn_under = [], False
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            origin, across, down = (_displayed(page, item, *corner) * size for corner in ((0, 0), (1, 0), (0, 1)))
            sides = np.array([across - origin, down - origin])
            steps = np.abs(sides).max(axis=0)
            if np.abs(sides).min(axis=0).max() > steps.min() / 1000 or not steps.min():  # askew
                return None
            pixels = item.get_px_size()
            densities.append(np.array(pixels if abs(sides[0, 0]) > abs(sides[0, 1]) else pixels[::-1]) / steps)
            corners += [origin, origin + sides.sum(axis=0)]
        elif _is_drawn(item):
            if corners:
                return None
            drawn_under = True
    if not corners:
        return None
    density = max(densities, key=np.prod)
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    # What overhangs the page is cut, by whole pixels.
    low += np.floor(np.maximum(-low * density, 0)) / density
    high -= np.floor(np.maximum((high - size) * density, 0)) / density
    cover = np.prod((high - low).clip(0) / size)
    if cover < MIN_COVER or (drawn_under and (cover < WHOLE_PAGE or density.min() * 72 < MIN_HIDING_DPI)):
        return None
    if density.max() > MAX_UNSQUARE * density.min():  # a fax
        density[:] = density.max()
    width, height = (round(side) for side in (high - low) * density)
    if min(height, width) < MIN_SIDE or height * width > MAX_PIXELS:
        return None
    scale = (np.array([width, height]) - 2 * INSET) / (high - low)
    return PdfScan((height, width), (scale[0], 0, 0, scale[1], *(INSET - low * scale)))


def _is_drawn(item: Any) -> bool:
    if item.type == raw.FPDF_PAGEOBJ_TEXT:
        return raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    if item.type == raw.FPDF_PAGEOBJ_PATH:  # some writers first paint the paper white
        colour = [ctypes.c_uint() for _ in range(4)]
        fill, stroke = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPageObj_GetFillColor(item, *colour)
        raw.FPDFPath_GetDrawMode(item, fill, stroke)
        return bool(stroke.value or (fill.value and any(part.value != 255 for part in colour[:3])))
    return item.type != raw.FPDF_PAGEOBJ_FORM


def _displayed(page: Any, item: Any, x: float, y: float) -> np.ndarray:
    """A point of a picture's unit square, as shares of the displayed page's width and height."""
    matrix = PdfMatrix()
    while item is not None:
        matrix, item = matrix.multiply(item.get_matrix()), item.container
    across, down = ctypes.c_int(), ctypes.c_int()
    raw.FPDF_PageToDevice(page, 0, 0, FINE, FINE, 0, *matrix.on_point(x, y), across, down)
    return np.array([across.value, down.value]) / FINE
