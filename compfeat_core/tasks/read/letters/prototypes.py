"""A cluster of letter as ink in the corpus's pixels: the mean of its most typical occurrences."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.tasks.read.page.pieces import Pieces

HALF_INKED = 0.5


def mean_image(occurrences: Sequence[tuple[Pieces, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The ink (h, w) of runs (2,) laid centre on centre, on the first one's grid, and that centre (2,) within it."""
    size = np.median([pieces.sizes[run[0]] / pieces.ink.zoom for pieces, run in occurrences])
    places, weights, centres = [], [], []
    for pieces, run in occurrences:
        zoom = pieces.sizes[run[0]] / size
        ink, own = pieces.ink, slice(*pieces.starts[run])
        centres.append((pieces.centres_of(run[None])[0, :2] + 0.5) / zoom)
        places.append((np.column_stack([ink.rows[own], ink.columns[own]]) + 0.5) / zoom - centres[-1] + centres[0])
        weights.append(ink.darkness[own] / zoom**2 / len(occurrences))
    cells = np.floor(np.vstack(places)).astype(np.int64)
    corner = cells.min(axis=0)
    mean = np.zeros(cells.max(axis=0) - corner + 1)
    np.add.at(mean, tuple((cells - corner).T), np.concatenate(weights))
    # A fixed threshold would lose the hairlines, which seldom fall on the same pixels.
    least = np.sort(mean, axis=None)[-int(np.clip(round(mean.sum()), 1, mean.size))]
    points = np.argwhere(mean >= min(least, HALF_INKED))
    first, last = points.min(axis=0), points.max(axis=0) + 1
    return mean[first[0] : last[0], first[1] : last[1]] >= min(least, HALF_INKED), centres[0] - corner - first
