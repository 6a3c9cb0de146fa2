"""TIFF of any depth and layout, through tifffile; libtiff takes the codings that only it knows."""

from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from compfeat_core.errors import CompfeatError
from compfeat_core.images.formats.common import ORIENTATION_TAG, raster_of
from compfeat_core.images.formats.document import Document
from compfeat_core.images.raster import COLOUR_CHANNELS, Model, Raster, Shape

MODELS: dict[int, Model] = {
    PHOTOMETRIC.MINISWHITE: "negative",
    PHOTOMETRIC.MINISBLACK: "gray",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.PALETTE: "gray",
}
PILLOW_MODES = {PHOTOMETRIC.CIELAB: "LAB", PHOTOMETRIC.YCBCR: "YCbCr"}
FAX_CODINGS = (COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6)
JPEG_CODINGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)

tifffile.logger().disabled = True  # what it would log about a damaged file is given as the reason for skipping it


class TiffDocument(Document):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._tiff = tifffile.TiffFile(file)
        entries, whole = _entries(self._tiff)
        auxiliary = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
        self._entries = [entry for entry in entries if not entry.subfiletype & auxiliary] or entries[:1]
        # Where the chain of pages breaks off, one more page stands for what is lost, so that the loss is listed.
        self.pages = len(self._entries) + (not whole)

    def shape(self, page: int) -> Shape:
        if page >= len(self._entries):
            raise CompfeatError("damaged or cut short: nothing can be read from this page on")
        entry = self._entries[page]
        turned = _orientation(entry) in (5, 6, 7, 8)
        return (entry.imagewidth, entry.imagelength) if turned else (entry.imagelength, entry.imagewidth)

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        entry = self._entries[page]
        ends = np.add(entry.dataoffsets, entry.databytecounts)
        if ends.max() > self._tiff.filehandle.size:
            raise CompfeatError("damaged: the file is cut short")
        if _needs_libtiff(entry):
            self._file.seek(0)
            return _through_libtiff(self._file.read(), entry).upright(_orientation(entry))
        return _raster(entry).upright(_orientation(entry))

    def close(self) -> None:
        self._tiff.close()


def _entries(tiff: Any) -> tuple[list[Any], bool]:
    """The directories that can be read, and whether those are all."""
    entries: list[Any] = []
    try:
        entries.extend(tiff.pages)
    except tifffile.TiffFileError:
        return entries, False
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return entries, bool(entries) and not any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _orientation(entry: Any) -> int:
    return entry.tags.valueof(ORIENTATION_TAG, 1)


def _needs_libtiff(entry: Any) -> bool:
    if entry.compression == COMPRESSION.OJPEG:
        return entry.samplesperpixel > 1
    if entry.photometric == PHOTOMETRIC.YCBCR and entry.compression != COMPRESSION.JPEG:
        return entry.compression != COMPRESSION.NONE or entry.is_subsampled
    return entry.compression in FAX_CODINGS


def _through_libtiff(data: bytes, entry: Any) -> Raster:
    """As it is stored. The libtiff in imagecodecs keeps its complaints off the terminal, unlike Pillow's."""
    colours = imagecodecs.tiff_decode(data, index=entry.index, asrgb=True)
    raster = Raster.of(colours[..., 0].copy() if entry.samplesperpixel == 1 else colours[..., :3])
    orientation = _orientation(entry)
    return raster.upright(orientation - 4 if orientation > 4 else orientation)  # undoes libtiff's flips


def _raster(entry: Any) -> Raster:
    planes, _, height, width, interleaved = entry.shaped
    samples = entry.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.moveaxis(samples, 0, 2).reshape(height, width, planes * interleaved)
    if entry.photometric == PHOTOMETRIC.YCBCR and entry.compression in JPEG_CODINGS:  # which decode to RGB or gray
        return Raster.of(samples)
    if entry.photometric in PILLOW_MODES and entry.bitspersample == 8:
        return raster_of(Image.frombytes(PILLOW_MODES[entry.photometric], (width, height), samples[..., :3].tobytes()))
    if entry.photometric not in MODELS:
        raise CompfeatError("its colour model cannot be read: save it as gray or RGB")
    model = MODELS[entry.photometric]
    count = COLOUR_CHANNELS[model]
    alphas = [(count + i, kind) for i, kind in enumerate(entry.extrasamples) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    if samples.shape[2] > count + len(alphas):
        samples = samples[..., [*range(count), *(channel for channel, _ in alphas)]]
    full = 2**entry.bitspersample - 1 if isinstance(entry.bitspersample, int) else 0
    if entry.photometric == PHOTOMETRIC.PALETTE:
        return _through_palette(samples, entry.colormap.T, full)
    return Raster.of(samples, full, model, any(kind == EXTRASAMPLE.ASSOCALPHA for _, kind in alphas))


def _through_palette(samples: np.ndarray, palette: np.ndarray, opaque: int) -> Raster:
    """`samples` (height, width, 1 or 2) are an index and perhaps alpha; `palette` is (colours, 3)."""
    # Writers widen 8-bit colours by 257, by 256, or not at all.
    full = 255 if palette.max() < 256 else 65535 if (palette % 256).any() else 255 * 256
    colours = palette[samples[..., 0].astype(np.uint16)]
    alpha = np.rint(samples[..., 1:] * (full / opaque)).astype(colours.dtype)
    return Raster.of(np.concatenate([colours, alpha], axis=2), full)
