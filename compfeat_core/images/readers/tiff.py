"""TIFF of any depth and layout, through tifffile; libtiff takes the codings that only it knows."""

from contextlib import suppress
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC, RESUNIT, TiffPage

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_claimed_count, check_expansion
from compfeat_core.images.raster import COLOUR_CHANNELS, Model, Raster
from compfeat_core.images.readers.document import Document, Header, aspect_of
from compfeat_core.images.readers.pictures import ORIENTATION_TAG, raster_of

MODELS: dict[int, Model] = {
    PHOTOMETRIC.MINISWHITE: "negative",
    PHOTOMETRIC.MINISBLACK: "gray",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.PALETTE: "gray",
}
PILLOW_MODES = {PHOTOMETRIC.CIELAB: "LAB", PHOTOMETRIC.YCBCR: "YCbCr"}
DOTS_PER_INCH = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54, RESUNIT.NONE: 1}
MANY_PAGES = 32
"""A file with more is kept open, since opening it reads every directory."""
LIBTIFF_CODINGS = (COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6, COMPRESSION.OJPEG)

tifffile.logger().disabled = True  # what it would log about a damaged file is given as the reason for skipping it


class TiffDocument(Document):
    """A directory may hold several slices. The first slices are pages 0, 1, 2…, and all further ones follow those."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        # Told of these kinds, tifffile would make up the later directories, or open every other file of the set.
        self._tiff = tifffile.TiffFile(
            file, is_scanimage=False, is_lsm=False, is_ome=False, is_mmstack=False, is_ndtiff=False
        )
        entries, whole = _entries(self._tiff)
        auxiliary = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
        self._entries = [entry for entry in entries if not entry.subfiletype & auxiliary] or entries[:1]
        self._run_on = _run_on_slices(self._tiff) if len(entries) == 1 else 1
        counts = [_slices(entry) * self._run_on for entry in self._entries]
        check_claimed_count(sum(counts))
        self._starts = np.cumsum([0, *counts])
        self._further = self._starts - np.arange(len(self._starts)) + len(counts)
        self._held: tuple[TiffPage, np.ndarray] | None = None
        self.streamed = sum(counts) > min(len(counts), MANY_PAGES)
        # Where the chain of pages breaks off, one more page stands for what is lost, so that the loss is listed.
        self.pages = sum(counts) + (not whole and self._run_on == 1)

    def page_at(self, index: int) -> int:
        entry = int(np.searchsorted(self._starts, index, "right")) - 1
        depth = index - int(self._starts[entry])
        return index if entry == len(self._entries) else int(self._further[entry]) + depth - 1 if depth else entry

    def header(self, page: int) -> Header:
        entry, aspect = self._slice(page)[0], 1.0
        with suppress(Exception):  # damaged metadata does not spoil the pixels
            if not self._tiff.is_imagej:  # whose unit may be a micron, or a second
                aspect = aspect_of(*(dots * DOTS_PER_INCH[entry.resolutionunit] for dots in entry.resolution))
        return Header((entry.imagelength, entry.imagewidth), _orientation(entry), aspect)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        entry, depth = self._slice(page)
        run, depth = divmod(depth, _slices(entry))
        if np.add(entry.dataoffsets, entry.databytecounts).max() + run * entry.nbytes > self._tiff.filehandle.size:
            raise CompfeatError("damaged: the file is cut short")
        if entry.compression == COMPRESSION.OJPEG and entry.samplesperpixel == 1 and entry.photometric not in MODELS:
            # libtiff refuses gray that claims to be YCbCr.
            self._file.seek(entry.tags["JPEGInterchangeFormat"].value[0])
            return Raster.of(imagecodecs.jpeg8_decode(self._file.read()))
        if _needs_libtiff(entry):
            self._file.seek(0)
            return _through_libtiff(self._file.read(), entry)
        return _raster(entry, _take_slice(entry, self._samples(entry, run), depth))

    def _slice(self, page: int) -> tuple[TiffPage, int]:
        if page < len(self._entries):
            return self._entries[page], 0
        if page >= self._starts[-1]:
            raise CompfeatError("damaged or cut short: nothing can be read from this page on")
        entry = int(np.searchsorted(self._further, page, "right")) - 1
        return self._entries[entry], page - int(self._further[entry]) + 1

    def _samples(self, entry: TiffPage, run: int) -> np.ndarray:
        """(planes, depth, height, width, interleaved)."""
        handle = self._tiff.filehandle
        if run:
            handle.seek(entry.dataoffsets[0] + run * entry.nbytes)
            return handle.read_array(self._tiff.byteorder + entry.dtype.char, entry.size).reshape(entry.shaped)
        if self._held is None or self._held[0] is not entry:
            check_expansion(entry.nbytes if _slices(entry) > 1 else 0, handle.size)
            self._held = entry, entry.asarray(squeeze=False, maxworkers=1)
        return self._held[1]

    def close(self) -> None:
        self._tiff.close()


def _run_on_slices(tiff: tifffile.TiffFile) -> int:
    """ImageJ and others describe only the first image of a large stack, and let the rest follow its pixels."""
    with suppress(Exception):  # a description that makes no sense leaves the one image
        first = tiff.pages.first
        if first.is_final and tiff.is_imagej:
            return max(int(tiff.imagej_metadata.get("images", 1)), 1)
        if first.is_final and tiff.series[0].is_truncated:
            return tiff.series[0].size // first.size
    return 1


def _gray_slices(entry: TiffPage) -> int:
    """Further samples of a gray image that are not alpha are images too."""
    gray = entry.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    return entry.samplesperpixel if gray and not any(entry.extrasamples) else 1


def _slices(entry: TiffPage) -> int:
    return max(entry.imagedepth * _gray_slices(entry), 1)


def _take_slice(entry: TiffPage, samples: np.ndarray, index: int) -> np.ndarray:
    """(height, width, channels) of one slice."""
    planes, depths, height, width, interleaved = entry.shaped
    if _gray_slices(entry) > 1:
        plane, depth, sample = np.unravel_index(index, (planes, depths, interleaved))
        return samples[plane, depth, :, :, sample, None]
    return np.moveaxis(samples[:, index], 0, 2).reshape(height, width, planes * interleaved)


def _entries(tiff: tifffile.TiffFile) -> tuple[list[TiffPage], bool]:
    """The directories that can be read, and whether those are all."""
    entries: list[TiffPage] = []
    try:
        entries.extend(tiff.pages)
    except tifffile.TiffFileError:
        return entries, False
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return entries, bool(entries) and not any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _orientation(entry: TiffPage) -> int:
    orientation = entry.tags.valueof(ORIENTATION_TAG, 1)
    return orientation if orientation in range(1, 9) else 1


def _needs_libtiff(entry: TiffPage) -> bool:
    if entry.photometric == PHOTOMETRIC.YCBCR and entry.compression != COMPRESSION.JPEG:
        return entry.compression != COMPRESSION.NONE or entry.is_subsampled
    return entry.compression in LIBTIFF_CODINGS


def _through_libtiff(data: bytes, entry: TiffPage) -> Raster:
    """As it is stored. The libtiff in imagecodecs keeps its complaints off the terminal, unlike Pillow's."""
    colours = imagecodecs.tiff_decode(data, index=entry.index, asrgb=True)
    raster = Raster.of(colours[..., 0].copy() if entry.samplesperpixel == 1 else colours[..., :3])
    orientation = _orientation(entry)
    return raster.upright(orientation - 4 if orientation > 4 else orientation)  # undoes libtiff's flips


def _raster(entry: TiffPage, samples: np.ndarray) -> Raster:
    height, width, _ = samples.shape
    if entry.photometric == PHOTOMETRIC.YCBCR and entry.compression == COMPRESSION.JPEG:  # which decodes to RGB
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
