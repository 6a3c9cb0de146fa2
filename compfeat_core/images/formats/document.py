"""What every decoder offers."""

from abc import ABC, abstractmethod

from compfeat_core.images.raster import Raster, Shape


class Document(ABC):
    """An open file of one or more pages, of which only the header has been read. For one thread at a time."""

    pages = 1
    linear = False
    """Whether the format is known to hold values proportional to light."""

    @abstractmethod
    def shape(self, page: int) -> Shape:
        """Height and width when upright."""

    @abstractmethod
    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        """The page, upright. A decoder that gains by it may shrink it up to `reduction` times, or drop its colour."""

    def redrawn(self, page: int, factor: int) -> Raster | None:
        """The page at 1/`factor` of its resolution, if it is a drawing rather than pixels."""
        return None

    def close(self) -> None:  # noqa: B027 (most hold nothing but the file)
        """Release what the decoder holds. The file stays open."""


class Decoded(Document):
    """A page that is in memory already."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster

    def shape(self, page: int) -> Shape:
        return self._raster.shape

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        return self._raster
