"""Run by test_adding_a_stage.py, where the source has the example stage."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pypdfium2
import pytest

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_app.panels.figure_view import FigureView
from tests.window.conftest import _small_photos, answer, launch, loaded, photos, user  # noqa: F401


def whiteness(run, border):
    return np.mean([run.corpus.pixels(image)[border:].mean() for image in range(len(run.corpus))])


def test_the_command_line_and_the_saved_file(capsys):
    for line in os.environ["COMMAND_LINES"].splitlines():
        assert cli.main(shlex.split(line)[1:]) == 0
    run = compfeat.load("white.compfeat").run
    assert json.loads(capsys.readouterr().out)["whiteness"] == {"mean": pytest.approx(whiteness(run, 5))}
    assert Path("white.pdf").read_bytes().startswith(b"%PDF")
    assert (run.status("whiteness"), run.changed(border=6).status("whiteness")) == ("done", "stale")
    assert cli.main(["show", "white.compfeat"]) == 0
    assert "Whiteness\nmean: 0." in capsys.readouterr().out


def test_python_and_the_report(photos):  # noqa: F811
    run = compfeat.learn(photos, "whiteness", border=70, max_side=120)
    assert run.whiteness.mean == pytest.approx(whiteness(run, 70))
    compfeat.export(run, "report", "report.pdf")
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument("report.pdf")]
    assert "Whiteness of each image" in pages[-1]


def test_the_window_and_the_export_dialog(loaded):  # noqa: F811
    loaded.step("whiteness")
    assert "Press Run" in loaded.texts()
    loaded.set("border", "70")
    loaded.run()
    assert loaded.window.sidebar.steps["whiteness"].status == "done"
    assert loaded.find(FigureView).view.sheet.panes[0].series[0].y.mean() == pytest.approx(
        whiteness(loaded.state.run, 70)
    )
    loaded.press("Export…")
    loaded.settle()
    assert loaded.window.commands.dialog.figure.currentText() == "Whiteness of each image"


def test_afterwards_it_is_as_it_was():
    before, after = (compfeat.load(path).run for path in ("white.compfeat", "moved/again.compfeat"))
    assert after.status("whiteness") == "done" and after.settings.border == 5
    assert np.array_equal(after.whiteness.shares, before.whiteness.shares)
