"""Where the wholes are in images, and what a detection is made of.

A box is a top, left, height and width in source pixels. That of a whole may reach outside the image.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.parts.edges import CELL, DEGREES, FULL, channels_of, to_source
from compfeat_core.parts.result import NOTHING, PartHierarchy, PartMatches, Wholes, spell_whole
from compfeat_core.parts.sample import Subset
from compfeat_core.parts.templates import PIECES, Matcher, PyramidLevel, WindowPlace, best_of, extents_of, make_pyramid
from compfeat_core.runtime.job import Job

LEAST_FIT, FURTHER_FIT = 0.5, 0.6
"""The share of a whole's usual fit that an image's best match needs; and each further one, as clutter offers many."""
OVERLAP = 0.4
"""Of two boxes that share this much of the smaller, only the better is kept."""
PROPOSALS = 2
"""How many places are refined, for each window's area of the image."""


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A detected whole, as its pieces and their edges, where they were found."""

    boxes: np.ndarray
    """(pieces, 4) those that have edges."""
    edges: np.ndarray
    """(n, 3) each edge's row and column in source pixels, and its degrees."""
    pieces: np.ndarray
    """(n,) which piece each edge belongs to."""
    strengths: np.ndarray
    """(n,) how strongly the image has each edge, out of 1."""
    step: float
    """Source pixels between neighbouring edges."""


class Detector:
    """Finds wholes in one image at a time. It can be pickled, and shared between threads."""

    def __init__(self, wholes: Wholes, first_id: int = 0) -> None:
        self.matcher, self.scale, self.first_id = Matcher(wholes.templates), wholes.scale, first_id
        self.extents, self.least_fits = extents_of(wholes.templates.means), np.maximum(LEAST_FIT * wholes.fits, 1)
        self.usual_fits = np.maximum(wholes.fits, 1).astype(np.float32)
        typical = np.median(wholes.fits.repeat(wholes.counts))  # clutter easily meets a plain whole's own fit
        self.further_fits = FURTHER_FIT * np.clip(typical, wholes.fits, 1.4 * wholes.fits)

    def search(self, channels: np.ndarray) -> tuple[list[PyramidLevel], list[WindowPlace], np.ndarray]:
        """The pyramid of channels (n, height, width), the likeliest places, and their refined fits."""
        pyramid = make_pyramid(channels, self.scale, self.matcher.side)
        windows = channels[0].size * (self.scale / CELL / self.matcher.side) ** 2
        places = self.matcher.propose(pyramid, 1 + int(PROPOSALS * windows))
        return pyramid, places, self.matcher.refine(pyramid, places, self.scale)

    def best_fits(self, channels: np.ndarray) -> np.ndarray:
        """(wholes,) each one's best fit in the image, whether or not another fits better there."""
        return self.search(channels)[2].max(axis=(0, 1, 2))

    def __call__(self, channels: np.ndarray, number: int) -> PartMatches:
        pyramid, places, fits = self.search(channels)
        fits = np.where(fits >= self.least_fits, fits, -np.inf)
        found = [best_of(each[None], [place]) for each, place in zip(fits, places, strict=True) if each.max() > 0]
        if not found:
            return NOTHING
        best, wholes, cells = map(np.array, zip(*found, strict=True))
        boxes = [pyramid[at.level].box(*(self.extents[whole] + (at.top, at.left, 0, 0))) for _, whole, at in found]
        kept = suppress(PartMatches(np.full(len(found), number), self.first_id + wholes, best, np.array(boxes), cells))
        return kept.take((kept.fits >= self.further_fits[kept.ids - self.first_id]) | (np.arange(len(kept)) == 0))


def suppress(found: PartMatches) -> PartMatches:
    """Those of one image that no better one overlaps, best first."""
    found = found.take(np.argsort(-found.fits, kind="stable"))
    return found.take(non_overlapping(found.images, found.boxes))


def non_overlapping(images: np.ndarray, boxes: np.ndarray, fixed: int = 0) -> np.ndarray:
    """The rows of boxes (n, 4) on `images` (n,) that are kept: the first `fixed`, and any clear of those before."""
    from compfeat_core.parts.kernels import suppress_non_maxima

    return np.flatnonzero(suppress_non_maxima(images.astype(np.int64), boxes.astype(np.float64), fixed, OVERLAP))


def detect_wholes(hierarchy: PartHierarchy, images: Subset, job: Job) -> Iterator[PartMatches]:
    """The wholes in each image in turn, from 0.7 of their size up to the image's own."""
    if not hierarchy.wholes:
        return (NOTHING for _ in images.numbers)
    return images.map(Detector(hierarchy.wholes, hierarchy.first_whole), "Finding wholes", job)


def take_apart(hierarchy: PartHierarchy, image: np.ndarray, whole: int, place: Sequence[int]) -> Anatomy:
    """The pieces and edges of a whole, given its id and its row of `PartMatches.places` in this image."""
    assert hierarchy.wholes
    matcher, at, index = Matcher(hierarchy.wholes.templates), WindowPlace(*place), whole - hierarchy.first_whole
    pyramid = make_pyramid(channels_of(image), hierarchy.wholes.scale, matcher.side)
    level, edges = pyramid[at.level], spell_whole(hierarchy.wholes.templates.means[index])
    used, pieces = np.unique(edges[:, :2] // matcher.piece @ [PIECES, 1], return_inverse=True)
    shifts, corner = matcher.shifts(pyramid, at, index)[used], np.array([at.top, at.left])
    corners = corner + np.column_stack(np.divmod(used, PIECES)) * matcher.piece + shifts
    cells = edges[:, :2] + shifts[pieces]
    window = level.crop(at.top - 1, at.left - 1, matcher.side + 2, matcher.side + 2)
    return Anatomy(
        np.array([level.box(top, left, matcher.piece, matcher.piece) for top, left in corners]),
        np.column_stack([to_source(corner + cells, level.scale), DEGREES[edges[:, 2]]]),
        pieces,
        window[cells[:, 0] + 1, cells[:, 1] + 1, edges[:, 2]] / FULL,
        CELL / level.scale,
    )
