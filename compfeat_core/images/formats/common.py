"""PNG, JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF, through Pillow. An animation counts as its first frame."""

from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image

from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import Raster, Shape

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "JPEG2000", "AVIF")
ORIENTATION_TAG = 274

Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below ours, which `limits` checks before any decoding


class CommonDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._image = Image.open(file, formats=FORMATS)

    def shape(self, page: int) -> Shape:
        width, height = self._image.size
        return (width, height) if self._orientation() > 4 else (height, width)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        image = self._image
        image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
        return (self._beyond_pillow() or raster_of(image)).upright(self._orientation())

    def _orientation(self) -> int:
        with suppress(Exception):  # damaged metadata does not spoil the pixels
            # Not the PNG plug-in's own method, which would decode the image.
            orientation = Image.Image.getexif(self._image).get(ORIENTATION_TAG)
            return int(orientation) if orientation in range(1, 9) else 1
        return 1

    def _beyond_pillow(self) -> Raster | None:
        return None


def raster_of(image: Image.Image) -> Raster:
    if image.mode == "1" and "transparency" not in image.info:
        return Raster.of(np.asarray(image.convert("L")))
    if image.mode == "CMYK":
        return Raster.of(np.asarray(image), model="cmyk")
    if image.mode[0] not in "IF":
        plain = "L" if image.mode in ("1", "L", "LA") else "RGB"
        wanted = plain + "A" if image.has_transparency_data else plain
        image = image if image.mode == wanted else image.convert(wanted)
    return Raster.of(np.asarray(image))
