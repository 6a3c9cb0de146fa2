"""What only a real process shows: signals, imports, pipes and leaving."""

import json
import os
import signal
import subprocess
import sys

import pytest

from compfeat_app.cli import progress
from compfeat_app.session.time_left import TimeLeft
from compfeat_core import Progress, load

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
PATIENCE_SECONDS = 300
HEAVY = {"PySide6", "pyqtgraph", "matplotlib", "pyrtools", "skimage", "dask", "distributed", "rich", "pypdfium2"}

IMPORTS = """
import json, sys
from compfeat_app import cli

for line in json.loads(sys.argv[1]):
    assert cli.main(line) == 0
    print("imported", json.dumps(sorted({name.split(".")[0] for name in sys.modules})))
"""

# The search begins with a call that never ends, like a long compilation, and the user gives up.
STUCK = """
import os, signal, threading
from compfeat_app import cli
from compfeat_core.compositions import stage

def compile_for_ever():
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()

stage.search = lambda layer, settings, job, *_: job.call(compile_for_ever)
cli.main()
"""


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, *map(str, arguments)], timeout=PATIENCE_SECONDS, check=False, **options)


@pytest.fixture
def interrupt_at(monkeypatch):
    """Arranges a real Ctrl-C for when a task is first reported."""

    def arrange(task):
        report = progress.Job.report

        def interrupting(job, name, *amounts):
            if name == task:
                signal.raise_signal(signal.SIGINT)
            report(job, name, *amounts)

        monkeypatch.setattr(progress.Job, "report", interrupting)

    return arrange


def test_ctrl_c_saves_the_finished_levels(compfeat, images, tmp_path, interrupt_at):
    out, handler = tmp_path / "a.compfeat", signal.getsignal(signal.SIGINT)
    whole = compfeat("run", images, "--levels", 3, "--json").data
    interrupt_at("Counting level 4")
    interrupt_at("Saving")
    ended = compfeat("run", images, "--out", out, "--json")
    assert (ended.status, ended.out) == (130, "")
    assert compfeat("show", out, "--json").data == whole
    assert load(out).run.status("levels") == "partial"
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_before_any_level_keeps_an_earlier_file(compfeat, images, saved, interrupt_at):
    before = saved.read_bytes()
    interrupt_at("EM iteration 2")
    assert compfeat("run", images, "--out", saved).status == 130
    assert saved.read_bytes() == before
    assert compfeat("run", images, "--out", saved.with_stem("new")).status == 130
    assert "patches" in compfeat("show", saved.with_stem("new"), "--json").data


@posix
def test_ctrl_c_ends_a_real_process_with_130(tmp_path):
    out = tmp_path / "a.compfeat"
    command = [sys.executable, "-m", "compfeat_app", "run", "sample:natural", "--levels", "64", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            next(line for line in process.stderr if b"level 4" in line)
            process.send_signal(signal.SIGINT)
            printed, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
    assert (process.returncode, printed) == (130, b"")
    assert b"Traceback" not in errors
    assert load(out).run.hierarchy.orders[:3] == [1, 2, 3]


@posix
def test_leaving_does_not_wait_for_the_compiler(images):
    ended = python("-c", STUCK, "run", images)
    assert ended.returncode == 130 and b"Traceback" not in ended.stderr


def test_commands_import_no_qt_and_run_imports_nothing_heavy(images, saved, tmp_path):
    lines = [
        ["show", saved],
        ["binarize", images, "--out", tmp_path / "binary"],
        ["run", images, "--levels", 2],
        ["vocabulary", images, "--vocabulary-rounds", 1],
        ["gray", "ica", images, "--gray-patches", 500, "--gray-patch-size", 6, "--gray-steps", 1],
        ["export", saved, "level-2", "--out", tmp_path / "a.svg"],
    ]
    ended = python("-c", IMPORTS, json.dumps([list(map(str, line)) for line in lines]))
    assert ended.returncode == 0, ended.stderr
    imported = [set(json.loads(line[9:])) for line in ended.stdout.splitlines() if line.startswith(b"imported ")]
    assert not imported[1] & {"numba", "scipy"}
    assert not imported[2] & HEAVY
    assert not imported[5] & {"PySide6", "pyqtgraph"}


@posix
def test_a_closed_pipe_is_no_error(saved):
    reader, writer = os.pipe()
    os.close(reader)
    ended = python("-m", "compfeat_app", "show", saved, "--json", stdout=writer)
    os.close(writer)
    assert ended.returncode == 0 and b"Error" not in ended.stderr


def test_all_the_output_arrives_whatever_the_terminal_can_encode(images):
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONUNBUFFERED": ""}
    ended = python("-m", "compfeat_app", "binarize", images, "--out", images.with_name("白"), env=environment)
    assert ended.returncode == 0 and ended.stdout.strip().endswith(b"\\u767d.")


def test_a_terminal_gets_a_bar_on_standard_error(compfeat, images, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    ended = compfeat("run", images, "--levels", 2, "--json")
    assert ended.data["levels"] and "\x1b[" in ended.err


def test_the_time_left_comes_from_the_rate_and_only_for_long_work():
    def words(*reports):
        clock = TimeLeft(iter([0, *(seconds for seconds, _, _ in reports)]).__next__)
        return [clock.after(Progress("Counting", done, total)) for _, done, total in reports][-1]

    assert words((0, 0, 100), (2, 50, 100)) == ""
    assert words((0, 0, 100), (0.5, 1, 100)) == ""
    assert words((0, 0, 0), (20, 5, 0)) == ""
    assert words((0, 0, 100), (2, 10, 100)) == "about 18 s left"
    assert words((0, 0, 100), (20, 10, 100)) == "about 3 min left"
