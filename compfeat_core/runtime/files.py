"""Naming files, and writing one whole or not at all."""

import errno
import hashlib
import itertools
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, BinaryIO

import compfeat_resources
from compfeat_core.errors import CompfeatError

Location = str | os.PathLike[str]
Paths = Annotated[tuple[str, ...], "paths"]
"""Absolute paths, or samples. An experiment saves them relative to itself, so that they can move together."""
SAMPLE_PREFIX = "sample:"
SAMPLE_FOLDER = Path(compfeat_resources.__file__).parent / "samples"
MAX_RETRIES, RETRY_SECONDS = 40, 0.05
EXPORT_MARK = "Compfeat figure"
"""A PNG's Software, a PDF's or SVG's Creator and a film's comment, by which our own figures are told from images."""
Stamp = tuple[int, ...]
"""Differs once a file has been written; empty if there is no file."""


class FileChanged(CompfeatError):
    """Another program wrote the file since we last saw it."""


def file_of(path: str) -> str:
    """Where one of `Paths` is on this computer."""
    return str(SAMPLE_FOLDER / path.removeprefix(SAMPLE_PREFIX)) if path.startswith(SAMPLE_PREFIX) else path


def stamp_of(path: Location) -> Stamp:
    """The file's Stamp: its inode, size and time."""
    try:
        status = Path(path).stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def content_hash(path: Location) -> str:
    """The SHA-256 of a file or a sample, in hexadecimal."""
    with Path(file_of(os.fspath(path))).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def free_name(path: Path, remark: str = "") -> Path:
    """A name beside `path` that no file has: "a (2).txt", or "a (remark).txt"."""
    notes = (f"{remark} {number}".strip() if number > 1 else remark for number in itertools.count(1 if remark else 2))
    return next(name for note in notes if not os.path.lexists(name := path.with_stem(f"{path.stem} ({note})")))


@contextmanager
def atomic_write(path: Location, *, unless_changed: Stamp | None = None, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk. Until then `path` is untouched.

    Waiting for the disk is slow, so thousands of files that are easily made again need not be `durable`.
    """
    target = Path(os.path.realpath(path))
    draft = _draft_in(target.parent)
    try:
        check_writable(target)
        with draft.open("xb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        with suppress(OSError):  # a new file, or a disk without permissions
            shutil.copymode(target, draft)
        if unless_changed not in (None, stamp_of(target)) and stamp_of(target):
            raise FileChanged(f"{Path(path).name} was changed by another program in the meantime.")
        _move(draft, target)
    except OSError as error:
        raise _refusal(target, error.strerror or str(error)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def check_writable(path: Location) -> None:
    """Raise the error that writing `path` plainly would, so that it can come before a long computation."""
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        raise _refusal(target, f"there is no folder {target.parent}")
    if os.path.isdir(target):  # noqa: PTH112
        raise _refusal(target, os.strerror(errno.EISDIR))
    if os.path.exists(target) and not os.path.isfile(target):  # noqa: PTH110, PTH113
        raise _refusal(target, "it is not an ordinary file")  # a device or a pipe must not be replaced by one
    reason = "its folder is read-only"
    try:
        try_folder(target.parent)
        reason = "it is read-only, or open in another program" if os.name == "nt" else "it is read-only"
        with suppress(FileNotFoundError):
            os.close(os.open(target, os.O_WRONLY))
    except OSError as error:
        raise _refusal(target, reason if isinstance(error, PermissionError) else str(error.strerror)) from error


def make_folder(folder: Path) -> None:
    """Make a folder for outputs, with those above it, unless it is there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError | NotADirectoryError) else error.strerror
        raise CompfeatError(f"Cannot make the folder {folder}: {reason}.") from error


def try_folder(folder: Path) -> None:
    """Raise the OSError that making a file there would. On Windows, `os.access` calls every folder writable."""
    trial = _draft_in(folder)
    trial.touch(exist_ok=False)
    with suppress(OSError):  # a virus scanner may hold it
        trial.unlink()


def _move(draft: Path, target: Path) -> None:
    """Windows refuses while either file is open, and indexers and virus scanners open every new file for a moment."""
    for _ in range(MAX_RETRIES):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(RETRY_SECONDS)
    draft.replace(target)


def _draft_in(folder: Path) -> Path:
    return folder / f".compfeat-{secrets.token_hex(4)}.part"


def _refusal(path: Path, reason: str) -> CompfeatError:
    return CompfeatError(f"Cannot write {path}: {reason[:1].lower()}{reason[1:]}; nothing on the disk has changed.")
