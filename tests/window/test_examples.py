"""Each card of the start page is one click from a simple view of its result, and docs/examples.md has its script."""

import gc
import re
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from compfeat_app.dialogs import questions
from compfeat_app.panels.examples import COVERS, EXAMPLES
from compfeat_core.help.pages import glossary
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import Run
from compfeat_core.presentation import presenter_of

PAGE = (Path(__file__).parents[2] / "docs" / "examples.md").read_text("utf-8")
SCRIPTS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
QUICK = {
    "wholes": {"exclude": ("*#???", "*#[3-9]?")},
    "thesis": {"max_side": 128, "levels": 4},
    "groups": {"levels": 2},
    "cells": {"max_side": 128, "gray_patches": 2000, "gray_patch_size": 8, "gray_dimensions": 16, "gray_steps": 5},
}
"""Smaller settings, under which the view is the same. docs/remake_examples.py runs the scripts as they stand."""


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(name, launch, tmp_path, monkeypatch):
    example = EXAMPLES[name]
    monkeypatch.setitem(EXAMPLES, name, replace(example, settings=example.settings | QUICK.get(name, {})))
    user = launch()
    user.click(user.window.welcome.examples[name])
    user.settle()
    run, asked = user.state.run, []
    assert run.status(example.stage) == "done"
    assert user.window.workspace.finding.text() == presenter_of(example.stage).finding(run) != ""
    controls = [each for each in user.controls() if each != "Export this pane"]  # one shows under the pointer
    assert len(controls) + 1 <= 25, " | ".join(controls)
    words = "\n".join([user.texts(), *controls])
    terms = [term for term in glossary() if re.search(rf"(?i)\b{term}s?\b", words)]
    assert len(terms) <= 8, terms
    assert not user.window.documents.at_risk
    user.state.update_run(0, name="Mine")
    assert user.window.documents.at_risk
    user.state.update_run(0, results={"images": run.results["images"]})  # guidance takes the place of the panel
    user.settle()
    assert user.window.minimumSizeHint().height() <= 700

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "compute", lambda wanted, *_, **__: asked.append(wanted) or run)
    (script,) = [each for each in SCRIPTS if f'"{name}.png"' in each]
    exec(script, {})
    assert (asked[0].paths, asked[0].settings) == (example.paths, new_run(example.paths, **example.settings).settings)
    for picture in (f"{name}.png", COVERS / f"{name}.png"):
        with Image.open(picture) as image:
            assert image.convert("L").getextrema()[0] < 100

    corpus, run, asked = weakref.ref(run.corpus), None, []
    monkeypatch.setattr(questions, "save_or_discard", lambda _: "discard")
    user.menu("File", "New Experiment")
    user.settle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert corpus() is None, "a cache or a panel holds on to the closed experiment"
