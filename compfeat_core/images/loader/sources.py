"""From the paths that a user gives to a list of named files."""

import heapq
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from natsort import natsort_keygen, ns

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import NO_GROUP, UNLABELLED, Corpus
from compfeat_core.images.limits import check_count
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.file_kinds import ARCHIVE, container_kind
from compfeat_core.images.readers.location import ImageLocation, archive_at
from compfeat_core.images.samples import SAMPLES
from compfeat_core.images.settings import ImageSettings
from compfeat_core.io.tables import normalize_name
from compfeat_core.pipeline import ImageArray
from compfeat_core.runtime.files import SAMPLE_PREFIX, file_of
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_names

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


class SourceFile(NamedTuple):
    name: str
    location: ImageLocation
    size: int = 0
    """In bytes."""
    chosen: bool = False
    """Whether it was asked for by name, not found in a folder."""
    problem: str = ""
    """Why a folder could not be listed."""
    group: str = ""
    root_name: str = NO_GROUP
    """Of the path given that it lies under."""
    hash: str = ""
    """Of its file, once that is known."""
    inside: str = ""
    """What the names of its members begin with, if it is an archive."""
    first: int = 0
    """The number of its first image, if it was given in Python."""

    def name_of(self, index: int, several: bool) -> str:
        """The name of the file's image of that index, where it has `several` or just one."""
        return f"image {self.first + index}" if self.first else f"{self.name}#{index + 1}" if several else self.name


def find_sources(paths: Sequence[str], job: Job) -> list[SourceFile]:
    """Every visible file at or under `paths`, once each, in natural order. Not all of them need be images."""
    roots = list(dict.fromkeys(_root(os.fspath(path)) for path in paths))
    if not roots:
        raise CompfeatError("No file or folder was given.")
    common = _common_folder(roots)
    visited: set[str] = set()
    found: dict[str, SourceFile] = {}
    names: set[str] = set()
    groups = path_groups(roots)
    for number, root in enumerate(roots):
        start = file_of(root)
        chosen = not Path(start).is_dir()
        files = [(start, Path(start).stat().st_size, "")] if chosen else _walk(start, visited, job)
        for file, size, problem in files:
            path = root + file[len(start) :].replace(os.sep, "/") if root.startswith(SAMPLE_PREFIX) else file
            if path in found:
                found[path] = found[path]._replace(chosen=chosen or found[path].chosen)
                continue
            name = printable_name(path.removeprefix(common).replace(os.sep, "/"))
            name, alone = unique_name(name, names), len(roots) == 1
            inside = "" if alone and chosen else name + "/"
            folder = inside if container_kind(name) == ARCHIVE else name
            group = first_folder(folder) if alone else groups[number]
            found[path] = SourceFile(
                name, ImageLocation(path), size, chosen, problem, group, groups[number], inside=inside
            )
            check_count(len(found))
            if len(found) % FILES_PER_REPORT == 0:
                job.report("Looking for images", len(found))
    return list(found.values())


def members_of(archive: SourceFile, job: Job) -> list[SourceFile]:
    """The visible files in an archive, as if it were a folder."""
    if archive.location.member:
        raise CompfeatError("an archive within an archive is not opened: unpack the outer one")
    members = []
    for key, (name, size, _) in job.call(partial(archive_at, archive.location.path)).members.items():
        job.check()
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and all(map(_is_visible, parts)):
            members.append(([_order(part) for part in parts], parts, key, size))
    members.sort()
    # A folder that was zipped is the archive's only entry, and no group.
    wrapped = len({parts[0] for _, parts, _, _ in members}) == 1
    return [
        SourceFile(
            archive.inside + "/".join(parts),
            ImageLocation(archive.location.path, name),
            size,
            group=archive.group if archive.inside else first_folder("/".join(parts[wrapped:])),
            root_name=archive.root_name,
            hash=archive.hash,
        )
        for _, parts, name, size in members
    ]


def array_sources(arrays: Sequence[ImageArray], settings: ImageSettings) -> list[SourceFile]:
    """A source for each array that was handed over in Python."""
    sources, first = [], 1
    for number, each in enumerate(arrays):
        location = ImageLocation("", str(number), each)
        name = "The array" if len(arrays) == 1 else f"Array {number + 1}"
        sources.append(SourceFile(name, location, chosen=True, group=NO_GROUP, hash=each.hash, first=first))
        pages = len(each.array) if each.axes.startswith("n") else 1  # an unusable one keeps its numbers
        with suppress(CompfeatError), open_document(location, settings) as document:
            pages = document.pages
        first += pages
    return sources


