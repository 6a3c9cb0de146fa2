"""Which decoder a file needs, and what to tell the user when it fails. Rarer decoders are imported on use."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import imagecodecs
from PIL import UnidentifiedImageError
from PIL.Image import DecompressionBombError

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.formats.common import CommonDocument
from compfeat_core.images.formats.document import Decoded, Document
from compfeat_core.images.formats.png import PngDocument
from compfeat_core.images.raster import Raster
from compfeat_core.images.samples import file_of

VAN_HATEREN_SUFFIXES = {"iml", "imc"}
IMAGE_SUFFIXES = VAN_HATEREN_SUFFIXES | {
    *("png", "apng", "jpg", "jpeg", "jpe", "jfif", "mpo", "tif", "tiff", "btf", "gif", "bmp", "dib", "webp", "pdf"),
    *("pbm", "pgm", "ppm", "pnm", "pfm", "jp2", "j2k", "j2c", "jpc", "jpf", "jpx", "avif", "heic", "heif", "hif"),
}
CAMERA_RAW_SUFFIXES = {"arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2"}
"""Most of these look like TIFF, but only their thumbnails would be read."""
UNSUPPORTED_SUFFIXES = CAMERA_RAW_SUFFIXES | {"djvu", "eps", "exr", "jxl", "pam", "pcx", "psd", "svg", "tga", "xcf"}
UNSUPPORTED = ".{} files cannot be read: save it as PNG or TIFF"
PNG_SIGNATURE = b"\x89PNG"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
HEAD_BYTES = 1024


def suffix_of(path: str) -> str:
    return path.rpartition(".")[2].lower()


def named_as_image(path: str) -> bool:
    suffix = suffix_of(path)
    return suffix in IMAGE_SUFFIXES or suffix in UNSUPPORTED_SUFFIXES


def open_file(path: str) -> BinaryIO:
    """`path` is as in `Corpus.paths`."""
    return open(file_of(path), "rb")  # noqa: PTH123 (a Path for each of many thumbnails is slow)


def content_hash(path: str) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


@contextmanager
def opened(path: str, pdf_dpi: int) -> Iterator[Document]:
    """Whatever goes wrong while it is open is raised as a CompfeatError that holds a short reason."""
    with plain_reasons(), open_file(path) as file, closing(_document(file, suffix_of(path), pdf_dpi)) as document:
        yield document


def _document(file: BinaryIO, suffix: str, pdf_dpi: int) -> Document:
    """The content decides the format, wherever the format has a signature."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise CompfeatError("the file is empty")
    if suffix in CAMERA_RAW_SUFFIXES:
        raise CompfeatError(UNSUPPORTED.format(suffix))
    if head.startswith(PNG_SIGNATURE):
        return PngDocument(file)
    if head.startswith(TIFF_SIGNATURES):
        from compfeat_core.images.formats.tiff import TiffDocument

        return TiffDocument(file)
    if head[4:8] == b"ftyp" and any(brand in head[8 : int.from_bytes(head[:4])] for brand in HEIC_BRANDS):
        from compfeat_core.images.formats.heif import HeifDocument

        return HeifDocument(file)
    if head.startswith(b"%PDF-") or (suffix == "pdf" and b"%PDF-" in head):
        from compfeat_core.images.formats.pdf import PdfDocument

        return PdfDocument(file, pdf_dpi)
    if suffix in VAN_HATEREN_SUFFIXES:
        from compfeat_core.images.formats.van_hateren import VanHaterenDocument

        return VanHaterenDocument(file)
    try:
        return CommonDocument(file)
    except DecompressionBombError:  # Pillow's WebP plugin asks the guard itself, though the format is within our limit
        if head[8:12] != b"WEBP":
            raise
        file.seek(0)
        return Decoded(Raster.of(imagecodecs.webp_decode(file.read(), index=0)))
    except UnidentifiedImageError:
        if suffix in UNSUPPORTED_SUFFIXES:
            raise CompfeatError(UNSUPPORTED.format(suffix)) from None
        raise


@contextmanager
def plain_reasons() -> Iterator[None]:
    """Decoders raise every kind of exception. Turn each into a CompfeatError that holds a short reason."""
    try:
        yield
    except (CompfeatError, Cancelled):
        raise
    except UnidentifiedImageError as error:
        raise CompfeatError("damaged, or not an image in a format that can be read") from error
    except MemoryError as error:
        raise CompfeatError("too large for the memory that is free") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise CompfeatError(f"unreadable: {error.strerror}") from error
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise CompfeatError(f"damaged or cut short; its decoder says: {detail}") from error
