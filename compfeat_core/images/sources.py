"""From the paths that a user gives to a list of named files."""

import heapq
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from natsort import natsort_keygen, ns

from compfeat_core.errors import CompfeatError
from compfeat_core.files import SAMPLE_PREFIX
from compfeat_core.images.limits import check_count
from compfeat_core.images.samples import SAMPLES, file_of
from compfeat_core.job import Job

SYSTEM_NAMES = {
    "thumbs.db",
    "desktop.ini",
    "__macosx",
    "$recycle.bin",
    "system volume information",
    "@eadir",
    "lost+found",
}
FILES_PER_REPORT = 1000
SORTED_AT_ONCE = 5000

_natural = natsort_keygen(alg=ns.IGNORECASE)


class Source(NamedTuple):
    name: str
    path: str
    """As in `Corpus.paths`."""
    size: int = 0
    """In bytes."""
    chosen: bool = False
    """Whether it was asked for by name, not found in a folder."""
    problem: str = ""
    """Why a folder could not be listed."""


def find_sources(paths: Sequence[str], job: Job) -> list[Source]:
    """Every visible file at or under `paths`, once each, in natural order. Not all of them need be images."""
    roots = list(dict.fromkeys(_root(os.fspath(path)) for path in paths))
    if not roots:
        raise CompfeatError("No file or folder was given.")
    common = _common_folder(roots)
    visited: set[str] = set()
    found: dict[str, Source] = {}
    names: set[str] = set()
    for root in roots:
        place = file_of(root)
        chosen = not Path(place).is_dir()
        files = [(place, Path(place).stat().st_size, "")] if chosen else _walk(place, visited, job)
        for file, size, problem in files:
            path = root + file[len(place) :].replace(os.sep, "/") if root.startswith(SAMPLE_PREFIX) else file
            if path in found:
                continue
            name = as_text(path.removeprefix(common).replace(os.sep, "/"))
            found[path] = Source(unused(name, names), path, size, chosen, problem)
            check_count(len(found))
            if len(found) % FILES_PER_REPORT == 0:
                job.report("Looking for images", len(found))
    return list(found.values())


def as_text(name: str) -> str:
    """A file name as valid Unicode, whatever its bytes."""
    return os.fsencode(name).decode(errors="replace")


def unused(name: str, taken: set[str]) -> str:
    """`name`, numbered if it is taken; it is then added to `taken`."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    taken.add(candidate)
    return candidate


def _root(path: str) -> str:
    if path.startswith(SAMPLE_PREFIX):
        if path.removeprefix(SAMPLE_PREFIX).split("/")[0] not in SAMPLES:
            known = ", ".join(SAMPLE_PREFIX + name for name in SAMPLES)
            raise CompfeatError(f"There is no sample called {as_text(path)}: the samples are {known}.")
        root = path.rstrip("/")
    else:
        root = os.path.abspath(path)  # noqa: PTH100 (resolving links would rename the images)
    if not path:
        raise CompfeatError("An empty path names no file or folder.")
    try:
        mode = Path(file_of(root)).stat().st_mode
    except FileNotFoundError:
        raise CompfeatError(f"{as_text(path)} does not exist.") from None
    except OSError as error:
        raise CompfeatError(f"{as_text(path)} cannot be read: {error.strerror}.") from None
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise CompfeatError(f"{as_text(path)} is neither a file nor a folder.")
    return root


def _common_folder(roots: list[str]) -> str:
    """What to take off the front of a path to name it. Samples among other paths keep their prefix."""
    own = [root for root in roots if not root.startswith(SAMPLE_PREFIX)]
    if not own:
        samples = {root.split("/")[0] for root in roots}
        return samples.pop() + "/" if len(samples) == 1 else ""
    try:
        common = os.path.commonpath([root if Path(root).is_dir() else Path(root).parent for root in own])
    except ValueError:  # different drives
        return ""
    return common.rstrip(os.sep) + os.sep


def _walk(folder: str, visited: set[str], job: Job) -> Iterator[tuple[str, int, str]]:
    """Path, size and problem of each file. Links are followed, but no folder is entered twice."""
    real = os.path.realpath(folder)
    if real in visited:
        return
    visited.add(real)
    entries = []
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                job.check()
                if not entry.name.startswith(".") and entry.name.lower() not in SYSTEM_NAMES:
                    entries.append((_natural(entry.name.rsplit(".", 1)[0]), entry.name, entry))
    except OSError as error:
        yield folder, 0, f"the folder cannot be read: {error.strerror}"
        return
    # One sort of a large folder would hold the GIL for too long.
    runs = [sorted(entries[first : first + SORTED_AT_ONCE]) for first in range(0, len(entries), SORTED_AT_ONCE)]
    for *_, entry in heapq.merge(*runs):
        try:
            status = entry.stat()
        except OSError:  # a broken link, say: opening it gives the reason
            yield entry.path, 0, ""
            continue
        if getattr(status, "st_file_attributes", 0) & (stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM):
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(entry.path, visited, job)
        elif stat.S_ISREG(status.st_mode):
            yield entry.path, status.st_size, ""
