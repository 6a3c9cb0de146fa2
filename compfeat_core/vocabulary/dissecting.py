"""Give every shape its parts.

Re-estimating moves a shape away from the pair that it was composed of, and pruning may drop that pair. So a
shape's parts are found afresh, by parsing its own ink with smaller entries.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.job import Job
from compfeat_core.vocabulary.entries import PRIMITIVE_SIDE, Part
from compfeat_core.vocabulary.parsing import Parser
from compfeat_core.vocabulary.shapes import FINE, MARGIN, Shape, exact_shape, layered, primitives

CRUMBS = (np.ones((1, 1), bool), np.ones((1, 2), bool), np.ones((2, 1), bool))
"""Primitives too small to be worth looking for on a page, with which any ink at all can be made."""
MAX_PART_SHARE = 0.85
FAITHFUL = 0.88
"""Parts are listed, best first, until they overlap the whole this well: intersection over union."""
FAIR = 0.75
"""Parts that cannot reach this overlap are refused."""
ALL_PRIMITIVES = len(CRUMBS) + len(primitives())


@dataclass(frozen=True, eq=False)
class Dissection:
    """Entries by rising amount of ink, so that parts come before their wholes."""

    inks: list[np.ndarray]
    parts: list[tuple[Part, ...]]
    entry_of: np.ndarray
    """(shapes,) the entry that draws each shape."""


def dissect(shapes: Sequence[Shape], spares: Sequence[Shape], most: int, job: Job) -> Dissection:
    """Entries for all `shapes`, and for the `spares` that serve as parts, as far as `most` entries allow."""
    offered = [*CRUMBS, *(shape.drawing for shape in (*primitives(), *shapes, *spares))]
    inks = sorted({_key(ink): ink for ink in offered}.values(), key=np.count_nonzero)
    numbers = {_key(ink): number for number, ink in enumerate(inks)}
    shape_numbers = [numbers[_key(shape.drawing)] for shape in shapes]
    sizes = np.array([np.count_nonzero(ink) for ink in inks])
    wanted = np.zeros(len(inks), bool)
    wanted[[*shape_numbers, *(numbers[_key(ink)] for ink in offered[:ALL_PRIMITIVES])]] = True
    parser = job.call(lambda: Parser([exact_shape(ink) for ink in inks]))

    parts: dict[int, list[Part]] = {}
    for number in reversed(range(len(inks))):
        job.check()
        if wanted[number] and max(inks[number].shape) > PRIMITIVE_SIDE:
            smaller = sizes <= MAX_PART_SHARE * sizes[number]
            # With the crumbs alone there is always an answer.
            for allowed in (smaller, smaller & wanted, smaller & (sizes <= 2) & wanted):
                parts[number] = _parts(inks[number], inks, parser, allowed)
                added = {part.entry for part in parts[number] if not wanted[part.entry]}
                if parts[number] and (not added or wanted.sum() + len(added) <= most):
                    wanted[list(added)] = True
                    break
    ids = wanted.cumsum() - 1
    chosen = np.flatnonzero(wanted).tolist()
    return Dissection(
        inks=[inks[number] for number in chosen],
        parts=[tuple(Part(int(ids[p.entry]), p.row, p.column) for p in parts.get(number, ())) for number in chosen],
        entry_of=ids[shape_numbers],
    )


def _key(ink: np.ndarray) -> tuple[int, bytes]:
    return len(ink), ink.tobytes()


def _parts(whole: np.ndarray, inks: list[np.ndarray], parser: Parser, allowed: np.ndarray) -> list[Part]:
    """The fewest matches, and at least two, that draw `whole` faithfully; none if the matches cannot."""
    found, _ = parser.parse(whole, allowed)
    corners = (found[:, 1:] + MARGIN) // FINE
    layers = layered([whole, *(inks[number] for number in found[:, 0])], np.vstack([(0, 0), corners]))
    drawn = np.logical_or.accumulate(layers[1:])
    overlaps = (drawn & layers[0]).sum(axis=(1, 2)) / (drawn | layers[0]).sum(axis=(1, 2))
    if len(found) < 2 or overlaps[1:].max() < FAIR:
        return []
    count = 2 + int(np.argmax(overlaps[1:] >= min(FAITHFUL, overlaps[1:].max())))
    return [Part(*part) for part in np.column_stack([found[:count, 0], corners[:count]]).tolist()]
