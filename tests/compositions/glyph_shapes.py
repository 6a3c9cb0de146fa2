"""What a glyph shows: an edge, a line or a slant. The tests and docs/thesis.md use the same measures."""

import re
from collections.abc import Iterable

import numpy as np

from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.pipeline import Run

MIN_LEAN = 0.5


def edge_direction(glyph: np.ndarray) -> str:
    """Whether it is one straight edge from end to end: "horizontal", "vertical", or else empty."""
    for direction, lines in (("horizontal", glyph), ("vertical", glyph.T)):
        steps = np.diff(lines[:, 0])
        if (lines == lines[:, :1]).all() and steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
            return direction
    return ""


def lean(glyph: np.ndarray) -> float:
    """The correlation of the black pixels' two coordinates: 1 for a stroke like /, −1 for its mirror image."""
    rows, columns = np.nonzero(glyph == 0)
    return float(np.corrcoef(-rows, columns)[0, 1]) if len(set(rows)) > 1 and len(set(columns)) > 1 else 0.0


def has_line(glyph: np.ndarray) -> bool:
    """Whether some row or column goes from one tone to the other and back."""
    letters = np.select([glyph == 0, glyph == 1], ["b", "w"], " ")
    return any(re.search("wb+w|bw+b", "".join(line)) for line in (*letters, *letters.T))


def kept(run: Run, orders: Iterable[int], *, with_noise: bool = False) -> list[np.ndarray]:
    """The glyphs of the kept compositions, best first in each level."""
    hierarchy = run.hierarchy
    return [
        hierarchy.glyph(Ref(level.order, int(rank)))
        for level in map(hierarchy.level, orders)
        for rank in np.flatnonzero(level.kept & (with_noise | ~level.probable_noise))
    ]


def representatives(run: Run) -> list[np.ndarray]:
    return list(run.patches.format.pictures(run.patches.representatives))
