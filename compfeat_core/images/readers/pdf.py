"""PDF pages, drawn by PDFium."""

import io
import re
import threading
from contextlib import closing, suppress
from copy import copy
from typing import BinaryIO

import pypdfium2

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corrections.flags import Correction
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import Document
from compfeat_core.images.readers.pdf_scans import PdfScan, scan_on
from compfeat_core.runtime.files import EXPORT_MARK

POINTS_PER_INCH = 72
NUMBER_OR_REFERENCE = rb"\s*\+?(\d*\.?\d+)(\s+\d+\s+R)?"

# PDFium is not thread-safe, even across documents. Everything is closed under the lock, not left to the collector.
_lock = threading.RLock()


class PdfDocument(Document):
    def __init__(self, file: BinaryIO, dpi: int) -> None:
        self._dpi: float = dpi
        self._scan: PdfScan | None = None
        with _lock:
            try:
                self._pdf = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                    raise CompfeatError("the PDF is locked with a password") from None
                raise
            self.pages = len(self._pdf)
            with suppress(UnicodeError):
                self.exported = self._pdf.get_metadata_value("Creator") == EXPORT_MARK

    def shape(self, page: int) -> Shape:
        return self._scan.shape if self._scan else self._shape_at(page, self._dpi)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return self._drawn(page, self.shape(page))

    def redrawn(self, page: int, factor: int) -> Raster | None:
        return None if self._scan else self._drawn(page, self._shape_at(page, self._dpi / factor))

    def misstated(self, page: int) -> Correction:
        if self._scan_on(page):
            return Correction.OWN_PIXELS
        return Correction.NONE if self._user_unit(page) == 1 else Correction.USER_UNIT

    def restated(self, page: int, corrections: Correction) -> Document:
        view = copy(self)
        if Correction.OWN_PIXELS in corrections:
            view._scan = self._scan_on(page)
        elif Correction.USER_UNIT in corrections:
            view._dpi *= self._user_unit(page)
        return view

    def _scan_on(self, page: int) -> PdfScan | None:
        with _lock, closing(self._pdf[page]) as sheet:
            return scan_on(sheet)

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

    def _drawn(self, page: int, shape: Shape) -> Raster:
        height, width = shape
        raw = pypdfium2.raw
        with (
            _lock,
            closing(self._pdf[page]) as sheet,
            closing(pypdfium2.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap,
        ):
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            if self._scan:
                matrix, clip = raw.FS_MATRIX(*self._scan.matrix), raw.FS_RECTF(0, 0, width, height)
                raw.FPDF_RenderPageBitmapWithMatrix(bitmap, sheet, matrix, clip, raw.FPDF_ANNOT)
            else:
                raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, width, height, 0, raw.FPDF_ANNOT)
            return Raster.of(bitmap.to_numpy().copy()[..., ::-1])

    def close(self) -> None:
        with _lock:
            self._pdf.close()
