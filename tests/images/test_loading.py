"""Which files are loaded, under which names, and what is said about the rest."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images import limits
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.runtime.job import Job
from tests.images.pictures import by_median, load, picture, save, settings_of

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow such files")


def fill(folder, *names):
    for seed, name in enumerate(names):
        save(picture(12, 16, seed), folder / name, format="PNG")
    return folder


def test_folders_are_searched_downward_in_natural_order(tmp_path):
    names = ("a.png", "a2.png", "A10.PNG", "b/9.png", "b/10.png", "c")
    corpus = load(fill(tmp_path, *names))
    assert corpus.names == names
    assert corpus.paths[3] == str(tmp_path / "b" / "9.png")
    assert corpus.hashes[3] == hashlib.sha256((tmp_path / "b/9.png").read_bytes()).hexdigest()


def test_names_are_relative_to_the_common_folder_and_a_file_loads_once(tmp_path):
    fill(tmp_path, "x/a.png", "xy/a.png")
    assert load(tmp_path / "x/a.png").names == ("a.png",)
    assert load(tmp_path / "xy", tmp_path / "x", tmp_path / "x/a.png").names == ("xy/a.png", "x/a.png")
    assert load(tmp_path / "x", "sample:natural/camera.png").names == ("a.png", "sample:natural/camera.png")


def test_litter_is_passed_over_and_unusable_images_are_listed(tmp_path):
    fill(tmp_path, "good.png", ".hidden.png", "._good.png", "Thumbs.db", "__MACOSX/a.png", ".git/a.png")
    for name, text in {"LICENSE": "BMW", "notes.txt": "P1 is first", "none.txt": "", "a.jpg": "", "b.tif": "x"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "c.psd").write_text("8BPS")
    save(np.full((9, 9), 7, np.uint8), tmp_path / "d.png")
    save(picture()[:2], tmp_path / "e.png")
    corpus = load(tmp_path)
    assert corpus.names == ("good.png",)
    expected = {"a.jpg": "empty", "b.tif": "damaged", "c.psd": "save it as", "d.png": "blank", "e.png": "too small"}
    assert [entry.name for entry in corpus.skipped] == list(expected)
    assert all(expected[entry.name] in entry.reason for entry in corpus.skipped)


@linux_only
def test_loops_pipes_and_broken_links(tmp_path):
    fill(tmp_path, "sub/a.png")
    (tmp_path / "sub/up").symlink_to(tmp_path)
    (tmp_path / "gone.png").symlink_to("nowhere")
    (tmp_path / "self.png").symlink_to("self.png")
    os.mkfifo(tmp_path / "pipe.png")
    corpus = load(tmp_path)
    assert corpus.names == ("sub/a.png",)
    assert [(entry.name, entry.reason[:10]) for entry in corpus.skipped] == [
        ("gone.png", "unreadable"),
        ("self.png", "unreadable"),
    ]


@linux_only
def test_names_are_unique_text_whatever_their_bytes(tmp_path):
    fill(tmp_path, os.fsdecode(b"\xfe.png"), os.fsdecode(b"\xff.png"), "a.tif#1", "=1+1 <b>$x$.png", "٣².png")
    tifffile.imwrite(tmp_path / "a.tif", np.stack([picture()] * 2))
    corpus = load(tmp_path)
    assert len({name.encode() for name in corpus.names}) == 7
    assert "=1+1 <b>$x$.png" in corpus.names


def test_images_and_pages_can_be_left_out(tmp_path):
    fill(tmp_path, "a.png", "b.png")
    tifffile.imwrite(tmp_path / "c.tif", np.stack([picture(seed=seed) for seed in range(6)]))
    corpus = load(tmp_path, exclude=("a.png", "c.tif#2"))
    assert corpus.names == ("b.png", "c.tif#1", "c.tif#3", "c.tif#4", "c.tif#5", "c.tif#6")
    assert (corpus.pages.tolist(), corpus.skipped) == ([0, 0, 2, 3, 4, 5], ())
    assert np.array_equal(corpus.pixels(5), by_median(picture(seed=5)))
    with pytest.raises(CompfeatError, match="left out"):
        load(tmp_path, exclude=("a.png", "b.png", "c.tif"))


def test_the_smallest_image_loads(tmp_path):
    pixels = np.arange(9, dtype=np.uint8).reshape(3, 3)
    assert np.array_equal(load(save(pixels, tmp_path / "a.png")).pixels(0), pixels > 4)


def test_with_nothing_usable_the_cause_is_named(tmp_path):
    for path, cause in [(tmp_path, "no images"), (tmp_path / "x", "does not exist"), ("sample:x", "sample:natural")]:
        with pytest.raises(CompfeatError, match=cause):
            load(path)
    for name in "ab":
        save(np.zeros((9, 9), np.uint8), tmp_path / f"{name}.png")
        with pytest.raises(CompfeatError, match=r"a\.png.*blank"):
            load(tmp_path)
    with pytest.raises(CompfeatError, match=r"too small.*once reduced"):
        load(save(picture(4, 900), tmp_path / "thin.png"))


def test_too_many_images_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 2)
    with pytest.raises(CompfeatError, match="more than 2 images"):
        load(fill(tmp_path, "a.png", "b.png", "c.png"))


def test_threads_change_nothing_progress_is_true_and_cancelling_stops(tmp_path):
    fill(tmp_path, *(f"{number}.png" for number in range(300)))
    tifffile.imwrite(tmp_path / "5.tif", np.stack([picture(seed=seed) for seed in range(10)]))
    reports = []
    many = load_corpus([str(tmp_path)], settings_of(), Job(threads=3, on_progress=reports.append))
    one = load(tmp_path)
    assert many.names == one.names
    assert [shard.tobytes() for shard in many.shards] == [shard.tobytes() for shard in one.shards]
    assert np.array_equal(one.pixels(309), by_median(picture(12, 16, 299)))
    assert [report.done for report in reports] == sorted(report.done for report in reports)
    assert (reports[-1].done, reports[-1].total) == (310, 310)

    job = Job(on_progress=lambda report: report.done and job.cancel())
    with pytest.raises(Cancelled):
        load_corpus([str(tmp_path)], settings_of(), job)


def test_photographs_load_without_the_heavy_libraries():
    script = (
        "import sys; from compfeat_core.images.loader.load import *; "
        "load_corpus(['sample:natural'], ImageSettings(), Job()); "
        "print({'scipy', 'skimage', 'numba', 'tifffile', 'pypdfium2', 'pi_heif', 'av', 'h5py'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
