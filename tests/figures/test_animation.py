import io

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Animation, Picture, Sheet

SHADES = (0.0, 0.4, 0.8)
LAYOUT = Layout(width=41, dpi=60, titles=False)


def panes(frame):
    return (Picture("", np.full((8, 8), SHADES[frame])),)


def middle(image):
    return image.convert("L").getpixel((image.width // 2, image.height // 2)) / 255


def test_a_gif_and_a_film_have_every_frame_and_a_png_has_the_still(tmp_path):
    sheet = Sheet("Fading", "", panes(1), animation=Animation(3, panes, rate=10))
    for name in ("a.gif", "a.mp4", "a.png"):
        write_sheet(sheet, tmp_path / name, LAYOUT)
    with Image.open(tmp_path / "a.gif") as gif, av.open(tmp_path / "a.mp4") as film:
        assert [middle(frame) for frame in ImageSequence.Iterator(gif)] == pytest.approx(SHADES, abs=0.02)
        assert [middle(frame.to_image()) for frame in film.decode()] == pytest.approx(SHADES, abs=0.02)
        assert (gif.info["duration"], film.streams.video[0].average_rate) == (100, 10)
    with Image.open(tmp_path / "a.png") as still:
        assert middle(still) == pytest.approx(SHADES[1], abs=0.01)


def test_a_film_states_its_colours(tmp_path, monkeypatch):
    colour = (200, 60, 30)
    monkeypatch.setattr("compfeat_core.figures.files.png_bytes", lambda *_: png(colour))
    write_sheet(Sheet("Red", "", panes(1), animation=Animation(2, panes)), tmp_path / "a.mp4", LAYOUT)
    with av.open(tmp_path / "a.mp4") as film:
        frame, codec = next(film.decode()), film.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 13, 1)
        assert frame.to_ndarray(format="rgb24", src_colorspace="ITU709")[8, 8] == pytest.approx(colour, abs=3)


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (16, 16), colour).save(file, "PNG")
    return file.getvalue()


def test_a_still_is_no_film(tmp_path):
    with pytest.raises(CompfeatError, match="does not move"):
        write_sheet(Sheet("Still", "", panes(0)), tmp_path / "a.gif", LAYOUT)
    assert not list(tmp_path.iterdir())
