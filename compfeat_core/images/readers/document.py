"""What every decoder offers, and what to tell the user when one fails."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from PIL import UnidentifiedImageError

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.raster import Raster, Shape

MIN_DPI, MAX_DPI = 50, 1300
MAX_ASPECT = 4.2
"""Resolutions past these are no scanner's or fax's, but a careless writer's."""
MAX_UNSQUARE = 1.1
"""Resolutions that are nearer than this to each other, such as a fine fax's, count as equal."""


class Header(NamedTuple):
    """A page as it is stored."""

    shape: Shape
    orientation: int = 1
    """As in EXIF, from 1 to 8."""
    aspect: float = 1
    """The height of a pixel over its width."""


class Document(ABC):
    """An open file of one or more pages, of which only the header has been read. For one thread at a time."""

    pages = 1
    _header: Header
    linear: bool | None = None
    """Whether its values are proportional to light; None if each page's pixels must tell."""
    streamed = False
    """Whether it is slow to open or to jump in, so that its pages are best read in order from one opening."""
    shrinks = False
    """Whether it decodes faster at a smaller size."""
    moving = False
    """Whether its pages are the frames of a film."""
    independent = False
    """Whether its pages are unrelated images, unlike those of a book."""
    animated = False
    """Whether it has further frames, which were not asked for."""
    exported = False
    """Whether it is a figure of our own."""
    mended = False
    """Whether the last page decoded had lost its last bytes."""
    notices: tuple[str, ...] = ()
    """What was assumed in reading it. Each completes a sentence that begins with the file's name."""
    labels: tuple[str, ...] = ()
    """The group of each page, if the file says."""

    def header(self, page: int) -> Header:
        """Most formats have one for all of their pages."""
        return self._header

    @abstractmethod
    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        """As `decode`, but not yet turned."""

    def shape(self, page: int) -> Shape:
        """Height and width when upright."""
        shape, orientation, _ = self.header(page)
        return shape[::-1] if orientation > 4 else shape

    def aspect(self, page: int) -> float:
        """The height of an upright pixel over its width."""
        _, orientation, aspect = self.header(page)
        return 1 / aspect if orientation > 4 else aspect

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        """The page, upright. A decoder that gains by it may shrink it up to `reduction` times, or drop its colour."""
        return self.read(page, reduction, colour).upright(self.header(page).orientation)

    def page_at(self, index: int) -> int:
        """The page that comes at `index` in the order of reading. Experiments hold pages, and names show indices."""
        return index

    def stated_corrections(self, page: int) -> Correction:
        """How the page differs from what `shape` and `decode` make of it."""
        return Correction.NONE if self.header(page).aspect == 1 else Correction.STRETCHED

    def with_corrections(self, page: int, corrections: Correction) -> "Document":
        """A view of the same file in which the page is as `corrections` say."""
        return self

    def redraw(self, page: int, factor: int) -> Raster | None:
        """The page at 1/`factor` of its resolution, if it is a drawing rather than pixels."""
        return None

    def close(self) -> None:  # noqa: B027 (most hold nothing but the file)
        """Release what the decoder holds. The file stays open."""


class Picture(Document):
    """One page, which a function decodes."""

    def __init__(self, shape: Shape, read: Callable[[], Raster], linear: bool | None = None) -> None:
        self._header, self._read, self.linear = Header(shape), read, linear

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        return self._read()


def aspect_of(across: float, down: float) -> float:
    """`Header.aspect`, from the dots per inch that a file states."""
    credible = MIN_DPI <= across <= MAX_DPI and MIN_DPI <= down <= MAX_DPI
    return across / down if credible and MAX_UNSQUARE <= max(across / down, down / across) < MAX_ASPECT else 1


def reason_for(error: Exception) -> str:
    """A few words on why a file cannot be read. Decoders raise every kind of exception; Cancelled is raised again."""
    if isinstance(error, Cancelled):
        raise error
    if isinstance(error, CompfeatError):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return "damaged, or not an image in a format that can be read"
    if isinstance(error, MemoryError):
        return "too large for the memory that is free"
    if isinstance(error, OSError) and error.filename is not None:
        return f"unreadable: {error.strerror}"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "too large to unpack in the folder for temporary files"
    detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return f"damaged or cut short; its decoder says: {detail}"
