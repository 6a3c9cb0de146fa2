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
SHARING_COST = 0.8
"""Nats for each pixel that two occurrences both draw: an m is not two n's that share a stem."""
RENT, EXCESS_RENT, PRICE = 0.04, 0.45, 0.5
"""Nats that a shape must save: at each occurrence, for every pixel and for every pixel beyond the typical size;
and once for every pixel, to pay for its description."""
ENTWINED = 0.22
"""A shape is not charged for its size if its stand-ins would draw this share of it twice."""
MODEST = 1.25
"""A shape up to this many times the typical size is modest."""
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
    costs = np.where(sizes < FRAGMENT * typical, FRAGMENT_COST, MATCH_COST)
    kept, totals = alive.copy(), parse.counts.astype(float)

    def score(ink: np.ndarray, allowed: np.ndarray) -> tuple[float, int, np.ndarray]:
        """A parse's worth in nats, the pixels that it draws twice, and (shapes,) the uses of each shape."""
        job.check()
        matches, _ = parser.match(ink, allowed)
        uses = np.bincount(parser.shape_of[matches[:, 0]], minlength=len(shapes))
        gain, shared = matches[:, 3:].sum(axis=0)
        return gain / UNITS_PER_NAT - SHARING_COST * shared - uses @ costs, shared, uses

    def stand_ins_if_needless(index: int, ink: np.ndarray, others: np.ndarray) -> np.ndarray | None:
        """(shapes,) how often each of the `others` would stand in for one occurrence; None if it is needed."""
        with_it, shared, uses = score(ink, others | (np.arange(len(shapes)) == index))
        if not uses[index]:
            return np.zeros(len(shapes))
        without, shared_without, uses_without = score(ink, others)
        stand_ins = (uses_without - uses).clip(0) / uses[index]
        inherited = stand_ins * totals[index]
        loyal = (stand_ins > 0.6) & (inherited >= LOYAL * (totals + inherited)) & (sizes < 0.75 * sizes[index])
        rent = 0.0 if loyal.any() else RENT * sizes[index]
        if not loyal.any() and shared_without - shared < ENTWINED * sizes[index] * uses[index]:
            rent += EXCESS_RENT * max(0, sizes[index] - 1.1 * typical)
        price = PRICE * sizes[index] / totals[index]
        return None if (with_it - without) / uses[index] > rent + price else stand_ins

    modest = sizes <= MODEST * typical
    for index in np.argsort(-sizes, kind="stable"):
        job.check()
        if shapes[index].primitive or not kept[index] or sizes[index] < FRAGMENT * typical:
            continue
        ink = _surroundings(index, parse, inks, typical)
        kept[index] = False
        # Large straddlers spoil each other's stand-ins, so a large shape is first tried against modest ones alone.
        stand_ins = None if modest[index] else stand_ins_if_needless(index, ink, kept & modest)
        if stand_ins is None:
            stand_ins = stand_ins_if_needless(index, ink, kept)
        if stand_ins is None:
            kept[index] = True
        else:
            totals += stand_ins * totals[index]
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
