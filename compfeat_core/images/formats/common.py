"""JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF, through Pillow. An animation counts as its first frame."""

import struct
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from compfeat_core.images.formats.deep import deep_raster
from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import PIXELS_PER_STRIP, Raster, Shape

PLUGINS = {
    "JPEG": "Jpeg",
    "GIF": "Gif",
    "BMP": "Bmp",
    "DIB": "Bmp",
    "PPM": "Ppm",
    "WEBP": "WebP",
    "JPEG2000": "Jpeg2K",
    "AVIF": "Avif",
    "PNG": "Png",
}
ORIENTATION_TAG = 274


class CommonDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._image = header_of(file)
        self._orientation = orientation_of(self._image)
        width, height = self._image.size
        self._shape = (width, height) if self._orientation > 4 else (height, width)

    def shape(self, page: int) -> Shape:
        return self._shape

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        image = self._image
        image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
        return (deep_raster(image, self._file) or raster_of(image)).upright(self._orientation)


def header_of(file: BinaryIO) -> Image.Image:
    """As `Image.open`, without its size guard, which is below our limit and can only be lifted for everyone."""
    file.seek(0)
    prefix = file.read(16)
    for format, plugin in PLUGINS.items():
        if format not in Image.OPEN:
            import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[format]
        if accepts and accepts(prefix) is True:
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):  # how a plugin declines a file
                return factory(file, "")
    raise UnidentifiedImageError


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
