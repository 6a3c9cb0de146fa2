"""Gray and colour pixels, read from the sources on demand. The arrays are shared, and so read-only."""

import atexit
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.corrections.flags import Correction
from compfeat_core.images.loader.page import ReducedPage, SourcePage, binarize_page, count_halvings, reduce_page
from compfeat_core.images.loader.sources import printable_name
from compfeat_core.images.raster import LINEAR_MEDIAN, Box, Gray, Raster, Shape
from compfeat_core.images.readers.dispatch import make_document
from compfeat_core.images.readers.document import Document
from compfeat_core.images.readers.errors import plain_reasons
from compfeat_core.images.readers.location import ImageLocation, content_hash
from compfeat_core.images.scale.common_scale import choose_oversize, group_similar_pages, median_oversize
from compfeat_core.images.scale.resize import decoding_reduction, fit_shape, reduce_to_gray, resize_strips
from compfeat_core.images.settings import ImageSettings

T = TypeVar("T")

MAX_CACHE_BYTES = 200_000_000
ENTRY_BYTES = 500
"""What a cached entry is charged besides its array, so that small ones are bounded too."""
MAX_ORIGINAL_SIDE = 2048
LOG_FLOOR = 1e-3
"""Added before the logarithm, as a share of the mean, so that black stays finite."""
DISPLAY_GAMMA = 2.2
DISPLAY_WHITE_QUANTILE = 0.995
REDUCING_SETTINGS = ("max_side", "stroke_width", "crop", "invert", "as_is", "threshold")
MAX_KEPT_DOCUMENTS = 3

_kept: "LRUCache[Hashable, tuple[threading.Lock, Document]]" = LRUCache(MAX_KEPT_DOCUMENTS)
"""Films and arrays stay open, so that the next frame or image is near."""
_kept_lock = threading.Lock()
atexit.register(_kept.clear)  # their libraries call back into Python as they close


def read_gray(corpus: Corpus, image: int, settings: ImageSettings) -> np.ndarray:
    """(height, width) float32 from 0 to 1: the values that were thresholded to give `corpus.pixels(image)`."""
    return _gray(corpus, image, settings)[0]


def read_finer_gray(corpus: Corpus, image: int, settings: ImageSettings, zoom: int) -> np.ndarray:
    """As `read_gray`, but `zoom` times as large, as far as the source has the pixels."""
    return _gray(corpus, image, settings, zoom)[0]


def read_log_gray(corpus: Corpus, image: int, settings: ImageSettings) -> np.ndarray:
    """As `read_gray`, but a source that is linear in light gives its logarithm, stretched from 0 to 1."""
    gray, linear = _gray(corpus, image, settings)
    if not linear:
        return gray
    inverted = settings.invert or bool(corpus.corrections[image] & Correction.INVERTED)
    light = 1 - gray if inverted else gray
    logarithm = np.log(light + LOG_FLOOR * light.mean())
    stretched = (logarithm - logarithm.min()) / (np.ptp(logarithm) or 1)
    return 1 - stretched if inverted else stretched


def read_shuffled_gray(corpus: Corpus, image: int, settings: ImageSettings, random: np.random.Generator) -> Gray:
    """The values that `read_gray` would give if the source's pixels lay in random order."""
    box, shape, text = tuple(corpus.boxes[image].tolist()), tuple(corpus.shapes[image].tolist()), settings.stroke_width

    def make(document: Document) -> Gray:
        page = SourcePage(document, int(corpus.pages[image]), int(corpus.corrections[image]))
        part = page.part(box, 1 if text else decoding_reduction(box, shape))
        stored = part.stretch(page.stored_shape(part.shape))
        tones = np.concatenate(
            [strip.gray(settings.invert or page.has(Correction.INVERTED)) for strip in stored.strips()]
        )
        tones = random.permutation(tones.ravel()).reshape(tones.shape)
        return reduce_to_gray(Raster(tones[..., None], 1).stretch(part.shape), shape, invert=False, text=text > 0)

    return _read(_unchanged_source(corpus, image), settings, None, make)


