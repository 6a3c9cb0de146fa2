"""No command costs the user a file, or passes an old result off as new."""

import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

import compfeat_core
from compfeat_core import CompfeatError, Job, load, save
from compfeat_core.compositions import stage
from tests.cli.test_process import interrupt_at, posix  # noqa: F401
from tests.making import blob_folder

QUICK = ("--levels", 2)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["thesis.docx", "arrays.npz", "renamed.compfeat"])
def test_a_zip_that_is_no_experiment_is_replaced_only_by_force(compfeat, images, saved, tmp_path, name):
    with zipfile.ZipFile(out := tmp_path / name, "w") as archive:
        archive.writestr("word/document.xml", "Four years of work")
    before = contents(tmp_path)
    assert "--force" in compfeat("run", images, *QUICK, "--out", out).refusal
    assert "--force" in compfeat("apply", saved, images, "--out", out).refusal
    with pytest.raises(CompfeatError, match="not an experiment"):
        save(load(saved), out)
    assert contents(tmp_path) == before
    assert compfeat("run", images, *QUICK, "--out", out, "--force").status == 0
    assert load(out).run.hierarchy.orders == [1, 2]


def test_scripts_may_write_over_empty_files_and_their_own_output(compfeat, images, saved, tmp_path):
    lines = {
        "temporary": ("run", images, *QUICK),
        "figure.png": ("export", saved, "level-2", "--dpi", 50),
        "images/figure.png": ("export", saved, "level-2", "--dpi", 50),
        "images/figure.pdf": ("export", saved, "representatives"),
    }
    for name, line in lines.items():
        (tmp_path / name).touch()
        assert [compfeat(*line, "--out", tmp_path / name).status for _ in range(2)] == [0, 0]
    for flags in ([], ["--invert"], ["--gray-levels", 3], []):
        assert compfeat("binarize", images / "0.png", *flags, "--out", tmp_path / "binary").status == 0
    assert [path.name for path in (tmp_path / "binary").iterdir()] == ["0.png"]


def test_no_source_is_replaced_whether_loaded_left_out_or_new(compfeat, images, tmp_path):
    saved = tmp_path / "saved.compfeat"
    assert compfeat("run", images, *QUICK, "--exclude", "1.png", "--out", saved).status == 0
    blob_folder(images / "later", [7])
    before = contents(tmp_path)
    for name in ("0.png", "1.png", "later/0.png", "later/../2.png"):
        assert "source images" in compfeat("export", saved, "level-2", "--out", images / name).refusal
        with pytest.raises(CompfeatError, match="source images"):
            save(load(saved), images / name)
    assert contents(tmp_path) == before
    assert compfeat("export", saved, "level-2", "--dpi", 50, "--out", images / "0.png", "--force").status == 0
    assert contents(tmp_path) != before


def test_binarizing_replaces_no_other_picture_and_then_writes_nothing(compfeat, images, tmp_path):
    others = blob_folder(tmp_path / "others", range(10, 16))
    for number in range(5):
        (others / f"{number}.png").unlink()
    Image.fromarray(np.eye(20, dtype=bool)).save(images / "bilevel.png")
    Image.fromarray(np.eye(30, dtype=np.uint8) * 200).save(images / "bilevel.bmp")
    before = contents(tmp_path)
    assert "5.png is not a binarized image" in compfeat("binarize", images, "--out", others).refusal
    assert "bilevel.png" in compfeat("binarize", images, "--exclude", "bilevel.png", "--out", images).refusal
    assert contents(tmp_path) == before
    assert compfeat("binarize", images, "--out", others, "--force").status == 0
    assert Image.open(others / "5.png").mode == "1"


