"""The .iml and .imc files of van Hateren and van der Schaaf (1998): big-endian 16-bit samples, with no header."""

import os
from typing import BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import Document

SHAPE = (1024, 1536)
BYTES = 2 * SHAPE[0] * SHAPE[1]


class VanHaterenDocument(Document):
    linear = True

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        size = file.seek(0, os.SEEK_END)
        if size != BYTES:
            raise CompfeatError(f"damaged: a van Hateren image has {BYTES:,} bytes, and this has {size:,}")

    def shape(self, page: int) -> Shape:
        return SHAPE

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        self._file.seek(0)
        return Raster.of(np.frombuffer(self._file.read(), ">u2").reshape(SHAPE))
