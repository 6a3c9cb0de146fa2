"""Opens a file with the reader that it needs. The rarer readers are imported on use."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import numpy as np
from PIL import UnidentifiedImageError

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers import file_kinds
from compfeat_core.images.readers.arrays.document import ArrayDocument, array_document
from compfeat_core.images.readers.document import Document, Picture, reason_for
from compfeat_core.images.readers.location import JPEG, ImageLocation
from compfeat_core.images.readers.pictures import AnimationDocument, picture_document
from compfeat_core.images.settings import ImageSettings

UNSUPPORTED = ".{} files cannot be read: save it as PNG or TIFF"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
HEAD_BYTES = 1024
VAN_HATEREN_SHAPE = (1024, 1536)


class Container(Exception):
    """The file is no picture, but may hold some."""

    def __init__(self, kind: str) -> None:
        self.kind = kind


@contextmanager
def open_document(location: ImageLocation, settings: ImageSettings) -> Iterator[Document]:
    """Whatever goes wrong while it is open is raised as a CompfeatError that holds a short reason."""
    try:
        with location.open() as file, closing(make_document(file, location, settings)) as document:
            yield document
    except Exception as error:
        raise CompfeatError(reason_for(error)) from error


def make_document(file: BinaryIO, location: ImageLocation, settings: ImageSettings) -> Document:
    """The pictures, film or arrays in an open file, as a Document that the caller must close."""
    if location.array and location.array.axes != JPEG:
        return ArrayDocument.of(location.array.array, location.array.axes or settings.axes)
    try:
        return open_picture(file, location.name, settings, chosen=True)
    except Container as container:
        if container.kind != file_kinds.FILM:
            return array_document(file, settings.variable, settings.axes)
    from compfeat_core.images.readers.film import FilmDocument

    return FilmDocument(file)


def open_picture(file: BinaryIO, name: str, settings: ImageSettings, chosen: bool) -> Document:
    """Raises Container for one. Unless the file was `chosen`, only its name makes it one: a .docx is a zip too."""
    named = file_kinds.container_kind(name)
    may_hold_others = named or (chosen and not file_kinds.named_as_image(name))
    if may_hold_others and (kind := file_kinds.hidden_container_kind(file, name)):
        raise Container(kind)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    try:
        document = _picture(file, head, file_kinds.suffix_of(name), settings.pdf_dpi)
    except UnidentifiedImageError:
        if (chosen or named) and (kind := file_kinds.container_kind(name, head)):
            raise Container(kind) from None
        raise
    return AnimationDocument(file) if document.animated and settings.sequences else document


def _picture(file: BinaryIO, head: bytes, suffix: str, pdf_dpi: int) -> Document:
    """The content decides the format, wherever the format has a signature."""
    if not head:
        raise CompfeatError("the file is empty")
    if suffix in file_kinds.CAMERA_RAW_SUFFIXES:
        raise CompfeatError(UNSUPPORTED.format(suffix))
    if head.startswith(TIFF_SIGNATURES):
        from compfeat_core.images.readers.tiff import TiffDocument

        return TiffDocument(file)
    if head[4:8] == b"ftyp" and any(brand in head[8 : int.from_bytes(head[:4])] for brand in HEIC_BRANDS):
        return _heif(file)
    if head.startswith(b"%PDF-") or (suffix == "pdf" and b"%PDF-" in head):
        from compfeat_core.images.readers.pdf import PdfDocument

        return PdfDocument(file, pdf_dpi)
    if suffix in ("iml", "imc") and not head.startswith(b"\x89PNG"):
        return _van_hateren(file)
    try:
        return picture_document(file, head)
    except UnidentifiedImageError:
        if suffix in file_kinds.UNSUPPORTED_SUFFIXES:
            raise CompfeatError(UNSUPPORTED.format(suffix)) from None
        raise


def _heif(file: BinaryIO) -> Picture:
    """The primary image, through libheif, which also turns it upright."""
    try:
        import pi_heif
    except ImportError:  # it has no wheel for some computers
        raise CompfeatError("HEIC needs the package pi-heif, which is not installed: save it as JPEG") from None
    heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False)
    return Picture(heif.size[::-1], lambda: Raster.of(np.array(heif), premultiplied=heif.premultiplied_alpha))


def _van_hateren(file: BinaryIO) -> Picture:
    """Of van Hateren and van der Schaaf (1998): big-endian 16-bit samples, with no header."""
    size, expected = file.seek(0, io.SEEK_END), 2 * VAN_HATEREN_SHAPE[0] * VAN_HATEREN_SHAPE[1]
    if size != expected:
        raise CompfeatError(f"damaged: a van Hateren image has {expected:,} bytes, and this has {size:,}")
    file.seek(0)
    raster = Raster.of(np.frombuffer(file.read(), ">u2").reshape(VAN_HATEREN_SHAPE))
    return Picture(raster.shape, lambda: raster, linear=True)
