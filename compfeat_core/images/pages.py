"""One page, from its file to its quantized pixels. Loading and previews both come through here."""

import math
import threading
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.cutting import views_of
from compfeat_core.images.formats.document import Document
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Box, Raster, Shape
from compfeat_core.images.reduction import (
    Gray,
    decoding_reduction,
    fitted,
    halving_factor,
    inside_margins,
    part_of,
    reduced_gray,
)
from compfeat_core.images.settings import ImageSettings

HUGE_PIXELS = 60_000_000

_one_huge_page = threading.Lock()
"""Many threads, each with a huge page decoded, would run out of memory."""


class Reduced(NamedTuple):
    gray: Gray
    box: Box
    """The part of the upright page that `gray` shows."""
    excess: float
    """How many times too wide the page's own strokes were; 0 if they were not measured."""


def halvings(excess: float) -> int:
    return math.ceil(math.log2(max(excess, 1)))


def reduce_page(document: Document, page: int, settings: ImageSettings, excess: float | None = None) -> Reduced:
    """`excess`, if given, is used in place of the page's own."""
    full = document.shape(page)
    check_size(*full)
    box = inside_margins(full, settings.crop)
    check_size(*box[2:], after=" once cropped")
    with _one_huge_page if full[0] * full[1] > HUGE_PIXELS else nullcontext():
        return _reduce(document, page, box, settings, excess)


def _reduce(document: Document, page: int, box: Box, settings: ImageSettings, excess: float | None) -> Reduced:
    size, raster = box[2:], None
    if settings.stroke_width:
        if excess is None:
            from compfeat_core.images.strokes import excess_of  # imports SciPy

            raster = document.decode(page)
            excess = excess_of(raster.cut(box), settings.stroke_width, settings.invert)
        factor = 2 ** halvings(excess)
        size = box[2] // factor, box[3] // factor
        box = (*box[:2], size[0] * factor, size[1] * factor)
    shape = fitted(size, settings.max_side)
    check_size(*shape, after=" once reduced")
    return Reduced(gray_of(document, page, box, shape, settings, raster)[0], box, excess or 0)


def gray_of(
    document: Document, page: int, box: Box, shape: Shape, settings: ImageSettings, decoded: Raster | None = None
) -> tuple[Gray, bool]:
    """`box` of a page at `shape`, and whether its source has over 8 bits. `decoded` is the whole page, if at hand."""
    text = settings.stroke_width > 0
    factor = halving_factor(box[2:], shape) if text else 1
    # Small type is drawn differently from large, so only this makes a PDF look the same at every resolution.
    if factor > 1 and (redrawn := document.redrawn(page, factor)):
        part = redrawn.cut((box[0] // factor, box[1] // factor, *shape))
    else:
        raster = decoded or document.decode(page, 1 if text else decoding_reduction(box, shape))
        part = part_of(raster, document.shape(page), box)
    return reduced_gray(part, shape, settings.invert, text), part.deep


def usable_views(gray: Gray, settings: ImageSettings) -> list[np.ndarray]:
    views = views_of(gray, settings)
    if views[0].min() == views[0].max():
        raise CompfeatError("blank: nothing is left once it is reduced and thresholded")
    return views
