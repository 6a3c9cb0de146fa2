"""The container of a .compfeat file: a zip of one JSON document, NumPy arrays, and a checksum of each."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.files import replacing
from compfeat_core.job import Job

FORMAT = 1
DOCUMENT, CHECKSUMS = "experiment.json", "checksums.json"
# Past these, arrays are stored as they are: that is fast, and it bounds how far a true file expands.
LARGEST_COMPRESSED, MOST_COMPRESSED = 1 << 20, 32 << 20
FREE_BYTES, MAX_EXPANSION = 256 << 20, 100


class ArchiveWriter:
    def __init__(self) -> None:
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}

    def store(self, array: np.ndarray) -> str:
        """The name under which `array` will be written; runs that share an array share its member."""
        return self._arrays.setdefault(id(array), (f"arrays/{len(self._arrays)}.npy", array))[0]

    def write(self, path: Path, document: dict[str, Any], job: Job) -> None:
        checksums, compressed = {}, 0
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:

            def add(name: str, content: bytes, compress: bool) -> None:
                member = zipfile.ZipInfo(name)  # with no date, so that one experiment is always the same bytes
                member.external_attr = 0o644 << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
                checksums[name] = hashlib.sha256(content).hexdigest()

            add(DOCUMENT, _json_bytes({"format": FORMAT, **document}), compress=True)
            for done, (name, array) in enumerate(self._arrays.values()):
                job.report("Saving", done, len(self._arrays))
                content = io.BytesIO()
                np.lib.format.write_array(content, array, allow_pickle=False)
                compress = array.nbytes < LARGEST_COMPRESSED and compressed < MOST_COMPRESSED
                compressed += compress * array.nbytes
                add(name, content.getvalue(), compress)
            add(CHECKSUMS, _json_bytes(checksums), compress=True)


class ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, name: str, job: Job) -> None:
        self._archive, self._job = archive, job
        self._arrays: dict[str, np.ndarray] = {}
        content = self._read(DOCUMENT)
        self.document = json.loads(content)
        if (format := self.document["format"]) > FORMAT:  # first, since a later format may change all the rest
            raise Refusal(
                f"{name} was saved by a newer Compfeat (format {format}; this one reads up to {FORMAT}): "
                "upgrade to open it."
            )
        self._checksums = json.loads(self._read(CHECKSUMS))
        self._verify(DOCUMENT, content)

    def fetch(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._job.report("Opening", len(self._arrays), len(self._checksums) - 1)
            content = self._read(name)
            self._verify(name, content)
            array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
            if array.dtype.kind not in "biufc":
                raise ValueError(f"{name} holds no numbers")
            self._arrays[name] = array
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
def reading(path: Path, job: Job) -> Iterator[ArchiveReader]:
    """An open archive. Whatever goes wrong while the caller decodes it is reported as damage."""
    import psutil

    try:
        file = path.open("rb")
    except OSError as error:
        raise CompfeatError(f"Cannot open {path}: {str(error.strerror).lower()}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.filelist)
            if unpacked > min(FREE_BYTES + MAX_EXPANSION * path.stat().st_size, psutil.virtual_memory().total):
                raise Refusal(
                    f"{path.name} would unpack to {unpacked / 1e9:,.1f} GB, an absurd size, so it is refused."
                )
            yield ArchiveReader(archive, path.name, job)
    except (Refusal, Cancelled):
        raise
    except Exception as error:
        detail = " ".join(str(error).split()).strip("'\".") or type(error).__name__
        raise CompfeatError(f"{path.name} is damaged, or is not a Compfeat experiment ({detail[:200]}).") from error


def _json_bytes(data: Any) -> bytes:
    text = io.StringIO()
    json.dump(data, text)  # unlike dumps, lets other threads run
    return text.getvalue().encode()
