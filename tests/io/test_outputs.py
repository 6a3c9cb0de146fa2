"""Every output passes one guard: it replaces its own unedited self, and nothing else."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core import CompfeatError, Experiment
from compfeat_core.figures.files import write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Animation, Picture, Sheet
from compfeat_core.io.outputs import FIGURE, TEXT, Guard
from compfeat_core.io.tables import write_table
from compfeat_core.tasks.find.boxes import as_boxes
from tests.making import blob_folder
from tests.occurrences.book import book


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return compfeat.curate(book(tmp_path_factory.mktemp("book") / "book"), names={1: "o"})


def command(*words):
    return cli.main(list(map(str, words)))


def refused(path, write, reason="not replaced"):
    before = path.read_bytes()
    with pytest.raises(CompfeatError, match=reason):
        write()
    return path.read_bytes() == before


WRITERS = {
    "letters.csv": lambda run, path, **force: compfeat.export(run, "vocabulary", path, **force),
    "boxes.csv": lambda run, path, **force: compfeat.occurrences(run, out=path, **force),
    "text.txt": lambda run, path, **force: compfeat.transcribe(run, out=path, **force),
    "alto.xml": lambda run, path, **force: compfeat.transcribe(run, out=path, **force),
    "methods.txt": lambda run, path, **force: compfeat.export(run, "methods", path, **force),
    "works.bib": lambda run, path, **force: compfeat.export(run, "references", path, **force),
}


@pytest.mark.parametrize("name", WRITERS)
def test_an_output_replaces_itself_until_it_is_edited(run, tmp_path, name):
    write, path = WRITERS[name], tmp_path / name
    write(run, path)
    write(compfeat.curate(run, names={2: "t"}), path)
    path.write_bytes(path.read_bytes()[:-3] + b"7\r\n")
    assert refused(path, lambda: write(run, path), "changed since")
    write(run, path, force=True)
    write(run, path)
    (mine := tmp_path / f"my {name}").write_text("image,group\na.png,mine\n")
    assert refused(mine, lambda: write(run, mine))


def test_a_table_does_not_replace_one_of_another_kind(run, tmp_path):
    compfeat.occurrences(run, out=(path := tmp_path / "a.csv"))
    assert refused(path, lambda: compfeat.export(run, "vocabulary", path), "other than this table")


def test_a_table_may_change_its_columns_and_is_known_elsewhere_by_them(tmp_path):
    def write(path, columns):
        write_table(path, "scores", columns, [range(len(columns))], Guard())

    write(path := tmp_path / "a.csv", ["x"])
    write(path, ["x", "y"])
    write(shutil.copy(path, tmp_path / "copy.csv"), ["x", "y"])
    for number, text in enumerate(["x,y,note\n0,1,good\n", "x,y\n0,1,good\n", "x;y\n0;1\n"]):
        (edited := tmp_path / f"{number}.csv").write_text(text)
        assert refused(edited, lambda: write(edited, ["x", "y"]))


@pytest.mark.parametrize("way", ["itself", "spelling", "symlink_to", "hardlink_to"])
def test_no_input_of_any_run_is_replaced_under_any_name(run, tmp_path, way):
    compfeat.occurrences(run, out=(groups := tmp_path / "groups.csv"))  # it has the columns image and group
    path = {"itself": groups, "spelling": tmp_path / ".." / tmp_path.name / groups.name}.get(way, tmp_path / "b.csv")
    if way.endswith("_to"):
        try:
            getattr(path, way)(groups)
        except OSError:
            pytest.skip("this disk has no such links")
    both = Experiment([run, run.changed(groups=groups)])
    assert refused(groups, lambda: compfeat.occurrences(both, out=path), "input of the experiment")


def test_hits_that_served_as_queries_are_an_input(tmp_path):
    def write():
        write_table(path, "hits", ["image", "left", "top", "width", "height"], [["a.png", 1, 1, 5, 5]], Guard())

    path = tmp_path / "hits.csv"
    write()
    as_boxes(path)
    assert refused(path, write, "read as an input")


def test_the_experiments_own_groups_and_queries_are_not_exported_over(tmp_path):
    images, saved = blob_folder(tmp_path / "images", range(4)), tmp_path / "a.compfeat"
    (groups := tmp_path / "groups.csv").write_text("image,group\n0.png,a\n1.png,a\n2.png,b\n3.png,b\n")
    (queries := tmp_path / "queries.csv").write_text("image,left,top,width,height\n0.png,9,9,24,24\n")
    for line, figure, table in [
        (("compare", images, "--levels", 2, "--groups", groups), "differences", groups),
        (("find", images, "--queries", queries), "hits", queries),
    ]:
        before = table.read_bytes()
        assert command(*line, "--out", saved, "--force") == 0
        assert (command("export", saved, figure, "--out", table), table.read_bytes()) == (2, before)
        assert [command("export", saved, figure, "--out", tmp_path / f"{figure}.csv") for _ in range(2)] == [0, 0]


def test_a_text_from_elsewhere_is_kept_unless_it_is_the_same(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"the same")
    Guard().write(path, TEXT, b"the same")
    assert refused(path, lambda: Guard().write(path, TEXT, b"another"), "corrections")


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg", ".gif", ".mp4"])
def test_our_figures_are_known_by_their_mark_and_no_others_pass(tmp_path, suffix):
    still = Sheet("A", "", (Picture("", np.zeros((4, 4), "uint8")),))
    sheet = replace(still, animation=Animation(frames=1, rate=1, panes=lambda _: still.panes))
    write_sheet(sheet, tmp_path / f"ours{suffix}", Layout(dpi=50))
    Guard().check(shutil.copy(tmp_path / f"ours{suffix}", tmp_path / f"moved{suffix}"), FIGURE)
    Figure((1, 1)).savefig(theirs := tmp_path / f"theirs{suffix}", format=suffix[1:].replace("mp4", "png"))
    assert refused(theirs, lambda: write_sheet(sheet, theirs), "not a figure")


def test_the_commands_keep_corrections_and_bilevel_scans(run, tmp_path, capfd):
    compfeat.save(run, saved := tmp_path / "book.compfeat")
    mine = tmp_path / "mine.txt"
    assert command("transcribe", saved, "--out", mine) == 0
    mine.write_text("corrected")
    for line in (["transcribe", saved], ["export", saved, "methods"], ["curate", saved]):
        assert command(*line, "--out", mine) == 2 and "--force" in capfd.readouterr().err
    assert refused(mine, lambda: compfeat.save(run, mine), "not an experiment")
    assert mine.read_text() == "corrected"
    assert command("transcribe", saved, "--out", mine, "--force") == 0 and mine.read_text("utf-8") != "corrected"

    (scan := tmp_path / "scans" / run.corpus.names[0]).parent.mkdir(parents=True)
    Image.new("1", (9, 9)).save(scan)
    assert command("binarize", saved, "--out", tmp_path / "scans") == 2 and Image.open(scan).size == (9, 9)
