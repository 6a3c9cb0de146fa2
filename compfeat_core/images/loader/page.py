"""One page, from its file to its quantized pixels. Loading and previews both come through here."""

import math
import threading
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.corrections import borders
from compfeat_core.images.corrections.flags import Correction
from compfeat_core.images.corrections.outliers import outliers_of, without_outliers
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Box, Gray, Raster, Shape
from compfeat_core.images.readers.document import Document
from compfeat_core.images.scale.resize import (
    decoding_reduction,
    fit_shape,
    halving_factor,
    inside_margins,
    part_of,
    reduce_to_gray,
)
from compfeat_core.images.settings import ImageSettings

HUGE_PIXELS = 60_000_000

_one_huge_page = threading.Lock()
"""Many threads, each with a huge page decoded, would run out of memory."""


class SourcePage:
    """One page of a document, as `corrections` show it. Boxes are in these pixels."""

    def __init__(self, document: Document, number: int, corrections: int = 0) -> None:
        self.document = document.with_corrections(number, Correction(corrections)) if corrections else document
        self.number, self.corrections = number, corrections
        self._stored = self.document.shape(number)
        self._decoded: tuple[int, bool, Raster] | None = None

    @classmethod
    def as_stated(cls, document: Document, number: int, settings: ImageSettings) -> "SourcePage":
        """With the corrections that follow from what the file says of it."""
        if settings.as_is:
            return cls(document, number)
        unsquare = document.aspect(number) != 1
        return cls(
            document, number, int(document.stated_corrections(number)) | (Correction.STRETCHED if unsquare else 0)
        )

    def has(self, corrections: Correction) -> bool:
        """Whether any of these corrections applies."""
        return bool(self.corrections and self.corrections & corrections)

    @property
    def shape(self) -> Shape:
        turned = self.corrections and self.has(Correction.TURNED_LEFT | Correction.TURNED_RIGHT)
        return self._square[::-1] if turned else self._square

    @property
    def _square(self) -> Shape:
        if not self.has(Correction.STRETCHED):
            return self._stored
        (height, width), aspect = self._stored, self.document.aspect(self.number)
        return (round(height * aspect), width) if aspect > 1 else (height, round(width / aspect))

    def stored_shape(self, shape: Shape) -> Shape:
        """How many stored rows and columns a part of that shape shows."""
        down, across = (stored / square for stored, square in zip(self._stored, self._square, strict=True))
        down, across = (down, across) if self.shape == self._square else (across, down)
        return max(round(shape[0] * down), 1), max(round(shape[1] * across), 1)

    def part(self, box: Box, reduction: int = 1, colour: bool = False) -> Raster:
        """The decoder may shrink it up to `reduction` times."""
        reduction = 1 if self.has(Correction.STRETCHED) else reduction
        if self._decoded is None or self._decoded[:2] != (reduction, colour):
            self._decoded = reduction, colour, self.document.decode(self.number, reduction, colour)
        raster = self._decoded[2]
        if not self.corrections:
            return part_of(raster, self._stored, box)
        raster = raster.stretch(self._square) if self.has(Correction.STRETCHED) else raster
        part = part_of(self._turn(raster), self.shape, box)
        return without_outliers(part) if self.has(Correction.OUTLIERS) else part

    def gray(self, box: Box, shape: Shape, settings: ImageSettings) -> tuple[Gray, bool]:
        """`box` at `shape`, and whether its source has over 8 bits."""
        text = settings.stroke_width > 0
        factor = halving_factor(box[2:], shape) if text else 1
        # Small type is drawn differently from large, so only this makes a PDF look the same at every resolution.
        if factor > 1 and (redrawn := self.document.redraw(self.number, factor)):
            part = self._turn(redrawn).cut((box[0] // factor, box[1] // factor, *shape))
        else:
            part = self.part(box, 1 if text else decoding_reduction(box, shape))
        return reduce_to_gray(part, shape, settings.invert or self.has(Correction.INVERTED), text), part.deep

    def _turn(self, raster: Raster) -> Raster:
        return raster.upright(8 if self.has(Correction.TURNED_LEFT) else 6 if self.has(Correction.TURNED_RIGHT) else 1)


class ReducedPage(NamedTuple):
    gray: Gray
    box: Box
    """The part of the upright page that `gray` shows."""
    oversize: float
    """How many times too wide the page's own strokes were; 0 if they were not measured."""
    corrections: int


def count_halvings(oversize: float) -> int:
    """How often to halve a page that is `oversize` times too large."""
    return math.ceil(math.log2(max(oversize, 1)))


def reduce_page(
    document: Document, number: int, settings: ImageSettings, oversize: float | None = None, picture: Box | None = None
) -> ReducedPage:
    """`oversize`, if given, is used in place of the page's own, and `picture` in place of a search for borders."""
    page = SourcePage.as_stated(document, number, settings)
    height, width = page.shape
    check_size(height, width)
    with _one_huge_page if height * width > HUGE_PIXELS else nullcontext():
        box = _crop_box(page, settings)
        if not settings.as_is:
            box = _correct(page, box, settings, picture)
        reduced = _reduce(page, box, settings, oversize)
    if not document.mended:
        return reduced
    if settings.as_is:
        raise CompfeatError("damaged: its last bytes are missing")
    return reduced._replace(corrections=reduced.corrections | Correction.MENDED)


def picture_of_film(document: Document, numbers: list[int], settings: ImageSettings) -> Box | None:
    """One box for every frame: what lies within the bars of some of them. None leaves each frame to itself."""
    if settings.as_is or _is_text(settings):
        return None
    corners = []
    for number in numbers:
        page = SourcePage.as_stated(document, number, settings)
        box = _crop_box(page, settings)
        if np.ptp(page.part(box).samples):  # films begin and end in black
            top, left, height, width = inner = _inside_bars(page, box, page.part(box))
            if inner == box and not _may_have_bars(page.part(box)):
                return box
            corners += [(top, left), (top + height, left + width)] * (inner != box)
    if len(corners) < len(numbers):
        return box
    (top, left), (bottom, right) = np.min(corners, axis=0).tolist(), np.max(corners, axis=0).tolist()
    return top, left, bottom - top, right - left


def _is_text(settings: ImageSettings) -> bool:
    return settings.stroke_width > 0 or settings.threshold == "sauvola"


def _crop_box(page: SourcePage, settings: ImageSettings) -> Box:
    box = inside_margins(page.shape, settings.crop)
    check_size(*box[2:], after=" once cropped")
    return box


def _correct(page: SourcePage, box: Box, settings: ImageSettings, picture: Box | None) -> Box:
    """Give the page the corrections that its pixels call for, and return what is left of `box`."""
    if min(box[2:]) < borders.MIN_SIDE:
        return box

    def part() -> Raster:  # as `_reduce` will ask for it, so that it is decoded once
        return page.part(
            box, 1 if settings.stroke_width else decoding_reduction(box, fit_shape(box[2:], settings.max_side))
        )

    if not _is_text(settings) and (inner := picture or _inside_bars(page, box, part())) != box:
        box, page.corrections = inner, page.corrections | Correction.TRIMMED
    if outliers_of(part()) is not None:
        page.corrections |= Correction.OUTLIERS
    if _is_text(settings):
        from compfeat_core.images.corrections.text_pages import text_corrections  # imports SciPy

        page.corrections |= text_corrections(part(), settings.invert)
        return _crop_box(page, settings)
    return box


def _may_have_bars(raster: Raster) -> bool:
    return bool(borders.may_have_bars(raster.samples, raster.full))


def _inside_bars(page: SourcePage, box: Box, glance: Raster) -> Box:
    inner = borders.inside_bars(page.part(box)) if _may_have_bars(glance) else None
    return (box[0] + inner[0], box[1] + inner[1], inner[2], inner[3]) if inner else box


def _reduce(page: SourcePage, box: Box, settings: ImageSettings, oversize: float | None) -> ReducedPage:
    size = box[2:]
    if settings.stroke_width:
        if oversize is None:
            from compfeat_core.images.scale.text_size import measure_oversize  # imports SciPy

            oversize = measure_oversize(
                page.part(box), settings.stroke_width, settings.invert or page.has(Correction.INVERTED)
            )
        factor = 2 ** count_halvings(oversize)
        size = box[2] // factor, box[3] // factor
        box = (*box[:2], size[0] * factor, size[1] * factor)
    shape = fit_shape(size, settings.max_side)
    check_size(*shape, after=" once reduced")
    return ReducedPage(page.gray(box, shape, settings)[0], box, oversize or 0, int(page.corrections))


def may_show_through(settings: ImageSettings) -> bool:
    """One who says how faint an ink may be has settled that."""
    scans = settings.threshold == "sauvola" and settings.gray_levels == 2 and settings.scales == settings.cuts == 1
    return scans and not settings.as_is and not settings.faintest_ink and "polarity" not in settings.symmetry


def binarize_page(reduced: ReducedPage, settings: ImageSettings) -> tuple[list[np.ndarray], int]:
    """The views, (height, width) uint8, and all the corrections."""
    if reduced.gray.two_valued or not may_show_through(settings):
        return binarize_views(reduced.gray, settings), reduced.corrections
    from compfeat_core.images.binarize.scans import WINDOW, darkness_and_depth, paper_of_darkness
    from compfeat_core.images.corrections.show_through import without_show_through  # these import SciPy

    darkness, depth = darkness_and_depth(reduced.gray.values, WINDOW)
    paper = paper_of_darkness(darkness, depth)
    if (wiped := without_show_through(reduced.gray.values, darkness, paper)) is not None:
        return [wiped.view(np.uint8)], reduced.corrections | Correction.SHOW_THROUGH
    return [paper.view(np.uint8)], reduced.corrections
