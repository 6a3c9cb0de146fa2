"""What the classifier sees of a run of ink: its graded edges by direction and place, its size, and its cuts."""

import numpy as np

from compfeat_core.tasks.read.page.pieces import Pieces
from compfeat_core.tasks.read.text.kernels import CELLS, DIRECTIONS, pool_edges

HALF_STRENGTH = 0.25
"""The gradient at which an edge is at half its full strength, so that faint hairlines count as much as stems."""
SPREAD, MIN_DEVIATION = 1.9, 0.13
"""The cells cover so many standard deviations of the ink to each side. That is never less than this, in x-heights."""
SHAPE_WEIGHT = 7
CONTEXT = 6
"""The last features, which tell of the cuts and gaps at a run's ends and within it."""


def edge_features(pieces: Pieces, runs: np.ndarray) -> np.ndarray:
    """(r, d) float32 for `runs` (r, 2). Shape is normalized by the moments of the ink, and size is given beside it."""
    ink, sizes = pieces.ink, pieces.sizes[runs[:, 0]]
    slants, columns = upright_columns(pieces)
    down, across = ink.gradients[:, 0] - slants * ink.gradients[:, 1], ink.gradients[:, 1]
    angles = (np.arctan2(down, across) * (DIRECTIONS / 2 / np.pi) + DIRECTIONS / 2).clip(0, DIRECTIONS - 1e-3)
    strengths = 1 / (1 + HALF_STRENGTH**2 / (down**2 + across**2 + 1e-9))
    powers = (ink.darkness * each for each in (1, ink.rows, columns, ink.rows**2.0, columns**2))
    sums = np.column_stack(
        [np.append(0, np.add.reduceat(each, pieces.starts[:-1], dtype=float).cumsum()) for each in powers]
    )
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
    size = [
        2 * levels.clip(-2, 2),
        2 * np.log(deviations / sizes[:, None]) + 2,
        4 * pieces.slants[runs[:, 0]],
    ]
    inner = runs[:, :1] + 1 + np.arange(8)
    widest = np.where(inner < runs[:, 1:], pieces.gaps[inner.clip(0, len(pieces))], 0).max(axis=1)
    context = [
        3 * np.sqrt(pieces.necks[runs]).clip(0, 0.7),
        2 * pieces.gaps[runs].clip(-0.2, 0.3),
        5 * widest,
        widest > 0,
    ]
    return np.column_stack([SHAPE_WEIGHT * (shapes - 0.04), *size, *context]).astype(np.float32)


def as_capitals(features: np.ndarray, descends: bool) -> np.ndarray:
    """The `features` (n, d) of small letters, such as o or p, as they would be for capitals of the same shape."""
    change = np.zeros(features.shape[1], np.float32)
    change[CELLS**2 * DIRECTIONS :][:4] = (-0.95, -0.95, 0, 0.1) if descends else (-0.95, 0, 0.75, 0.75)
    return features + change


def upright_columns(pieces: Pieces) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel (n,): the slant there, and its column once that is taken out."""
    centres, counts = pieces.centres_of(np.arange(len(pieces))[:, None] + (0, 1)), np.diff(pieces.starts)
    slants = pieces.slants.repeat(counts)
    return slants, pieces.ink.columns + slants * (pieces.ink.rows - (centres[:, 0] - centres[:, 2]).repeat(counts))


def core_extents(pieces: Pieces) -> np.ndarray:
    """(p, 2) the left and right of each piece within the x-height, where spaces are not hidden by overhangs."""
    owners, ink = np.arange(len(pieces)).repeat(np.diff(pieces.starts)), pieces.ink
    centres = pieces.centres_of(np.arange(len(pieces))[:, None] + (0, 1))
    core = (abs(ink.rows - (centres[:, 0] - centres[:, 2])[owners]) < 0.6 * pieces.sizes[owners]) & (ink.darkness > 0.4)
    core |= ~np.logical_or.reduceat(core, pieces.starts[:-1])[owners]
    columns = upright_columns(pieces)[1]
    left, right = (np.minimum.reduceat(np.where(core, way * columns, np.inf), pieces.starts[:-1]) for way in (1, -1))
    return np.column_stack([left, 1 - right])
