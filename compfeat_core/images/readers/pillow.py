"""JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF, through Pillow. Of an animation, the first frame."""

import struct
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from compfeat_core.images.raster import PIXELS_PER_STRIP, Raster, Shape
from compfeat_core.images.readers.document import Document, aspect_of
from compfeat_core.images.readers.high_bit_depth import deep_raster
from compfeat_core.images.readers.jpeg import mended_jpeg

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


class PillowDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        image = header_of(file)
        self._unread: Image.Image | None = image
        self._orientation = orientation_of(image)
        self._shape = image.size if self._orientation > 4 else image.size[::-1]
        self._dpi = image.info.get("dpi", (0, 0))
        with suppress(Exception):  # damage past the first frame does not spoil that
            self.animated = image.format in ("GIF", "WEBP", "AVIF") and getattr(header_of(file), "is_animated", False)

    def shape(self, page: int) -> Shape:
        return self._shape

    def aspect(self, page: int) -> float:
        return aspect_of(float(self._dpi[0]), float(self._dpi[1]), self._orientation)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        def decoded(image: Image.Image) -> Raster:
            image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
            return (deep_raster(image, self._file) or raster_of(image)).upright(self._orientation)

        image, self._unread = self._unread or header_of(self._file), None
        try:
            return decoded(image)
        except OSError:
            whole = mended_jpeg(self._file) if image.format == "JPEG" else None
            if whole is None:
                raise
        self.mended = True
        return decoded(header_of(whole))


class AnimationDocument(Document):
    """The frames of a GIF, PNG, WebP or AVIF."""

    streamed = moving = True

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._image = file, header_of(file)
        self.pages = getattr(self._image, "n_frames", 1)

    def shape(self, page: int) -> Shape:
        return self._image.size if orientation_of(self._image) > 4 else self._image.size[::-1]

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        if page < self._image.tell():  # Pillow cannot always rewind a PNG
            self._image = header_of(self._file)
        self._image.seek(page)
        return raster_of(self._image).upright(orientation_of(self._image))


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
