"""The one guard of every output. Unless it is forced, a file replaces only an unedited earlier one of its kind.

A table or a text has no room for a checksum, so its edits are told by a receipt: a digest that is kept with the user's
application data, and can be deleted.
"""

import hashlib
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin
from platformdirs import user_state_path

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, stages
from compfeat_core.runtime.files import (
    EXPORT_MARK,
    Location,
    atomic_write,
    check_writable,
    content_hash,
    file_of,
    make_folder,
)

MARK_BYTES = 1024
"""How near to the start of a picture, or the end of a film, its mark lies."""
FIGURE_PDF_START = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"
INPUT = "input"
"""In place of a kind of output, for a file that was read into an experiment."""


class Protected(CompfeatError):
    """The file holds something that writing would lose. `reason` says what, for a door that asks in its own way."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason}, so it is not replaced: choose another name, or use --force."


@dataclass(frozen=True)
class Output:
    """A kind of file that Compfeat writes."""

    name: str
    recognizes: Callable[[Path], bool]
    """Whether a file's content shows it to be of this kind."""
    objection: str
    """What is said of a file that is not."""
    has_receipt: bool = True
    """Not for files that come by the thousand, or that only Compfeat edits."""
    at_risk: Callable[[Path], str] = lambda _: ""
    """Why a file of this kind must stay all the same; empty if it need not."""


class Guard:
    """Decides what the outputs of some runs may replace. `inputs` are files that the runs themselves do not name."""

    def __init__(self, runs: Iterable[Run] = (), *, force: bool = False, inputs: Iterable[Location] = ()) -> None:
        self.runs = tuple(each for run in runs for each in (run, run.learned) if each)
        self.force, self._named = force, tuple(inputs)

    def check(self, path: Location, output: Output) -> None:
        """Raise what writing would, so that it can come before a long computation."""
        check_writable(path)
        self.check_replaceable(path, output)

    def check_replaceable(self, path: Location, output: Output) -> None:
        """Raise Protected if something at `path` would be lost. Its folder need not be there yet."""
        if not self.force and has_content(path) and (objection := self._objection(Path(path), output)):
            raise Protected(f"{os.fspath(path)} {objection}")

    @contextmanager
    def open(self, path: Location, output: Output) -> Iterator[BinaryIO]:
        """A file to write, which takes the place of `path` once it is whole."""
        self.check_replaceable(path, output)
        with atomic_write(path, durable=output.has_receipt) as file:
            yield file
            self.check_replaceable(path, output)  # it may have been edited meanwhile
        if output.has_receipt:
            write_receipt(path, output.name)

    def write(self, path: Location, output: Output, content: bytes) -> None:
        """Write `content`. A file that holds just that already has nothing to lose, whoever wrote it."""
        with suppress(OSError):
            if has_content(path) and Path(path).stat().st_size == len(content) and Path(path).read_bytes() == content:
                return
        with self.open(path, output) as file:
            file.write(content)

    def write_png(self, path: Path, output: Output, pixels: np.ndarray) -> None:
        """Write `pixels` (height, width[, 3]) as a file of a kind that `marked_png` gave, and make its folder."""
        mark = PngImagePlugin.PngInfo()
        mark.add_text("Software", output.name)
        make_folder(path.parent)
        with self.open(path, output) as file:
            Image.fromarray(pixels).save(file, "png", pnginfo=mark)

    def is_input(self, path: Location) -> bool:
        """Whether the runs name this file, under any of its names."""
        return identity(path) in self._inputs

    def _objection(self, path: Path, output: Output) -> str:
        """Why the file must stay; empty if it need not."""
        if self.is_input(path):
            return self._inputs[identity(path)]
        if self._is_left_out(path):
            return "is one of the source images"
        kind, changed = _read_receipt(path) if output.has_receipt else ("", False)
        if changed:
            return f"has been changed since Compfeat {'read' if kind == INPUT else 'wrote'} it"
        if kind in (INPUT, output.name):
            return "was read as an input" if kind == INPUT else ""
        with suppress(OSError):
            if output.recognizes(path):
                return output.at_risk(path)
        return output.objection + ", and lies among the source images" * self._lies_among_sources(path)

    @cached_property
    def _inputs(self) -> dict[tuple[int, int] | None, str]:
        """What to say of each, by its identity."""
        files = {os.fspath(file): "is an input of this command" for file in self._named}
        for run in self.runs:
            loaded = run.corpus.paths if stages()[0].name in run.results else ()
            files |= dict.fromkeys(map(file_of, (*run.paths, *loaded)), "is one of the source images")
            for settings in (run.settings, *(result.settings for result in run.results.values())):
                for name, option in settings.declared().items():
                    if option.file:
                        value, said = getattr(settings, name), f"is an input of the experiment (“{option.label}”)"
                        files |= dict.fromkeys([value] if isinstance(value, str) else value, said)
        return {known: said for file, said in files.items() if file and (known := identity(file))}

    def _is_left_out(self, path: Path) -> bool:
        real = Path(os.path.realpath(path)).as_posix()
        excluded = any(real.endswith(f"/{name}") for run in self.runs for name in run.settings.exclude)
        return excluded and self._lies_among_sources(path)

    def _lies_among_sources(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(os.path.realpath(file_of(root))) for run in self.runs for root in run.paths)


