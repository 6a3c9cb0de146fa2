"""What every decoder offers."""

from abc import ABC, abstractmethod

from compfeat_core.images.corrections.flags import Correction
from compfeat_core.images.raster import Raster, Shape

MIN_DPI, MAX_DPI = 50, 1300
MAX_ASPECT = 4.2
"""Resolutions past these are no scanner's or fax's, but a careless writer's."""
MAX_UNSQUARE = 1.1
"""Resolutions that are nearer than this to each other, such as a fine fax's, count as equal."""


class Document(ABC):
    """An open file of one or more pages, of which only the header has been read. For one thread at a time."""

    pages = 1
    linear: bool | None = None
    """Whether its values are proportional to light; None if each page's pixels must tell."""
    streamed = False
    """Whether it is slow to open or to jump in, so that its pages are best read in order from one opening."""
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

    @abstractmethod
    def shape(self, page: int) -> Shape:
        """Height and width when upright."""

    @abstractmethod
    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        """The page, upright. A decoder that gains by it may shrink it up to `reduction` times, or drop its colour."""

    def page_at(self, index: int) -> int:
        """The page that comes at `index` in the order of reading. Experiments hold pages, and names show indices."""
        return index

    def aspect(self, page: int) -> float:
        """The height of an upright pixel over its width."""
        return 1

    def stated_corrections(self, page: int) -> Correction:
        """How the page differs from what `shape` and `decode` make of it."""
        return Correction.NONE

    def with_corrections(self, page: int, corrections: Correction) -> "Document":
        """A view of the same file in which the page is as `corrections` say."""
        return self

    def redraw(self, page: int, factor: int) -> Raster | None:
        """The page at 1/`factor` of its resolution, if it is a drawing rather than pixels."""
        return None

    def close(self) -> None:  # noqa: B027 (most hold nothing but the file)
        """Release what the decoder holds. The file stays open."""


class DecodedPage(Document):
    """A page that is in memory already."""

    def __init__(self, raster: Raster, aspect: float = 1) -> None:
        self.raster, self._aspect = raster, aspect

    def aspect(self, page: int) -> float:
        return self._aspect

    def shape(self, page: int) -> Shape:
        return self.raster.shape

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return self.raster


def aspect_of(across: float, down: float, orientation: int) -> float:
    """`Document.aspect`, from the dots per inch that a file states."""
    if not (
        MIN_DPI <= across <= MAX_DPI and MIN_DPI <= down <= MAX_DPI and 1 / MAX_ASPECT < across / down < MAX_ASPECT
    ):
        return 1
    if 1 / MAX_UNSQUARE < across / down < MAX_UNSQUARE:
        return 1
    return down / across if orientation > 4 else across / down
