"""docs/examples.md runs, and makes the same experiments as the welcome view."""

import re
from pathlib import Path

import pytest
from PIL import Image

from compfeat_app.panels.examples import COVERS, EXAMPLES
from compfeat_core.images.runs import new_run

PAGE = (Path(__file__).parents[1] / "docs" / "examples.md").read_text("utf-8")
SCRIPTS = dict(zip(EXAMPLES, re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), strict=True))


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_script_is_the_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(SCRIPTS[name], made := {})
    example, run = EXAMPLES[name], made["run"]
    assert (run.paths, run.settings) == (example.paths, new_run(example.paths, **example.settings).settings)
    assert run.status(example.stage) == "done"
    for picture in (f"{name}.png", COVERS / f"{name}.png"):
        with Image.open(picture) as image:
            assert image.convert("L").getextrema()[0] < 100
