"""Make dist/compfeat, a folder that runs with no Python installed. `python3 start.py bundle` runs this."""

import shutil
import sys
import sysconfig
from importlib.metadata import Distribution, distribution
from pathlib import Path

import PyInstaller.__main__
from packaging.requirements import Requirement

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LICENCE_WORDS = ("licen", "copying", "notice")
UNUSED = ("tkinter", "dask", "distributed", "skimage", "pytest", "mypy", "IPython", "pandas", "matplotlib.pyplot")
"""Installed for development or clusters, and found by PyInstaller through optional imports."""


def libraries(name: str, found: dict[str, Distribution]) -> dict[str, Distribution]:
    """`found`, with that distribution and all that it requires on this system, by name."""
    if (own := distribution(name)).name not in found:
        found[own.name] = own
        for required in map(Requirement, own.requires or ()):
            if not required.marker or required.marker.evaluate({"extra": ""}):
                libraries(required.name, found)
    return found


def copy_licences(folder: Path) -> None:
    """Each library's licence files, in a folder of its own, and a list of all with their terms."""
    lines = []
    for name, library in sorted(libraries("scikit-learn", libraries("compfeat", {})).items()):
        for file in library.files or ():
            if any(word in str(file).lower() for word in LICENCE_WORDS) and file.suffix not in (".py", ".pyc"):
                (target := folder / name / Path(*file.parts[1:])).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(str(file.locate()), target)
        said = library.metadata.json
        terms = str(said.get("license_expression") or said.get("license") or "see its folder")
        lines += [f"{name} {library.version}: {terms.splitlines()[0]}"] * (name != "compfeat")
    for home in (sysconfig.get_path("stdlib"), sys.base_prefix):
        for python in Path(home).glob("LICENSE*.txt"):  # conda calls it LICENSE_PYTHON.txt
            shutil.copyfile(python, folder / "Python.txt")
    (folder / "README.txt").write_text((HERE / "licences.txt").read_text("utf-8") + "\n".join(lines) + "\n", "utf-8")


def main() -> None:
    """Run PyInstaller, and then add the licences."""
    dist = ROOT / "dist"
    options = [f"--distpath={dist}", f"--workpath={dist / 'work'}", f"--specpath={dist / 'work'}", "--noconfirm"]
    options += [f"--additional-hooks-dir={HERE}", "--recursive-copy-metadata=compfeat", "--hide-console=hide-early"]
    options += [f"--paths={ROOT / each}" for each in (".", "app", "resources")]
    options += [f"--exclude-module={name}" for name in UNUSED]
    PyInstaller.__main__.run([str(HERE / "program.py"), "--name=compfeat", *options])
    shutil.rmtree(dist / "work")
    copy_licences(dist / "compfeat" / "licences")
    print(f"Made {dist / 'compfeat'}. Read its licences/README.txt before you pass it on.")


if __name__ == "__main__":
    main()
