"""The primary image of a HEIC file, through libheif, which also turns it upright."""

from typing import BinaryIO

import numpy as np
import pi_heif

from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import Raster, Shape


class HeifDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False)

    def shape(self, page: int) -> Shape:
        return self._heif.size[::-1]

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return Raster.of(np.array(self._heif), premultiplied=self._heif.premultiplied_alpha)
