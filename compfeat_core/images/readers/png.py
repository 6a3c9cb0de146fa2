"""PNG through libpng, which keeps 16-bit colour and every kind of transparency, and is quickest on small files."""

import io
import logging
import struct
from contextlib import suppress
from typing import BinaryIO

import imagecodecs

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import Document, aspect_of
from compfeat_core.images.readers.pillow import header_of, orientation_of, raster_of
from compfeat_core.runtime.files import EXPORT_MARK

HEADER = struct.Struct(">16xII")
FRAMES, RESOLUTION = struct.Struct(">I"), struct.Struct(">IIB")
END = b"IEND\xaeB`\x82"
METRES_PER_INCH = 0.0254
ORIENTATION_CHUNKS = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")

logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng warns about harmless things, such as interlacing


class PngDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        header = file.read(HEADER.size)
        if len(header) < HEADER.size or b"IHDR" not in header:
            raise CompfeatError("damaged: its header is missing")
        self._width, self._height = HEADER.unpack(header)
        check_size(self._height, self._width)
        self._data = header + file.read()
        self._orientation = _orientation(self._data)
        self._header = self._data[: self._data.find(b"IDAT")]
        self.exported = b"Software\0" + EXPORT_MARK.encode() in self._header
        self.animated = self._chunk(b"acTL", FRAMES, (1,))[0] > 1

    def aspect(self, page: int) -> float:
        across, down, in_metres = self._chunk(b"pHYs", RESOLUTION, (0, 0, 0))
        return aspect_of(across * METRES_PER_INCH, down * METRES_PER_INCH, self._orientation) if in_metres else 1

    def _chunk(self, name: bytes, layout: struct.Struct, default: tuple[int, ...]) -> tuple[int, ...]:
        body = self._header.partition(name)[2]
        return layout.unpack_from(body) if len(body) >= layout.size else default

    def shape(self, page: int) -> Shape:
        return (self._width, self._height) if self._orientation > 4 else (self._height, self._width)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        try:
            return Raster.of(imagecodecs.png_decode(self._data)).upright(self._orientation)
        except imagecodecs.PngError:
            if self._data.endswith(END):
                raise
        raster = raster_of(header_of(io.BytesIO(self._data)))  # Pillow asks only that every row be there
        self.mended = True
        return raster.upright(self._orientation)


def _orientation(data: bytes) -> int:
    if any(chunk in data for chunk in ORIENTATION_CHUNKS):
        with suppress(Exception):  # damaged metadata does not spoil the pixels
            return orientation_of(header_of(io.BytesIO(data)))
    return 1
