"""The members of zip and tar archives."""

import io
import posixpath
import tarfile
import threading
import weakref
import zipfile
from abc import ABC, abstractmethod
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, cast

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import (
    MAX_MEMBER_BYTES,
    MAX_PACKED_TAR_BYTES,
    MAX_SPOOLED_BYTES,
    check_claimed_count,
    check_expansion,
)
from compfeat_core.images.readers.file_kinds import is_tar
from compfeat_core.runtime.job import checkpoint

COMPRESSORS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


class Archive(ABC):
    files: dict[str, tuple[str, int]]
    """The name to show and the size of each file, by the key that reads it. Experiments hold the keys."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def read(self, key: str) -> bytes:
        """The bytes of one file. Any thread may call it."""
        with self._lock, self._open(key) as content:
            if (size := self.files[key][1]) > MAX_MEMBER_BYTES:
                limit = MAX_MEMBER_BYTES // 10**6
                raise CompfeatError(f"too large: the limit within an archive is {limit} MB, so unpack it")
            return content.read(size)

    @abstractmethod
    def _open(self, key: str) -> IO[bytes]: ...


def open_archive(file: BinaryIO) -> Archive:
    """A zip, or a tar that may be compressed, unless its headers claim too much. `file` must stay open."""
    head, size = file.read(512), file.seek(0, io.SEEK_END)
    file.seek(0)
    return _Tar(file, size) if is_tar(head) or head.startswith(COMPRESSORS) else _Zip(file, size)


class _Zip(Archive):
    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__()
        self._zip = zipfile.ZipFile(file)
        members = self._zip.filelist
        check_expansion(sum(member.file_size for member in members), size)
        check_claimed_count(len(members))
        self.files = {each.filename: (_shown_name(each), each.file_size) for each in members if not each.is_dir()}

    def _open(self, key: str) -> IO[bytes]:
        member = self._zip.getinfo(key)
        if member.flag_bits & 1:
            raise CompfeatError("it is locked with a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
            raise CompfeatError("it is packed by a method other than deflate: unpack the archive")
        return self._zip.open(member)


def _shown_name(member: zipfile.ZipInfo) -> str:
    """Macs write UTF-8 without saying so. With `metadata_encoding`, ZipFile would refuse the zips of Windows."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


class _Tar(Archive):
    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__()
        self._tar = tarfile.open(fileobj=file, encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
        packed = self._tar.fileobj is not file
        if packed and size > MAX_PACKED_TAR_BYTES:
            raise CompfeatError(f"too large: the limit for a compressed tar is {MAX_PACKED_TAR_BYTES // 10**9} GB")
        self._members: dict[str, tarfile.TarInfo] = {}
        for count, member in enumerate(self._tar):
            checkpoint()
            check_expansion(member.offset_data + member.size, size)
            check_claimed_count(count)
            content = self._members.get(posixpath.normpath(member.linkname)) if member.islnk() else member
            if content and content.isfile():
                self._members[posixpath.normpath(member.name)] = content
        self.files = {name: (name, member.size) for name, member in self._members.items()}
        if packed:  # going back in a compressed stream means unpacking it from the start
            stream: Any = self._tar.fileobj
            self._tar.fileobj = spool = SpooledTemporaryFile(MAX_SPOOLED_BYTES)  # noqa: SIM115
            weakref.finalize(self, spool.close)
            stream.seek(0)
            while spool.tell() < self._tar.offset and spool.write(stream.read(1 << 20)):
                checkpoint()

    def _open(self, key: str) -> IO[bytes]:
        return cast(IO[bytes], self._tar.extractfile(self._members[key]))
