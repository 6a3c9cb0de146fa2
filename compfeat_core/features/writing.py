"""A feature matrix as NPZ, CSV or MAT."""

import csv
import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.features.matrix import FeatureMatrix
from compfeat_core.figures.writing import csv_cell
from compfeat_core.files import check_writable, replacing
from compfeat_core.images.protection import check_replaceable, has_content, identity, refuse_to_replace
from compfeat_core.job import Job
from compfeat_core.pipeline import Run

FORMATS = {".npz": "NumPy arrays", ".csv": "Comma-separated values", ".mat": "MATLAB variables"}
LABELS = ("images", "groups", "columns")
MAX_MAT_BYTES = 2**31


def check_destination(path: Path, runs: list[Run], *, force: bool) -> None:
    """Refuse before the counting what would be refused after it, or would replace the runs' own sources."""
    if path.suffix.lower() not in FORMATS:
        raise CompfeatError(f"Cannot write {path.name}: a feature matrix's name must end in .npz, .csv or .mat.")
    check_writable(path)
    if force or _is_a_matrix(path):
        return
    check_replaceable(path, runs)
    if has_content(path) and identity(path) in [identity(run.settings.groups) for run in runs]:
        raise refuse_to_replace(path, "is the table of groups")


def _is_a_matrix(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) == {f"{name}.npy" for name in ("features", *LABELS)}
    return False


def write_matrix(matrix: FeatureMatrix, path: Path, job: Job) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".csv":
            _write_csv(matrix, file, job)
        elif suffix == ".mat":
            _write_mat(matrix, file)
        else:
            images, groups, columns = (np.array(getattr(matrix, name), str) for name in LABELS)
            np.savez(file, features=matrix.features, images=images, groups=groups, columns=columns)


def _write_csv(matrix: FeatureMatrix, file: BinaryIO, job: Job) -> None:
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    writer = csv.writer(text)
    writer.writerow(["image", "group", *matrix.columns])
    for row, (image, group, values) in enumerate(zip(matrix.images, matrix.groups, matrix.features, strict=True)):
        job.report("Writing the matrix", row, len(matrix.images))
        writer.writerow([csv_cell(image), csv_cell(group), *map("{:.7g}".format, values.tolist())])
    text.detach()


def _write_mat(matrix: FeatureMatrix, file: BinaryIO) -> None:
    """Names are cell arrays, which are not padded as a matrix of characters is."""
    from scipy.io import savemat

    if matrix.features.nbytes >= MAX_MAT_BYTES:
        raise CompfeatError("A .mat file holds under 2 GB in a variable: write this matrix as .npz.")
    names = {name: np.array(getattr(matrix, name), object) for name in LABELS}
    savemat(file, {"features": matrix.features} | names, oned_as="column")
