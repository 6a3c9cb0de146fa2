"""Occurrences as files: their boxes as CSV, and their crops as a folder."""

from pathlib import Path

import numpy as np

from compfeat_core.concordance.figures import table_of
from compfeat_core.concordance.result import Occurrences
from compfeat_core.images.boxes import source_crops
from compfeat_core.io.outputs import Guard, marked_png
from compfeat_core.io.tables import write_table
from compfeat_core.pipeline import Run
from compfeat_core.runtime.files import make_folder
from compfeat_core.runtime.job import Job, cancellable

CROP_MARK = "Compfeat crop"
"""Not that of figures, since a folder of crops is worth loading."""
CROP = marked_png(CROP_MARK, "a crop")
BOXES = "occurrences"


def write_boxes(run: Run, found: Occurrences, path: Path, guard: Guard, job: Job) -> None:
    """Write a row for each occurrence, as CSV."""
    with cancellable(job):
        table = table_of(run.corpus, found)
        write_table(path, BOXES, table.columns, table.rows, guard)


def write_crops(run: Run, found: Occurrences, folder: Path, guard: Guard, job: Job) -> None:
    """Each as ENTRY/IMAGE_LEFT_TOP_WIDTH_HEIGHT.png, where IMAGE is its image's number."""
    rows = zip(found.entries.tolist(), found.images.tolist(), found.boxes.tolist(), strict=True)
    files = [
        folder / str(entry).replace(":", "-") / f"{image + 1}_{left}_{top}_{width}_{height}.png"
        for entry, image, (top, left, height, width) in rows
    ]
    for file in () if not folder.is_dir() else files:
        job.check()
        guard.check_replaceable(file, CROP)

    def write(image: int) -> int:
        own = np.flatnonzero((found.images == image) & found.boxes[:, 2:].all(axis=1))
        for row, crop in zip(own, source_crops(run.corpus, image, run.image_settings, found.boxes[own]), strict=True):
            job.check()
            guard.write_png(files[row], CROP, crop)
        return len(own)

    make_folder(folder)
    done = 0
    for count in job.map(write, np.unique(found.images).tolist()):
        job.report("Writing crops", done := done + count, len(found))
