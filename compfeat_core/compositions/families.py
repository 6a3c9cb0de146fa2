"""Under a symmetry, the compositions that turn into each other are a family, which is counted and ranked as one.

A level holds every member, since any of them may be a part. Its first ranks are the families' heads.
"""

from dataclasses import replace

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.hierarchy import Alphabet, Level
from compfeat_core.patches.symmetry import Pose, poses_of


def apply_pose(cells: np.ndarray, pose: Pose, alphabet: Alphabet) -> np.ndarray:
    """Cells (n, order, 3) in a pose, sorted and pushed into the corner. A state past the last is the background."""
    pictures = alphabet.pictures
    becomes = (pose.pictures(pictures)[:, None] == pictures).all(axis=(2, 3)).argmax(axis=1)
    rows, columns = (each - each.min(axis=1, keepdims=True) for each in pose.places(cells[..., 0], cells[..., 1]))
    moved = np.stack([rows, columns, np.append(becomes, len(pictures))[cells[..., 2]]], axis=2)
    return np.take_along_axis(moved, np.lexsort([columns, rows])[..., None], axis=1).astype(np.int32)


def members(cells: np.ndarray, alphabet: Alphabet) -> list[np.ndarray]:
    """The distinct poses of cells (order, 3), themselves first."""
    return members_of_each(cells[None], alphabet)[0]


def members_of_each(cells: np.ndarray, alphabet: Alphabet) -> list[list[np.ndarray]]:
    """`members`, for cells (n, order, 3)."""
    poses = [cells.astype(np.int32), *(apply_pose(cells, pose, alphabet) for pose in poses_of(alphabet.symmetry)[1:])]
    return [list({each.tobytes(): each for each in family}.values()) for family in zip(*poses, strict=True)]


def heads(cells: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """For cells (n, order, 3), those of the member of each one's family whose cells sort first."""
    least = cells.astype(np.int32)
    every = np.arange(len(cells))
    for pose in poses_of(alphabet.symmetry)[1:]:
        other = apply_pose(cells, pose, alphabet)
        difference = (other - least).reshape(len(cells), 3 * cells.shape[1])
        earlier = difference[every, (difference != 0).argmax(axis=1)] < 0
        least[earlier] = other[earlier]
    return least


def family_of(cells: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """(n,) each one's head among cells (n, order, 3), which hold whole families."""
    least = heads(cells, alphabet).reshape(len(cells), 3 * cells.shape[1])
    firsts = kernels.candidates.first_equal_rows(least)
    own = np.flatnonzero((least == cells.reshape(least.shape)).all(axis=1))
    head = np.empty(len(cells), np.int64)
    head[firsts[own]] = own
    return head[firsts]


def sum_by_family(values: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Each of values (..., n) becomes the sum over its family (n,)."""
    sums = np.zeros_like(values)
    np.add.at(sums.T, family, values.T)
    return sums[..., family]


def group_by_family(level: Level) -> tuple[Level, np.ndarray]:
    """The level with each head followed by its members, so that better always means earlier; and their ranks (n,)."""
    ranks = np.argsort(level.heads, kind="stable")
    return replace(level.take(ranks), family=None), ranks
