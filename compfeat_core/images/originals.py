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
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.loader.page import ReducedPage, SourcePage, binarize_page
from compfeat_core.images.loader.sources import printable_name
from compfeat_core.images.raster import LINEAR_MEDIAN, Raster, Shape
from compfeat_core.images.readers.dispatch import make_document
from compfeat_core.images.readers.document import Document, reason_for
from compfeat_core.images.readers.location import ImageLocation
from compfeat_core.images.scale.common_scale import follows_book, group_similar_pages, median_oversize
from compfeat_core.images.scale.resize import fit_shape, resize_strips
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.caches import on_release, releasable
from compfeat_core.runtime.files import content_hash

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


@atexit.register  # their libraries call back into Python as they close
@on_release
def _close_kept() -> None:
    with _kept_lock:
        _kept.clear()


def read_gray(corpus: Corpus, image: int, settings: ImageSettings) -> np.ndarray:
    """(height, width) float32 from 0 to 1: the values that were thresholded to give `corpus.pixels(image)`."""
    return _gray(corpus, image, settings)[0]


def read_finer_gray(corpus: Corpus, image: int, settings: ImageSettings, zoom: int) -> np.ndarray:
    """As `read_gray`, but `zoom` times as large, as far as the source has the pixels."""
    shape = corpus.shapes[image]
    finer = tuple(np.clip(corpus.boxes[image, 2:], shape, shape * zoom).tolist())
    return read_page(corpus, image, settings, lambda page: page.gray(finer)[0].values)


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


def read_original(corpus: Corpus, image: int, settings: ImageSettings, max_side: int = MAX_ORIGINAL_SIDE) -> np.ndarray:
    """(H, W, 3) uint8: just the region that the quantized image shows, at up to the source's resolution."""
    return read_page(corpus, image, settings, lambda page: _colours(page, max_side), ("original", max_side))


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
    _check_unchanged(corpus, image)
    return _read(corpus, image, settings, lambda document, number: document.decode(number, colour=True))


def source_shape(corpus: Corpus, image: int, settings: ImageSettings) -> Shape:
    """The height and width of the whole upright source."""
    return read_page(corpus, image, settings, lambda page: page.shape, "shape")


def preview(corpus: Corpus, image: int, settings: ImageSettings) -> tuple[np.ndarray, np.ndarray, int]:
    """The original (H, W, 3), the quantized pixels (height, width) and the corrections under other `settings`."""

    def reduce(image: int, oversize: float | None = None) -> ReducedPage:
        key = ("reduced", oversize, *(getattr(settings, name) for name in REDUCING_SETTINGS))
        return _read(corpus, image, settings, lambda file, page: SourcePage(file, page, settings).reduce(oversize), key)

    def oversize_of(image: int) -> float:
        with suppress(CompfeatError):
            return reduce(image).oversize
        return 0

    def colours(document: Document, number: int) -> np.ndarray:
        return _colours(SourcePage(document, number, settings, corrections, box), MAX_ORIGINAL_SIDE)

    gray, box, oversize, corrections = reduce(image)
    if settings.stroke_width:  # a page of text is loaded at the scale of its book
        common = median_oversize(next(book for book in group_similar_pages(corpus) if image in book), oversize_of)
        if follows_book(oversize, common):
            gray, box, _, corrections = reduce(image, common)
    original = _read(corpus, image, settings, colours, (("original", MAX_ORIGINAL_SIDE), corrections, box))
    views, wiped = binarize_page(gray, settings.changed(cuts=1))
    return original, views[0], corrections | wiped


def read_page(
    corpus: Corpus, image: int, settings: ImageSettings, make: Callable[[SourcePage], T], key: Hashable = None
) -> T:
    """What `make` gives for the image's page, as it was loaded. It is cached if it has a `key`."""
    _check_unchanged(corpus, image)
    corrections, box = int(corpus.corrections[image]), tuple(corpus.boxes[image].tolist())

    def make_of(document: Document, number: int) -> T:
        return make(SourcePage(document, number, settings, corrections, box))

    return _read(corpus, image, settings, make_of, key and (key, corrections, box))


def _gray(corpus: Corpus, image: int, settings: ImageSettings) -> tuple[np.ndarray, bool]:
    """The gray values, and whether they are linear in light."""
    shape = tuple(corpus.shapes[image].tolist())

    def make(page: SourcePage) -> tuple[np.ndarray, bool]:
        gray, deep = page.gray(shape)
        light = 1 - gray.values if page.inverted else gray.values
        return gray.values, not gray.two_valued and _is_linear(page.document, deep, light)

    return read_page(corpus, image, settings, make, ("gray", shape, settings.stroke_width > 0, settings.invert))


def _is_linear(document: Document, deep: bool, values: np.ndarray) -> bool:
    return deep and bool(np.median(values) < LINEAR_MEDIAN) if document.linear is None else document.linear


def _colours(page: SourcePage, max_side: int) -> np.ndarray:
    shape = fit_shape(page.box[2:], max_side)
    raster = page.raster(max(1, page.box[2] // shape[0]), colour=True)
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


def _check_unchanged(corpus: Corpus, image: int) -> None:
    location, name = corpus.location(image), corpus.names[image]
    if location.array:
        return
    if not location.path:
        raise CompfeatError(f"There are no gray pixels for {name}: it was not loaded from a file.")
    with _errors_about(location):
        digest = _cached(ImageLocation(location.path).version(), lambda: content_hash(location.path))
    if digest != corpus.hashes[image]:
        raise CompfeatError(f"The file of {name} has changed since it was loaded: load the images again.")


def _read(
    corpus: Corpus, image: int, settings: ImageSettings, make: Callable[[Document, int], T], key: Hashable = None
) -> T:
    """What `make` gives for the image's document and the number of its page."""
    location, number = corpus.location(image), int(corpus.pages[image])

    def open_and_make() -> T:
        with _kept_lock:
            kept = _kept.get(opening)
        if kept is None:
            document = make_document(location.open(lasting=True), location, settings)
            if not document.streamed:
                with closing(document):
                    return make(document, number)
            with _kept_lock:
                kept = _kept.setdefault(opening, (threading.Lock(), document))
        with kept[0]:
            return make(kept[1], number)

    with _errors_about(location):
        opening = (location.version(), settings.pdf_dpi, settings.variable, settings.axes, settings.sequences)
        return open_and_make() if key is None else _cached((opening, number, key), open_and_make)


def _cache_size(value: object) -> int:
    """The bytes of what is cached, whose array is shared from now on."""
    while isinstance(value, tuple):
        value = value[0]
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return ENTRY_BYTES + getattr(value, "nbytes", 0)


@releasable
@cached(LRUCache(MAX_CACHE_BYTES, _cache_size), key=lambda key, make: key, lock=threading.Lock())
def _cached(key: Hashable, make: Callable[[], T]) -> T:
    return make()


@contextmanager
def _errors_about(location: ImageLocation) -> Iterator[None]:
    """Make a whole sentence of a reason."""
    name = printable_name(location.path) or "The array"
    try:
        yield
    except FileNotFoundError:
        raise CompfeatError(f"The image {name} is gone: relink the images if they have moved.") from None
    except Exception as error:
        raise CompfeatError(f"{name} cannot be used ({reason_for(error)}).") from None
