"""Arrays in Python, and every new source through a saved experiment and the command line."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.images.originals import read_original
from compfeat_core.runtime.files import EXPORT_MARK
from tests.images.films import shots, write_film
from tests.images.pictures import all_pixels, cut, lines_up, load, photographs, save

COLOUR = photographs(6)
GRAY = COLOUR[..., 1]
MIXED = [GRAY[0], GRAY[1], COLOUR[2, :30], GRAY[3, :, :20] / 255]


@pytest.mark.parametrize(
    ("images", "truth"),
    [
        (GRAY[0], GRAY[:1]),
        (COLOUR[0], COLOUR[:1]),
        (GRAY, GRAY),
        (COLOUR.transpose(0, 3, 1, 2) * 1.0, COLOUR),
        (MIXED, MIXED),
        ([GRAY[:2], GRAY[2:3]], GRAY[:3]),
        (Image.fromarray(COLOUR[0]), COLOUR[:1]),
        (map(Image.fromarray, GRAY), GRAY),
    ],
)
def test_learning_from_arrays(images, truth):
    corpus = compfeat.learn(images, "images").corpus
    assert (all_pixels(corpus), corpus.names[-1]) == (cut(truth), f"image {len(truth)}")


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.png", "P"), ("a.png", "RGBA"), ("a.png", "I;16"), ("a.tif", "CMYK")]
)
def test_a_pillow_image_gives_what_its_file_gives(tmp_path, name, mode):
    image = Image.fromarray(GRAY[0].astype("u2") * 99) if mode == "I;16" else Image.fromarray(COLOUR[0]).convert(mode)
    image.getexif()[274] = 6
    image.save(tmp_path / name, exif=image.getexif().tobytes())
    with (tmp_path / name).open("rb") as file:
        run = compfeat.learn([Image.open(file)], "images", max_side=20)
    assert all_pixels(run.corpus) == all_pixels(load(tmp_path, max_side=20))


@pytest.mark.parametrize("images", [np.arange(9), GRAY * 1j, [GRAY[0], "sample:natural"], [[1, 2], [3, 4]], 7, []])
def test_what_is_no_image_is_refused(images):
    with pytest.raises(compfeat.CompfeatError):
        compfeat.learn(images, "images")


def test_a_run_on_arrays_is_whole_after_saving(tmp_path, capsys):
    images = COLOUR.copy()
    run = compfeat.learn(images, levels=2, patches="thesis", groups=np.array([1.0, 1, 2, 2, 1, 1]))
    images[:] = 0
    compfeat.save(run, tmp_path / "a.compfeat")
    opened = compfeat.load(tmp_path / "a.compfeat").run
    assert compfeat.summary(opened) == compfeat.summary(run)
    assert np.array_equal(read_original(opened.corpus, 4, opened.image_settings), COLOUR[4])
    smaller = opened.changed(max_side=32).compute("images").corpus
    assert (smaller.shapes[0].tolist(), smaller.groups) == ([24, 32], tuple("112211"))
    assert compfeat.apply(opened, GRAY[:2]).corpus.groups == ("images", "images")
    assert main(["run", str(tmp_path / "a.compfeat"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["levels"] == compfeat.summary(run)["levels"]


@pytest.mark.parametrize("name", ["a.npy", "a.mkv", "a.zip"])
def test_sources_and_their_table_survive_moving_and_relinking(tmp_path, name):
    data = tmp_path / "old/data"
    save(GRAY[0], tmp_path / "pictures/a.png")
    data.mkdir(parents=True)
    np.save(data / "a.npy", GRAY)
    write_film(data / "a.mkv", shots(4))
    shutil.make_archive(data / "a", "zip", tmp_path / "pictures")
    (data / "g.csv").write_text("image,group\na,mine")
    compfeat.save(compfeat.learn(data / name, "images", groups=data / "g.csv"), tmp_path / "old/a.compfeat")
    (tmp_path / "old").rename(tmp_path / "new")
    moved = compfeat.load(tmp_path / "new/a.compfeat").run
    assert lines_up(moved.corpus, moved.image_settings)
    assert moved.changed(invert=True).compute("images").corpus.group_names == ("mine",)
    (tmp_path / "new/data").rename(tmp_path / "elsewhere")
    found = compfeat.relink(moved, tmp_path / "elsewhere")
    assert found.status("images") == "done" and lines_up(found.corpus, found.image_settings)
    assert found.changed(invert=True).compute("images").corpus.group_names == ("mine",)


def test_the_split_keeps_copies_and_shots_together(tmp_path):
    for number, image in enumerate([*GRAY, *GRAY]):
        save(image, tmp_path / f"{number}.png")
    write_film(tmp_path / "a.mkv", shots(8, 8, 8))
    for seed in range(4):
        heard = []
        run = compfeat.learn(tmp_path, "split", holdout=0.4, seed=seed, job=compfeat.Job(on_warning=heard.append))
        assert run.split.held_out[:6].tolist() == run.split.held_out[6:].tolist() and run.split.held_out.sum() == 4
        assert "Duplicates" in heard[-1]
        held_out = compfeat.learn(tmp_path / "a.mkv", "split", holdout=0.4, seed=seed).split.held_out
        assert sorted(held_out.reshape(3, 8).sum(axis=1)) == [0, 0, 8]


def test_the_command_line_tells_groups_and_corrections_once(tmp_path, capsys):
    save(np.pad(GRAY[0], 20), tmp_path / "in/x/a.png")
    save(GRAY[1], tmp_path / "in/y/b.png")
    command = ["binarize", str(tmp_path / "in"), "--json", "--out", str(tmp_path / "out")]
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert [(each["group"], each.get("corrections")) for each in json.loads(out)["images"]] == [
        ("x", ["trimmed"]),
        ("y", None),
    ]
    assert err.count("border") == 1
    assert main([*command, "--as-is"]) == 0
    assert "border" not in capsys.readouterr().err


def test_our_own_figures_are_not_learned_from(tmp_path):
    from PIL.PngImagePlugin import PngInfo

    (info := PngInfo()).add_text("Software", EXPORT_MARK)
    save(GRAY[0], tmp_path / "a.png")
    figures = [save(GRAY[1], tmp_path / "b.png", pnginfo=info), save(GRAY[2], tmp_path / "c.pdf", creator=EXPORT_MARK)]
    assert [each.reason for each in load(tmp_path).skipped] == ["it is a figure that Compfeat exported"] * 2
    assert len(load(*figures)) == 2


def test_an_experiment_saved_without_groups_gets_those_of_its_paths(tmp_path):
    for number, name in enumerate(["x/deep/a.png", "x/b.png", "y/a.png"]):
        save(GRAY[number], tmp_path / "in" / name)
    for paths in ([tmp_path / "in"], [tmp_path / "in/y", tmp_path / "in/x/deep", "sample:natural/camera.png"]):
        run = compfeat.learn(paths, "images")
        compfeat.save(run.with_result("images", replace(run.corpus, groups=())), tmp_path / "a.compfeat")
        assert compfeat.load(tmp_path / "a.compfeat").run.corpus.groups == run.corpus.groups
