"""PNG, JPEG, GIF, BMP, PNM, WebP, JPEG 2000 and AVIF: through Pillow, or imagecodecs where that falls short."""

import io
import logging
import re
import struct
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO, cast

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import PIXELS_PER_STRIP, Raster, Shape
from compfeat_core.images.readers.document import Document, Header, Picture, aspect_of
from compfeat_core.runtime.files import EXPORT_MARK

PLUGINS = ("Jpeg", "Gif", "Bmp", "Ppm", "WebP", "Jpeg2K", "Avif", "Png")
FORMATS = ("JPEG", "GIF", "BMP", "DIB", "PPM", "WEBP", "JPEG2000", "AVIF", "PNG")
ORIENTATION_TAG = 274
HEADER_BYTES = 1 << 16
# Neither Pillow nor imagecodecs says how deep a file is, so that is read from these places.
JPEG_2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
AVIF_FLAGS = re.compile(rb"av1C..(.)", re.DOTALL)
AVIF_HIGH_DEPTH, AVIF_TWELVE_BITS = 0x40, 0x20
PNG_HEADER = struct.Struct(">16xII")
PNG_FRAMES, PNG_RESOLUTION = struct.Struct(">I"), struct.Struct(">IIB")
PNG_END = b"IEND\xaeB`\x82"
METRES_PER_INCH = 0.0254
ORIENTATION_CHUNKS = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")

logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng warns about harmless things, such as interlacing
JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
SEGMENT, FRAME = struct.Struct(">BBH"), struct.Struct(">BHH")
FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LOSSLESS = 0xC3
MAX_LOST_ROWS = 16
"""One row of blocks."""
MAX_LOST_SHARE = 0.03
FILLER = bytes(range(1, 255)) * 16


def picture_document(file: BinaryIO, head: bytes) -> Document:
    """For a file that begins with `head`. Raises UnidentifiedImageError if it is of none of these formats."""
    if head.startswith(b"\x89PNG"):
        return PngDocument(file)
    if head.startswith(JPEG_START) and (frame := _jpeg_frame(file)) and (frame[0] == LOSSLESS or frame[1] > 8):
        return RareJpegDocument(file, *frame)
    try:
        return PillowDocument(file)
    except Image.DecompressionBombError:  # the WebP plugin asks Pillow's guard, though the format is within our limit
        if head[8:12] != b"WEBP":
            raise
    file.seek(0)
    raster = Raster.of(imagecodecs.webp_decode(file.read(), index=0))
    return Picture(raster.shape, lambda: raster)


class PillowDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file, image = file, _open_image(file)
        self._unread: ImageFile.ImageFile | None = image
        across, down = image.info.get("dpi", (0, 0))
        self._header = Header(image.size[::-1], _orientation(image), aspect_of(float(across), float(down)))
        self.shrinks = image.format in ("JPEG", "MPO")
        with suppress(Exception):  # damage past the first frame does not spoil that
            self.animated = image.format in ("GIF", "WEBP", "AVIF") and getattr(_open_image(file), "is_animated", False)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        def convert(image: ImageFile.ImageFile) -> Raster:
            image.draft(None if colour else "L", (max(1, image.width // reduction), max(1, image.height // reduction)))
            return _deep_raster(image, self._file) or raster_of(image)

        image, self._unread = self._unread or _open_image(self._file), None
        try:
            return convert(image)
        except OSError:
            whole = _repair_jpeg(self._file) if image.format == "JPEG" else None
            if whole is None:
                raise
        self.mended = True
        return convert(_open_image(whole))


class AnimationDocument(Document):
    """The frames of a GIF, PNG, WebP or AVIF."""

    streamed = moving = True

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._image = file, _open_image(file)
        self.pages = getattr(self._image, "n_frames", 1)

    def header(self, page: int) -> Header:
        return Header(self._image.size[::-1], _orientation(self._image))

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        if page < self._image.tell():  # Pillow cannot always rewind a PNG
            self._image = _open_image(self._file)
        self._image.seek(page)
        return raster_of(self._image)


def _open_image(file: BinaryIO) -> ImageFile.ImageFile:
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


def _orientation(image: Image.Image) -> int:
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


class PngDocument(Document):
    """libpng keeps 16-bit colour and every kind of transparency, and is quickest on small files."""

    def __init__(self, file: BinaryIO) -> None:
        header = file.read(PNG_HEADER.size)
        if len(header) < PNG_HEADER.size or b"IHDR" not in header:
            raise CompfeatError("damaged: its header is missing")
        width, height = PNG_HEADER.unpack(header)
        check_size(height, width)
        self._data = header + file.read()
        chunks = self._data[: self._data.find(b"IDAT")]
        across, down, in_metres = _chunk(chunks, b"pHYs", PNG_RESOLUTION) or (0, 0, 0)
        aspect = aspect_of(across * METRES_PER_INCH, down * METRES_PER_INCH) if in_metres else 1
        self._header = Header((height, width), _png_orientation(self._data), aspect)
        self.exported = b"Software\0" + EXPORT_MARK.encode() in chunks
        self.animated = _chunk(chunks, b"acTL", PNG_FRAMES) > (1,)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        try:
            return Raster.of(imagecodecs.png_decode(self._data))
        except imagecodecs.PngError:
            if self._data.endswith(PNG_END):
                raise
        self.mended = True
        return raster_of(_open_image(io.BytesIO(self._data)))  # Pillow asks only that every row be there


def _chunk(chunks: bytes, name: bytes, layout: struct.Struct) -> tuple[int, ...]:
    """Its first fields; none if it is absent."""
    body = chunks.partition(name)[2]
    return layout.unpack_from(body) if len(body) >= layout.size else ()


def _png_orientation(data: bytes) -> int:
    if any(chunk in data for chunk in ORIENTATION_CHUNKS):
        with suppress(Exception):  # damaged metadata does not spoil the pixels
            return _orientation(_open_image(io.BytesIO(data)))
    return 1


class RareJpegDocument(Document):
    """A lossless one, or one of over 8 bits.

    It is always decoded at full size: asked for less, Pillow overruns its buffer on a lossless file.
    """

    def __init__(self, file: BinaryIO, marker: int, bits: int, shape: Shape) -> None:
        self._file, self._marker, self._bits, self._header = file, marker, bits, Header(shape)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        self._file.seek(0)
        data = self._file.read()
        if JPEG_END not in data[data.rfind(b"\xff\xda") :]:
            self.mended = True
            if _repair_jpeg(self._file) is None:
                raise CompfeatError("damaged: the file is cut short")
        try:
            samples = imagecodecs.jpeg8_decode(data + JPEG_END)
        except imagecodecs.Jpeg8Error:
            if self._marker != LOSSLESS:
                raise
            samples = imagecodecs.jpegsof3_decode(data + JPEG_END)
        return Raster.of(samples, 2**self._bits - 1)


def _jpeg_frame(file: BinaryIO) -> tuple[int, int, Shape] | None:
    """The marker that tells the coding, the bits to a sample, and the shape."""
    file.seek(2)
    while len(header := file.read(SEGMENT.size + FRAME.size)) == SEGMENT.size + FRAME.size and header[0] == 0xFF:
        _, marker, length = SEGMENT.unpack_from(header)
        if marker in FRAME_MARKERS:
            bits, height, width = FRAME.unpack_from(header, SEGMENT.size)
            return marker, bits, (height, width)
        file.seek((1 if marker == 0xFF else 2 + length) - len(header), io.SEEK_CUR)
    return None


def _repair_jpeg(file: BinaryIO) -> BinaryIO | None:
    """The file with an end, if next to nothing is lost: whatever follows the cut then hardly changes the picture."""
    file.seek(0)
    data = file.read().removesuffix(b"\xff")
    try:
        ended, filled = (imagecodecs.jpeg8_decode(data + ending) for ending in (JPEG_END, FILLER + JPEG_END))
    except imagecodecs.Jpeg8Error:
        return None
    lost = (ended != filled).reshape(*ended.shape[:2], -1).any(axis=2)
    # Where the filler is taken for padding, the loss shows instead as a last row of the decoder's own gray.
    unfilled = np.count_nonzero((ended == 128).reshape(len(ended), -1).all(axis=1)[::-1].cumprod())
    if lost[: -2 * MAX_LOST_ROWS].any() or lost.mean() > MAX_LOST_SHARE or unfilled > MAX_LOST_ROWS:
        return None
    return io.BytesIO(data + JPEG_END)
