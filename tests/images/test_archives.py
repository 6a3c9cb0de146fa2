"""An archive is a folder."""

import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import tifffile

from compfeat_core.errors import CompfeatError
from compfeat_core.images import limits
from compfeat_core.images.moved_files import relink
from compfeat_core.runtime.job import Job
from tests.images.pictures import all_pixels, lines_up, load, picture, save, settings_of, told


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["b/10.png", "b/9.jpg", "a/été.png", "a/._x.png", "__MACOSX/a.png"]):
        save(picture(seed=seed), tmp_path / "photos" / name)
    tifffile.imwrite(tmp_path / "photos/b/pages.tif", np.stack([picture(seed=7), picture(seed=8)]))
    (tmp_path / "photos/notes.txt").write_text("no image")
    (tmp_path / "photos/a/empty.png").touch()
    return tmp_path / "photos"


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_it_loads_as_its_folder_does_and_can_be_moved(tmp_path, folder, format):
    file = shutil.make_archive(tmp_path / "set", format, folder)
    packed, plain = load(file), load(folder)
    assert (packed.names, packed.groups, packed.skipped) == (plain.names, plain.groups, plain.skipped)
    assert (all_pixels(packed), packed.units.tolist()) == (all_pixels(plain), [0, 1, 2, 3, 3])
    assert lines_up(packed, settings_of())
    shutil.move(file, folder / "renamed.zip")
    assert lines_up(relink(packed, folder, Job()), settings_of())
    assert load(folder).names == plain.names
    assert "renamed.zip" in told(load(folder))


def test_a_zipped_folder_is_no_group(tmp_path, folder):
    assert load(shutil.make_archive(tmp_path / "set", "zip", tmp_path, "photos")).group_names == ("a", "b")


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_arrays_in_an_archive(tmp_path, format):
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in/images.npy", [picture(seed=seed) for seed in range(2)])
    np.save(tmp_path / "in/labels.npy", ["p", "q"])
    corpus = load(shutil.make_archive(tmp_path / "set", format, tmp_path / "in"))
    assert (corpus.names, corpus.groups) == (("images.npy#1", "images.npy#2"), ("p", "q"))
    assert lines_up(corpus, settings_of())


def test_a_tar_is_known_by_its_content_and_gives_its_hard_links(tmp_path):
    (tmp_path / "BMW2.png").hardlink_to(save(picture(), tmp_path / "BMW1.png"))
    with tarfile.open(tmp_path / "cars.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for name in ("BMW1.png", "BMW2.png"):  # so that it begins as a BMP does
            archive.add(tmp_path / name, name)
    shutil.copy(tmp_path / "cars.tar", tmp_path / "cars")
    assert load(tmp_path / "cars.tar").names == load(tmp_path / "cars").names == ("BMW1.png", "BMW2.png")


@pytest.mark.parametrize(("name", "in_folder"), [("set.tar (1).gz", True), ("set.gz", False), ("download", False)])
def test_a_gzipped_tar_under_another_name(tmp_path, folder, name, in_folder):
    (tmp_path / "in").mkdir()
    file = shutil.move(shutil.make_archive(tmp_path / "set", "gztar", folder), tmp_path / "in" / name)
    assert all_pixels(load(file.parent if in_folder else file)) == all_pixels(load(folder))


def test_names_in_latin_1_make_no_further_folders(tmp_path, folder):
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding="latin-1") as archive:
        for name in ("pré", "prés", "thé"):
            archive.add(folder / "b/10.png", f"{name}/1.png")
    assert len(load(tmp_path / "a.tar").group_names) == 3


@pytest.mark.parametrize(
    ("name", "head"), [("a.7z", b"7z\xbc\xaf"), ("a.rar", b"Rar!\x1a"), ("a.tar.zst", b"(\xb5/\xfd")]
)
def test_other_archives_are_not_called_damaged(tmp_path, name, head):
    (tmp_path / name).write_bytes(head + bytes(99))
    with pytest.raises(CompfeatError, match="archives cannot be read: unpack it"):
        load(tmp_path)


def test_a_bomb_is_refused_and_an_inner_archive_is_not_opened(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.bmp", bytes(2_000_000))
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as archive:
        archive.write(tmp_path / "bomb.zip", "inner.zip")
    (tmp_path / "a.bmp").write_bytes(bytes(2_000_000))
    with tarfile.open(tmp_path / "bomb.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a.bmp", "a.bmp")
    monkeypatch.setattr(limits, "FREE_BYTES", 1_000_000)
    for name, cause in [("bomb.zip", "200 times"), ("bomb.tgz", "200 times"), ("outer.zip", "within an archive")]:
        with pytest.raises(CompfeatError, match=cause):
            load(tmp_path / name)
