"""Opens a file with the reader that it needs. The rarer readers are imported on use."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import imagecodecs
from PIL import UnidentifiedImageError
from PIL.Image import DecompressionBombError

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers import jpeg
from compfeat_core.images.readers.arrays.in_memory import JPEG
from compfeat_core.images.readers.document import DecodedPage, Document
from compfeat_core.images.readers.errors import plain_reasons
from compfeat_core.images.readers.file_kinds import (
    ARCHIVE,
    ARRAY,
    CAMERA_RAW_SUFFIXES,
    FILM,
    UNSUPPORTED_SUFFIXES,
    VAN_HATEREN_SUFFIXES,
    container_kind,
    is_hdf5,
    is_tar,
    named_as_image,
    suffix_of,
)
from compfeat_core.images.readers.location import ImageLocation
from compfeat_core.images.readers.pillow import AnimationDocument, PillowDocument
from compfeat_core.images.readers.png import PngDocument
from compfeat_core.images.settings import ImageSettings

UNSUPPORTED = ".{} files cannot be read: save it as PNG or TIFF"
PNG_SIGNATURE = b"\x89PNG"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
HEAD_BYTES = 1024
SMALL_FILE_BYTES = 500_000


class Container(CompfeatError):
    """The file is no picture, but may hold some."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"it is {kind}")
        self.kind = kind


@contextmanager
def open_picture(
    location: ImageLocation, settings: ImageSettings, chosen: bool, size: int
) -> Iterator[tuple[BinaryIO, Document]]:
    """Raises Container for one. Unless the file was `chosen`, only its name makes it one: a .docx is a zip too."""
    with plain_reasons(), location.open(whole=0 < size <= SMALL_FILE_BYTES) as file:
        document = _picture_or_container(file, location.name, settings, chosen)
        with closing(document):
            yield file, document


@contextmanager
def open_document(location: ImageLocation, settings: ImageSettings) -> Iterator[Document]:
    """Whatever goes wrong while it is open is raised as a CompfeatError that holds a short reason."""
    with plain_reasons(), location.open() as file, closing(make_document(file, location, settings)) as document:
        yield document


def make_document(file: BinaryIO, location: ImageLocation, settings: ImageSettings) -> Document:
    """The pictures, film or arrays in an open file, as a Document that the caller must close."""
    if location.array and location.array.axes != JPEG:
        from compfeat_core.images.readers.arrays.document import ArrayDocument
        from compfeat_core.images.readers.arrays.lazy_array import Contents, SlicedArray

        return ArrayDocument(
            Contents({"": [SlicedArray(location.array.array)]}), "", location.array.axes or settings.axes
        )
    try:
        return _picture_or_container(file, location.name, settings, chosen=True)
    except Container as container:
        kind = container.kind
    if kind == FILM:
        from compfeat_core.images.readers.film import FilmDocument

        return FilmDocument(file)
    from compfeat_core.images.readers.arrays.document import array_document

    return array_document(file, settings.variable, settings.axes)


def _picture_or_container(file: BinaryIO, name: str, settings: ImageSettings, chosen: bool) -> Document:
    named = container_kind(name)
    # A user block, or the name of a tar's first member, may begin as a picture does.
    if (named or (chosen and not named_as_image(name))) and (kind := _kind_by_content(file)):
        raise Container(kind)
    try:
        document = _picture(file, suffix_of(name), settings.pdf_dpi)
    except UnidentifiedImageError:
        file.seek(0)
        if (chosen or named) and (kind := container_kind(name, file.read(HEAD_BYTES))):
            raise Container(kind) from None
        raise
    return AnimationDocument(file) if document.animated and settings.sequences else document


def _kind_by_content(file: BinaryIO) -> str:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return ARCHIVE if is_tar(head) else ARRAY if is_hdf5(file) else ""


def _picture(file: BinaryIO, suffix: str, pdf_dpi: int) -> Document:
    """The content decides the format, wherever the format has a signature."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise CompfeatError("the file is empty")
    if suffix in CAMERA_RAW_SUFFIXES:
        raise CompfeatError(UNSUPPORTED.format(suffix))
    if head.startswith(PNG_SIGNATURE):
        return PngDocument(file)
    if head.startswith(jpeg.START) and (frame := jpeg.frame_of(file)) and (frame[0] == jpeg.LOSSLESS or frame[1] > 8):
        return jpeg.RareJpegDocument(file, *frame)
    if head.startswith(TIFF_SIGNATURES):
        from compfeat_core.images.readers.tiff import TiffDocument

        return TiffDocument(file)
    if head[4:8] == b"ftyp" and any(brand in head[8 : int.from_bytes(head[:4])] for brand in HEIC_BRANDS):
        from compfeat_core.images.readers.heif import HeifDocument

        return HeifDocument(file)
    if head.startswith(b"%PDF-") or (suffix == "pdf" and b"%PDF-" in head):
        from compfeat_core.images.readers.pdf import PdfDocument

        return PdfDocument(file, pdf_dpi)
    if suffix in VAN_HATEREN_SUFFIXES:
        from compfeat_core.images.readers.van_hateren import VanHaterenDocument

        return VanHaterenDocument(file)
    try:
        return PillowDocument(file)
    except DecompressionBombError:  # Pillow's WebP plugin asks the guard itself, though the format is within our limit
        if head[8:12] != b"WEBP":
            raise
        file.seek(0)
        return DecodedPage(Raster.of(imagecodecs.webp_decode(file.read(), index=0)))
    except UnidentifiedImageError:
        if suffix in UNSUPPORTED_SUFFIXES:
            raise CompfeatError(UNSUPPORTED.format(suffix)) from None
        raise
