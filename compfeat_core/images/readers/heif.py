"""The primary image of a HEIC file, through libheif, which also turns it upright."""

from typing import BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.images.readers.document import Document


class HeifDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        try:
            import pi_heif
        except ImportError:  # it has no wheel for some computers
            raise CompfeatError("HEIC needs the package pi-heif, which is not installed: save it as JPEG") from None
        self._heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False)

    def shape(self, page: int) -> Shape:
        return self._heif.size[::-1]

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return Raster.of(np.array(self._heif), premultiplied=self._heif.premultiplied_alpha)
