from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import compfeat_resources

SAMPLES = Path(compfeat_resources.__file__).parent / "samples"


@pytest.fixture(scope="session")
def crop():
    """A square of a sample picture."""

    def cut(file, top, left, side, mode="L"):
        with Image.open(SAMPLES / file) as picture:
            return np.asarray(picture.convert(mode))[top : top + side, left : left + side]

    return cut