def read_original(corpus: Corpus, image: int, settings: ImageSettings, max_side: int = MAX_ORIGINAL_SIDE) -> np.ndarray:
    """(H, W, 3) uint8: just the region that the quantized image shows, at up to the source's resolution."""
    page, box = int(corpus.pages[image]), tuple(corpus.boxes[image].tolist())
    return _original(_unchanged_source(corpus, image), page, int(corpus.corrections[image]), box, max_side, settings)


@dataclass(frozen=True)
class Originals(Sequence[np.ndarray]):
    """A corpus's images at their sources' resolution, each read when it is asked for.

    Each is float32 from 0 to 1, (height, width) if gray and else (height, width, 3), and shows `corpus.boxes[image]`.
    """

    corpus: Corpus
    settings: ImageSettings

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, image: Any) -> Any:
        colours = read_original(self.corpus, image, self.settings, int(self.corpus.boxes[image, 2:].max()))
        gray = (colours == colours[..., :1]).all()
        return np.divide(colours[..., 0] if gray else colours, 255, dtype=np.float32)


def read_stored(corpus: Corpus, image: int, settings: ImageSettings) -> Raster:
    """The whole upright source as it is stored, in colour and without corrections."""
    page = int(corpus.pages[image])
    return _read(_unchanged_source(corpus, image), settings, None, lambda file: file.decode(page, colour=True))


def source_shape(corpus: Corpus, image: int, settings: ImageSettings) -> Shape:
    """The height and width of the whole upright source."""
    page, corrections = int(corpus.pages[image]), int(corpus.corrections[image])
    key = ("shape", page, corrections)
    return _read(
        _unchanged_source(corpus, image), settings, key, lambda file: SourcePage(file, page, corrections).shape
    )


def preview(corpus: Corpus, image: int, settings: ImageSettings) -> tuple[np.ndarray, np.ndarray, int]:
    """The original (H, W, 3), the quantized pixels (height, width) and the corrections under other `settings`."""
    reduced = _reduced_page(corpus, image, settings)
    if settings.stroke_width:  # a page of text is loaded at the scale of its book
        oversize = choose_oversize(reduced.oversize, _common_oversize(corpus, image, settings))
        if count_halvings(oversize) != count_halvings(reduced.oversize):
            reduced = _reduced_page(corpus, image, settings, oversize)
    page = int(corpus.pages[image])
    original = _original(corpus.location(image), page, reduced.corrections, reduced.box, MAX_ORIGINAL_SIDE, settings)
    views, corrections = binarize_page(reduced, settings.changed(cuts=1))
    return original, views[0], corrections


def _reduced_page(corpus: Corpus, image: int, settings: ImageSettings, oversize: float | None = None) -> ReducedPage:
    page = int(corpus.pages[image])
    key = ("reduced", page, oversize, *(getattr(settings, name) for name in REDUCING_SETTINGS))
    return _read(corpus.location(image), settings, key, lambda file: reduce_page(file, page, settings, oversize))


def _common_oversize(corpus: Corpus, image: int, settings: ImageSettings) -> float:
    def measure(other: int) -> float:
        with suppress(CompfeatError):
            return _reduced_page(corpus, other, settings).oversize
        return 0

    return median_oversize(next(book for book in group_similar_pages(corpus) if image in book), measure)


def _gray(corpus: Corpus, image: int, settings: ImageSettings, zoom: int = 0) -> tuple[np.ndarray, bool]:
    """The gray values, and whether they are linear in light."""
    number, corrections = int(corpus.pages[image]), int(corpus.corrections[image])
    box, shape = tuple(corpus.boxes[image].tolist()), tuple(corpus.shapes[image].tolist())
    if zoom > 1:
        shape = tuple(np.minimum(np.multiply(shape, zoom), np.maximum(box[2:], shape)).tolist())

    def make(document: Document) -> tuple[np.ndarray, bool]:
        page = SourcePage(document, number, corrections)
        gray, deep = page.gray(box, shape, settings)
        light = 1 - gray.values if settings.invert or page.has(Correction.INVERTED) else gray.values
        return gray.values, not gray.two_valued and _is_linear(document, deep, light)

    key = ("gray", number, corrections, box, shape, settings.stroke_width > 0, settings.invert)
    return _read(_unchanged_source(corpus, image), settings, None if zoom else key, make)


