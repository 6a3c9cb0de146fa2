"""JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF, through Pillow. Of an animation, the first frame."""

import re
import struct
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO, cast

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from compfeat_core.images.raster import PIXELS_PER_STRIP, Raster
from compfeat_core.images.readers.document import Document, Header, aspect_of
from compfeat_core.images.readers.jpeg import repair_jpeg

PLUGINS = ("Jpeg", "Gif", "Bmp", "Ppm", "WebP", "Jpeg2K", "Avif", "Png")
FORMATS = ("JPEG", "GIF", "BMP", "DIB", "PPM", "WEBP", "JPEG2000", "AVIF", "PNG")
ORIENTATION_TAG = 274
HEADER_BYTES = 1 << 16
# Neither Pillow nor imagecodecs says how deep a file is, so that is read from these places.
JPEG_2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
AVIF_FLAGS = re.compile(rb"av1C..(.)", re.DOTALL)
AVIF_HIGH_DEPTH, AVIF_TWELVE_BITS = 0x40, 0x20


class PillowDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file, image = file, open_image(file)
        self._unread: ImageFile.ImageFile | None = image
        across, down = image.info.get("dpi", (0, 0))
        self._header = Header(image.size[::-1], orientation_of(image), aspect_of(float(across), float(down)))
        self.shrinks = image.format in ("JPEG", "MPO")
        with suppress(Exception):  # damage past the first frame does not spoil that
            self.animated = image.format in ("GIF", "WEBP", "AVIF") and getattr(open_image(file), "is_animated", False)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        def convert(image: ImageFile.ImageFile) -> Raster:
            image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
            return _deep_raster(image, self._file) or raster_of(image)

        image, self._unread = self._unread or open_image(self._file), None
        try:
            return convert(image)
        except OSError:
            whole = repair_jpeg(self._file) if image.format == "JPEG" else None
            if whole is None:
                raise
        self.mended = True
        return convert(open_image(whole))


class AnimationDocument(Document):
    """The frames of a GIF, PNG, WebP or AVIF."""

    streamed = moving = True

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._image = file, open_image(file)
        self.pages = getattr(self._image, "n_frames", 1)

    def header(self, page: int) -> Header:
        return Header(self._image.size[::-1], orientation_of(self._image))

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        if page < self._image.tell():  # Pillow cannot always rewind a PNG
            self._image = open_image(self._file)
        self._image.seek(page)
        return raster_of(self._image)


def open_image(file: BinaryIO) -> ImageFile.ImageFile:
    """As `Image.open`, without its size guard, which is below our limit and can only be lifted for everyone."""
    file.seek(0)
    prefix = file.read(16)
    for plugin in PLUGINS:
        import_module(f"PIL.{plugin}ImagePlugin")
    for format in FORMATS:
        factory, accepts = Image.OPEN[format]
        if accepts and accepts(prefix) is True:
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):  # how a plugin declines a file
                return factory(file, "")
    raise UnidentifiedImageError


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8."""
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


def _deep_raster(image: ImageFile.ImageFile, file: BinaryIO) -> Raster | None:
    """The samples of a file that Pillow would cut to 8 bits or rescale; None for any other."""
    if image.format == "PPM":
        return _pnm(image, file)
    if image.format == "JPEG2000" and image.mode != "CMYK":
        bits = (_header_byte(file, JPEG_2000_DEPTH) & 0x7F) + 1
        if bits > 8:
            return Raster.of(imagecodecs.jpeg2k_decode(file.read(), planar=False), 2**bits - 1)
    if image.format == "AVIF":
        flags = _header_byte(file, AVIF_FLAGS)
        if flags & AVIF_HIGH_DEPTH:
            bits = 12 if flags & AVIF_TWELVE_BITS else 10
            return Raster.of(imagecodecs.avif_decode(file.read(), index=0), 2**bits - 1)
    return None


def _header_byte(file: BinaryIO, pattern: re.Pattern[bytes]) -> int:
    file.seek(0)
    found = pattern.search(file.read(HEADER_BYTES))
    file.seek(0)
    return found[1][0] if found else 0


def _pnm(image: ImageFile.ImageFile, file: BinaryIO) -> Raster | None:
    decoder, _, offset, arguments = image.tile[0]
    if decoder == "raw" or image.mode == "1":
        return None
    full = cast(tuple[int, ...], arguments)[-1]
    dtype = np.dtype(">u2" if full > 255 else "u1")
    shape = image.height, image.width, len(image.getbands())
    file.seek(offset)
    data = file.read()
    samples = (
        np.frombuffer(data, dtype, np.prod(shape))
        if decoder == "ppm"
        else np.array(re.sub(rb"#.*", b"", data).split(), dtype)
    )
    return Raster.of(samples[: np.prod(shape)].reshape(shape), full)