def test_a_reader_that_leaves_early_costs_nothing(images, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "compfeat_app", "run", images, "--levels", "2", "--out", tmp_path / "a.compfeat"]
    status = subprocess.call(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert status == 0 and load(tmp_path / "a.compfeat").run.status("levels") == "done"


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_end_is_ctrl_c(compfeat, images, tmp_path, monkeypatch, name):
    number, report = getattr(signal, name), Job.report
    before = signal.signal(number, signal.SIG_DFL)  # the tests may be running under nohup

    def ending(job, task, *amounts):
        if task in ("Counting level 3", "Saving"):
            signal.raise_signal(number)
        report(job, task, *amounts)

    monkeypatch.setattr(Job, "report", ending)
    status = compfeat("run", images, "--out", tmp_path / "a.compfeat").status
    assert (status, signal.signal(number, before)) == (130, signal.SIG_DFL)
    assert load(tmp_path / "a.compfeat").run.hierarchy.orders == [1, 2]


def test_an_interrupted_run_is_kept_beside_an_earlier_file(compfeat, images, saved, interrupt_at):  # noqa: F811
    before = saved.read_bytes()
    interrupt_at("Counting level 3")
    for name in ("saved (unfinished)", "saved (unfinished 2)"):
        ended = compfeat("run", images, "--out", saved)
        assert ended.status == 130 and name in ended.err
        assert load(saved.with_stem(name)).run.hierarchy.orders == [1, 2]
    assert saved.read_bytes() == before


def test_two_writers_keep_both_their_runs(compfeat, images, saved, monkeypatch):
    rescore = stage.rescore

    def meanwhile(*arguments):
        save([load(saved).run, compfeat_core.learn(images / "0.png", "images")], saved)
        return rescore(*arguments)

    monkeypatch.setattr(stage, "rescore", meanwhile)
    ended = compfeat("apply", saved, images, "--out", saved)
    assert ended.status == 0 and "changed by another program" in ended.err
    assert [load(path).runs[1].name for path in (saved, saved.with_stem("saved (2)"))] == ["0.png", "images on images"]


@pytest.mark.parametrize("command", [("run", *QUICK), ("vocabulary", "--vocabulary-rounds", 1)])
def test_the_only_copies_of_images_are_not_saved_over(compfeat, images, saved, command):
    for number in range(4):
        (images / f"{number}.png").unlink()
    before = saved.read_bytes()
    assert "only copies" in compfeat(command[0], saved, *command[1:], "--invert", "--out", saved).refusal
    assert saved.read_bytes() == before
    elsewhere = compfeat("run", saved, *QUICK, "--invert", "--json")
    assert len(elsewhere.data["images"]) == 2 and "4 of the 6 images" in elsewhere.err
    assert compfeat("run", saved, *QUICK, "--invert", "--out", saved, "--force").status == 0


def test_a_lack_of_memory_is_not_called_damage(compfeat, saved, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(np.lib.format, "read_array", exhausted)
    refusal = compfeat("show", saved).refusal
    assert "memory" in refusal and "damaged" not in refusal


def test_stale_results_say_so_at_every_door(compfeat, images, saved, tmp_path):
    fresh = compfeat("show", saved, "--json")
    assert "stale" not in fresh.data and "stale" not in fresh.err
    save(run := load(saved).run.changed(em="online"), saved)
    assert compfeat_core.summary(run)["stale"] == ["mixture", "levels"]
    for line in (("show", saved, "--json"), ("apply", saved, images, "--json")):
        ended = compfeat(*line)
        assert ended.data["stale"] == ["mixture", "levels"] and "stale" in ended.err
    assert "stale" in compfeat("export", saved, "level-2", "--out", tmp_path / "a.csv").err
    assert "stale" not in compfeat("export", saved, "patches", "--out", tmp_path / "b.csv").err
    assert "stale" not in compfeat("run", saved, "--json").data


def test_reading_again_says_which_images_are_new(compfeat, images, saved, tmp_path):
    moved = images.rename(tmp_path / "moved")
    blob_folder(moved / "others", range(10, 13))
    assert compfeat("relink", saved, moved).status == 0
    ended = compfeat("run", saved, *QUICK, "--exclude", "0.png")
    assert (
        "now has 8 images where it had 6; 3 are new: others/0.png" in ended.err and "cannot be found" not in ended.err
    )


def test_a_tiny_radius_is_itself_or_refused(compfeat, images, tmp_path):
    tiny = compfeat("run", images, *QUICK, "--radius", "0.00001", "--json", "--out", tmp_path / "a.compfeat").data
    assert load(tmp_path / "a.compfeat").run.settings.radius * 100_000 == 1
    assert len(tiny["levels"][0]["kept"]) == tiny["levels"][0]["suspicious"]
    for flag, value in (("--radius", "1e-9"), ("--holdout", "1e-400")):
        assert "too close to 0" in compfeat("run", images, flag, value).refusal


def test_holding_out_when_applying_does_what_it_does_in_python(compfeat, images, saved):
    ended = compfeat("apply", saved, images, "--holdout", 0.3, "--json")
    assert "no effect" not in ended.err
    assert ended.data == compfeat_core.summary(compfeat_core.apply(load(saved), images, holdout=0.3))


def test_advice_fits_the_settings(compfeat, images):
    def advice(share):
        warnings = []
        compfeat_core.learn(images, levels=2, holdout=share, patches="thesis", job=Job(on_warning=warnings.append))
        return warnings[0]

    assert "hold out more" in advice(0.2) and "hold out more" not in advice(0.9)
    assert (
        compfeat("run", images, *QUICK, "--threads", 100_000, "--json").data
        == compfeat("run", images, *QUICK, "--json").data
    )
