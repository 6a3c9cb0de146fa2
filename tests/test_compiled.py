"""Numba's cache, on a package of two tiny kernels. Importing it afresh stands for the next start."""

import errno
import importlib
import sys
import tempfile

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from compfeat_core.runtime import jit, source_digest

INNER = """
from compfeat_core.runtime.jit import kernel
from tiny.constants import STEP

@kernel(inline="always")
def step(x):
    return x + STEP
"""
OUTER = """
from compfeat_core.runtime.jit import kernel
from tiny.inner import step

@kernel()
def twice(x):
    return step(step(x))
"""


def forget():
    for name in [name for name in sys.modules if name.split(".")[0] == "tiny"]:
        del sys.modules[name]
    source_digest.module_fingerprint.cache_clear()
    source_digest._imports.cache_clear()


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "tiny"
    folder.mkdir()
    for name, text in {"__init__": "", "constants": "STEP = 1", "inner": INNER, "outer": OUTER, "other": ""}.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder / "cache"))
    yield folder
    forget()


def started():
    """The kernel's result, and how it was got."""
    forget()
    twice = importlib.import_module("tiny.outer").twice
    return twice(0), "loaded" if twice.stats.cache_hits else "compiled"


def refuse(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_change_to_an_inlined_kernel_or_a_constant_compiles_again_and_no_other_does(package):
    assert started() == (2, "compiled")
    (package / "other.py").write_text("UNUSED = 1")
    assert started() == (2, "loaded")
    (package / "inner.py").write_text(INNER.replace("x + STEP", "x - STEP"))
    assert started() == (-2, "compiled")
    (package / "constants.py").write_text("STEP = 5")
    assert started() == (-10, "compiled")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_file_that_is_cut_short_is_made_again(package, suffix, kept):
    started()
    (file,) = package.rglob(f"outer*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [started(), started()] == [(2, "compiled"), (2, "loaded")]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_can_be_neither_read_nor_replaced_costs_only_time(package, suffix):
    started()
    (file,) = package.rglob(f"outer*.{suffix}")
    file.unlink()
    file.mkdir()
    assert started() == (2, "compiled")


def test_old_code_is_not_loaded_after_new_code_could_not_be_saved(package, monkeypatch):
    started()
    (package / "constants.py").write_text("STEP = 5")
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", refuse)
    assert started() == started() == (10, "compiled")


def test_without_a_writable_folder_it_compiles_each_time(package, monkeypatch):
    monkeypatch.setattr(jit, "try_folder", refuse)
    monkeypatch.delattr(tempfile, "TemporaryFile")  # it would hang on Windows
    assert started() == started() == (2, "compiled")
