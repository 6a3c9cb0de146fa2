"""Images that are handed over in Python. A run keeps them, since it has no file to go back to."""

import hashlib
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from compfeat_core.errors import CompfeatError
from compfeat_core.images.readers.document import reason_for
from compfeat_core.images.readers.location import JPEG
from compfeat_core.images.readers.pictures import raster_of
from compfeat_core.pipeline import ImageArray


def is_image(value: object) -> bool:
    """Whether it is a Pillow image or an array of numbers, of whatever library."""
    return isinstance(value, Image.Image) or (hasattr(value, "__array__") and np.asarray(value).dtype.kind not in "USO")


def to_image_arrays(images: Any) -> tuple[ImageArray, ...]:
    """From an array, a Pillow image, or several of either. Neighbours of one shape are kept as one stack."""
    if is_image(images) and not isinstance(images, Image.Image):
        return (_image_array(_as_array(images), ""),)
    kept: list[ImageArray] = []
    singles = map(_single, [images] if is_image(images) else images)
    for (_, _, axes), alike in groupby(singles, lambda single: (single[0].shape, single[0].dtype, single[1])):
        arrays = [array for array, _ in alike]
        kept += (
            [_image_array(array, axes) for array in arrays]
            if axes in ("", JPEG)
            else [_image_array(arrays, "n" + axes)]
        )
    return tuple(kept)


def _single(image: object) -> tuple[np.ndarray, str]:
    if isinstance(image, Image.Image):
        return _from_pillow(image)
    array = _as_array(image)
    return array, "hw" if array.ndim == 2 else "hwc" if array.ndim == 3 and array.shape[2] <= 4 else ""


def _from_pillow(image: Any) -> tuple[np.ndarray, str]:
    try:
        if image.format == "JPEG" and image.tile and image.fp and not image.decoderconfig:
            image.fp.seek(0)  # still as in its file, which is decoded in its own way
            return np.frombuffer(image.fp.read(), np.uint8), JPEG
        raster = raster_of(ImageOps.exif_transpose(image))
    except Exception as error:
        raise CompfeatError(f"A Pillow image cannot be used ({reason_for(error)}).") from None
    if raster.model == "cmyk":
        return raster.colours(), "hwc"
    return raster.samples if raster.unscaled is None else raster.unscaled, "hwc"


def _as_array(image: object) -> np.ndarray:
    array = np.asarray(image)
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        raise CompfeatError(
            f"An image is an array of real numbers with two axes or more, not one of {array.dtype} and {array.shape}."
        )
    return array


def _image_array(arrays: np.ndarray | Iterable[np.ndarray], axes: str) -> ImageArray:
    """A copy, so that the caller may go on changing the array; but a file mapped for reading stays mapped."""
    base = getattr(arrays, "base", None)
    mapped = isinstance(base, np.memmap) and base.mode == "r"
    array = np.array(arrays, order="C", copy=None if mapped else True)
    array.flags.writeable = False
    digest = hashlib.sha256(repr((array.shape, array.dtype.str, axes)).encode())
    digest.update(array.reshape(-1).view(np.uint8).data)
    return ImageArray(array, axes, digest.hexdigest())
