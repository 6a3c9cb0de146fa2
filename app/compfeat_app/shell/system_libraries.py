"""The system libraries that Qt needs on Linux. Without one, Qt aborts and blames another.

The start script reads this file before anything is installed, so it uses only the standard library.
"""

import ctypes
import os
import shlex
import shutil
import sys
from pathlib import Path

# Each library's package on Debian and Ubuntu, and on Arch. Fedora's dnf finds a package by the library's own name.
ALWAYS = {
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libfontconfig.so.1": ("libfontconfig1 fonts-dejavu-core", "fontconfig ttf-dejavu"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
ON_X11 = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}
ON_WAYLAND = {
    "libwayland-client.so.0": ("libwayland-client0", "wayland"),
    "libwayland-cursor.so.0": ("libwayland-cursor0", "wayland"),
}
BY_PLATFORM = {"xcb": ON_X11, "wayland": ON_WAYLAND}
PACKAGES = ALWAYS | ON_X11 | ON_WAYLAND


def qt_platforms() -> list[str]:
    """The platforms that Qt would try on Linux, in its order, but for those that have no display to open."""
    given = os.environ.get
    on_wayland = given("WAYLAND_DISPLAY") or given("XDG_SESSION_TYPE") == "wayland"
    wanted = given("QT_QPA_PLATFORM") or ("wayland;xcb" if on_wayland else "xcb")
    compositor = Path(given("XDG_RUNTIME_DIR", ""), given("WAYLAND_DISPLAY") or "wayland-0")
    displays = {"xcb": given("DISPLAY"), "wayland": given("WAYLAND_SOCKET") or os.access(compositor, os.F_OK)}
    names = [each.partition(":")[0].partition("-")[0] for each in wanted.split(";")]  # as in wayland-egl:option
    return [name for name in names if displays.get(name, True)]


def missing(platforms: list[str]) -> list[str]:
    """What Qt lacks to start on any of `platforms`. If one of them has all that it needs, the others do not matter."""
    if not sys.platform.startswith("linux"):
        return []
    lacking = [[name for name in BY_PLATFORM.get(platform, ()) if not _loads(name)] for platform in platforms]
    return [name for name in ALWAYS if not _loads(name)] + (lacking[0] if lacking and all(lacking) else [])


def install_commands(libraries: list[str]) -> list[list[str]]:
    """To be run as root."""

    def packages(system: int) -> list[str]:
        return sorted({package for name in libraries for package in PACKAGES[name][system].split()})

    if shutil.which("dnf"):
        return [["dnf", "install", "-y", *(f"{name}()(64bit)" for name in libraries)]]
    if shutil.which("pacman"):
        return [["pacman", "-S", "--needed", "--noconfirm", *packages(1)]]
    return [["apt-get", "update"], ["apt-get", "install", "-y", *packages(0)]]


def advice(libraries: list[str]) -> str:
    commands = " && ".join(f"sudo {shlex.join(command)}" for command in install_commands(libraries))
    return f"Qt needs system libraries that are missing ({', '.join(libraries)}). Install them with: {commands}"


def _loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
