"""Entries as they are learned: a probability of ink for each half pixel.

Print lands between pixels, and a stroke two pixels wide looks quite different half a pixel further on. So a shape
lives on a grid FINE times finer than the page, and is matched through its phases: every FINE-th row and column.
Unless they say otherwise, positions here are in cells of that grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import ndimage

from compfeat_core.vocabulary.templates import CORE, Template, template

FINE = 2
PHASES = tuple(np.ndindex(FINE, FINE))
MARGIN = 3 * FINE
"""Cells kept around a shape's core, where it may grow."""
MAX_SIDE = 80 * FINE
MAX_INK = 900
MAX_ASPECT = 1.8
"""The most width for a shape's height. Longer runs are left to be spelled from shapes."""
LINKED = 0.3
"""A shape is one piece, held together by cells that are at least this likely to be ink."""

PRIMITIVES = (
    "###/###/###", "###/###", "##/##/##", "##/##", "###", "#/#/#",
    "##./###/.##", ".##/###/##.", "##./.##", ".##/##.", "#./##/.#", ".#/##/#.", "#../.#./..#", "..#/.#./#..",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Shape:
    chances: np.ndarray
    """(FINE × h, FINE × w) float32 the probability of ink, with a margin around the core."""
    primitive: bool = False
    """A primitive is never re-estimated or dropped, and claims no ink but its own."""

    @cached_property
    def size(self) -> float:
        """The expected number of ink pixels."""
        return float(self.chances.sum()) / FINE**2

    @property
    def tallness(self) -> float:
        """The core's height over its width."""
        height, width = self.chances.shape
        return (height - 2 * MARGIN) / (width - 2 * MARGIN)

    @cached_property
    def templates(self) -> tuple[Template, ...]:
        """One for each phase that has a core; a primitive lies on whole pixels, and has only the first."""
        phases = PHASES[:1] if self.primitive else PHASES
        pixels = [(phase, self.chances[phase[0] :: FINE, phase[1] :: FINE]) for phase in phases]
        return tuple(template(chances, phase, self.primitive) for phase, chances in pixels if chances.max() >= CORE)

    @cached_property
    def crispest(self) -> Template:
        """The phase that leaves least in doubt, which is how the shape is drawn."""
        return max(self.templates, key=lambda one: float((one.chances**2).sum() / one.chances.sum()))

    @cached_property
    def drawing(self) -> np.ndarray:
        """(h, w) bool: the ink of the crispest phase, cropped."""
        return self.crispest.ink[extent(self.crispest.ink)]

    @cached_property
    def drawing_corner(self) -> np.ndarray:
        """(2,) the cell at the top left of `drawing`."""
        return FINE * np.array([span.start for span in extent(self.crispest.ink)]) + self.crispest.phase


@cache
def primitives() -> tuple[Shape, ...]:
    """Bars, blocks and diagonals no larger than a patch."""
    inks = [np.array([[pixel == "#" for pixel in row] for row in text.split("/")]) for text in PRIMITIVES]
    return tuple(exact_shape(ink) for ink in inks)


def exact_shape(ink: np.ndarray) -> Shape:
    """A shape that is just this ink (h, w), as a primitive is."""
    return Shape(np.pad(ink.repeat(FINE, axis=0).repeat(FINE, axis=1), MARGIN).astype(np.float32), primitive=True)


def trimmed(chances: np.ndarray) -> Shape | None:
    """The largest piece and those above or below it, less any haze; None if that is faint, tiny or huge."""
    pieces, count = ndimage.label(chances >= LINKED, np.ones((3, 3)))
    if not count:
        return None
    core = chances >= CORE
    if count > 1:
        spans = np.array([(columns.start, columns.stop) for _, columns in ndimage.find_objects(pieces)])
        left, right = spans[np.bincount(pieces.ravel(), chances.ravel())[1:].argmax()]
        middles = spans.mean(axis=1)
        core &= np.concatenate([[False], (left <= middles) & (middles <= right)])[pieces]
    if not 0 < np.count_nonzero(core) <= MAX_INK * FINE**2 or chances[core].max() < 0.6:
        return None
    rows, columns = extent(core)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    if not 3 * FINE < max(height, width) <= MAX_SIDE or width > MAX_ASPECT * height + 3 * FINE:
        return None
    kept = np.pad(np.where(ndimage.maximum_filter(core, 2 * FINE + 1), chances, 0), (MARGIN, MARGIN + FINE))
    height, width = (side + -side % FINE + 2 * MARGIN for side in (height, width))  # whole pixels, and the margin
    framed = kept[rows.start : rows.start + height, columns.start : columns.start + width]
    return Shape(framed.astype(np.float32))


def extent(ink: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold all of some ink (h, w)."""
    return ndimage.find_objects(ink.view(np.uint8))[0]


def layered(pictures: Sequence[np.ndarray], corners: np.ndarray) -> np.ndarray:
    """(n, H, W): pictures (h, w) with their top left at `corners` (n, 2), each in the least frame that holds all."""
    corners = corners - corners.min(axis=0)
    frame = (corners + [picture.shape for picture in pictures]).max(axis=0)
    layers = np.zeros((len(pictures), *frame), pictures[0].dtype)
    for layer, picture, (top, left) in zip(layers, pictures, corners, strict=True):
        layer[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return layers
