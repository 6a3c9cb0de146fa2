import contextlib
import errno
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

import compfeat_core as compfeat

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes and permissions")
NOBODY = 65534

# Forks, so that each victim is saving within a millisecond, and kills it after each delay in turn.
KILLER = """
import dataclasses, os, signal, sys, time
import compfeat_core as compfeat

path, *shares = sys.argv[1:]
run = compfeat.load(path).run
compfeat.save(run, path)
began = time.monotonic()
compfeat.save(run, path)
one_save = time.monotonic() - began
for number, share in enumerate(shares):
    if not (victim := os.fork()):
        for _ in range(1000):
            compfeat.save(dataclasses.replace(run, name=str(number)), path)
        os._exit(0)
    time.sleep(float(share) * one_save)
    os.kill(victim, signal.SIGKILL)
    os.waitpid(victim, 0)
    after = compfeat.load(path).run
    assert compfeat.summary(after) == compfeat.summary(run)
    print(after.name)
"""


@pytest.fixture
def old(saved, tmp_path):
    path = tmp_path / "old.compfeat"
    path.write_bytes(saved.read_bytes())
    return path


@contextlib.contextmanager
def untouched(path):
    before = path.read_bytes()
    yield
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@contextlib.contextmanager
def ordinary_user():
    """Root may write anywhere, so it steps down."""
    user = os.geteuid()
    os.setresuid(user or NOBODY, user or NOBODY, user)
    try:
        yield
    finally:
        os.setresuid(user, user, user)


@posix
def test_killing_at_random_moments_leaves_a_readable_file(old):
    moments = random.Random(0)
    shares = [str(moments.uniform(0, 4)) for _ in range(20)]
    ended = subprocess.run([sys.executable, "-c", KILLER, old, *shares], capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    assert len(set(ended.stdout.splitlines())) > 1, "no save ever finished"
    assert list(old.parent.glob(".compfeat-*.part")), "no kill fell inside a save"


@posix
@pytest.mark.parametrize("room", [0, 5000])
def test_a_disk_that_fills_while_writing_leaves_the_old_file(learned, old, room):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with untouched(old), pytest.raises(compfeat.CompfeatError, match=r"Cannot write .*old\.compfeat: file too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            compfeat.save(replace(learned, name="new"), old)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_is_found_full_at_the_end_leaves_the_old_file(learned, old, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with untouched(old), pytest.raises(compfeat.CompfeatError, match="no space left on device"):
        compfeat.save(replace(learned, name="new"), old)


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs Linux's users")
@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "cause"),
    [(0o555, 0o666, "its folder is read-only"), (0o777, 0o444, "it is read-only")],
)
def test_what_is_read_only_is_left_whole(learned, folder_mode, file_mode, cause):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        path = Path(folder) / "old.compfeat"
        compfeat.save(learned, path)
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        with untouched(path), pytest.raises(compfeat.CompfeatError, match=cause), ordinary_user():
            compfeat.save(replace(learned, name="new"), path)


def test_a_cancelled_save_leaves_the_old_file(learned, old):
    job = compfeat.Job(on_progress=lambda progress: progress.done > 3 and job.cancel())
    with untouched(old), pytest.raises(compfeat.Cancelled):
        compfeat.save(learned, old, job=job)


@posix
def test_saving_keeps_a_link_and_the_permissions(learned, old):
    link = old.with_name("link.compfeat")
    link.symlink_to(old)
    old.chmod(0o600)
    compfeat.save(replace(learned, name="new"), link)
    assert link.is_symlink()
    assert (compfeat.load(old).run.name, old.stat().st_mode & 0o777) == ("new", 0o600)


@posix
@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/a", "no folder"), (".", "is a directory"), ("pipe", "not an ordinary file"), ("x" * 300, "too long")],
    ids=["absent", "folder", "pipe", "long"],
)
def test_impossible_places(learned, tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(compfeat.CompfeatError, match=cause):
        compfeat.save(learned, tmp_path / name)
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]
