"""The container of a .compfeat file: a zip of one JSON document, NumPy arrays, and a checksum of each."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime.files import Stamp, atomic_write
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.memory import total_bytes
from compfeat_core.storage.relative_paths import absolute, relative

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
            return {"$files": relative(value.paths, path)}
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


class _ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, path: Path, job: Job) -> None:
        self._archive, self._path, self._job = archive, path, job
        self._arrays: dict[str, np.ndarray] = {}

    def document(self, arrays: bool) -> dict[str, Any]:
        content = self._read(DOCUMENT)
        if (format := json.loads(content)["format"]) > FORMAT:  # first, since a later format may change all the rest
            raise Refusal(
                f"{self._path.name} was saved by a newer Compfeat (format {format}; this one reads up to {FORMAT}): "
                "upgrade to open it."
            )
        self._checksums = json.loads(self._read(CHECKSUMS))
        self._verify(DOCUMENT, content)
        return json.loads(content, object_hook=self._resolve if arrays else None)

    def _resolve(self, data: dict[str, Any]) -> Any:
        if data.keys() == {"$files"}:
            return Files(absolute(data["$files"], self._path))
        named = data.keys() == {"array"} and isinstance(data["array"], str) and data["array"].startswith("arrays/")
        return self._array(data["array"]) if named else data

    def _array(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._job.report("Opening", len(self._arrays), len(self._checksums) - 1)
            content = self._read(name)
            self._verify(name, content)
            np.lib.format.read_magic(header := io.BytesIO(content))
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            if dtype.kind not in NUMBERS or math.prod(shape) * dtype.itemsize > len(content):
                raise ValueError(f"{name} does not hold the numbers that it should")
            self._arrays[name] = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        return self._arrays[name]

    def _read(self, name: str) -> bytes:
        """No more than the size that the zip declares, which is the size that was checked."""
        member = self._archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        with self._archive.open(member) as content:
            return content.read(member.file_size)

    def _verify(self, name: str, content: bytes) -> None:
        if hashlib.sha256(content).hexdigest() != self._checksums[name]:
            raise ValueError(f"{name} has changed since it was saved")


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
            yield _ArchiveReader(archive, path, job).document(arrays)
    except (Refusal, Cancelled):
        raise
    except MemoryError:
        raise Refusal(f"There is not enough free memory to open {path.name}; the file is unharmed.") from None
    except Exception as error:
        detail = " ".join(str(error).split()).strip("'\".") or type(error).__name__
        raise CompfeatError(f"{path.name} is damaged, or is not a Compfeat experiment ({detail[:200]}).") from error
