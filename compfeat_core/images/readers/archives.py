"""The members of zip and tar archives."""

import io
import posixpath
import tarfile
import threading
import weakref
import zipfile
from collections.abc import Callable
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import MAX_SPOOLED_BYTES, check_claimed_count, check_expansion
from compfeat_core.images.readers.file_kinds import is_tar
from compfeat_core.runtime.job import checkpoint

MAX_MEMBER_BYTES = 256_000_000
MAX_PACKED_TAR_BYTES = 4_000_000_000
COMPRESSORS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
OTHER_PACKERS = (b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd")


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]


class Archive:
    """A zip, or a tar that may be compressed, unless its headers claim too much. `file` must stay open."""

    def __init__(self, file: BinaryIO) -> None:
        head, size = file.read(tarfile.BLOCKSIZE), file.seek(0, io.SEEK_END)
        if head.startswith(OTHER_PACKERS):
            raise CompfeatError("7z, RAR and Zstandard archives cannot be read: unpack it")
        file.seek(0)
        self.members = (_tar_members if is_tar(head) or head.startswith(COMPRESSORS) else _zip_members)(file, size)
        """By the key that reads each. Experiments hold the keys."""
        self._lock = threading.Lock()

    def read(self, key: str) -> bytes:
        """The bytes of one file. Any thread may call it."""
        with self._lock, self.members[key].open() as content:
            if (size := self.members[key].size) > MAX_MEMBER_BYTES:
                limit = MAX_MEMBER_BYTES // 10**6
                raise CompfeatError(f"too large: the limit within an archive is {limit} MB, so unpack it")
            return content.read(size)


def _zip_members(file: BinaryIO, size: int) -> dict[str, Member]:
    archive = zipfile.ZipFile(file)
    check_expansion(sum(member.file_size for member in archive.filelist), size)
    check_claimed_count(len(archive.filelist))

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & 1:
            raise CompfeatError("it is locked with a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
            raise CompfeatError("it is packed by a method other than deflate: unpack the archive")
        return archive.open(member)

    files = (member for member in archive.filelist if not member.is_dir())
    return {each.filename: Member(_shown_name(each), each.file_size, partial(open_member, each)) for each in files}


def _shown_name(member: zipfile.ZipInfo) -> str:
    """Macs write UTF-8 without saying so. With `metadata_encoding`, ZipFile would refuse the zips of Windows."""
    name = member.filename.replace("\\", "/")
    try:
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _tar_members(file: BinaryIO, size: int) -> dict[str, Member]:
    archive = tarfile.open(fileobj=file, encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
    stream: Any = archive.fileobj
    if stream is not file and size > MAX_PACKED_TAR_BYTES:
        raise CompfeatError(f"too large: the limit for a compressed tar is {MAX_PACKED_TAR_BYTES // 10**9} GB")
    files: dict[str, tarfile.TarInfo] = {}
    for count, member in enumerate(archive):
        checkpoint()
        check_expansion(member.offset_data + member.size, size)
        check_claimed_count(count)
        content = files.get(posixpath.normpath(member.linkname)) if member.islnk() else member
        if content and content.isfile():
            files[posixpath.normpath(member.name)] = content
    if stream is not file:  # going back in a compressed stream means unpacking it from the start
        archive.fileobj = spool = SpooledTemporaryFile(MAX_SPOOLED_BYTES)  # noqa: SIM115
        weakref.finalize(archive, spool.close)
        stream.seek(0)
        while spool.tell() < archive.offset and spool.write(stream.read(1 << 20)):
            checkpoint()
    return {name: Member(name, member.size, partial(archive.extractfile, member)) for name, member in files.items()}
