"""Thumbnails are packed a batch at a time, with the result of one at a time."""

import hashlib

import numpy as np
import pytest
from PIL import Image

from compfeat_core.images.loader import packer
from tests.images.pictures import all_pixels, load, photographs


@pytest.mark.parametrize("settings", [{}, {"invert": True}, {"as_is": True}, {"max_side": 50}])
def test_thumbnails_together_are_as_they_are_alone(tmp_path, monkeypatch, settings):
    colour = photographs(1)[0]
    gray = colour[..., 1]
    dim = 100 + gray // 8
    hot = dim.copy()
    hot[5::17, 3::19] = 255
    pictures = {
        "gray.png": gray,
        "upright.png": gray.T,
        "colour.png": colour,
        "lossy.jpg": colour,
        "deep.png": gray.astype(np.uint16) * 200,
        "dim.png": dim,
        "hot.png": hot,
        "bars.png": np.pad(gray, ((12, 12), (0, 0))),
        "two.png": (gray > 60) * np.uint8(255),
        "blank.png": gray * 0,
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "ended early.png").write_bytes((tmp_path / "gray.png").read_bytes()[:-8])
    together = load(tmp_path, **settings)
    monkeypatch.setattr(packer, "MAX_SMALL_SIDE", 0)
    alone = load(tmp_path, **settings)

    assert (all_pixels(together), together.skipped) == (all_pixels(alone), alone.skipped)
    assert np.array_equal(together.boxes, alone.boxes)
    assert np.array_equal(together.corrections, alone.corrections)
    corrected = {name for name, each in zip(together.names, together.corrections, strict=True) if each}
    assert corrected >= {"hot.png", "bars.png"} or "as_is" in settings
    assert together.hashes == tuple(hashlib.sha256((tmp_path / n).read_bytes()).hexdigest() for n in together.names)
