"""The container of a .compfeat file: a zip of one JSON document, NumPy arrays, and a checksum of each."""

import hashlib
import io
import json
import math
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime.files import SAMPLE_PREFIX, Location, Stamp, atomic_write
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.memory import total_bytes

FORMAT = 3
NUMBERS = "biufc"
DOCUMENT, CHECKSUMS = "experiment.json", "checksums.json"
# Past these, arrays are stored as they are: that is fast, and it bounds how far a true file expands.
MAX_COMPRESSED_ARRAY, MAX_COMPRESSED_TOTAL = 1 << 20, 32 << 20
FREE_BYTES, MAX_EXPANSION = 256 << 20, 100


@dataclass(frozen=True)
class Files:
    """Absolute paths in a document. They are marked, so that they follow a move even in a record that is not read."""

    paths: tuple[str, ...]


def write(path: Path, document: dict[str, Any], job: Job, unless_changed: Stamp | None = None) -> None:
    """The document may hold arrays, fractions and `Files`."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}  # runs that share an array share its member
    checksums, compressed = {}, 0

    def plain(value: Any) -> Any:
        if isinstance(value, Files):
            return {"$files": _relative(value.paths, path)}
        if isinstance(value, np.ndarray) and (value.ndim or value.dtype != np.float64):
            if value.dtype.kind not in NUMBERS:
                raise TypeError(f"A result's arrays must hold numbers, not {value.dtype}.")
            return {"array": arrays.setdefault(id(value), (f"arrays/{len(arrays)}.npy", value))[0]}
        return str(value) if isinstance(value, Fraction) else value.item()

    with atomic_write(path, unless_changed=unless_changed) as file, zipfile.ZipFile(file, "w") as archive:

        def add(name: str, *parts: bytes | memoryview, compress: bool) -> None:
            member = zipfile.ZipInfo(name)  # with no date, so that one experiment is always the same bytes
            member.external_attr, member.file_size, digest = 0o644 << 16, sum(map(len, parts)), hashlib.sha256()
            member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(member, "w") as target:
                for part in parts:
                    target.write(part)
                    digest.update(part)
            checksums[name] = digest.hexdigest()

        text = io.StringIO()
        json.dump({"format": FORMAT, **document}, text, default=plain)  # unlike dumps, lets other threads run
        add(DOCUMENT, text.getvalue().encode(), compress=True)
        for done, (name, array) in enumerate(arrays.values()):
            job.report("Saving", done, len(arrays))
            header = io.BytesIO()  # apart, since `write_array` copies the numbers while it holds the GIL
            np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
            compress = array.nbytes < MAX_COMPRESSED_ARRAY and compressed < MAX_COMPRESSED_TOTAL
            compressed += compress * array.nbytes
            add(name, header.getvalue(), array.ravel("A").view(np.uint8).data, compress=compress)
        add(CHECKSUMS, json.dumps(checksums).encode(), compress=True)


def _read_document(archive: zipfile.ZipFile, path: Path, job: Job, arrays: bool) -> dict[str, Any]:
    def read(name: str) -> bytes:
        """No more than the size that the zip declares, which is the size that was checked."""
        member = archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        with archive.open(member) as content:
            return content.read(member.file_size)

    def verified(name: str, content: bytes) -> bytes:
        if hashlib.sha256(content).hexdigest() != checksums[name]:
            raise ValueError(f"{name} has changed since it was saved")
        return content

    def resolve(data: dict[str, Any]) -> Any:
        if data.keys() == {"$files"}:
            return Files(absolute(data["$files"], path))
        if data.keys() != {"array"} or not isinstance(name := data["array"], str) or not name.startswith("arrays/"):
            return data
        if name not in loaded:
            job.report("Opening", len(loaded), len(checksums) - 1)
            loaded[name] = _parse_array(name, verified(name, read(name)))
        return loaded[name]

    text, loaded = read(DOCUMENT), dict[str, np.ndarray]()
    if (format := json.loads(text)["format"]) > FORMAT:  # first, since a later format may change all the rest
        raise Refusal(
            f"{path.name} was saved by a newer Compfeat (format {format}; this one reads up to {FORMAT}): "
            "upgrade to open it."
        )
    checksums = json.loads(read(CHECKSUMS))
    return json.loads(verified(DOCUMENT, text), object_hook=resolve if arrays else None)


def _parse_array(name: str, content: bytes) -> np.ndarray:
    np.lib.format.read_magic(header := io.BytesIO(content))
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    if dtype.kind not in NUMBERS or math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError(f"{name} does not hold the numbers that it should")
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


class Refusal(CompfeatError):
    """A reason not to open a file, other than damage."""


@contextmanager
def read_archive(path: Path, job: Job, *, arrays: bool = True) -> Iterator[dict[str, Any]]:
    """The document, as `write` was given it. Whatever goes wrong while the caller decodes it is reported as damage."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise CompfeatError(f"Cannot open {path}: {str(error.strerror).lower()}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.filelist)
            if unpacked > min(FREE_BYTES + MAX_EXPANSION * path.stat().st_size, total_bytes()):
                raise Refusal(
                    f"{path.name} would unpack to {unpacked / 1e9:,.1f} GB, an absurd size, so it is refused."
                )
            yield _read_document(archive, path, job, arrays)
    except (Refusal, Cancelled):
        raise
    except MemoryError:
        raise Refusal(f"There is not enough free memory to open {path.name}; the file is unharmed.") from None
    except Exception as error:
        detail = " ".join(str(error).split()).strip("'\".") or type(error).__name__
        raise CompfeatError(f"{path.name} is damaged, or is not a Compfeat experiment ({detail[:200]}).") from error


def _relative(paths: Iterable[str], experiment: Location) -> list[str]:
    """Absolute paths as they are saved: from the folder of `experiment`, with forward slashes. Samples stay."""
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
    """The inverse of `_relative`."""
    home = _real(experiment).parent
    return tuple(os.path.normpath(os.path.join(home, path)) if _is_file(path) else path for path in paths)  # noqa: PTH118


def _is_file(path: str) -> bool:
    return path != "" and not path.startswith(SAMPLE_PREFIX)


def _real(path: Location) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links
