"""The container of a .compfeat file: a zip of one JSON document and NumPy arrays."""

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

DOCUMENT = "experiment.json"
COMPRESS_BELOW = 1 << 20  # larger arrays are stored as they are: fast, and it bounds how far a true file expands
FREE_BYTES, MAX_EXPANSION = 256 << 20, 100


class ArchiveWriter:
    def __init__(self) -> None:
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}

    def store(self, array: np.ndarray) -> str:
        """The name under which `array` will be written; runs that share an array share its member."""
        return self._arrays.setdefault(id(array), (f"arrays/{len(self._arrays)}.npy", array))[0]

    def write(self, path: Path, document: dict[str, Any], job: Job) -> None:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            with io.TextIOWrapper(archive.open(_member(DOCUMENT, 0), "w"), "utf-8") as text:
                json.dump(document, text)  # unlike dumps, lets other threads run
            for done, (name, array) in enumerate(self._arrays.values()):
                job.report("Saving", done, len(self._arrays))
                with archive.open(_member(name, array.nbytes), "w", force_zip64=array.nbytes > 1 << 30) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


class ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, job: Job) -> None:
        self._archive, self._job = archive, job
        self._arrays: dict[str, np.ndarray] = {}
        self.document = json.loads(archive.read(DOCUMENT))

    def fetch(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._job.report("Opening", len(self._arrays), len(self._archive.filelist) - 1)
            # Reading a member to its end is what checks its checksum.
            array = np.lib.format.read_array(io.BytesIO(self._archive.read(name)), allow_pickle=False)
            if array.dtype.kind not in "biufc":
                raise ValueError(f"{name} holds no numbers")
            self._arrays[name] = array
        return self._arrays[name]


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
            yield ArchiveReader(archive, job)
    except (Refusal, Cancelled):
        raise
    except Exception as error:
        detail = str(error).strip("'\".") or type(error).__name__
        raise CompfeatError(f"{path.name} is damaged, or is not a Compfeat experiment ({detail[:200]}).") from error


def _member(name: str, size: int) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # with no date, so that one experiment is always the same bytes
    member.compress_type = zipfile.ZIP_DEFLATED if size < COMPRESS_BELOW else zipfile.ZIP_STORED
    member.external_attr = 0o644 << 16
    return member
