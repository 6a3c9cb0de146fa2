"""Checks of what pyproject.toml promises. They download much, so they are no part of the tests.

python tests/check_dependencies.py wheels          every system and Python can install without a compiler
python tests/check_dependencies.py oldest [ARGS]   the tests pass on the oldest libraries allowed; ARGS go to pytest
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
SYSTEMS = {
    "Linux": "x86_64-manylinux_2_28",
    "Linux on Arm": "aarch64-manylinux_2_39",
    "macOS": "aarch64-apple-darwin",
    "macOS on Intel": "x86_64-apple-darwin",
    "Windows": "x86_64-pc-windows-msvc",
    "Windows on Arm": "aarch64-pc-windows-msvc",
}
WITHOUT_NUMBA = {"macOS on Intel": ("3.14", "3.15"), "Windows on Arm": ("3.11", "3.15")}
"""No release of Numba has a wheel for these. docs/install.md says so."""
UV = (sys.executable, "-m", "uv", "--quiet")
REQUIREMENTS = ("--only-binary", ":all:", "--prerelease", "disallow", "--extra", "dev")


def wheels():
    failures = 0
    for system, platform in SYSTEMS.items():
        for python in PYTHONS:
            target = ("--python-platform", platform, "--python-version", python)
            command = [*UV, "pip", "compile", "pyproject.toml", *REQUIREMENTS, *target]
            environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0" if python == "3.15" else "13.0"}
            ended = subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, encoding="utf-8")
            if not ended.returncode:
                outcome = "resolves" if "pi-heif==" in ended.stdout else "resolves, without HEIC"
            elif python in WITHOUT_NUMBA.get(system, ()) and "numba" in ended.stderr:
                outcome = "Numba has no wheel"
            else:
                outcome, failures = "FAILS: " + " ".join(ended.stderr.split()), failures + 1
            print(f"{system}, Python {python}: {outcome}", flush=True)
    return int(failures > 0)


def oldest(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # some tests run as another user
        python = Path(folder, "Scripts/python.exe" if os.name == "nt" else "bin/python")
        install = [*UV, "pip", "install", "--python", python]
        for command in (
            [*UV, "venv", "--python", PYTHONS[0], folder],
            [*install, "--requirements", "pyproject.toml", *REQUIREMENTS, "--resolution", "lowest-direct"],
            [*install, "--no-deps", "--editable", "."],
        ):
            subprocess.run(command, cwd=PROJECT, check=True)
        # Two versions of Numba would overwrite each other's cache.
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
        return subprocess.call([python, "-m", "pytest", *arguments], cwd=PROJECT, env=environment)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["wheels"]:
            sys.exit(wheels())
        case ["oldest", *rest]:
            sys.exit(oldest(*rest))
        case _:
            sys.exit(__doc__)
