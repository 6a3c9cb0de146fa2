"""Restored pages as a file like their source: with its name, number type and layout, and nothing lost to coding."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from compfeat_core.images.loader.sources import SourceFile
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers.arrays.document import ArrayDocument
from compfeat_core.images.readers.file_kinds import ARRAY, container_kind, suffix_of
from compfeat_core.io.outputs import Output

RESTORED = Output("restored image", lambda _: False, "is not an image that Compfeat restored")
LOSSLESS = ("png", "bmp", "pgm", "ppm", "pnm")
"""Besides TIFF and .npy, the formats that a result keeps."""
PHOTOMETRIC = {"gray": "minisblack", "negative": "miniswhite", "rgb": "rgb", "cmyk": "separated"}


def stored_samples(raster: Raster) -> np.ndarray:
    """(height, width, channels) in the source's own type and units. Those of under 8 bits are widened to 8."""
    if raster.unscaled is not None:
        return raster.unscaled
    return raster.samples if raster.deep or raster.full == 255 else raster.samples * np.uint8(255 // raster.full)


def result_name(name: str, pages: int) -> str:
    """The source's name, if its format can hold the result exactly; or else as a PNG, or as a TIFF if it is more."""
    suffix = suffix_of(name)
    if suffix in ("tif", "tiff", "npy") or (suffix in LOSSLESS and pages == 1):
        return name
    plain = pages == 1 and container_kind(name) != ARRAY and suffix != "pfm"
    return name.removesuffix(Path(name).suffix) + (".png" if plain else ".tif")


def lay_out_as(array: np.ndarray, axes: str, pages: Iterator[np.ndarray]) -> np.ndarray:
    """An array like `array`, whose images are `pages`. Reading the positions as images says where each pixel goes."""
    positions = np.arange(array.size, dtype=np.int64).reshape(array.shape)
    document, result = ArrayDocument.of(positions, axes), np.array(array, order="C")
    for page in range(document.pages):
        result.flat[stored_samples(document.decode(page, colour=True))] = next(pages)
    return result


def write_result(file: BinaryIO, name: str, source: SourceFile, axes: str, pages: Iterator[Raster], count: int) -> None:
    """Write `count` pages in the format of `name`, taking each from `pages` only when it is needed."""
    if suffix_of(name) == "npy":
        with source.location.open() as stored:
            np.save(file, lay_out_as(np.load(stored), axes, (each.samples for each in pages)))
    elif suffix_of(name) in ("tif", "tiff"):
        _write_tiff(file, source, pages, count)
    else:
        _write_picture(file, suffix_of(name), source, next(pages))


def _write_picture(file: BinaryIO, suffix: str, source: SourceFile, page: Raster) -> None:
    samples = page.samples[..., 0] if page.samples.shape[2] == 1 else page.samples
    if page.deep and samples.ndim == 3 and suffix == "png":  # Pillow would drop half of the bits
        file.write(imagecodecs.png_encode(np.ascontiguousarray(samples)))
    elif page.deep and suffix != "png":
        header = f"P{5 if samples.ndim == 2 else 6} {samples.shape[1]} {len(samples)} {int(page.full)}\n"
        file.write(header.encode() + samples.astype(">u2").tobytes())
    elif page.model == "cmyk":
        Image.frombytes("CMYK", page.shape[::-1], samples.tobytes()).convert("RGB").save(file, "png")
    else:
        kept: dict[str, Any] = {}
        with suppress(Exception), source.location.open() as stored, Image.open(stored) as image:
            kept = {key: image.info[key] for key in ("icc_profile", "dpi") if key in image.info}
        Image.fromarray(samples).save(file, suffix if suffix in ("png", "bmp") else "ppm", **kept)


def _write_tiff(file: BinaryIO, source: SourceFile, pages: Iterator[Raster], count: int) -> None:
    import tifffile

    first = next(pages)
    planes = (each.samples.squeeze(2) if each.samples.shape[2] == 1 else each.samples for each in chain([first], pages))
    page_shape = first.samples.shape if first.samples.shape[2] > 1 else first.shape
    options: dict[str, Any] = {"photometric": PHOTOMETRIC[first.model]}
    shape, imagej = None, False
    with suppress(Exception), source.location.open() as stored, tifffile.TiffFile(stored) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        options |= {"resolution": page.resolution, "resolutionunit": page.resolutionunit, "iccprofile": page.iccprofile}
        if series.size == count * first.samples.size and series.shape[-len(page_shape) :] == page_shape:
            shape, imagej = series.shape, tiff.is_imagej  # a stack keeps its axes, such as time and depth
            units = {key: value for key, value in (tiff.imagej_metadata or {}).items() if key in ("unit", "spacing")}
            options["metadata"] = {"axes": series.axes} | units
    with tifffile.TiffWriter(file, bigtiff=count * first.samples.nbytes > 2**31, imagej=imagej) as writer:
        if shape:
            writer.write(planes, shape=shape, dtype=first.samples.dtype, **options)
        for plane in () if shape else planes:
            writer.write(plane, metadata=None, **options)
