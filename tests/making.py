"""Small corpora on disk, and ways to compare and to spoil saved experiments."""

import hashlib
import io
import json
import os
import shlex
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from PIL import Image

from compfeat_core.runtime.job import Job

JOB = Job(threads=1)
MARKUP = "&lt;b&gt;" if os.name == "nt" else "<b>"  # Windows forbids < and > in a file's name
ODD_NAME = f"=1+1 {MARKUP}$x$.png"


def words_of(line):
    """The arguments that this system's shell makes of a command line."""
    if os.name != "nt":
        return shlex.split(line)
    echo = f'"{sys.executable}" -S -c "import json, sys; print(json.dumps(sys.argv[1:]))" '
    return json.loads(subprocess.check_output(echo + line, shell=True))


def blobs(seed, shape=(48, 60)):
    """A gray picture of smooth shapes."""
    coarse = np.random.default_rng(seed).integers(0, 256, (shape[0] // 8 + 1, shape[1] // 8 + 1), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BICUBIC))


def folder_of(folder, pictures):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(np.asarray(picture, np.uint8)).save(folder / f"{number}.png")
    return folder


def blob_folder(folder, seeds=range(6)):
    return folder_of(folder, map(blobs, seeds))


def content(value):
    """Nested plain data that is equal for equal results, types of arrays included."""
    if isinstance(value, np.ndarray | np.generic) and not value.ndim:
        return value.item()
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    if is_dataclass(value):
        return {entry.name: content(getattr(value, entry.name)) for entry in fields(value) if entry.name != "origin"}
    if isinstance(value, dict):
        return {key: content(item) for key, item in value.items()}
    return [content(item) for item in value] if isinstance(value, tuple | list) else value


def assert_holds(found, recorded):
    """Equal but for rounding, and for keys that were added since."""
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert_holds(found[key], item)
    elif isinstance(recorded, list):
        for ours, theirs in zip(found, recorded, strict=True):
            assert_holds(ours, theirs)
    else:
        assert found == recorded or found == pytest.approx(recorded, rel=1e-9)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, members, *, renew_checksums=False, compression=zipfile.ZIP_STORED):
    if renew_checksums:
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
        del checksums["checksums.json"]
        members = members | {"checksums.json": json.dumps(checksums).encode()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def npy(array):
    file = io.BytesIO()
    np.save(file, array, allow_pickle=True)
    return file.getvalue()