def _is_linear(document: Document, deep: bool, values: np.ndarray) -> bool:
    return deep and bool(np.median(values) < LINEAR_MEDIAN) if document.linear is None else document.linear


def _original(
    location: ImageLocation, page: int, corrections: int, box: Box, max_side: int, settings: ImageSettings
) -> np.ndarray:
    key = ("original", page, corrections, box, max_side)
    return _read(location, settings, key, lambda file: _colours(SourcePage(file, page, corrections), box, max_side))


def _colours(page: SourcePage, box: Box, max_side: int) -> np.ndarray:
    shape: Shape = fit_shape(box[2:], max_side)
    raster = page.part(box, max(1, box[2] // shape[0]), colour=True)
    resample = Image.Resampling.HAMMING
    if raster.full == 255 and not raster.deep and (raster.model, raster.samples.shape[2]) in (("gray", 1), ("rgb", 3)):
        plain = raster.samples[..., 0] if raster.model == "gray" else raster.samples
        return np.asarray(Image.fromarray(plain).resize(shape[::-1], resample).convert("RGB"))
    channels = 3 if raster.model in ("rgb", "cmyk") else 1
    planes = [
        resize_strips((strip.colours()[..., i] for strip in raster.strips()), shape, resample) for i in range(channels)
    ]
    colours = np.stack(planes, axis=2)
    if _is_linear(page.document, raster.deep, colours):  # shown as it is, it would be nearly black
        white = float(np.quantile(colours, DISPLAY_WHITE_QUANTILE)) or 1
        colours = np.minimum(colours / white, 1) ** (1 / DISPLAY_GAMMA)
    return np.rint(colours * 255).astype(np.uint8).repeat(3 // channels, axis=2)


def _unchanged_source(corpus: Corpus, image: int) -> ImageLocation:
    location, name = corpus.location(image), corpus.names[image]
    if location.array:
        return location
    if not location.path:
        raise CompfeatError(f"There are no gray pixels for {name}: it was not loaded from a file.")
    with _errors_about(location):
        unchanged = (
            _cached(ImageLocation(location.path).version(), lambda: content_hash(location.path)) == corpus.hashes[image]
        )
    if not unchanged:
        raise CompfeatError(f"The file of {name} has changed since it was loaded: load the images again.")
    return location


def _read(location: ImageLocation, settings: ImageSettings, key: Hashable, make: Callable[[Document], T]) -> T:
    """With no key it is not cached: it is large, and wanted once."""

    def open_and_make() -> T:
        with _kept_lock:
            kept = _kept.get(opening)
        if kept is None:
            document = make_document(location.open(lasting=True), location, settings)
            if not document.streamed:
                with closing(document):
                    return make(document)
            with _kept_lock:
                kept = _kept.setdefault(opening, (threading.Lock(), document))
        with kept[0]:
            return make(kept[1])

    with _errors_about(location):
        opening = (location.version(), settings.pdf_dpi, settings.variable, settings.axes, settings.sequences)
        return open_and_make() if key is None else _cached((opening, key), open_and_make)


def _cache_size(value: object) -> int:
    """The bytes of what is cached, whose array is shared from now on."""
    while isinstance(value, tuple):
        value = value[0]
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return ENTRY_BYTES + getattr(value, "nbytes", 0)


@cached(LRUCache(MAX_CACHE_BYTES, _cache_size), key=lambda key, make: key, lock=threading.Lock())
def _cached(key: Hashable, make: Callable[[], T]) -> T:
    return make()


@contextmanager
def _errors_about(location: ImageLocation) -> Iterator[None]:
    """Make a whole sentence of a reason."""
    try:
        with plain_reasons():
            yield
    except CompfeatError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise CompfeatError(
                f"The image {printable_name(location.path)} is gone: relink the images if they have moved."
            ) from None
        raise CompfeatError(f"{printable_name(location.path) or 'The array'} cannot be used ({error}).") from None
