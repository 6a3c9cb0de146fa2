#!/usr/bin/env python3
"""Set Compfeat up in .venv beside this file, then run it.

python3 start.py                open the window
python3 start.py ARGS           the same as `compfeat ARGS`
python3 start.py test [ARGS]    run the tests; ARGS go to pytest
python3 start.py setup          only install, with the tools for development
python3 start.py bundle         make dist/compfeat, a program that needs no Python

An old Python must get as far as the version check, so this file keeps to the syntax of 3.6 and the standard library.
"""

import hashlib
import importlib.util
import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

MIN_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# A killed installer can leave half a package that it later takes for whole, so after one we begin afresh.
UNFINISHED = VENV / "compfeat-unfinished"
HOME, INSTALLED = VENV / "compfeat-home", VENV / "compfeat-installed"
WARM_UP = "from compfeat_core.compositions.engine.warm_up import warm_up; warm_up()"


def main(arguments: "list[str]") -> int:
    if sys.version_info < MIN_PYTHON:
        sys.exit(
            "Compfeat needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ". "
            "Install a newer one from python.org, and run this script with it."
        )
    command = arguments[0] if arguments else ""
    set_up(development=command in ("test", "setup", "bundle"))
    if needs_qt(arguments):
        install_qt_libraries(required=command not in ("setup", "bundle"), window=command != "test")
    if command == "setup":
        return 0
    if command == "bundle":
        return hand_over([str(ROOT / "app" / "bundle" / "build.py")])
    if command == "test":
        return hand_over(pytest_arguments(arguments[1:]))
    # -P keeps the modules of the current folder from shadowing ours.
    return hand_over(["-P", "-m", "compfeat_app", *arguments])


def needs_qt(arguments: "list[str]") -> bool:
    """The window takes nothing but samples and paths that exist."""
    if arguments[:1] in (["test"], ["setup"], ["bundle"]):
        return True
    return all(word.startswith("sample:") or Path(word).exists() for word in arguments)


def set_up(development: bool) -> None:
    moved = read(HOME) not in ("", str(ROOT))
    if UNFINISHED.exists() or moved or not succeeds([str(PYTHON), "-I", "-S", "-c", ""]):
        make_environment()
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    extras = "[dev]" if development else ""
    if read(INSTALLED) in (digest + extras, digest + "[dev]"):
        return
    say("Installing Compfeat's libraries in .venv. This happens once, and takes a minute or two.")
    UNFINISHED.touch()
    if not succeeds([str(PYTHON), "-I", "-c", "import pip"]):  # in a .venv that another tool made
        succeeds([str(PYTHON), "-I", "-m", "ensurepip"])
    # Where the newest release has no wheel, as llvmlite's on an Intel Mac, pip would otherwise try to compile it.
    options = ["--disable-pip-version-check", "--prefer-binary"]
    install = [str(PYTHON), "-m", "pip", "install", *options, "--editable", "." + extras]
    status = subprocess.call(install, cwd=ROOT, stdout=sys.stderr)
    if status in (0, 1):  # 1 is pip's own orderly failure
        UNFINISHED.unlink()
    if status:
        sys.exit("The installation did not finish: see pip's message above, then run this command again.")
    # Python would otherwise compile these at each start wherever it is told not to keep bytecode.
    succeeds([str(PYTHON), "-m", "compileall", "-q", str(ROOT / "app"), str(ROOT / "compfeat_core")])
    say("Compiling the search for this processor.")
    succeeds([str(PYTHON), "-I", "-c", WARM_UP])
    HOME.write_text(str(ROOT), "utf-8")
    INSTALLED.write_text(digest + extras, "utf-8")


def make_environment() -> None:
    if not all(importlib.util.find_spec(name) for name in ("venv", "ensurepip")):
        package = f"python3.{sys.version_info.minor}-venv"
        if not (
            shutil.which("apt-get") and run_as_root([["apt-get", "update"], ["apt-get", "install", "-y", package]])
        ):
            sys.exit(f"This Python lacks its venv module. On Debian and Ubuntu: sudo apt-get install {package}")
    say(f"Making {VENV}.")
    VENV.mkdir(exist_ok=True)
    UNFINISHED.touch()
    for path in set(VENV.iterdir()) - {UNFINISHED}:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if subprocess.call([sys.executable, "-I", "-m", "venv", str(VENV)], stdout=sys.stderr):
        sys.exit(f"Cannot make {VENV}: see the message above.")


def install_qt_libraries(required: bool, window: bool) -> None:
    libraries = runpy.run_path(str(ROOT / "app" / "compfeat_app" / "shell" / "system_libraries.py"))
    # `setup` may be run without a display, for a window that will have one.
    platforms = (libraries["qt_platforms"]() or ([] if required else ["xcb"])) if window else []
    missing = libraries["missing"](platforms)
    if missing and not (run_as_root(libraries["install_commands"](missing)) and not libraries["missing"](platforms)):
        (sys.exit if required else say)(libraries["advice"](missing))


def run_as_root(commands: "list[list[str]]") -> bool:
    """Whether the last command succeeded. None is run if that would need a password."""
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not shutil.which(commands[0][0]) or not succeeds([*prefix, "true"]):
        return False
    status = 0
    for command in commands:
        say("Running: " + " ".join(prefix + command))
        status = subprocess.call([*prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command], stdout=sys.stderr)
    return status == 0


def pytest_arguments(arguments: "list[str]") -> "list[str]":
    """Moves to the project's folder, so paths that were given from elsewhere are made absolute first."""
    given = [str(Path(each).absolute()) if os.sep in each and Path(each).exists() else each for each in arguments]
    if os.environ.get("COMPFEAT_DATA"):
        os.environ["COMPFEAT_DATA"] = str(Path(os.environ["COMPFEAT_DATA"]).absolute())
    os.chdir(ROOT)
    return ["-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "worksteal", *given]


def hand_over(arguments: "list[str]") -> int:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the child hears Ctrl-C too, and has work to save
    return subprocess.call(command)


def succeeds(command: "list[str]") -> bool:
    try:
        return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def read(path: Path) -> str:
    return path.read_text("utf-8") if path.is_file() else ""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Cannot set Compfeat up in {VENV}: {error}")
