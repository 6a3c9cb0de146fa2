"""What a run holds in place of paths, when its images were handed over in Python."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class ImageArray:
    array: np.ndarray
    axes: str
    """A letter for each axis; empty if they are left to the settings; "jpeg" for the bytes of such a file."""
    hash: str
