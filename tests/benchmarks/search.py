"""The search's speed and memory, each against something measured in the same run.

python -m tests.benchmarks.search FOLDER
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from compfeat_core.compositions.engine.blocks import plan_blocks
from compfeat_core.compositions.engine.candidates import count_pairs, list_candidates
from compfeat_core.compositions.engine.cluster import counter_for
from compfeat_core.compositions.engine.parts import parts_for
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.ranking import box_positions
from compfeat_core.images.runs import new_run
from compfeat_core.job import Job

SAMPLED_CANDIDATES = 12
MATRIX_SIDE = 3072
COPIES = 10


class Row(NamedTuple):
    name: str
    figure: str
    target: str


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def timed(function):
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


@cache
def experiment(folder):
    """The first layer, the hierarchy and each level's candidates. Making them also fills Numba's cache."""
    run = new_run(folder, patches="thesis").compute("levels", job=Job())
    levels = run.hierarchy.levels
    candidates = [
        list_candidates(levels, level.offered, level.order, count_pairs(levels, level.offered, level.order, 2**31))
        for level in levels[1:]
    ]
    return PatchLayer(run.corpus, run.mixture), run.hierarchy, candidates


def whole_run(folder):
    """`compfeat run` in a process of its own, from its start to its exit."""
    command = [sys.executable, "-m", "compfeat_app", "run", str(folder), "--patches", "thesis", "--json"]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - started, peak / 1e6)


@cache
def best_whole_run(folder):
    experiment(folder)
    runs = [whole_run(folder) for _ in range(2)]
    return Usage(min(run.seconds for run in runs), max(run.megabytes for run in runs))


def einsum_seconds(folder):
    """One np.einsum per distinct candidate, between its parts' shifted maps. Making the maps is not charged."""
    layer, hierarchy, candidates = experiment(folder)
    shapes, counts = np.unique(layer.grid_shapes, axis=0, return_counts=True)
    alike = np.flatnonzero((layer.grid_shapes == shapes[counts.argmax()]).all(axis=1))
    grids = np.stack([layer.activations(image) for image in alike], axis=1)
    scale = layer.grid_shapes.prod(axis=1).sum() / grids[0].size

    def part_map(order, rank):
        cells = hierarchy.level(order).cells[rank]
        rows, columns = grids.shape[2:] - cells[:, :2].max(axis=0)
        product = np.ones((len(alike), rows, columns), np.float32)
        for row, column, state in cells:
            product *= grids[state, :, row : row + rows, column : column + columns]
            product[product < 1e-18] = 0  # denormal numbers would slow the baseline unfairly
        return product

    random, total = np.random.default_rng(0), 0
    for listed in candidates:
        seconds = []
        for pair in random.choice(listed.pairs, SAMPLED_CANDIDATES):
            a, b = (part_map(order, rank)[:, row:, column:] for order, rank, row, column in pair)
            _, rows, columns = np.minimum(a.shape, b.shape)
            a, b = a[:, :rows, :columns], b[:, :rows, :columns]
            seconds.append(timed(lambda a=a, b=b: np.einsum("irc,irc->", a, b))[0])
        total += np.median(seconds) * len(listed) * scale
    return total


def matrix_rate():
    """Multiply-adds a second, on one thread."""
    matrix = np.random.default_rng(0).random((MATRIX_SIDE, MATRIX_SIDE), np.float32)
    other = matrix.copy()
    with threadpool_limits(1):
        return MATRIX_SIDE**3 / timed(lambda: matrix @ other)[0]


def run_rows(folder):
    usage, baseline = best_whole_run(folder), einsum_seconds(folder)
    figure = f"{baseline / usage.seconds:.1f}× ({usage.seconds:.1f} s against {baseline:.0f} s)"
    return [
        Row("the whole run, against one einsum per candidate", figure, "15× or better"),
        Row("peak memory", f"{usage.megabytes:.0f} MB", "under 600 MB"),
    ]


def counting_rows(folder):
    """Making the maps is charged. A useful multiply-add is one distinct candidate at one position where it fits."""
    layer, hierarchy, candidates = experiment(folder)
    levels = hierarchy.levels
    tallies = [
        plan_blocks(levels, parts_for(levels, level.offered), listed)
        for level, listed in zip(levels[1:], candidates, strict=True)
    ]
    with counter_for(layer, Job()) as counter:
        positions = counter.positions(levels[-1].order)
    useful = sum(int(box_positions(listed.cells(), positions).sum()) for listed in candidates)

    def count(threads):
        with counter_for(layer, Job(threads=threads)) as counter:
            return np.concatenate([counter.total(tally, "Counting") for tally in tallies])

    one, two, limit = np.inf, np.inf, 0
    for _ in range(2):  # in turns, and the best of each, so that a busy moment favours none
        (first, alone), (second, together) = timed(lambda: count(1)), timed(lambda: count(2))
        one, two, limit = min(one, first), min(two, second), max(limit, matrix_rate())
    rate = useful / one
    share = f"{rate / limit:.0%} ({rate / 1e9:.1f} against {limit / 1e9:.1f} billion a second)"
    gain = f"{one / two:.2f}×, {'identical' if np.array_equal(alone, together) else 'different'} results"
    return [
        Row("useful multiply-adds, against a matrix product", share, "60% or more"),
        Row("counting on two threads, against one", gain, "1.7× or more, identical results"),
    ]


def scale_rows(folder):
    once = best_whole_run(folder)
    with tempfile.TemporaryDirectory() as larger:
        for copy in range(COPIES):
            shutil.copytree(folder, Path(larger, str(copy)), copy_function=shutil.copyfile)
        many = whole_run(larger)
    return [
        Row("ten times the images: time", f"{many.seconds / once.seconds:.1f}×", "at most 11×"),
        Row("ten times the images: more memory", f"{many.megabytes - once.megabytes:.0f} MB", "at most 150 MB"),
    ]


def rows(folder):
    for measure in (run_rows, counting_rows, scale_rows):
        yield from measure(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, figure, target in rows(parser.parse_args().folder):
        print(f"{name:50}{figure:46}target: {target}", flush=True)


if __name__ == "__main__":
    main()
