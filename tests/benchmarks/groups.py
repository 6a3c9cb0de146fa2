"""How often groups drawn from one corpus are said to differ: python -m tests.benchmarks.groups FOLDER

Each trial draws two groups of crops, and runs `compare` and `map` from the start. The folder's images must be at least
126 pixels a side.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.tasks.compare import permutation_test
from compfeat_core.tasks.compare.stage import kept_rates

LEVELS, SHIFT = (0.01, 0.05), 3
JOB = compfeat.Job(threads=1)
DESIGNS = {
    "12 against 12": ({"units": 12}, {"units": 12}),
    "5 against 60": ({"units": 5}, {"units": 60}),
    "10 against 10, with 8 shifted shots of each": ({"units": 10, "shots": 8}, {"units": 10, "shots": 8}),
    "20 with 4 shots against 20 with 1": ({"units": 20, "shots": 4}, {"units": 20}),
    "30 ten-page files against 30 of one page": ({"units": 30, "pages": 10, "side": 48}, {"units": 30, "side": 48}),
    "30 of 120 pixels against 30 of 48": ({"units": 30, "side": 120}, {"units": 30, "side": 48}),
    "6 with 12 shots against 20 with 1": ({"units": 6, "shots": 12}, {"units": 20}),
    "8 with 6 shots against 40 six-page files": ({"units": 8, "shots": 6}, {"units": 40, "pages": 6}),
}


def write_group(folder, files, random, units, shots=1, pages=1, side=96):
    folder.mkdir()
    for unit in range(units):
        scenes = [np.asarray(Image.open(next(files)).convert("L")) for _ in range(pages)]
        corners = [random.integers(np.subtract(scene.shape, side + SHIFT)) for scene in scenes]
        for shot in range(shots):
            places = corners + random.integers(SHIFT + 1, size=2)
            with tifffile.TiffWriter(folder / f"{unit}-{shot}.tif") as file:
                for scene, (top, left) in zip(scenes, places, strict=True):
                    file.write(scene[top : top + side, left : left + side], metadata=None)


def trial(files, design, random, with_map):
    """The least p of `compare`, and whether `map` beats chance."""
    with tempfile.TemporaryDirectory() as folder:
        drawn = iter(random.permutation(files))
        for name, group in zip("ab", design, strict=True):
            write_group(Path(folder, name), drawn, random, **group)
        run = compfeat.compare(folder, job=JOB, patches="thesis", levels=3)
        return run.differences.between.p.min(initial=1), with_map and run.compute("map", job=JOB).map.beats_chance


def coverage(folder, random):
    run = compfeat.learn(folder, job=JOB)
    rates, positions = kept_rates(run, run.corpus, JOB)
    common = rates.mean(axis=0) * positions.mean() >= 0.05
    for size in (12, 100):
        samples = random.integers(len(rates), size=(200, size))
        _, low, high = np.stack(
            [permutation_test._estimate(rates[each], positions[each].sum()) for each in samples], axis=1
        )
        covers = (low <= rates.mean(axis=0)) & (rates.mean(axis=0) <= high)
        print(f"intervals of {size} cover {covers[:, common].mean():.1%}; if rare, {covers[:, ~common].mean():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--designs", type=int, nargs="+", help="only these, numbered from 0")
    parser.add_argument("--map", action=argparse.BooleanOptionalAction, default=True, help="it takes most of the time")
    arguments = parser.parse_args()
    files = sorted(map(str, arguments.folder.iterdir()))
    for number in arguments.designs or range(len(DESIGNS)):
        (name, design), random = list(DESIGNS.items())[number], np.random.default_rng(number)
        least, beats = np.array([trial(files, design, random, arguments.map) for _ in range(arguments.trials)]).T
        found = ", ".join(f"{(least <= level).sum()} at {level}" for level in LEVELS)
        print(
            f"{name}: of {arguments.trials}, compare {found}" + f"; map {beats.sum():.0f}" * arguments.map, flush=True
        )
    if not arguments.designs:
        coverage(arguments.folder, np.random.default_rng(0))


if __name__ == "__main__":
    main()
