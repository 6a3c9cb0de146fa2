"""What differs on Windows and on other Pythons, tried on whichever system this is."""

import errno
import os
import runpy
import sys
import time
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from compfeat_app import cli
from compfeat_app.session import jobs
from compfeat_app.shell import launch
from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import new_run
from compfeat_core.presentation.command_line import command_line, windows_word
from compfeat_core.runtime.files import atomic_write, check_writable
from tests.making import words_of


@pytest.mark.parametrize(
    ("python", "system", "machine", "asked"),
    [
        ("3.14", "win32", "AMD64", True),
        ("3.11", "darwin", "arm64", True),
        ("3.13", "win32", "ARM64", False),
        ("3.15", "linux", "x86_64", False),
    ],
)
def test_the_heic_reader_is_asked_for_only_where_it_has_a_wheel(python, system, machine, asked):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    (heif,) = (Requirement(each) for each in project["dependencies"] if "heif" in each)
    assert (
        heif.marker.evaluate({"python_version": python, "sys_platform": system, "platform_machine": machine}) == asked
    )


def test_a_punctual_window_is_not_taken_for_late_by_the_coarse_clock_of_windows(monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "perf_counter", lambda: now)
    monkeypatch.setattr(time, "monotonic", lambda: now - now % (1 / 64))
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("a worker slept"))
    heartbeat = jobs.Heartbeat()
    for _ in range(10):
        now += jobs.POLL_MS / 1000
        heartbeat.give_way()
        heartbeat.beat()


def test_threads_on_windows_switch_after_whole_milliseconds(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        seconds = runpy.run_path(launch.__file__)["SWITCH_SECONDS"]
    assert int(seconds * 1e6) // 1000 == 1


@pytest.mark.parametrize(("refused", "cause"), [(".part", "its folder is read-only"), (".pdf", "it is read-only")])
def test_a_place_is_tried_since_windows_calls_every_folder_writable(tmp_path, monkeypatch, refused, cause):
    def open_unless_refused(path, *arguments, really=os.open):
        if str(path).endswith(refused):
            raise PermissionError(errno.EACCES, "Access is denied")
        return really(path, *arguments)

    path = tmp_path / "figure.pdf"
    path.write_text("old")
    check_writable(path)
    with monkeypatch.context() as patch, pytest.raises(CompfeatError, match=cause):
        patch.setattr(os, "open", open_unless_refused)
        check_writable(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("file", "status"), [((), 0), (("a?.png",), 2)])
def test_windows_reports_a_reader_that_left_as_an_invalid_argument(monkeypatch, file, status):
    def dispatch(_):
        monkeypatch.setattr(sys, "platform", "win32")
        raise OSError(errno.EINVAL, "Invalid argument", *file)

    monkeypatch.setattr("compfeat_app.cli.commands._dispatch", dispatch)
    assert cli.main(["show"]) == status


def test_a_file_that_another_program_reads_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    def replace_unless_open(draft, target, really=Path.replace):
        if not reader.closed and os.name != "nt":
            raise PermissionError(errno.EACCES, "Access is denied")
        return really(draft, target)

    path = tmp_path / "a.compfeat"
    path.write_text("old")
    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with path.open() as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        with atomic_write(path) as file:
            file.write(b"new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\Fotos\été-1.png", r"C:\Fotos\été-1.png"),
        (r"C:\R&D", r'"C:\R&D"'),
        (r"C:\scans(2);a,b^c", r'"C:\scans(2);a,b^c"'),
        ("C:\\my scans\\", '"C:\\my scans\\\\"'),
        ('--exclude=5" & more', '"--exclude=5"" & more"'),
        ("", '""'),
    ],
)
def test_words_are_quoted_for_the_shells_of_windows(word, quoted):
    assert windows_word(word) == quoted


def test_this_systems_shell_reads_the_copied_command_back(tmp_path):
    paths = [str(tmp_path / name) for name in ("R&D", "my scans (2)", "a^b;c,d", "it's 100%")]
    assert words_of(command_line(new_run(paths, kind="natural")))[:6] == ["compfeat", "run", *paths]
