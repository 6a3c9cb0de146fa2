"""Timing `compfeat` in a process of its own, from its start to its exit, in this checkout and in another."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).parents[2]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def usage_of(arguments, checkout):
    checkout = checkout.resolve()
    paths = os.pathsep.join(str(checkout / folder) for folder in (".", "app", "resources"))
    command = [sys.executable, "-P", *arguments]
    started, peak = time.perf_counter(), 0
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, env=os.environ | {"PYTHONPATH": paths}, **silent) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - started, peak / 1e6)


def best_of(rounds, arguments, other=None, program=("-m", "compfeat_app")):
    """A Usage for this checkout, and one for the other if there is one. They take turns."""
    checkouts = [HERE, other] if other else [HERE]
    turns = [[usage_of([*program, *arguments], checkout) for checkout in checkouts] for _ in range(rounds)]
    return [Usage(*map(min, zip(*usages, strict=True))) for usages in zip(*turns, strict=True)]
