"""The search's speed and memory, each against something measured in the same run.

python -m tests.benchmarks.search FOLDER [--against CHECKOUT]
"""

import argparse
import shutil
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.engine.candidates import list_candidates, unpack_cells
from compfeat_core.compositions.engine.counter import counter_for
from compfeat_core.compositions.engine.sparse_products import plan_counts
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.ranks import box_positions, least_chances
from compfeat_core.images.runs import new_run
from compfeat_core.runtime.job import Job
from tests.benchmarks.commands import best_of

SAMPLED_CANDIDATES = 12
COPIES = 10


class Row(NamedTuple):
    name: str
    figure: str
    target: str


def timed(function):
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


@cache
def experiment(folder):
    """The first layer, the hierarchy and each level's candidates. Making them also fills Numba's cache."""
    run = new_run(folder, patches="thesis").compute("levels", job=Job())
    levels = run.hierarchy.levels
    candidates = [list_candidates(levels, level.offered, level.order) for level in levels[1:]]
    return PatchLayer(run.corpus, run.mixture), run.hierarchy, candidates


def thesis_run(folder, *flags):
    return ["run", str(folder), "--patches", "thesis", "--json", *flags]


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


def counting_rows(folder):
    layer, hierarchy, candidates = experiment(folder)
    levels = hierarchy.levels
    with counter_for(layer, Job()) as counter:
        fits = [box_positions(unpack_cells(each.packed), counter.positions(len(levels))) for each in candidates]
    tallies = [
        plan_counts(levels, listed, least_chances(levels, listed)[1] * positions)
        for listed, positions in zip(candidates, fits, strict=True)
    ]

    def count(threads):
        with counter_for(layer, Job(threads=threads)) as counter:
            return np.concatenate([counter.count(tally, "Counting") for tally in tallies])

    one, two = np.inf, np.inf
    for _ in range(2):  # in turns, and the best of each, so that a busy moment favours none
        (first, alone), (second, together) = timed(lambda: count(1)), timed(lambda: count(2))
        one, two = min(one, first), min(two, second)
    gain = f"{one / two:.2f}×, {'identical' if np.array_equal(alone, together) else 'different'} results"
    yield Row("counting on two threads, against one", gain, "1.7× or more, identical results")


def command_rows(folder, earlier):
    baseline = einsum_seconds(folder)
    once, *before = best_of(3, thesis_run(folder), earlier)

    def ratio(slower, faster):
        return f"{slower / faster:.2f}× ({slower:.1f} s and {faster:.1f} s)"

    yield Row("one einsum per candidate, against the whole run", ratio(baseline, once.seconds), "50×")
    for usage in before:
        yield Row("the other checkout's run, against this one's", ratio(usage.seconds, once.seconds), "2×")
    yield Row("peak memory", f"{once.megabytes:.0f} MB", "under 600 MB")
    [local] = best_of(2, thesis_run(folder, "--search", "local"))
    yield Row("local search to order 32, against the whole run", ratio(local.seconds, once.seconds), "at most 5×")
    with tempfile.TemporaryDirectory() as larger:
        for copy in range(COPIES):
            shutil.copytree(folder, Path(larger, str(copy)), copy_function=shutil.copyfile)
        [many] = best_of(1, thesis_run(larger))
    yield Row("ten times the images: time", ratio(many.seconds, once.seconds), "at most 11×")
    yield Row("ten times the images: more memory", f"{many.megabytes - once.megabytes:.0f} MB", "at most 150 MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    options = parser.parse_args()
    for rows in command_rows(options.folder, options.against), counting_rows(options.folder):
        for name, figure, target in rows:
            print(f"{name:52}{figure:36}target: {target}", flush=True)


if __name__ == "__main__":
    main()
