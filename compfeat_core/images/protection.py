"""Files that an output must not replace unless it is forced to."""

import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from compfeat_core.errors import CompfeatError
from compfeat_core.files import EXPORT_MARK
from compfeat_core.images.decoders import named_as_image
from compfeat_core.images.samples import file_of
from compfeat_core.pipeline import Run
from compfeat_core.storage.archive import DOCUMENT

OWN_MAKERS = (EXPORT_MARK.encode(), b"Matplotlib")
"""The second signed the figures of the first release."""


def refuse_to_replace(path: Path, reason: str) -> CompfeatError:
    return CompfeatError(f"{path} {reason}, so it is not replaced: choose another name, or use --force.")


def check_replaceable(path: Path, runs: Iterable[Run]) -> None:
    """Refuses a source image of the runs, and a zip that is not an experiment, such as a .docx or an .npz."""
    if not has_content(path):
        return
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        if DOCUMENT not in archive.namelist():
            raise refuse_to_replace(path, "is a zip archive but not an experiment")
    if any(_is_source(path, run) for run in runs):
        raise refuse_to_replace(path, "is one of the source images")


def has_content(path: Path) -> bool:
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113 (never raises)


def is_left_out(path: Path, run: Run) -> bool:
    """Whether it is an original that the run's settings exclude."""
    real = Path(os.path.realpath(path)).as_posix()
    return _lies_among(path, run) and any(real.endswith(f"/{name}") for name in run.settings.exclude)


def identity(file: str | Path) -> tuple[int, int] | None:
    """Equal for all the names of one file."""
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def source_identities(run: Run) -> set[tuple[int, int] | None]:
    loaded = run.corpus.paths if "images" in run.results else ()
    return {identity(file_of(path)) for path in {*run.paths, *loaded} if path} - {None}


def _is_source(path: Path, run: Run) -> bool:
    """Loaded, left out, or waiting among the others to be loaded."""
    if identity(path) in source_identities(run) or is_left_out(path, run):
        return True
    if not (_lies_among(path, run) and named_as_image(path.name)):
        return False
    with path.open("rb") as file:  # a PNG is signed at its start, and a PDF before its closing index
        content = file.read(1 << 10) if path.suffix.lower() != ".pdf" else file.read()
    return not any(maker in content for maker in OWN_MAKERS)


def _lies_among(path: Path, run: Run) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(file_of(root))) for root in run.paths)
