"""Going back to the files: reading, previewing, relinking and writing."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from compfeat_core import learn
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.export import write_binarized
from compfeat_core.images.moved_files import SourceReport, check_sources, relink
from compfeat_core.images.originals import preview, read_gray, read_log_gray, read_original
from compfeat_core.images.runs import new_run
from compfeat_core.runtime.job import Job
from tests.images.pictures import by_median, load, picture, save, settings_of

JOB = Job(threads=1)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("changes", [{}, {"max_side": 31, "crop": 0.2, "invert": True}])
def test_gray_and_preview_are_what_was_loaded(tmp_path, suffix, changes):
    corpus, settings = load(save(picture(200, 300), tmp_path / f"a.{suffix}"), **changes), settings_of(**changes)
    gray = read_gray(corpus, 0, settings)
    assert gray.dtype == np.float32
    assert np.array_equal(by_median(gray), corpus.pixels(0))
    original, pixels, _ = preview(corpus, 0, settings)
    assert np.array_equal(pixels, corpus.pixels(0))
    assert np.array_equal(original, read_original(corpus, 0, settings))


def test_the_original_covers_the_same_region_in_colour(tmp_path):
    colours = np.dstack([picture(100, 200, seed) for seed in range(3)])
    corpus = load(save(colours, tmp_path / "a.png"), crop=0.1, max_side=40)
    assert np.array_equal(read_original(corpus, 0, settings_of()), colours[10:-10, 20:-20])
    assert read_original(corpus, 0, settings_of(), max_side=80).shape == (40, 80, 3)


def test_only_a_linear_source_gets_a_logarithm(tmp_path):
    exponent = picture() / 255
    save((100 * 500**exponent).astype(np.uint16), tmp_path / "a.png")
    save(picture().astype(np.uint16) * 257, tmp_path / "b.png")
    corpus = load(tmp_path)
    assert np.allclose(read_log_gray(corpus, 0, settings_of()), exponent, atol=0.01)
    assert np.allclose(read_log_gray(corpus, 1, settings_of()), exponent)
    assert np.median(read_original(corpus, 0, settings_of())) > 50


def test_gone_and_changed_sources_are_reported_and_relinked(tmp_path):
    for seed, name in enumerate("abc"):
        save(picture(seed=seed), tmp_path / "old" / f"{name}.png")
    corpus = load(tmp_path / "old")
    before = [read_gray(corpus, image, settings_of()) for image in range(3)]
    (tmp_path / "new").mkdir()
    (tmp_path / "old/a.png").rename(tmp_path / "new/renamed")
    shutil.copy(tmp_path / "old/b.png", tmp_path / "new/b.png")
    shutil.copy(tmp_path / "old/b.png", tmp_path / "new/a copy of b.png")
    save(picture(seed=9), tmp_path / "old/b.png")

    assert check_sources(corpus, JOB) == SourceReport(missing=("a.png",), changed=("b.png",))
    for image, cause in enumerate(["is gone", "has changed"]):
        with pytest.raises(CompfeatError, match=cause):
            read_gray(corpus, image, settings_of())
    found = relink(corpus, tmp_path / "new", JOB)
    assert found.paths == tuple(str(tmp_path / file) for file in ("new/renamed", "new/b.png", "old/c.png"))
    assert check_sources(found, JOB) == SourceReport((), ())
    assert all(np.array_equal(read_gray(found, image, settings_of()), before[image]) for image in range(3))


def test_an_array_has_no_source():
    corpus = Corpus.from_arrays([by_median(picture())])
    assert check_sources(corpus, JOB) == SourceReport((), ())
    with pytest.raises(CompfeatError, match="not loaded from a file"):
        read_gray(corpus, 0, settings_of())


def test_gray_pixels_are_read_once_and_shared_read_only(tmp_path):
    corpus = load(save(picture(), tmp_path / "a.png"))
    gray = read_gray(corpus, 0, settings_of())
    assert read_gray(corpus, 0, settings_of()) is gray
    assert not gray.flags.writeable


@pytest.mark.parametrize("levels", [2, 3])
def test_written_files_neither_collide_nor_overwrite_a_source(tmp_path, levels):
    for seed, name in enumerate(["a.png", "A.bmp", "b-1.gif", "c.bmp", "c.png/d.bmp"]):
        save(picture(seed=seed), tmp_path / name)
    tifffile.imwrite(tmp_path / "b.tif", np.stack([picture(), 255 - picture()]))
    run = learn(tmp_path, "images", gray_levels=levels)
    corpus, files = run.corpus, write_binarized(run, tmp_path, JOB)
    assert len({file.lower() for file in files}) == len(corpus) == 7
    assert check_sources(corpus, JOB) == SourceReport((), ())
    for image, file in enumerate(files):
        with Image.open(tmp_path / file) as written:
            assert np.array_equal(written.convert("L"), np.rint(corpus.shades(image) * 255))


def test_any_name_is_written_inside_the_folder(tmp_path):
    names = ("../up.png", "/root.png", "sample:natural/a?.jpg", "é" * 127, "")
    corpus = replace(Corpus.from_arrays([by_median(picture())] * len(names)), names=names)
    run = new_run("sample:natural").with_result("images", corpus)
    files = write_binarized(run, tmp_path / "out", JOB)
    assert set(tmp_path.rglob("*.png")) == {tmp_path / "out" / file for file in files}
    assert all((tmp_path / "out" / file).resolve().is_relative_to((tmp_path / "out").resolve()) for file in files)
    with pytest.raises(CompfeatError, match="a file is in the way"):
        write_binarized(run, tmp_path / "out" / files[0], JOB)
