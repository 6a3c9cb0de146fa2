"""Tables of log odds for a pixel, each looked up by some of its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.patches.codes import PatchFormat

REACH = 6
"""No neighbour lies more rows or columns away."""
NEIGHBOURS = 48


@dataclass(frozen=True, eq=False)
class LookupTables:
    """Eight tables, end to end, for each of the `area` pixels of a patch."""

    offsets: np.ndarray
    """(area, neighbours, 2) int8: each neighbour's row and column, counted from the pixel."""
    addends: np.ndarray
    """(area, neighbours, gray levels + 1, tables) uint16: what a neighbour adds to the number of each table's entry,
    for each of its values and last if it is outside the image."""
    weights: np.ndarray
    """(area, entries, logits of a pixel) float32."""

    @classmethod
    def blank(cls, offsets: np.ndarray, templates: np.ndarray, width: int) -> "LookupTables":
        """From `template`s (area, tables, neighbours, gray levels + 1), with `width` zeros in each entry."""
        addends = np.moveaxis(templates, 1, 3).copy()
        sizes = addends.max(axis=2).sum(axis=1).max(axis=0) + 1
        addends[:, 0] += sizes.cumsum() - sizes
        return cls(offsets, addends.astype(np.uint16), np.zeros((len(offsets), sizes.sum(), width), np.float32))


def nearest_first() -> np.ndarray:
    """(n, 2) int8: every offset within reach, from (0, 0) outwards."""
    offsets = np.indices((2 * REACH + 1,) * 2).reshape(2, -1).T - REACH
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")].astype(np.int8)


def template(
    neighbours: int, digits: Sequence[int], exact: Sequence[int] | np.ndarray, summed: Sequence[int] | np.ndarray = ()
) -> np.ndarray:
    """(neighbours, gray levels + 1) addends for a table that knows some neighbours exactly and the sum of some others.

    `digits` is what each value counts as, the outside last.
    """
    base = max(digits) + 1
    place_values = np.zeros(neighbours, np.int64)
    place_values[list(summed)] = base ** len(exact)
    place_values[list(exact)] = base ** np.arange(len(exact))
    return np.outer(place_values, digits)


def causal_tables(format: PatchFormat) -> LookupTables:
    """Blank tables that read only earlier patches, and earlier pixels of the same patch."""
    offsets = np.array([_earlier(*divmod(pixel, format.side), format.side) for pixel in range(format.area)])
    templates = np.array([_templates(each, format.gray_levels) for each in offsets])
    return LookupTables.blank(offsets, templates, format.gray_levels**2 - 1)


def no_tables(format: PatchFormat) -> LookupTables:
    """Empty tables, for a model without neighbours."""
    addends = np.zeros((0, 0, format.gray_levels + 1, kernels.model.TABLES), np.uint16)
    return LookupTables(np.zeros((0, 0, 2), np.int8), addends, np.zeros((0, 0, format.gray_levels**2 - 1), np.float32))


def _earlier(y: int, x: int, side: int) -> np.ndarray:
    """(NEIGHBOURS, 2): the nearest pixels that come before pixel (y, x) of a patch."""
    offsets = nearest_first()
    earlier = [((y + down) // side, (x + across) // side, down, across) < (0, 0, 0, 0) for down, across in offsets]
    return offsets[earlier][:NEIGHBOURS]


def _templates(offsets: np.ndarray, gray_levels: int) -> list[np.ndarray]:
    """Small tables learn from little data; those along a row or column follow edges; sums tell texture and tone."""
    most = 11 if gray_levels == 2 else 7
    rows, columns = offsets.astype(int).T
    along_rows = np.argsort(9 * rows**2 + columns**2, kind="stable")
    along_columns = np.argsort(rows**2 + 9 * columns**2, kind="stable")
    tones = [*range(gray_levels), 0]
    return [
        template(NEIGHBOURS, range(gray_levels + 1), range(most // 2 + 1)),  # the one that knows the image's edges
        template(NEIGHBOURS, tones, range(2)),
        template(NEIGHBOURS, tones, range(most)),
        template(NEIGHBOURS, tones, along_rows[: most - 2]),
        template(NEIGHBOURS, tones, along_columns[: most - 2]),
        template(NEIGHBOURS, tones, range(4), summed=range(14)),
        template(NEIGHBOURS, tones, range(3), summed=range(26)),
        template(NEIGHBOURS, tones, range(2), summed=range(NEIGHBOURS)),
    ]
