"""One page, from its file to its quantized pixels. Loading and previews both come through here."""

import threading
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.corrections import borders
from compfeat_core.images.corrections.outliers import outliers_of, without_outliers
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Box, Gray, Raster, Shape
from compfeat_core.images.readers.document import Document
from compfeat_core.images.scale.common_scale import reduction_for
from compfeat_core.images.scale.resize import decoding_reduction, fit_shape, halving_factor, part_of, reduce_to_gray
from compfeat_core.images.settings import ImageSettings

HUGE_PIXELS = 60_000_000
TURNED = Correction.TURNED_LEFT | Correction.TURNED_RIGHT

_one_huge_page = threading.Lock()
"""Many threads, each with a huge page decoded, would run out of memory."""


class ReducedPage(NamedTuple):
    gray: Gray
    box: Box
    """The part of the upright page that `gray` shows."""
    oversize: float
    """How many times too wide the page's own strokes were; 0 if they were not measured."""
    corrections: int


class SourcePage:
    """The part `box` of a document's page, as `corrections` show it.

    By default they are those that follow from what the file states, and the box is what the settings do not crop.
    """

    def __init__(
        self,
        document: Document,
        number: int,
        settings: ImageSettings,
        corrections: int | None = None,
        box: Box | None = None,
    ) -> None:
        if corrections is None:
            corrections = 0 if settings.as_is else int(document.stated_corrections(number))
        self.document = document.with_corrections(number, Correction(corrections)) if corrections else document
        self.number, self.settings, self.corrections = number, settings, corrections
        self._stored = self._square = height, width = self.document.shape(number)
        if self.has(Correction.STRETCHED):
            aspect = self.document.aspect(number)
            self._square = (round(height * aspect), width) if aspect > 1 else (height, round(width / aspect))
        check_size(*self._square)
        self.box = box or self._inside_margins()
        self._decoded: dict[tuple[int, bool], Raster] = {}

    def has(self, corrections: Correction) -> bool:
        """Whether any of these corrections applies."""
        return bool(self.corrections and self.corrections & corrections)

    @property
    def shape(self) -> Shape:
        return self._square[::-1] if self.has(TURNED) else self._square

    @property
    def inverted(self) -> bool:
        return self.settings.invert or self.has(Correction.INVERTED)

    def stored_shape(self, shape: Shape) -> Shape:
        """How many stored rows and columns a part of that shape shows."""
        down, across = (stored / square for stored, square in zip(self._stored, self._square, strict=True))
        down, across = (across, down) if self.has(TURNED) else (down, across)
        return max(round(shape[0] * down), 1), max(round(shape[1] * across), 1)

    def raster(self, reduction: int = 1, colour: bool = False) -> Raster:
        """What lies in the box. The decoder may shrink it up to `reduction` times; one that cannot is asked once."""
        request = reduction if self.document.shrinks and not self.has(Correction.STRETCHED) else 1, colour
        if request not in self._decoded:
            self._decoded[request] = self.document.decode(self.number, *request)
        raster = self._decoded[request]
        if not self.corrections:
            return part_of(raster, self._stored, self.box)
        raster = raster.stretch(self._square) if self.has(Correction.STRETCHED) else raster
        part = part_of(self._turn(raster), self.shape, self.box)
        return without_outliers(part) if self.has(Correction.OUTLIERS) else part

    def raster_for(self, shape: Shape) -> Raster:
        """As `raster`, with pixels enough to be reduced to `shape`."""
        return self.raster(1 if self.settings.stroke_width else decoding_reduction(self.box, shape))

    def gray(self, shape: Shape) -> tuple[Gray, bool]:
        """The box at `shape`, and whether its source has over 8 bits."""
        text = self.settings.stroke_width > 0
        factor = halving_factor(self.box[2:], shape) if text else 1
        # Small type is drawn differently from large, so only this makes a PDF look the same at every resolution.
        if factor > 1 and (redrawn := self.document.redraw(self.number, factor)):
            part = self._turn(redrawn).cut((self.box[0] // factor, self.box[1] // factor, *shape))
        else:
            part = self.raster_for(shape)
        return reduce_to_gray(part, shape, self.inverted, text), part.deep

    def reduce(self, oversize: float | None = None, picture: Box | None = None) -> ReducedPage:
        """Correct and reduce the page. `oversize` replaces its own, and `picture` a search for borders."""
        with _one_huge_page if self.shape[0] * self.shape[1] > HUGE_PIXELS else nullcontext():
            if not self.settings.as_is and min(self.box[2:]) >= borders.MIN_SIDE:
                self._correct(picture)
            size = self.box[2:]
            if self.settings.stroke_width:
                from compfeat_core.images.scale.text_size import measure_oversize  # imports SciPy

                if oversize is None:
                    oversize = measure_oversize(self.raster(), self.settings.stroke_width, self.inverted)
                factor = reduction_for(oversize)
                size = size[0] // factor, size[1] // factor
                self.box = (*self.box[:2], size[0] * factor, size[1] * factor)
            shape = fit_shape(size, self.settings.max_side)
            check_size(*shape, after=" once reduced")
            gray, _ = self.gray(shape)
        if self.document.mended:
            if self.settings.as_is:
                raise CompfeatError("damaged: its last bytes are missing")
            self.corrections |= Correction.MENDED
        return ReducedPage(gray, self.box, oversize or 0, int(self.corrections))

    def may_have_bars(self) -> bool:
        """A quick look, which settles nearly every photograph."""
        glance = self._glance()
        return bool(borders.may_have_bars(glance.samples, glance.full))

    def inside_bars(self) -> Box:
        """The box without its flat borders."""
        inner = borders.inside_bars(self.raster()) if self.may_have_bars() else None
        return (self.box[0] + inner[0], self.box[1] + inner[1], *inner[2:]) if inner else self.box

    def _correct(self, picture: Box | None) -> None:
        """Add the corrections that its pixels call for."""
        if not self.settings.for_text and (inner := picture or self.inside_bars()) != self.box:
            self.box, self.corrections = inner, self.corrections | Correction.TRIMMED
        if outliers_of(self._glance()) is not None:
            self.corrections |= Correction.OUTLIERS
        if self.settings.for_text:
            from compfeat_core.images.corrections.text_pages import text_corrections  # imports SciPy

            self.corrections |= text_corrections(self._glance(), self.settings.invert)
            self.box = self._inside_margins()

    def _glance(self) -> Raster:
        """As `reduce` will ask for it, so that it is decoded once."""
        return self.raster_for(fit_shape(self.box[2:], self.settings.max_side))

    def _inside_margins(self) -> Box:
        (height, width), crop = self.shape, self.settings.crop
        top, left = round(height * crop), round(width * crop)
        check_size(height - 2 * top, width - 2 * left, after=" once cropped")
        return top, left, height - 2 * top, width - 2 * left

    def _turn(self, raster: Raster) -> Raster:
        return raster.upright(8 if self.has(Correction.TURNED_LEFT) else 6) if self.has(TURNED) else raster


def picture_of_film(document: Document, numbers: list[int], settings: ImageSettings) -> Box | None:
    """One box for every frame: what lies within the bars of some of them. None leaves each frame to itself."""
    if settings.as_is or settings.for_text:
        return None
    corners = []
    for number in numbers:
        page = SourcePage(document, number, settings)
        if np.ptp(page.raster().samples):  # films begin and end in black
            if not page.may_have_bars():
                return page.box
            top, left, height, width = inner = page.inside_bars()
            corners += [(top, left), (top + height, left + width)] * (inner != page.box)
    if len(corners) < len(numbers):
        return page.box
    (top, left), (bottom, right) = np.min(corners, axis=0).tolist(), np.max(corners, axis=0).tolist()
    return top, left, bottom - top, right - left


def binarize_page(gray: Gray, settings: ImageSettings) -> tuple[list[np.ndarray], int]:
    """The views, (height, width) uint8, and the correction that was made in cutting them, if any."""
    if gray.two_valued or not settings.wipes_show_through:
        return binarize_views(gray, settings), 0
    from compfeat_core.images.corrections.show_through import paper_without_show_through  # imports SciPy

    paper, wiped = paper_without_show_through(gray.values)
    return [paper.view(np.uint8)], Correction.SHOW_THROUGH * wiped
