import csv
import errno
import os

import pytest

from compfeat_app import cli
from compfeat_app.cli import progress
from compfeat_core import learn, load, summary
from compfeat_core.api.verbs import all_verbs
from tests.making import blob_folder, folder_of


def test_json_is_alone_on_standard_output_and_has_the_documented_shape(compfeat, images):
    (images / "broken.png").write_bytes(b"\x89PNG")
    ended = compfeat("run", images, "--levels", 3, "--holdout", 0.3, "--json")
    data = ended.data
    assert "Skipped broken.png" in ended.err and "Counting level 3" in ended.err
    assert data["images"][0] == {"name": "0.png", "height": 48, "width": 60, "group": "images"}
    assert [each["name"] for each in data["skipped"]] == ["broken.png"]
    assert data["patches"].keys() >= {"suspicious", "representatives"}
    assert data["mixture"].keys() >= {"p0", "alpha", "beta", "data_entropy", "model_entropy", "divergence", "converged"}
    assert len(data["mixture"]["p"]) == len(data["patches"]["representatives"])
    assert [level["order"] for level in data["levels"]] == [2, 3]
    assert (len(data["held_out"]["images"]), len(data["held_out"]["bits_per_pixel"])) == (2, 3)
    for level in data["levels"]:
        assert level["candidates"] >= level["suspicious"] >= len(level["kept"]) > 0
        assert level["kept"] == sorted(level["kept"], key=lambda each: -each["score"])
        for each in level["kept"]:
            assert each.keys() >= {"probability", "expected_count", "held_out_score", "holds_up"}
            assert each["cells"] == sorted(each["cells"])
            assert {code for _, _, code in each["cells"]} <= set(data["patches"]["representatives"])


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("run", "--levels 3 --holdout 0.3"),
        ("vocabulary", "--kind natural --vocabulary-rounds 2"),
        ("gray isa", "--gray-patches 500 --gray-patch-size 6 --gray-steps 3"),
    ],
)
def test_show_prints_what_the_command_did(compfeat, images, tmp_path, command, options, form):
    made = compfeat(*command.split(), images, *options.split(), "--out", tmp_path / "a.compfeat", *form)
    assert len(made.data["images"]) == 6 if form else "6 images, 0 skipped" in made.out
    assert compfeat("show", tmp_path / "a.compfeat", *form).out == made.out


def test_gray_json_has_filters_and_pools(compfeat, images):
    data = compfeat(
        "gray", "isa", images, "--gray-patches", 500, "--gray-patch-size", 6, "--gray-steps", 3, "--json"
    ).data
    assert {len(weights) for weights in data["filters"]} == {36}
    assert sorted(index for pool in data["pools"] for index in pool) == list(range(len(data["filters"])))
    assert data["measures"] and data["skipped"] == []


def test_python_threads_and_a_saved_experiment_give_one_result(compfeat, images, saved):
    truth = summary(learn(images, levels=3))
    assert compfeat("run", images, "--levels", 3, "--threads", 3, "--json").data == truth
    assert compfeat("run", saved, "--threads", 1, "--json").data == truth
    assert compfeat("run", saved, "--levels", 4, "--json").data["levels"][:-1] == truth["levels"]


def test_the_table_has_a_row_for_each_level(compfeat, saved):
    rows = [line.replace(",", "").split()[:4] for line in compfeat("show", saved).out.splitlines()[-2:]]
    levels = compfeat("show", saved, "--json").data["levels"]
    assert rows == [[str(n) for n in (e["order"], e["candidates"], e["suspicious"], len(e["kept"]))] for e in levels]


@pytest.mark.parametrize(
    ("figure", "suffix", "start"),
    [
        ("patches", "png", b"\x89PNG"),
        ("em", "pdf", b"%PDF"),
        ("suspicious-2", "svg", b"<?xml"),
        ("hierarchy", "PNG", b"\x89PNG"),
    ],
)
def test_export_writes_figures(compfeat, saved, figure, suffix, start):
    path = saved.with_suffix(f".{suffix}")
    assert compfeat("export", saved, figure, "--out", path, "--top", 6, "--dpi", 100).status == 0
    assert path.read_bytes().startswith(start)
    assert f"\n{figure} " in compfeat("export", saved, "list").out


def test_export_writes_a_row_for_each_kept_composition(compfeat, saved):
    assert compfeat("export", saved, "level-3", "--out", saved.with_suffix(".csv")).status == 0
    rows = list(csv.DictReader(saved.with_suffix(".csv").read_text("utf-8-sig").splitlines()))
    kept = compfeat("show", saved, "--json").data["levels"][-1]["kept"]
    assert [float(row["score"]) for row in rows] == pytest.approx([each["score"] for each in kept])


