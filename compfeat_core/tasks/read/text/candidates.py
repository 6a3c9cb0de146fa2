"""The runs of ink that might be letters, as the classifier sees them: by their graded edges, size and cuts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from compfeat_core.tasks.read.letters.segmentation import Lattice
from compfeat_core.tasks.read.page.pieces import MAX_RUN, Pieces, members_of
from compfeat_core.tasks.read.text.kernels import CELLS, DIRECTIONS, pool_edges

HALF_STRENGTH = 0.25
"""The gradient at which an edge is at half its full strength, so that faint hairlines count as much as stems."""
SPREAD, MIN_DEVIATION = 1.9, 0.13
"""The cells cover so many standard deviations of the ink to each side. That is never less than this, in x-heights."""
SHAPE_WEIGHT = 7
CONTEXT = 6
"""The last features, which tell of the cuts and gaps at a run's ends and within it."""
SKIP, SKIP_INK = -1.0, -45.0
"""Log odds for leaving a piece out as dirt, and for each square x-height of its ink."""
SPACE = 0.42


@dataclass(frozen=True, eq=False)
class CandidateRuns:
    """The r runs of a page's p pieces that might be letters, sorted by their ends."""

    runs: np.ndarray
    features: np.ndarray
    """(r, d) float16."""
    boxes: np.ndarray
    """(r, 4) top, left, height and width in the source."""
    cores: np.ndarray
    """(r, 2) left and right within the x-height, in x-heights."""
    lines: np.ndarray
    """(r,)"""
    skips: np.ndarray
    """(p,) the log odds of leaving each piece out."""
    breaks: np.ndarray
    """(p + 1,) 1 before a word and 2 before a line."""

    @classmethod
    def of(cls, lattice: Lattice, shown: np.ndarray) -> "CandidateRuns":
        """For a page that is the box `shown` of its source."""
        pieces, runs = lattice.pieces, lattice.runs[np.lexsort(lattice.runs.T)]
        members, lines = _core_extents(pieces)[members_of(runs)], pieces.lines[runs[:, 0]]
        capped = np.minimum(pieces.sizes, 2 * pieces.ink.size)
        sizes = np.bincount(pieces.lines, capped) / np.bincount(pieces.lines).clip(1)
        cores = np.column_stack([members[..., 0].min(axis=1), members[..., 1].max(axis=1)]) / sizes[lines, None]
        cut = pieces.necks[:-1] + pieces.necks[1:] > 0
        skips = SKIP + SKIP_INK * np.diff(pieces.sums[:, 0]) / pieces.sizes**2 - 4 * cut
        breaks = (pieces.gaps > SPACE).astype(np.int64) + np.isinf(pieces.gaps)
        boxes = pieces.ink.to_source(pieces.boxes_of(runs), shown)
        return cls(runs, edge_features(pieces, runs).astype(np.float16), boxes, cores, lines, skips, breaks)

    def gaps_before(self, chosen: np.ndarray) -> np.ndarray:
        """(g,) the paper between each of the `chosen` runs (g,) and the one before it, in x-heights."""
        return self.cores[chosen, 0] - np.roll(self.cores[chosen, 1], 1)

    def rivals(self, chosen: np.ndarray) -> np.ndarray:
        """The other runs that hold no pieces but those of the `chosen` runs: they are no letters."""
        begun, ended = (np.bincount(side, minlength=len(self.breaks)) for side in self.runs[chosen].T)
        others = np.append(0, np.cumsum((begun - ended).cumsum() == 0))
        return np.setdiff1d(np.flatnonzero(others[self.runs[:, 0]] == others[self.runs[:, 1]]), chosen)


class Examples(NamedTuple):
    page: CandidateRuns
    runs: np.ndarray
    texts: list[str]
    """What each run reads as, from the left."""
    spaced: Sequence[bool] = ()
    """If they were typed, whether a space was typed before each."""


def edge_features(pieces: Pieces, runs: np.ndarray) -> np.ndarray:
    """(r, d) float32 for `runs` (r, 2). Shape is normalized by the moments of the ink, and size is given beside it."""
    ink, sizes = pieces.ink, pieces.sizes[runs[:, 0]]
    slants, columns, _ = _upright(pieces)
    down, across = ink.gradients[:, 0] - slants * ink.gradients[:, 1], ink.gradients[:, 1]
    angles = (np.arctan2(down, across) * (DIRECTIONS / 2 / np.pi) + DIRECTIONS / 2).clip(0, DIRECTIONS - 1e-3)
    strengths = 1 / (1 + HALF_STRENGTH**2 / (down**2 + across**2 + 1e-9))
    powers = (ink.darkness * each for each in (1, ink.rows, columns, ink.rows**2.0, columns**2))
    totals = (np.add.reduceat(each, pieces.starts[:-1], dtype=float).cumsum() for each in powers)
    sums = np.column_stack([np.append(0, each) for each in totals])
    sums, centres = sums[runs[:, 1]] - sums[runs[:, 0]], pieces.centres_of(runs)
    centres[:, 1] = sums[:, 2] / sums[:, 0]
    variances = (sums[:, 3:] / sums[:, :1] - centres[:, :2] ** 2).clip(0)
    deviations = np.sqrt(variances + (MIN_DEVIATION * sizes[:, None]) ** 2)
    frames = np.hstack([centres[:, :2], CELLS / 2 / SPREAD / deviations]).astype(np.float32)
    shapes = np.empty((len(runs), CELLS**2 * DIRECTIONS), np.float32)
    pixels = ink.rows.astype(np.float32), columns.astype(np.float32), np.float32(angles), np.float32(strengths)
    pool_edges(*pixels, pieces.starts[runs], frames, shapes)
    boxes = pieces.boxes_of(runs)
    levels = (boxes[:, ::2] - centres[:, :1] + centres[:, 2:]) / sizes[:, None]
    size = 2 * levels.clip(-2, 2), 2 * np.log(deviations / sizes[:, None]) + 2, 4 * pieces.slants[runs[:, 0]]
    inner = runs[:, :1] + np.arange(1, MAX_RUN)
    widest = np.where(inner < runs[:, 1:], pieces.gaps[inner.clip(0, len(pieces))], 0).max(axis=1)
    necks, gaps = np.sqrt(pieces.necks[runs]).clip(0, 0.7), pieces.gaps[runs].clip(-0.2, 0.3)
    context = 3 * necks, 2 * gaps, 5 * widest, widest > 0
    return np.column_stack([SHAPE_WEIGHT * (shapes - 0.04), *size, *context]).astype(np.float32)


def _upright(pieces: Pieces) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel (n,): the slant there, its column once that is taken out, and its depth in the line."""
    centres, owners = pieces.centres_of(pieces.singles), pieces.owners
    slants, depths = pieces.slants[owners], pieces.ink.rows - (centres[:, 0] - centres[:, 2])[owners]
    return slants, pieces.ink.columns + slants * depths, depths


def _core_extents(pieces: Pieces) -> np.ndarray:
    """(p, 2) the left and right of each piece within the x-height, where spaces are not hidden by overhangs."""
    owners, (_, columns, depths) = pieces.owners, _upright(pieces)
    core = (abs(depths) < 0.6 * pieces.sizes[owners]) & (pieces.ink.darkness > 0.4)
    core |= ~np.logical_or.reduceat(core, pieces.starts[:-1])[owners]
    left, right = (np.minimum.reduceat(np.where(core, way * columns, np.inf), pieces.starts[:-1]) for way in (1, -1))
    return np.column_stack([left, 1 - right])