def has_content(path: Location) -> bool:
    """Whether it is an ordinary file that is not empty."""
    return os.path.isfile(path) and Path(path).stat().st_size > 0  # noqa: PTH113 (never raises)


def identity(file: Location) -> tuple[int, int] | None:
    """Equal for all the names of one file; None if there is no file."""
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def check_suffix(path: Path, suffixes: Iterable[str]) -> None:
    """Refuse a name that ends in none of `suffixes`."""
    *others, last = suffixes
    if path.suffix.lower() not in (*others, last):
        endings = f"{', '.join(others)} or {last}" if others else last
        raise CompfeatError(f"Cannot write {path.name}: its name must end in {endings}.")


def zip_members(path: Path) -> list[str]:
    """The names in a zip archive; none if it is not one."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.namelist()
    return []


def marked_png(mark: str, noun: str) -> Output:
    """The PNG files that have `mark` as their Software. `noun` is what one is called."""

    def recognizes(path: Path) -> bool:
        with path.open("rb") as file:
            return b"Software\0" + mark.encode() in file.read(MARK_BYTES)

    return Output(mark, recognizes, f"is not {noun} that was written earlier", has_receipt=False)


def _is_figure(path: Path) -> bool:
    with path.open("rb") as file:
        content = file.read(MARK_BYTES)
        if content.startswith(b"%PDF"):  # a paper holds the marks of its figures, and notes are appended to a PDF
            content += file.read()
            if not content.startswith(FIGURE_PDF_START) or content.count(b"%%EOF") > 1:
                return False
        elif path.suffix.lower() == ".mp4":
            file.seek(max(path.stat().st_size - MARK_BYTES, 0))
            content += file.read()
    return EXPORT_MARK.encode() in content


FIGURE = Output("figure", _is_figure, "is not a figure that Compfeat wrote")
TEXT = Output("text", lambda _: False, "may hold corrections")


def write_receipt(path: Location, kind: str) -> None:
    """Note that the file, as it is now, is of that kind. A read-only home costs only the receipt."""
    with suppress(OSError):
        if Path(path).is_file():  # a pipe cannot be read twice
            (receipt := _receipt_of(path)).parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(f"{content_hash(path)} {kind}", "utf-8")


def _read_receipt(path: Location) -> tuple[str, bool]:
    """The kind that was last noted of the file at that place, if any, and whether the file has changed since."""
    with suppress(OSError, ValueError):
        digest, kind = _receipt_of(path).read_text("utf-8").split(" ", 1)
        return kind, digest != content_hash(path)
    return "", False


def _receipt_of(path: Location) -> Path:
    place = os.fsencode(os.path.normcase(os.path.realpath(path)))
    return user_state_path("compfeat", appauthor=False) / "receipts" / hashlib.sha256(place).hexdigest()[:32]
