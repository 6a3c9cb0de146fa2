"""Loading leaves the process and the terminal as they were, and an index means one image throughout."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from tests.images.pictures import by_median, load, picture, save


def test_a_negative_index_counts_from_the_end():
    images = np.random.default_rng(0).integers(0, 2, (300, 5, 9))
    corpus = Corpus.from_arrays(list(images))
    for index in (-1, -44, -100, np.int64(-257), -300):
        assert np.array_equal(corpus.pixels(index), images[index])
        assert np.array_equal(corpus.shades(index), images[index])
        assert np.array_equal(corpus.subset([index]).pixels(0), images[index])
    assert corpus.subset(np.arange(300) == 7).names == ("image 8",)
    for index in (300, -301, 1.5, "1"):
        with pytest.raises(CompfeatError, match="from 0 to 299"):
            corpus.pixels(index)


def test_pillow_keeps_its_size_guard():
    script = (
        "from PIL import Image; guard = Image.MAX_IMAGE_PIXELS; from compfeat_core.images.loader.load import *; "
        "load_corpus(['sample:natural/china.jpg'], ImageSettings(), Job()); assert Image.MAX_IMAGE_PIXELS == guard"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.jpg", "a.gif", "a.bmp", "a.webp", "a.png", "a.tif"])
def test_an_image_past_that_guard_still_loads(tmp_path, monkeypatch, name):
    save(
        by_median(picture().repeat(20, 0).repeat(24, 1)),
        tmp_path / name,
        **{"compression": "group4"} if name == "a.tif" else {},
    )
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 600_000)
    assert len(load(tmp_path)) == 1


@pytest.mark.parametrize(
    ("mode", "coding"), [("1", "group3"), ("1", "group4"), ("1", "tiff_ccitt"), ("YCbCr", "jpeg"), ("LAB", "tiff_lzw")]
)
def test_a_damaged_tiff_prints_nothing(tmp_path, capfd, mode, coding):
    file = tmp_path / "a.tif"
    Image.fromarray(picture()).convert(mode).save(file, compression=coding)
    data = file.read_bytes()
    file.write_bytes(data[:30] + b"\1\0\0\0\2\0\0\0\7\0" + data[40:])
    save(picture(), tmp_path / "good.png")
    corpus = load(tmp_path)
    assert len(corpus) + len(corpus.skipped) == 2
    assert capfd.readouterr() == ("", "")


def test_heic_without_its_library_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    save(picture(), tmp_path / "good.png")
    assert "pi-heif" in load(tmp_path).skipped[0].reason
