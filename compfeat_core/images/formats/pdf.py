"""PDF pages, drawn by PDFium."""

import threading
from contextlib import closing
from typing import BinaryIO

import pypdfium2

from compfeat_core.errors import CompfeatError
from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import Raster, Shape

POINTS_PER_INCH = 72

# PDFium is not thread-safe, even across documents. Everything is closed under the lock, not left to the collector.
_lock = threading.RLock()


class PdfDocument(Document):
    def __init__(self, file: BinaryIO, dpi: int) -> None:
        self._dpi = dpi
        with _lock:
            try:
                self._pdf = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                    raise CompfeatError("the PDF is locked with a password") from None
                raise
            self.pages = len(self._pdf)

    def shape(self, page: int) -> Shape:
        return self._shape_at(page, self._dpi)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return self._drawn(page, self._dpi)

    def redrawn(self, page: int, factor: int) -> Raster:
        return self._drawn(page, self._dpi / factor)

    def _shape_at(self, page: int, dpi: float) -> Shape:
        with _lock:
            size = self._pdf.get_page_size(page)
        # A scan's size in points is inexact: rounding up would resample it by one pixel.
        width, height = (round(points * dpi / POINTS_PER_INCH) for points in size)
        return height, width

    def _drawn(self, page: int, dpi: float) -> Raster:
        height, width = self._shape_at(page, dpi)
        raw = pypdfium2.raw
        with (
            _lock,
            closing(self._pdf[page]) as sheet,
            closing(pypdfium2.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap,
        ):
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, width, height, 0, raw.FPDF_ANNOT)
            return Raster.of(bitmap.to_numpy().copy()[..., ::-1])

    def close(self) -> None:
        with _lock:
            self._pdf.close()
