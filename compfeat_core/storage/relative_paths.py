"""Paths as they are saved: relative to the experiment's folder, with forward slashes."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from compfeat_core.runtime.files import SAMPLE_PREFIX, Location


def relative(paths: Iterable[str], experiment: Location) -> list[str]:
    """Absolute paths as they are saved in the file `experiment`. Samples stay as they are."""
    home = _real(experiment).parent

    @cache
    def relative_folder(folder: str) -> str:
        real = _real(folder)
        return (PurePath(os.path.relpath(real, home)) if real.drive == home.drive else real).as_posix().rstrip("/")

    around = {os.fspath(folder) for folder in (home, *home.parents)}
    real_folder = cache(os.path.realpath)

    def convert(path: str) -> str:
        folder, name = os.path.split(path)
        # A folder that holds the experiment goes unnamed, so that it can be renamed.
        if os.path.join(real_folder(folder), name) in around:  # noqa: PTH118 (far quicker, for 100,000 images)
            return relative_folder(path)
        return f"{relative_folder(folder)}/{name}"

    return [convert(path) if _is_file(path) else path for path in paths]


def absolute(paths: Iterable[str], experiment: Location) -> tuple[str, ...]:
    """The inverse of `relative`."""
    home = _real(experiment).parent
    return tuple(os.path.normpath(os.path.join(home, path)) if _is_file(path) else path for path in paths)  # noqa: PTH118


def _is_file(path: str) -> bool:
    return path != "" and not path.startswith(SAMPLE_PREFIX)


def _real(path: Location) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links
