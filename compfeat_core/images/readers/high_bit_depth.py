"""Samples that Pillow would cut to 8 bits or rescale, in files whose headers it has read."""

import re
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from compfeat_core.images.raster import Raster

HEADER_BYTES = 1 << 16
# Neither Pillow nor imagecodecs says how deep a file is, so that is read from these places.
JPEG_2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
AVIF_FLAGS = re.compile(rb"av1C..(.)", re.DOTALL)
AVIF_HIGH_DEPTH, AVIF_TWELVE_BITS = 0x40, 0x20


def deep_raster(image: Any, file: BinaryIO) -> Raster | None:
    """None where Pillow's own decoding loses nothing."""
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


def _pnm(image: Any, file: BinaryIO) -> Raster | None:
    decoder, _, offset, arguments = image.tile[0]
    if decoder == "raw" or image.mode == "1":
        return None
    full = arguments[-1]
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
