import shutil

import numpy as np
from PIL import Image

from compfeat_core import detect, load
from tests.making import blobs


def test_without_its_images_an_experiment_opens_overlays_and_searches_further(compfeat, images, saved, tmp_path):
    before, deeper = (compfeat("run", images, "--levels", levels, "--json").data for levels in (3, 4))
    corners = detect(load(saved).run, "2:1", 1).corners
    shutil.rmtree(images)

    shown = compfeat("show", saved, "--json")
    assert shown.data == before
    assert "6 of the 6 images of images cannot be found" in shown.err
    assert len(corners) and np.array_equal(detect(load(saved).run, "2:1", 1).corners, corners)
    assert compfeat("export", saved, "overlay", "--out", tmp_path / "overlay.png", "--dpi", 100).status == 0
    assert len(compfeat("binarize", saved, "--out", tmp_path / "binary", "--json").data["images"]) == 6
    assert compfeat("run", saved, "--levels", 4, "--json").data == deeper
    assert ".png" in compfeat("gray", "ica", saved).refusal
    assert str(images) in compfeat("run", saved, "--invert").refusal


def test_moved_and_renamed_images_are_relinked_by_content(compfeat, images, saved, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = images.rename(tmp_path / "elsewhere" / "pictures")
    (moved / "5.png").rename(moved / "renamed.png")
    assert compfeat("relink", saved, tmp_path / "elsewhere").status == 0
    run = load(saved).run
    assert (run.paths, run.corpus.paths[5]) == ((str(moved),), str(moved / "renamed.png"))
    assert run.plan() == []
    assert "compfeat:" not in compfeat("show", saved).err
    assert len(compfeat("run", saved, "--invert", "--json").data["images"]) == 6


def test_a_changed_image_is_reported_and_read_afresh_by_run(compfeat, images, saved):
    before = compfeat("show", saved, "--json").data
    Image.fromarray(blobs(99)).save(images / "2.png")
    shown, again = (compfeat(command, saved, "--json") for command in ("show", "run"))
    assert all("1 of the 6 images of images changed after loading: 2.png" in each.err for each in (shown, again))
    assert shown.data == before
    assert again.data == compfeat("run", images, "--levels", 3, "--json").data != before


def test_an_experiment_moves_together_with_its_images(compfeat, images, saved, tmp_path):
    (tmp_path / "copy").mkdir()
    images.rename(tmp_path / "copy" / images.name)
    ended = compfeat("run", saved.rename(tmp_path / "copy" / saved.name))
    assert ended.status == 0 and "compfeat:" not in ended.err


def test_the_folder_that_holds_both_can_be_renamed(compfeat, images, tmp_path):
    assert compfeat("run", images, "--levels", 2, "--out", images / "inside.compfeat").status == 0
    ended = compfeat("run", images.rename(tmp_path / "renamed") / "inside.compfeat")
    assert ended.status == 0 and "compfeat:" not in ended.err


def test_relinking_chosen_files_does_not_bring_in_the_rest_of_their_folder(compfeat, images, tmp_path):
    chosen = tmp_path / "chosen.compfeat"
    assert compfeat("run", images / "0.png", images / "3.png", "--levels", 2, "--out", chosen).status == 0
    moved = images.rename(tmp_path / "moved")
    assert compfeat("relink", chosen, moved).status == 0
    assert [each["name"] for each in compfeat("run", chosen, "--json").data["images"]] == ["0.png", "3.png"]
