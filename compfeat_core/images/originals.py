"""Gray and colour pixels, read from the sources on demand. The arrays are shared, and so read-only."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.images.books import agreed_excess, book_excess, books_of
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.cutting import first_view
from compfeat_core.images.decoders import content_hash, opened, plain_reasons
from compfeat_core.images.formats.document import Document
from compfeat_core.images.pages import Reduced, gray_of, halvings, reduce_page
from compfeat_core.images.raster import Box, Shape
from compfeat_core.images.reduction import fitted, part_of, resized
from compfeat_core.images.samples import file_of
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.sources import as_text

T = TypeVar("T")

MAX_CACHE_BYTES = 200_000_000
ENTRY_BYTES = 500
"""What a cached entry is charged besides its array, so that small ones are bounded too."""
MAX_ORIGINAL_SIDE = 2048
LINEAR_MEDIAN = 0.2
"""A source of over 8 bits is taken to be linear in light when its median is under this share of white."""
LOG_FLOOR = 1e-3
"""Added before the logarithm, as a share of the mean, so that black stays finite."""
DISPLAY_GAMMA = 2.2
DISPLAY_WHITE_QUANTILE = 0.995


def read_gray(corpus: Corpus, image: int, settings: ImageSettings) -> np.ndarray:
    """(height, width) float32 from 0 to 1: the values that were thresholded to give `corpus.pixels(image)`."""
    return _gray(corpus, image, settings)[0]


def read_log_gray(corpus: Corpus, image: int, settings: ImageSettings) -> np.ndarray:
    """As `read_gray`, but a source that is linear in light gives its logarithm, stretched from 0 to 1."""
    gray, linear = _gray(corpus, image, settings)
    if not linear:
        return gray
    light = 1 - gray if settings.invert else gray
    logarithm = np.log(light + LOG_FLOOR * light.mean())
    stretched = (logarithm - logarithm.min()) / (np.ptp(logarithm) or 1)
    return 1 - stretched if settings.invert else stretched


def read_original(corpus: Corpus, image: int, settings: ImageSettings, max_side: int = MAX_ORIGINAL_SIDE) -> np.ndarray:
    """(H, W, 3) uint8: just the region that the quantized image shows, at up to the source's resolution."""
    page, box = int(corpus.pages[image]), tuple(corpus.boxes[image].tolist())
    path = _unchanged_source(corpus, image)
    return _read(path, settings, ("original", page, box, max_side), lambda file: _original(file, page, box, max_side))


