"""A feature matrix as NPZ, CSV or MAT."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard, Output, check_suffix, zip_members
from compfeat_core.io.tables import table_output, write_table
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.matrix import FeatureMatrix

FORMATS = {".npz": "NumPy arrays", ".csv": "Comma-separated values", ".mat": "MATLAB variables"}
NAME = "features"
LABELS = ("images", "groups", "columns")
MAX_MAT_BYTES = 2**31


def output_of(path: Path) -> Output:
    """The kind of file that a matrix makes at `path`, or a refusal of its suffix."""
    check_suffix(path, FORMATS)
    if path.suffix.lower() == ".csv":
        return table_output(NAME)
    return Output(NAME, _is_matrix, "is not a feature matrix")


def write_matrix(matrix: FeatureMatrix, path: Path, guard: Guard, job: Job) -> None:
    """Write the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return write_table(path, NAME, ["image", "group", *matrix.columns], _rows(matrix, job), guard)
    with guard.open(path, output_of(path)) as file:
        if suffix == ".mat":
            _write_mat(matrix, file)
        else:
            images, groups, columns = (np.array(getattr(matrix, name), str) for name in LABELS)
            np.savez(file, features=matrix.features, images=images, groups=groups, columns=columns)


def _is_matrix(path: Path) -> bool:
    from scipy.io import whosmat

    names = {member.removesuffix(".npy") for member in zip_members(path)}
    with suppress(Exception):  # another kind of file can raise anything
        names = names or {name for name, *_ in whosmat(path)}
    return names == {NAME, *LABELS}


def _rows(matrix: FeatureMatrix, job: Job) -> Iterator[list[str | float]]:
    for row, (image, group, values) in enumerate(zip(matrix.images, matrix.groups, matrix.features, strict=True)):
        job.report("Writing the matrix", row, len(matrix.images))
        yield [image, group, *(float(f"{value:.7g}") for value in values.tolist())]


def _write_mat(matrix: FeatureMatrix, file: BinaryIO) -> None:
    """Names are cell arrays, which are not padded as a matrix of characters is."""
    from scipy.io import savemat

    if matrix.features.nbytes >= MAX_MAT_BYTES:
        raise CompfeatError("A .mat file holds under 2 GB in a variable: write this matrix as .npz.")
    names = {name: np.array(getattr(matrix, name), object) for name in LABELS}
    savemat(file, {"features": matrix.features} | names, oned_as="column")