def test_apply_to_images_where_nothing_fits_saves_and_opens(compfeat, saved, tmp_path):
    tiny = folder_of(tmp_path / "tiny", [[[0, 255, 0]] * 3])
    applied = compfeat("apply", saved, tiny, "--out", saved, "--json").data
    assert {each["probability"] for level in applied["levels"] for each in level["kept"]} == {0}
    assert compfeat("show", saved, "--json").data == applied


def test_apply_adds_a_run_that_can_be_compared(compfeat, saved, tmp_path):
    before = compfeat("show", saved, "--json").data
    applied = compfeat("apply", saved, blob_folder(tmp_path / "other", range(10, 13)), "--out", saved, "--json").data
    assert len(applied["images"]) == 3 and applied["mixture"] == before["mixture"]
    for ours, theirs in zip(applied["levels"][0]["kept"], before["levels"][0]["kept"], strict=True):
        assert ours["cells"] == theirs["cells"] and ours["probability"] != theirs["probability"]
    assert compfeat("show", saved, "--json").data == applied
    assert compfeat("show", saved, "--run", 1, "--json").data == before
    assert compfeat("export", saved, "comparison", "--out", tmp_path / "both.csv").status == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("frobnicate", "no command, file or folder called frobnicate"),
        pytest.param("x" * 300, "no command", id="long name"),
        ("run", "PATH"),
        ("run absent", "absent"),
        ("run sample:absent", "absent"),
        ("run empty", "no images"),
        ("run images --level 3", "unrecognized"),
        ("run images --levels one", "--levels"),
        ("run images --threads 0", "--threads"),
        ("run images --holdout 1", "--holdout"),
        ("run images --patch-size 4 --gray-levels 3", "three gray levels"),
        ("run images --patch-size 4 --patches thesis", "binary and 3×3"),
        ("run images/0.png --holdout 0.2", "two source files"),
        ("run images --out absent/a.compfeat", "no folder"),
        ("run images --out images/0.png", "not an experiment"),
        ("run images saved.compfeat", "together"),
        ("show images/0.png", "not a Compfeat experiment"),
        ("show saved.compfeat --run 2", "no run 2"),
        ("binarize images --out saved.compfeat", "a file is in the way"),
        ("export saved.compfeat level-9 --out a.png", "no figure called level-9"),
        ("export saved.compfeat em --out a.doc", "a.doc"),
        ("export saved.compfeat em", "--out"),
        ("export saved.compfeat overlay --image 7 --out a.png", "no image 7"),
        ("export saved.compfeat tree --select 2:999 --out a.png", "2:999"),
        ("export saved.compfeat comparison --out a.png", "two runs"),
        ("gray pca images", "pca"),
        ("apply saved.compfeat images --gray-levels 3", "2 gray levels"),
        ("relink saved.compfeat empty", "No missing image"),
    ],
)
def test_bad_input_gets_one_sentence(compfeat, saved, monkeypatch, line, cause):
    monkeypatch.chdir(saved.parent)
    monkeypatch.setattr(progress, "QUIET_SECONDS", float("inf"))
    (saved.parent / "empty").mkdir()
    ended = compfeat(*line.split())
    assert cause in ended.refusal
    assert [line for line in ended.err.splitlines() if not line.endswith("…")] == [ended.refusal]


def test_a_full_disk_loses_neither_the_old_file_nor_the_numbers(compfeat, images, saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    ended = compfeat("run", images, "--levels", 2, "--out", saved)
    assert ended.status == 2 and "no space left" in ended.err and "candidates" in ended.out
    assert load(saved).run.hierarchy.orders == [1, 2, 3]


@pytest.mark.parametrize("command", all_verbs())
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as ended:
        cli.main([command, "--help"])
    assert ended.value.code == 0
    assert capsys.readouterr().out.startswith(f"usage: compfeat {command}")


def test_paths_may_follow_flags_and_a_flag_without_effect_is_only_warned_of(compfeat, images, tmp_path):
    ended = compfeat("binarize", images / "0.png", "--levels", 3, images / "1.png", "--out", tmp_path / "b", "--json")
    assert [each["name"] for each in ended.data["images"]] == ["0.png", "1.png"]
    assert "--levels: no effect" in ended.err


def test_a_file_in_the_way_of_a_folder_of_outputs_is_named_and_kept(compfeat, images, saved, tmp_path):
    (file := tmp_path / "mine").write_text("mine")
    for words in (
        ("restore", images, "--out", file),
        ("binarize", images, "--out", file / "below"),
        ("export", saved, "all", "--out", file),
        ("occurrences", saved, "--select", "1:1", "--crops", file),
    ):
        ended = compfeat(*words)
        assert ended.status == 2 and f"{words[-1]}: a file is in the way." in ended.err, words
    assert file.read_text() == "mine"
