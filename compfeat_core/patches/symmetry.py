"""Turning, mirroring and polarity: the poses that they allow, and what a pose does to a patch."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from compfeat_core.patches.codes import PatchFormat


class Pose(NamedTuple):
    """Mirrored left to right, then turned anticlockwise by right angles; and with dark and light swapped."""

    inverted: bool
    mirrored: bool
    turns: int

    def pictures(self, pictures: np.ndarray, white: float = 1) -> np.ndarray:
        """Of pictures (n, height, width)."""
        moved = np.rot90(pictures[:, :, ::-1] if self.mirrored else pictures, self.turns, axes=(1, 2))
        return white - moved if self.inverted else moved

    def places(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where these places go, about the origin."""
        columns = -columns if self.mirrored else columns
        for _ in range(self.turns):
            rows, columns = -columns, rows
        return rows, columns

    def codes(self, format: PatchFormat, codes: np.ndarray) -> np.ndarray:
        """(n,) the codes that patches of `codes` (n,) have in this pose."""
        digits = format.digits(codes).reshape(-1, format.side, format.side)
        return self.pictures(digits, format.gray_levels - 1).reshape(-1, format.area) @ format.place_values


def poses_of(symmetry: Sequence[str]) -> list[Pose]:
    """The group that these symmetries make. The first pose changes nothing."""
    inverted, mirrored = ([False, True] if name in symmetry else [False] for name in ("polarity", "mirror"))
    return [Pose(*pose) for pose in product(inverted, mirrored, range(4 if "turn" in symmetry else 1))]


@lru_cache(maxsize=2)
def posed_codes(format: PatchFormat, symmetry: tuple[str, ...]) -> np.ndarray:
    """(poses, codes): what each code becomes."""
    return np.array([pose.codes(format, np.arange(format.count)) for pose in poses_of(symmetry)])


def average_over_poses(counts: np.ndarray, posed: np.ndarray) -> np.ndarray:
    """Each count becomes the mean over its poses (poses, n). Sorting first gives a family exactly one value."""
    return np.sort(counts[posed], axis=0).mean(axis=0)
