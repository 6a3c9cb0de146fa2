"""Drop the shapes that the others make needless."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from compfeat_core.job import Job
from compfeat_core.vocabulary.growing import FRAGMENT, typical_size
from compfeat_core.vocabulary.parsing import Parser, Survey, padded
from compfeat_core.vocabulary.shapes import FINE, Shape, layered
from compfeat_core.vocabulary.templates import UNITS_PER_NAT

COPY_DISTANCE = 0.25
"""Near-copies differ nowhere by more than this, once aligned and blurred by a pixel."""
TRIALS = 8
"""The occurrences of a shape that are parsed again without it."""
MATCH_COST, FRAGMENT_COST = 2.0, 7.0
"""Nats to name one occurrence; more for a fragment, since ink in crumbs is hardly explained."""
PIXEL_COST = 0.5
"""Nats for each pixel of an occurrence, so that two occurrences pay twice for the ink that they share."""
RENT, EXCESS_RENT, PRICE = 0.04, 0.25, 0.5
"""Nats that a shape must save: at each occurrence, for every pixel and for every pixel beyond the typical size;
and once for every pixel, to pay for its description."""
LOYAL = 0.6
"""A stand-in is loyal if at least this share of its work would come from the one shape."""


def near_copies(shapes: Sequence[Shape], counts: np.ndarray, job: Job) -> np.ndarray:
    """(shapes,) bool: those that differ little from a commoner one."""
    parser = job.call(lambda: Parser(shapes))
    sizes = np.array([shape.size for shape in shapes])
    copies = np.zeros(len(shapes), bool)
    originals = np.zeros(len(shapes), bool)
    for index in np.argsort(-counts, kind="stable"):
        job.check()
        shape = shapes[index]
        if shape.primitive or not counts[index]:
            continue
        found, _ = parser.parse(
            shape.crispest.ink, originals & (sizes > 0.75 * shape.size) & (sizes < 1.33 * shape.size)
        )
        if len(found):
            corners = np.array([np.negative(shape.crispest.phase), found[0, 1:]])
            own, other = layered([shape.chances, shapes[found[0, 0]].chances], corners)
            copies[index] = np.abs(ndimage.gaussian_filter(own - other, FINE)).max() <= COPY_DISTANCE
        originals[index] = not copies[index]
    return copies


def needless(
    shapes: Sequence[Shape], alive: np.ndarray, parse: Survey, inks: Sequence[np.ndarray], job: Job
) -> np.ndarray:
    """(shapes,) bool: those whose surroundings parse about as well without them, tried from the largest down.

    This undoes a shape that straddles two letters, or holds two by chance. A shape stays all the same if one of
    its stand-ins would have little other work: the two halves of a letter are loyal to each other.
    """
    parser = job.call(lambda: Parser(shapes))
    sizes = np.array([shape.size for shape in shapes])
    typical = typical_size(shapes, parse.counts)
    costs = np.where(sizes < FRAGMENT * typical, FRAGMENT_COST, MATCH_COST) + PIXEL_COST * sizes
    kept, totals = alive.copy(), parse.counts.astype(float)

    def tried(ink: np.ndarray) -> tuple[float, np.ndarray]:
        matches, _ = parser.match(ink, kept)
        uses = np.bincount(parser.shape_of[matches[:, 0]], minlength=len(shapes))
        return matches[:, 3].sum() / UNITS_PER_NAT - uses @ costs, uses

    for index in np.argsort(-sizes, kind="stable"):
        job.check()
        if shapes[index].primitive or not kept[index] or sizes[index] < FRAGMENT * typical:
            continue
        ink = _surroundings(index, parse, inks, typical)
        score, uses = tried(ink)
        kept[index] = False
        if not uses[index]:
            continue
        score_without, uses_without = tried(ink)
        saving = (score - score_without) / uses[index]
        stand_ins = (uses_without - uses).clip(0) / uses[index]
        inherited = stand_ins * totals[index]
        loyal = (stand_ins > 0.6) & (inherited >= LOYAL * (totals + inherited)) & (sizes < 0.75 * sizes[index])
        rent = 0 if loyal.any() else RENT * sizes[index] + EXCESS_RENT * max(0, sizes[index] - 1.1 * typical)
        kept[index] = saving > rent + PRICE * sizes[index] / totals[index]
        if not kept[index]:
            totals += inherited
    return ~kept & [not shape.primitive for shape in shapes]


def _surroundings(shape: int, parse: Survey, inks: Sequence[np.ndarray], typical: float) -> np.ndarray:
    """A few of a shape's matches, each with its neighbours left and right, stacked and padded for the parser."""
    reach = round(1.5 * np.sqrt(typical))
    height, width = np.array(parse.sums[shape].shape[1:]) // FINE + (0, 2 * reach)
    matches = np.flatnonzero(parse.found[:, 0] == shape)
    chosen = matches[np.unique(np.linspace(0, len(matches) - 1, TRIALS).astype(int))]
    windows = np.zeros((len(chosen), height + 4, width), bool)
    for window, match in zip(windows, chosen, strict=True):
        top, left = parse.found[match, 1:] // FINE - (2, reach)
        seen = inks[parse.bands[match]][max(top, 0) : top + len(window), max(left, 0) : left + width]
        window[max(-top, 0) :, max(-left, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    return padded(windows.reshape(-1, width))
