"""The JPEG files that Pillow cannot take: lossless ones, those of over 8 bits, and those that end too soon."""

import io
import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import Document, Header

START, END = b"\xff\xd8\xff", b"\xff\xd9"
SEGMENT, FRAME = struct.Struct(">BBH"), struct.Struct(">BHH")
FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LOSSLESS = 0xC3
MAX_LOST_ROWS = 16
"""One row of blocks."""
MAX_LOST_SHARE = 0.03
FILLER = bytes(range(1, 255)) * 16


class RareJpegDocument(Document):
    """It is always decoded at full size: asked for less, Pillow overruns its buffer on a lossless file."""

    def __init__(self, file: BinaryIO, marker: int, bits: int, shape: Shape) -> None:
        self._file, self._marker, self._bits, self._header = file, marker, bits, Header(shape)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        self._file.seek(0)
        data = self._file.read()
        if END not in data[data.rfind(b"\xff\xda") :]:
            self.mended = True
            if repair_jpeg(self._file) is None:
                raise CompfeatError("damaged: the file is cut short")
        try:
            samples = imagecodecs.jpeg8_decode(data + END)
        except imagecodecs.Jpeg8Error:
            if self._marker != LOSSLESS:
                raise
            samples = imagecodecs.jpegsof3_decode(data + END)
        return Raster.of(samples, 2**self._bits - 1)


def frame_of(file: BinaryIO) -> tuple[int, int, Shape] | None:
    """The marker that tells the coding, the bits to a sample, and the shape."""
    file.seek(2)
    while len(header := file.read(SEGMENT.size + FRAME.size)) == SEGMENT.size + FRAME.size and header[0] == 0xFF:
        _, marker, length = SEGMENT.unpack_from(header)
        if marker in FRAME_MARKERS:
            bits, height, width = FRAME.unpack_from(header, SEGMENT.size)
            return marker, bits, (height, width)
        file.seek((1 if marker == 0xFF else 2 + length) - len(header), io.SEEK_CUR)
    return None


def repair_jpeg(file: BinaryIO) -> BinaryIO | None:
    """The file with an end, if next to nothing is lost: whatever follows the cut then hardly changes the picture."""
    file.seek(0)
    data = file.read().removesuffix(b"\xff")
    try:
        ended, filled = (imagecodecs.jpeg8_decode(data + ending) for ending in (END, FILLER + END))
    except imagecodecs.Jpeg8Error:
        return None
    lost = (ended != filled).reshape(*ended.shape[:2], -1).any(axis=2)
    # Where the filler is taken for padding, the loss shows instead as a last row of the decoder's own gray.
    unfilled = np.count_nonzero((ended == 128).reshape(len(ended), -1).all(axis=1)[::-1].cumprod())
    if lost[: -2 * MAX_LOST_ROWS].any() or lost.mean() > MAX_LOST_SHARE or unfilled > MAX_LOST_ROWS:
        return None
    return io.BytesIO(data + END)
