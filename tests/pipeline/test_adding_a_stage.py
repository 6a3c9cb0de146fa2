"""The example of docs/development.md, added to a copy of the source, and used through every door."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import compfeat_core as compfeat

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "development.md").read_text("utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_one_module_and_two_lines_add_a_stage_and_its_file_survives_a_release_without_it(tmp_path):
    core = shutil.copytree(Path(compfeat.__file__).parent, tmp_path / "compfeat_core")
    (core / "whiteness.py").write_text(block("python"), "utf-8")
    listed = (core / "stages.py").read_text("utf-8").replace("    corpus: ", f"{block('py')}    corpus: ")
    (core / "stages.py").write_text(listed.replace("\n)", f"\n{block('text')})", 1), "utf-8")

    def in_the_copy(test):
        paths = os.pathsep.join([str(tmp_path), *filter(None, sys.path)])
        script = Path(__file__).with_name("with_the_added_stage.py")
        arguments = [sys.executable, "-m", "pytest", "-q", "-o", "pythonpath=", "-k", test, str(script)]
        environment = os.environ | {"PYTHONPATH": paths, "COMMAND_LINES": block("sh")}
        ended = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert ended.returncode == 0, ended.stdout + ended.stderr

    in_the_copy("not afterwards")
    warnings = []
    here = compfeat.load(tmp_path / "white.compfeat", job=compfeat.Job(on_warning=warnings.append))
    assert len(warnings) == 1 and "whiteness, border" in warnings[0]
    assert "whiteness" not in compfeat.summary(here.run)
    (tmp_path / "moved").mkdir()
    compfeat.save(here, tmp_path / "moved" / "again.compfeat")
    in_the_copy("afterwards")
