"""PDF pages, drawn by PDFium. A page that is only a scan is drawn at the scan's own pixels."""

import ctypes
import io
import re
import threading
from contextlib import closing, suppress
from copy import copy
from typing import BinaryIO, NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import PdfMatrix, raw

from compfeat_core.errors import CompfeatError
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.limits import MAX_PIXELS
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import MAX_UNSQUARE, Document, Header
from compfeat_core.runtime.files import EXPORT_MARK

POINTS_PER_INCH = 72
FORM_FILLING = raw.FPDF_FORMFILLINFO(version=2)
NUMBER_OR_REFERENCE = rb"\s*\+?(\d*\.?\d+)(\s+\d+\s+R)?"

# PDFium is not thread-safe, even across documents. Everything is closed under the lock, not left to the collector.
_lock = threading.RLock()
MIN_COVER = 0.25
"""The share of the page that a scan covers at least."""
WHOLE_PAGE = 0.9
MIN_HIDING_DPI = 100
"""A picture of the whole page that is this fine is a scan, also over the text that was recognized in it."""
MIN_SIDE = 16
INSET = 0.01
"""Pixels. PDFium rounds a picture's edges outward, and would resample it for the least excess."""
FINE = 1 << 24
"""The side of a device on which whole coordinates are exact enough."""


class PdfScan(NamedTuple):
    shape: Shape
    matrix: tuple[float, ...]
    """From the points of the page as it is displayed to the scan's pixels."""


class PdfDocument(Document):
    def __init__(self, file: BinaryIO, dpi: int) -> None:
        self._dpi: float = dpi
        self._scan: PdfScan | None = None
        with _lock:
            try:
                self._pdf = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                    raise CompfeatError("the PDF is locked with a password") from None
                raise
            # Fields are drawn only through this. `init_forms` would pass over those of a file that was merged.
            self._forms = raw.FPDFDOC_InitFormFillEnvironment(self._pdf, FORM_FILLING)
            self.pages = len(self._pdf)
            with suppress(UnicodeError):
                self.exported = self._pdf.get_metadata_value("Creator") == EXPORT_MARK

    def header(self, page: int) -> Header:
        return Header(self._scan.shape if self._scan else self._shape_at(page, self._dpi))

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        return self._draw(page, self.shape(page))

    def redraw(self, page: int, factor: int) -> Raster | None:
        return None if self._scan else self._draw(page, self._shape_at(page, self._dpi / factor))

    def stated_corrections(self, page: int) -> Correction:
        if self._scan_on(page):
            return Correction.OWN_PIXELS
        return Correction.NONE if self._user_unit(page) == 1 else Correction.USER_UNIT

    def with_corrections(self, page: int, corrections: Correction) -> Document:
        view = copy(self)
        if Correction.OWN_PIXELS in corrections:
            view._scan = self._scan_on(page)
        elif Correction.USER_UNIT in corrections:
            view._dpi *= self._user_unit(page)
        return view

    def _scan_on(self, page: int) -> PdfScan | None:
        with _lock, closing(self._pdf[page]) as sheet:
            return _find_scan(sheet)

    def _user_unit(self, page: int) -> float:
        """PDFium neither applies it nor tells it, but writes it plainly in a copy of the page."""
        written = io.BytesIO()
        with _lock, closing(pypdfium2.PdfDocument.new()) as single, suppress(pypdfium2.PdfiumError):
            single.import_pages(self._pdf, [page])
            single.save(written)
        content = written.getvalue()
        found = re.search(rb"/UserUnit(?=\s)" + NUMBER_OR_REFERENCE, content)
        if found and found[2]:
            found = re.search(rb"[\r\n]%b 0 obj" % found[1] + NUMBER_OR_REFERENCE, content)
        return (float(found[1]) if found and not found[2] else 0) or 1

    def _shape_at(self, page: int, dpi: float) -> Shape:
        with _lock:
            size = self._pdf.get_page_size(page)
        # A scan's size in points is inexact: rounding up would resample it by one pixel.
        width, height = (round(points * dpi / POINTS_PER_INCH) for points in size)
        return height, width

    def _draw(self, page: int, shape: Shape) -> Raster:
        height, width = shape
        with (
            _lock,
            closing(self._pdf[page]) as sheet,
            closing(pypdfium2.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap,
        ):
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            place = [0, 0, width, height]
            if self._scan:
                matrix, clip = raw.FS_MATRIX(*self._scan.matrix), raw.FS_RECTF(0, 0, width, height)
                raw.FPDF_RenderPageBitmapWithMatrix(bitmap, sheet, matrix, clip, raw.FPDF_ANNOT)
                place = [matrix.e, matrix.f, matrix.a * sheet.get_width(), matrix.d * sheet.get_height()]
            else:
                raw.FPDF_RenderPageBitmap(bitmap, sheet, *place, 0, raw.FPDF_ANNOT)
            raw.FORM_OnAfterLoadPage(sheet, self._forms)
            raw.FPDF_FFLDraw(self._forms, bitmap, sheet, *map(round, place), 0, raw.FPDF_ANNOT)
            raw.FORM_OnBeforeClosePage(sheet, self._forms)
            return Raster.of(bitmap.to_numpy().copy()[..., ::-1])

    def close(self) -> None:
        with _lock:
            raw.FPDFDOC_ExitFormFillEnvironment(self._forms)
            self._pdf.close()


def _find_scan(page: pypdfium2.PdfPage) -> PdfScan | None:
    """None unless the page is only a scan. A scanner's strips or layers count as one, at the finest resolution."""
    size = np.array(page.get_size())
    corners: list[np.ndarray] = []
    densities, drawn_under = [], False
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            origin, across, down = (_display_point(page, item, *corner) * size for corner in ((0, 0), (1, 0), (0, 1)))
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
    if cover < MIN_COVER or (drawn_under and (cover < WHOLE_PAGE or density.min() * POINTS_PER_INCH < MIN_HIDING_DPI)):
        return None
    if density.max() > MAX_UNSQUARE * density.min():  # a fax
        density[:] = density.max()
    width, height = (round(side) for side in (high - low) * density)
    if min(height, width) < MIN_SIDE or height * width > MAX_PIXELS:
        return None
    scale = (np.array([width, height]) - 2 * INSET) / (high - low)
    return PdfScan((height, width), (scale[0], 0, 0, scale[1], *(INSET - low * scale)))


def _is_drawn(item: pypdfium2.PdfObject) -> bool:
    if item.type == raw.FPDF_PAGEOBJ_TEXT:
        return raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    if item.type == raw.FPDF_PAGEOBJ_PATH:  # some writers first paint the paper white
        colour = [ctypes.c_uint() for _ in range(4)]
        fill, stroke = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPageObj_GetFillColor(item, *colour)
        raw.FPDFPath_GetDrawMode(item, fill, stroke)
        return bool(stroke.value or (fill.value and any(part.value != 255 for part in colour[:3])))
    return item.type != raw.FPDF_PAGEOBJ_FORM


def _display_point(page: pypdfium2.PdfPage, item: pypdfium2.PdfObject, x: float, y: float) -> np.ndarray:
    """A point of a picture's unit square, as shares of the displayed page's width and height."""
    matrix = PdfMatrix()
    while item is not None:
        matrix, item = matrix.multiply(item.get_matrix()), item.container
    across, down = ctypes.c_int(), ctypes.c_int()
    raw.FPDF_PageToDevice(page, 0, 0, FINE, FINE, 0, *matrix.on_point(x, y), across, down)
    return np.array([across.value, down.value]) / FINE
