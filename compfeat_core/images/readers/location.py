"""Where an image's bytes are: in a file, in a member of an archive, or in memory."""

import io
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from cachetools import LRUCache, cached

from compfeat_core.images.readers.archives import Archive
from compfeat_core.pipeline import ImageArray
from compfeat_core.runtime.caches import releasable
from compfeat_core.runtime.files import file_of

JPEG = "jpeg"
"""In place of the axes of an `ImageArray` that holds the bytes of such a file."""
BUFFER_BYTES = 1 << 16
MAX_KEPT_ARCHIVES = 4


class ImageLocation(NamedTuple):
    path: str
    """As in `Corpus.paths`."""
    member: str = ""
    array: ImageArray | None = None

    @property
    def name(self) -> str:
        return self.member or self.path

    def version(self) -> Hashable:
        """Differs once the file has been written to."""
        if self.array:
            return self.array.hash
        status = Path(file_of(self.path)).stat()
        return self.path, self.member, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def open(self, lasting: bool = False) -> BinaryIO:
        """A `lasting` file may be kept: it does not stop Windows from moving or deleting the real one."""
        if self.array:
            return io.BytesIO(self.array.array.tobytes() if self.array.axes == JPEG else b"")
        if self.member:
            return io.BytesIO(archive_at(self.path).read(self.member))
        if lasting:
            return io.BufferedReader(_Reopened(file_of(self.path)), BUFFER_BYTES)
        return Path(file_of(self.path)).open("rb")


@releasable
@cached(LRUCache(MAX_KEPT_ARCHIVES), key=lambda path: ImageLocation(path).version(), lock=threading.Lock())
def archive_at(path: str) -> Archive:
    """Shared, since reading its directory for each member would take too long."""
    return Archive(ImageLocation(path).open(lasting=True))


class _Reopened(io.RawIOBase):
    """A file that is open only during each read."""

    def __init__(self, path: str) -> None:
        self._path, self._position = Path(path), 0
        self._size = self._path.stat().st_size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("the file is cut short")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._position)
            count = file.readinto(buffer) or 0
        self._position += count
        return count