def path_groups(roots: Sequence[str]) -> list[str]:
    """A name for each path: its last part, or as many as tell it from the others."""
    parts = [
        [root] if root.startswith(SAMPLE_PREFIX) else printable_name(root).replace(os.sep, "/").split("/")
        for root in roots
    ]
    lengths = range(1, max(map(len, parts)) + 1)
    counts = Counter((length, *each[-length:]) for each in parts for length in lengths)
    unique = (next((n for n in lengths if counts[n, *each[-n:]] == 1), len(each)) for each in parts)
    return ["/".join(each[-length:]) or "/" for each, length in zip(parts, unique, strict=True)]


def groups_by_path(corpus: Corpus, roots: Sequence[str]) -> tuple[str, ...]:
    """For a corpus that was saved without groups: those that loading it from `roots` would give."""
    groups = dict(zip(reversed(roots), reversed(path_groups(roots)), strict=True))
    if len(groups) == 1:
        return fill_groups([first_folder(name) for name in corpus.names], groups[roots[0]])

    @cache
    def group_of(path: str) -> str:
        folder = os.path.dirname(path)  # noqa: PTH120 (a sample is no Path)
        return groups.get(path) or (group_of(folder) if folder != path else NO_GROUP)

    return tuple(map(group_of, corpus.paths))


def first_folder(name: str) -> str:
    """The first folder of an image's name, or UNLABELLED if it has none."""
    return name.partition("/")[0] if "/" in name else UNLABELLED


def fill_groups(groups: Sequence[str], name: str) -> tuple[str, ...]:
    """Loose images are unlabelled beside others that have groups. By themselves, they are the group of their path."""
    return tuple(groups) if any(groups) else (name,) * len(groups)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in SYSTEM_NAMES


def _order(name: str) -> tuple[object, str]:
    return _natural(name.rsplit(".", 1)[0]), name


def printable_name(name: str) -> str:
    """A file name as valid Unicode, whatever its bytes."""
    return os.fsencode(name).decode(errors="replace")


def unique_name(name: str, taken: set[str]) -> str:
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
            raise CompfeatError(f"There is no sample called {printable_name(path)}: the samples are {known}.")
        root = path.rstrip("/")
    else:
        root = os.path.abspath(path)  # noqa: PTH100 (resolving links would rename the images)
    if not path:
        raise CompfeatError("An empty path names no file or folder.")
    try:
        mode = Path(file_of(root)).stat().st_mode
    except FileNotFoundError:
        raise CompfeatError(f"{printable_name(path)} does not exist.") from None
    except OSError as error:
        raise CompfeatError(f"{printable_name(path)} cannot be read: {error.strerror}.") from None
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise CompfeatError(f"{printable_name(path)} is neither a file nor a folder.")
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
                if _is_visible(entry.name):
                    entries.append((*_order(entry.name), entry))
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


class Exclusions:
    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = dict.fromkeys(map(normalize_name, entries))
        self._patterns = {entry: re.compile(translate(entry)) for entry in self._entries if set(entry) & set("*?[")}
        self._used: set[str] = set()

    def note_files(self, files: Iterable[str]) -> None:
        """The name of a file, or of one of its pages, is no pattern, whatever its characters."""
        if self._patterns:
            names = set(map(normalize_name, files))
            self._patterns = {
                entry: pattern
                for entry, pattern in self._patterns.items()
                if entry not in names and not (entry.rpartition("#")[0] in names and entry.rpartition("#")[2].isdigit())
            }

    def __contains__(self, name: str) -> bool:
        """A pattern is also tried on the name without its folders."""
        if not self._entries:
            return False
        name = normalize_name(name)
        tried = name, name.rpartition("/")[2]
        matching = [entry for entry, pattern in self._patterns.items() if any(map(pattern.match, tried))]
        matching += [name] * (name in self._entries)
        self._used.update(matching)
        return bool(matching)

    def notices(self) -> list[str]:
        """Once every name has been tried."""
        idle = [
            entry for entry in self._entries if entry not in self._used and entry.rpartition("#")[0] not in self._used
        ]
        idle = idle if len(idle) <= 10 else [format_names(idle)]
        return [f"Nothing was left out for {entry}, which matches no image." for entry in idle]
