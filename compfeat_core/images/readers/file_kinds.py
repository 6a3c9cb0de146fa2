"""Whether a file is a picture, a film, an archive or an array file, by its name or its first bytes."""

import gzip
import io
import re
import tarfile
import zlib
from contextlib import suppress
from typing import BinaryIO

IMAGE_SUFFIXES = {
    *("png", "apng", "jpg", "jpeg", "jpe", "jfif", "mpo", "tif", "tiff", "btf", "gif", "bmp", "dib", "webp", "pdf"),
    *("pbm", "pgm", "ppm", "pnm", "pfm", "jp2", "j2k", "j2c", "jpc", "jpf", "jpx", "avif", "heic", "heif", "hif"),
    *("iml", "imc"),
}
CAMERA_RAW_SUFFIXES = {"arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2"}
"""Most of these look like TIFF, but only their thumbnails would be read."""
UNSUPPORTED_SUFFIXES = CAMERA_RAW_SUFFIXES | {"djvu", "eps", "exr", "jxl", "pam", "pcx", "psd", "svg", "tga", "xcf"}
FILM, ARCHIVE, ARRAY = "a film", "an archive", "an array file"
SUFFIXES = {
    FILM: "mp4 m4v mov avi mkv webm mpg mpeg vob mts m2t m2ts ts wmv asf flv ogv 3gp mxf dv ivf nut "
    "y4m m1v m2v h264 264 h265 265 hevc mjpeg mjpg",
    ARRAY: "mat npy npz h5 hdf5 he5 hdf nxs idx",
    ARCHIVE: "zip tar tgz tbz tbz2 txz 7z rar",
}
CONTAINER_SUFFIXES = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
COMPRESSED_NAME = re.compile(r"\.gz$|(?<=\.tar)( ?\(\d+\))?\.(gz|bz2|xz|zst)$")
"""A browser numbers a second download before its last dot."""
IDX_NAME = re.compile(r"idx\d[-.][a-z]+$")
CONTAINER_SIGNATURES = {
    FILM: re.compile(rb"....(ftyp|moov|mdat)|RIFF....AVI |\x1aE\xdf\xa3|OggS|FLV|\0\0\x01\xba|YUV4MPEG2", re.DOTALL),
    ARCHIVE: re.compile(rb"PK(\x03\x04|\x05\x06)"),
    ARRAY: re.compile(rb"\x93NUMPY|\x89HDF|MATLAB|\0\0[\x08\x09\x0b-\x0e][\x01-\x05]"),
}
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
MAT_VERSION_4 = re.compile(rb"[\0-\x34]\0\0\0|\0\0[\x03\x04]")
"""It has no signature, but starts with its first matrix's type: 0 to 52 little-endian, or 1,000 more big-endian."""


def suffix_of(path: str) -> str:
    """The extension, in lower case and without its dot."""
    return path.rpartition(".")[2].lower()


def named_as_image(path: str) -> bool:
    """Whether the extension is that of a picture, also in a format that cannot be read."""
    suffix = suffix_of(path)
    return suffix in IMAGE_SUFFIXES or suffix in UNSUPPORTED_SUFFIXES


def container_kind(name: str, head: bytes = b"") -> str:
    """FILM, ARCHIVE or ARRAY, by a file's first bytes if they are given and tell, or else by its name; or empty."""
    for kind, signature in CONTAINER_SIGNATURES.items():
        if signature.match(head) and not (kind == ARCHIVE and suffix_of(name) == "npz"):
            return kind
    name = COMPRESSED_NAME.sub("", name.lower())
    named = ARRAY if IDX_NAME.search(name) else CONTAINER_SUFFIXES.get(suffix_of(name), "")
    return ARRAY if head.startswith(b"\x1f\x8b") and named != ARCHIVE else named


def hidden_container_kind(file: BinaryIO, name: str) -> str:
    """The kind of one that may begin as a picture or an array does, or empty.

    Those are a tar, gzipped or not; HDF5; a MAT-file of version 4; and a film of JPEGs end to end.
    """
    head, suffix = file.read(tarfile.BLOCKSIZE), suffix_of(name)
    file.seek(0)
    if suffix in ("mjpeg", "mjpg"):
        return FILM
    if suffix == "mat" and MAT_VERSION_4.match(head):
        return ARRAY
    with suppress(OSError, EOFError, zlib.error):
        head = gzip.GzipFile(fileobj=file, mode="rb").read(tarfile.BLOCKSIZE)
    return ARCHIVE if is_tar(head) else ARRAY if is_hdf5(file) else ""


def is_hdf5(file: BinaryIO) -> bool:
    """Whether it has the signature, at its start or after a user block of 512, 1,024, 2,048… bytes."""
    start, size = 0, file.seek(0, io.SEEK_END)
    while file.seek(start) < size and file.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
        start = 2 * start or 512
    file.seek(0)
    return start < size


def is_tar(head: bytes) -> bool:
    """Whether these first bytes of a file are the header of a tar, by its checksum."""
    try:
        return bool(tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace"))
    except tarfile.HeaderError:
        return False
