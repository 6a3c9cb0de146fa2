"""Re-estimate shapes from their matches, and compose new ones from matches that touch."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy import ndimage, sparse

from compfeat_core.job import Job
from compfeat_core.vocabulary.pairs import Meetings
from compfeat_core.vocabulary.parsing import Parser, Survey
from compfeat_core.vocabulary.shapes import FINE, LINKED, Shape, layered, trimmed

MIN_USES = 2
MIN_MEETINGS = 3
SHARED_INK = 0.9
"""Below 1, so that a limb which always lies on a neighbour's ink fades away."""
FRAGMENT = 0.35
"""A shape smaller than this share of the typical size is a fragment."""
FRAGMENT_LOYALTY = 0.2
"""The share of the usual loyalty that is asked of a pair with a fragment in it."""
ENTWINED = 0.25
"""Two shapes that share this much of the smaller one's ink are pieces of one thing, however seldom they meet."""
PAIRS_PER_ROUND, PAIRS_TRIED = 100, 3000
GROUP_MEMBERS = (FRAGMENT, 0.7, np.inf)
"""For each kind of group, the largest member as a share of the typical size."""
GROUPS_PER_KIND = 20


def typical_size(shapes: Sequence[Shape], counts: np.ndarray) -> float:
    """The ink of a typical shape: smaller ones explain 35% of the ink.

    The low share, and counting only a square's worth of a wide shape, keep runs of letters from raising it.
    """
    sizes = np.array([shape.size for shape in shapes])
    squares = sizes * [min(1, shape.tallness) for shape in shapes]
    order = np.argsort(squares)
    running = (sizes * counts)[order].cumsum()
    return float(squares[order][np.searchsorted(running, 0.35 * running[-1])])


def updated(shape: Shape, sums: np.ndarray, count: int) -> Shape | None:
    """The mean of a shape's matches. Ink that another match owns counts as far as the shape expected it there."""
    if shape.primitive:
        return shape
    if count < MIN_USES:
        return None
    own, others, seen = sums
    # Smoothing ties the phases together, and stands in for the matches that a rare shape lacks.
    spread = 0.55 + 0.6 / np.sqrt(count)
    inked = ndimage.gaussian_filter(own + SHARED_INK * shape.chances * others, spread)
    return trimmed(inked / ndimage.gaussian_filter(seen, spread))


def paired(shapes: Sequence[Shape], parse: Survey, loyalty: float, job: Job) -> list[Shape]:
    """The most suspicious pairs. A pair must account for a share `loyalty` of its rarer member's matches."""
    meetings = job.call(lambda: Meetings(parse.found, parse.contacts))
    fragment = FRAGMENT * typical_size(shapes, parse.counts)
    positions = 4 * FINE**2 * parse.ink  # the lines of a page are about one quarter ink
    new: list[Shape] = []
    for pair, count in islice(meetings.suspicious(positions, MIN_MEETINGS), PAIRS_TRIED):
        job.check()
        members = shapes[pair.first], shapes[pair.second]
        corners = np.array([(0, 0), (pair.down, pair.across)])
        least = loyalty * min(parse.counts[pair.first], parse.counts[pair.second])
        if any(member.primitive or member.size < fragment for member in members):
            least *= FRAGMENT_LOYALTY
        elif count < least and _entwined(members, corners):
            least = 0
        if count < least or len(met := meetings.free(pair)) < max(least, MIN_MEETINGS, count / 2):
            continue
        if whole := _joined(members, corners):
            meetings.take(met)
            new.append(whole)
            if len(new) == PAIRS_PER_ROUND:
                break
    return new


def gathered(shapes: Sequence[Shape], parse: Survey, random: np.random.Generator) -> list[Shape]:
    """Some groups of touching matches that hold fragments, each as one shape.

    A rare letter breaks into different fragments each time, so no pair of them recurs. One whole example does.
    """
    typical = typical_size(shapes, parse.counts)
    sizes = np.array([shape.size for shape in shapes])[parse.found[:, 0]] / typical
    new = []
    for largest in GROUP_MEMBERS:
        links = parse.contacts[(sizes[parse.contacts] < largest).all(axis=1)]
        graph = sparse.coo_array((np.ones(len(links)), links.T), shape=(len(sizes), len(sizes)))
        _, groups = sparse.csgraph.connected_components(graph, directed=False)
        total, in_fragments = np.bincount(groups, sizes), np.bincount(groups, sizes * (sizes < FRAGMENT))
        worthy = (np.bincount(groups) > 1) & (total > 0.4) & (total < 2) & (in_fragments > 0.12)
        for group in random.permutation(np.flatnonzero(worthy))[:GROUPS_PER_KIND]:
            members = parse.found[groups == group]
            new.append(_joined([shapes[shape] for shape in members[:, 0]], members[:, 1:]))
    return [shape for shape in new if shape]


def remainders(shapes: Sequence[Shape], counts: np.ndarray, job: Job) -> list[Shape]:
    """What is left of each shape without a commoner one that lies in it: a q that was only ever seen before a u."""
    parser = job.call(lambda: Parser(shapes))
    sizes = np.array([shape.size for shape in shapes])
    fragment = FRAGMENT * typical_size(shapes, counts)
    left = []
    for shape, count in zip(shapes, counts, strict=True):
        job.check()
        allowed = (counts > count) & (sizes >= fragment) & (sizes <= shape.size - fragment)
        for other, *corner in parser.parse(shape.crispest.ink, allowed)[0]:
            corners = np.array([np.negative(shape.crispest.phase), corner])
            whole, part = layered([shape.chances, shapes[other].chances], corners)
            left.append(trimmed(whole * (part < LINKED)))
    return [shape for shape in left if shape and shape.size >= fragment]


def _entwined(members: Sequence[Shape], corners: np.ndarray) -> bool:
    shared = layered([member.chances for member in members], corners).min(axis=0).sum() / FINE**2
    return bool(shared > ENTWINED * min(member.size for member in members))


def _joined(members: Sequence[Shape], corners: np.ndarray) -> Shape | None:
    chances = layered([member.chances for member in members], corners).max(axis=0)
    # Closing heals the seams, and the blur lets the whole match where its parts lie a little differently.
    return trimmed(ndimage.gaussian_filter(ndimage.grey_closing(chances, 3), 0.7))