def preview(
    path: str, page: int, settings: ImageSettings, corpus: Corpus | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The original (H, W, 3) and the quantized pixels (height, width) that loading would give, both uint8.

    A page of text is loaded at the scale of its book, so give the `corpus` that it is part of, if any.
    """
    reduced = _reduced(path, page, settings)
    if corpus is not None and settings.stroke_width:
        excess = agreed_excess(reduced.excess, _book_excess(corpus, path, page, settings))
        if halvings(excess) != halvings(reduced.excess):
            reduced = _reduced(path, page, settings, excess)
    key = ("original", page, reduced.box, MAX_ORIGINAL_SIDE)
    original = _read(path, settings, key, lambda file: _original(file, page, reduced.box, MAX_ORIGINAL_SIDE))
    return original, first_view(reduced.gray, settings)


def _reduced(path: str, page: int, settings: ImageSettings, excess: float | None = None) -> Reduced:
    key = ("reduced", page, settings.max_side, settings.stroke_width, settings.crop, settings.invert, excess)
    return _read(path, settings, key, lambda file: reduce_page(file, page, settings, excess))


def _book_excess(corpus: Corpus, path: str, page: int, settings: ImageSettings) -> float:
    def measured(image: int) -> float:
        with suppress(CompfeatError):
            return _reduced(corpus.paths[image], int(corpus.pages[image]), settings).excess
        return 0

    for book in books_of(corpus):
        if any(corpus.paths[image] == path and corpus.pages[image] == page for image in book):
            return book_excess(book, measured)
    return 0


def _gray(corpus: Corpus, image: int, settings: ImageSettings) -> tuple[np.ndarray, bool]:
    """The gray values, and whether they are linear in light."""
    page = int(corpus.pages[image])
    box, shape = tuple(corpus.boxes[image].tolist()), tuple(corpus.shapes[image].tolist())
    text = settings.stroke_width > 0

    def make(document: Document) -> tuple[np.ndarray, bool]:
        gray, deep = gray_of(document, page, box, shape, settings)
        light = 1 - gray.values if settings.invert else gray.values
        return gray.values, not gray.two_valued and _is_linear(document, deep, light)

    return _read(_unchanged_source(corpus, image), settings, ("gray", page, box, shape, text, settings.invert), make)


def _is_linear(document: Document, deep: bool, values: np.ndarray) -> bool:
    return document.linear or (deep and bool(np.median(values) < LINEAR_MEDIAN))


def _original(document: Document, page: int, box: Box, max_side: int) -> np.ndarray:
    shape: Shape = fitted(box[2:], max_side)
    raster = part_of(document.decode(page, max(1, box[2] // shape[0]), colour=True), document.shape(page), box)
    resample = Image.Resampling.HAMMING
    if raster.full == 255 and not raster.deep and (raster.model, raster.samples.shape[2]) in (("gray", 1), ("rgb", 3)):
        plain = raster.samples[..., 0] if raster.model == "gray" else raster.samples
        return np.asarray(Image.fromarray(plain).resize(shape[::-1], resample).convert("RGB"))
    channels = 3 if raster.model in ("rgb", "cmyk") else 1
    planes = [resized((strip.colours()[..., i] for strip in raster.strips()), shape, resample) for i in range(channels)]
    colours = np.stack(planes, axis=2)
    if _is_linear(document, raster.deep, colours):  # shown as it is, it would be nearly black
        white = float(np.quantile(colours, DISPLAY_WHITE_QUANTILE)) or 1
        colours = np.minimum(colours / white, 1) ** (1 / DISPLAY_GAMMA)
    return np.rint(colours * 255).astype(np.uint8).repeat(3 // channels, axis=2)


def _unchanged_source(corpus: Corpus, image: int) -> str:
    path, name = corpus.paths[image], corpus.names[image]
    if not path:
        raise CompfeatError(f"There are no gray pixels for {name}: it was not loaded from a file.")

    with _naming(path):
        unchanged = _remembered((_version(path), "hash"), lambda: content_hash(path)) == corpus.hashes[image]
    if not unchanged:
        raise CompfeatError(f"The file of {name} has changed since it was loaded: load the images again.")
    return path


def _read(path: str, settings: ImageSettings, key: Hashable, make: Callable[[Document], T]) -> T:
    def open_and_make() -> T:
        with opened(path, settings.pdf_dpi) as document:
            return make(document)

    with _naming(path):
        return _remembered((_version(path), settings.pdf_dpi, key), open_and_make)


def _charge(value: Any) -> int:
    """The bytes of what is cached, whose array is shared from now on."""
    while isinstance(value, tuple):
        value = value[0]
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return ENTRY_BYTES + getattr(value, "nbytes", 0)


@cached(LRUCache(MAX_CACHE_BYTES, _charge), key=lambda key, make: key, lock=threading.Lock())
def _remembered(key: Hashable, make: Callable[[], T]) -> T:
    return make()


def _version(path: str) -> Hashable:
    """Differs once the file has been written to."""
    status = Path(file_of(path)).stat()
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """Make a whole sentence of a reason."""
    try:
        with plain_reasons():
            yield
    except CompfeatError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise CompfeatError(f"The image {as_text(path)} is gone: relink the images if they have moved.") from None
        raise CompfeatError(f"{as_text(path)} cannot be used ({error}).") from None
