"""Occurrences as files: their boxes as CSV, and their crops as a folder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from compfeat_core.concordance.figures import table_of
from compfeat_core.concordance.occurrences import Occurrences
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.writing import write_sheet
from compfeat_core.files import check_writable, replacing
from compfeat_core.images.boxes import source_crops
from compfeat_core.images.protection import check_replaceable, has_content, identity, refuse_to_replace
from compfeat_core.images.sources import as_text
from compfeat_core.job import Job, cancellable
from compfeat_core.pipeline import Run
from compfeat_core.sheets import Sheet

CROP_MARK = "Compfeat crop"
"""Not that of figures, since a folder of crops is worth loading."""


def check_output(path: Path, suffixes: tuple[str, ...], runs: Iterable[Run], *, force: bool) -> None:
    """Refuse a file before the work that would fill it."""
    if path.suffix.lower() not in suffixes:
        raise CompfeatError(f"Cannot write {as_text(path.name)}: its name must end in {' or '.join(suffixes)}.")
    check_writable(path)
    for run in () if force else runs:
        check_replaceable(path, [run])
        if run.settings.groups and has_content(path) and identity(path) == identity(run.settings.groups):
            raise refuse_to_replace(path, "is the table of the images' groups")


def write_boxes(run: Run, found: Occurrences, path: Path, job: Job) -> None:
    with cancellable(job):
        write_sheet(Sheet("", "", (), table=table_of(run.corpus, found)), path)


def write_crops(run: Run, found: Occurrences, folder: Path, job: Job, *, force: bool = False) -> None:
    """Each as ENTRY/IMAGE_LEFT_TOP_WIDTH_HEIGHT.png, where IMAGE is its image's number."""
    rows = zip(found.entries.tolist(), found.images.tolist(), found.boxes.tolist(), strict=True)
    files = [
        folder / str(entry).replace(":", "-") / f"{image + 1}_{left}_{top}_{width}_{height}.png"
        for entry, image, (top, left, height, width) in rows
    ]
    for file in () if force or not folder.is_dir() else files:
        job.check()
        if has_content(file) and not _is_crop(file):
            raise refuse_to_replace(file, "is not a crop that was written earlier")
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", CROP_MARK)

    def write(image: int) -> int:
        own = np.flatnonzero((found.images == image) & found.boxes[:, 2:].all(axis=1))
        for row, crop in zip(own, source_crops(run.corpus, image, run.image_settings, found.boxes[own]), strict=True):
            job.check()
            files[row].parent.mkdir(parents=True, exist_ok=True)
            with replacing(files[row], durable=False) as file:
                Image.fromarray(crop).save(file, "png", pnginfo=mark)
        return len(own)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        done = 0
        for count in job.map(write, np.unique(found.images).tolist()):
            job.report("Writing crops", done := done + count, len(found))
    except OSError as error:
        raise CompfeatError(f"The crops cannot be written to {as_text(str(folder))}: {error.strerror}.") from None


def _is_crop(file: Path) -> bool:
    try:
        with Image.open(file, formats=["png"]) as image:
            return image.info.get("Software") == CROP_MARK
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
