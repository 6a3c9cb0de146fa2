"""The start script's decisions, in a copy of it whose installers are pretended."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from compfeat_app.shell import launch, system_libraries
from compfeat_core.api.verbs import all_verbs
from compfeat_core.errors import CompfeatError

PROJECT = Path(__file__).parents[2]


class Checkout:
    def __init__(self, folder, monkeypatch):
        self.folder, self.pip_status = folder, 0
        folder.mkdir()
        shutil.copy(PROJECT / "start.py", folder)
        (folder / "pyproject.toml").write_text("first")
        monkeypatch.setattr(subprocess, "call", self.call)

    def script(self):
        spec = importlib.util.spec_from_file_location("start", self.folder / "start.py")
        script = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(script)
        return script

    def set_up(self, development=False):
        """What was made and installed."""
        self.steps, self.start = [], self.script()
        self.start.set_up(development)
        return self.steps

    def call(self, command, **_):
        if "venv" in command:
            self.steps.append("venv")
            self.start.PYTHON.parent.mkdir()
            self.start.PYTHON.touch()
        elif "install" in command:
            assert "--prefer-binary" in command
            self.steps.append(command[-1])
            return self.pip_status
        return 0 if self.start.PYTHON.exists() else 1


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    return Checkout(tmp_path / "checkout", monkeypatch)


def test_it_installs_only_what_is_new(checkout):
    assert checkout.set_up() == ["venv", "."]
    assert checkout.set_up() == []
    assert checkout.set_up(development=True) == [".[dev]"]
    assert checkout.set_up() == checkout.set_up(development=True) == []
    (checkout.folder / "pyproject.toml").write_text("second")
    assert checkout.set_up() == ["."]
    checkout.folder = checkout.folder.rename(checkout.folder.with_name("moved"))
    assert checkout.set_up() == ["venv", "."]


@pytest.mark.parametrize(("status", "then"), [(1, ["."]), (-9, ["venv", "."])], ids=["failed", "killed"])
def test_an_unfinished_installation_is_done_again(checkout, status, then):
    checkout.pip_status = status
    with pytest.raises(SystemExit, match="did not finish"):
        checkout.set_up()
    checkout.pip_status = 0
    assert checkout.set_up() == then


def test_an_environment_of_the_users_own_is_kept(checkout):
    python = checkout.script().PYTHON
    python.parent.mkdir(parents=True)
    python.write_text("mine")
    assert checkout.set_up() == ["."]
    assert python.read_text() == "mine"


def test_an_old_python_and_a_missing_venv_module_are_named(checkout, monkeypatch):
    script = checkout.script()
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"needs Python 3\.11"):
        patch.setattr(sys, "version_info", (3, 10, 0))
        script.main([])
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    script.run_as_root = lambda _: False
    with pytest.raises(SystemExit, match=r"sudo apt-get install python3\.\d+-venv"):
        script.make_environment()


@pytest.mark.skipif(os.name != "posix", reason="only Linux needs system libraries")
@pytest.mark.parametrize(("user", "sudo_works", "ran"), [(0, False, ["env"]), (7, True, ["sudo"]), (7, False, [])])
def test_libraries_are_installed_only_without_a_password(checkout, monkeypatch, user, sudo_works, ran):
    script, commands = checkout.script(), []

    def call(command, **_):
        commands.append(command)
        return int(command[0] == "sudo" and not sudo_works)

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert script.run_as_root([["apt-get", "install", "libegl1"]]) == bool(ran)
    assert [command[0] for command in commands if "libegl1" in command] == ran
    assert all(command[1] == "-n" for command in commands if command[0] == "sudo")


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "sudo apt-get update && sudo apt-get install -y libxcb-icccm4"),
        ("dnf", "sudo dnf install -y 'libxcb-icccm.so.4()(64bit)'"),
        ("pacman", "sudo pacman -S --needed --noconfirm xcb-util-wm"),
    ],
)
def test_the_advice_names_the_library_that_is_really_missing(monkeypatch, manager, command):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(shutil, "which", lambda name: name == manager)
    monkeypatch.setattr(system_libraries, "_loads", lambda name: "icccm" not in name)
    assert system_libraries.missing([]) == []
    assert system_libraries.advice(system_libraries.missing(["xcb"])).endswith(command)


@pytest.mark.parametrize(
    ("variables", "absent", "outcome"),
    [
        ("WAYLAND_DISPLAY=wayland-0", "wayland-cursor", "install -y libwayland-cursor0$"),
        ("XDG_SESSION_TYPE=wayland", "wayland-cursor|icccm", "install -y libwayland-cursor0$"),
        ("WAYLAND_DISPLAY=wayland-0 DISPLAY=:0", "wayland-cursor", None),
        ("WAYLAND_DISPLAY=wayland-0 DISPLAY=:0", "icccm", None),
        ("WAYLAND_DISPLAY=gone DISPLAY=:0", "icccm", "install -y libxcb-icccm4$"),
        ("WAYLAND_DISPLAY=wayland-0 DISPLAY=:0 QT_QPA_PLATFORM=xcb", "icccm", "install -y libxcb-icccm4$"),
        ("WAYLAND_DISPLAY=wayland-0 DISPLAY=:0 QT_QPA_PLATFORM=wayland-egl", "wayland-client", "libwayland-client0$"),
        ("WAYLAND_DISPLAY=gone", "icccm", "no display"),
        ("", "icccm", "no display"),
        ("QT_QPA_PLATFORM=offscreen", "wayland|icccm", None),
    ],
)
def test_the_window_needs_the_libraries_of_one_display_that_is_there(monkeypatch, tmp_path, variables, absent, outcome):
    (tmp_path / "wayland-0").touch()
    environment = dict(each.split("=") for each in variables.split()) | {"XDG_RUNTIME_DIR": str(tmp_path)}
    with monkeypatch.context() as patch, pytest.raises(CompfeatError, match=outcome) if outcome else nullcontext():
        patch.setattr(os, "environ", environment)
        patch.setattr(sys, "platform", "linux")
        patch.setattr(shutil, "which", lambda name: name == "apt-get")
        patch.setattr(system_libraries, "_loads", lambda name: not re.search(absent, name))
        launch._check_system()


def test_it_knows_which_commands_need_no_window(checkout):
    needs_qt = checkout.script().needs_qt
    assert not [name for name in (*all_verbs(), "--help") if needs_qt([name, "sample:natural"])]
    assert all(map(needs_qt, ([], ["sample:natural"], [str(PROJECT)], ["test", "-x"], ["setup"])))
