"""The system libraries that Qt needs on Linux. Without one, Qt aborts and blames another.

The start script reads this file before anything is installed, so it uses only the standard library.
"""

import ctypes
import os
import shlex
import shutil
import sys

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


def missing(*, x11: bool) -> list[str]:
    if not sys.platform.startswith("linux"):
        return []
    return [name for name in (ALWAYS | ON_X11 if x11 else ALWAYS) if not _loads(name)]


def uses_x11() -> bool:
    return (
        os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    ).startswith("xcb")


def install_commands(libraries: list[str]) -> list[list[str]]:
    """To be run as root."""

    def packages(system: int) -> list[str]:
        return sorted({package for name in libraries for package in (ALWAYS | ON_X11)[name][system].split()})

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
