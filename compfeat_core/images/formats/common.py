"""JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF, through Pillow. An animation counts as its first frame."""

from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image

from compfeat_core.images.formats.deep import deep_raster
from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import PIXELS_PER_STRIP, Raster, Shape

FORMATS = ("JPEG", "GIF", "BMP", "DIB", "PPM", "WEBP", "JPEG2000", "AVIF")
ORIENTATION_TAG = 274

Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below ours, which `limits` checks before any decoding


class CommonDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._image = Image.open(file, formats=FORMATS)
        self._orientation = orientation_of(self._image)
        width, height = self._image.size
        self._shape = (width, height) if self._orientation > 4 else (height, width)

    def shape(self, page: int) -> Shape:
        return self._shape

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        image = self._image
        image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
        return (deep_raster(image, self._file) or raster_of(image)).upright(self._orientation)


def orientation_of(image: Image.Image) -> int:
    with suppress(Exception):  # damaged metadata does not spoil the pixels
        orientation = image.getexif().get(ORIENTATION_TAG, 1)
        return int(orientation) if orientation in range(1, 9) else 1
    return 1


def raster_of(image: Image.Image) -> Raster:
    """Copied out in strips, since Pillow holds the GIL while it hands pixels over."""
    image.load()
    mode = image.mode
    if mode != "CMYK" and mode[0] not in "IF":
        mode = ("L" if mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    width, height = image.size
    rows = max(1, PIXELS_PER_STRIP // width)

    def strip(top: int) -> np.ndarray:
        part = image.crop((0, top, width, min(top + rows, height)))
        return np.asarray(part if part.mode == mode else part.convert(mode))

    first = strip(0)
    samples = np.empty((height, *first.shape[1:]), first.dtype)
    for top in range(0, height, rows):
        samples[top : top + rows] = strip(top) if top else first
    return Raster.of(samples, model="cmyk" if mode == "CMYK" else None)
