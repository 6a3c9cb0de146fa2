"""PNG through libpng, which keeps 16-bit colour and every kind of transparency, and is quickest on small files."""

import io
import logging
import struct
from contextlib import suppress
from typing import BinaryIO

import imagecodecs

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers.document import Document, Header, aspect_of
from compfeat_core.images.readers.pillow import open_image, orientation_of, raster_of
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
        width, height = HEADER.unpack(header)
        check_size(height, width)
        self._data = header + file.read()
        chunks = self._data[: self._data.find(b"IDAT")]
        across, down, in_metres = _chunk(chunks, b"pHYs", RESOLUTION) or (0, 0, 0)
        aspect = aspect_of(across * METRES_PER_INCH, down * METRES_PER_INCH) if in_metres else 1
        self._header = Header((height, width), _orientation(self._data), aspect)
        self.exported = b"Software\0" + EXPORT_MARK.encode() in chunks
        self.animated = _chunk(chunks, b"acTL", FRAMES) > (1,)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        try:
            return Raster.of(imagecodecs.png_decode(self._data))
        except imagecodecs.PngError:
            if self._data.endswith(END):
                raise
        self.mended = True
        return raster_of(open_image(io.BytesIO(self._data)))  # Pillow asks only that every row be there


def _chunk(chunks: bytes, name: bytes, layout: struct.Struct) -> tuple[int, ...]:
    """Its first fields; none if it is absent."""
    body = chunks.partition(name)[2]
    return layout.unpack_from(body) if len(body) >= layout.size else ()


def _orientation(data: bytes) -> int:
    if any(chunk in data for chunk in ORIENTATION_CHUNKS):
        with suppress(Exception):  # damaged metadata does not spoil the pixels
            return orientation_of(open_image(io.BytesIO(data)))
    return 1
