"""What a new label costs, what suggestions are worth, and whether the painted evidence is faithful.

python -m tests.benchmarks.classify DIGITS.npz [--images 2000]

The file holds `images` and `labels`, whose classes take turns. Times are of the processor, on one thread.
"""

import argparse
import time

import numpy as np

import compfeat_core as compfeat
from compfeat_core.tasks.classify import evidence
from compfeat_core.tasks.classify.stage import CLASSES

JOB = compfeat.Job(threads=1)
SHARES = (0.05, 0.1, 0.25)
"""Of the ink, to hide."""


def timed(run):
    start = time.process_time()
    return run.compute("classes", job=JOB), time.process_time() - start


def falls(found, pixels, of, random):
    """(3, SHARES) in the log odds, on hiding the ink that is painted most, that round random points, and the least."""
    painted, ink = evidence.evidence_map(found, pixels, of, JOB), pixels > 0.1
    grid = np.moveaxis(np.indices(ink.shape), 0, -1)
    distances = [np.linalg.norm(grid - point, axis=-1) for point in random.choice(np.argwhere(ink), 10)]
    masks = [order <= np.quantile(order[ink], share) for order in (-painted, *distances, painted) for share in SHARES]
    odds = evidence.log_odds(found, [pixels, *(evidence.hide(found, pixels, ink & mask) for mask in masks)], of, JOB)
    most, *others, least = (odds[0] - odds[1:]).reshape(-1, len(SHARES))
    return most, np.mean(others, axis=0), least


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--images", type=int, default=2000)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    images, truth = (np.load(arguments.file)[name][: arguments.images] for name in ("images", "labels"))
    labels = [*map(str, truth[:50]), *[""] * (len(truth) - 50)]
    run, first = timed(compfeat.learn(images, "images", labels=labels, job=JOB))
    seconds, before = [], (run.classes.guesses == truth)[run.classes.labels < 0].mean()
    for _ in range(10):
        image = int(run.classes.suggested[0])
        run, spent = timed(CLASSES.with_label(run, [image], str(truth[image])))
        seconds.append(spent)
    print(f"first fit {first:.1f} s; a new label {np.median(seconds):.2f} s, at most {max(seconds):.2f} s", flush=True)
    found = run.classes
    print(f"50 labels {before:.1%}; with ten suggested ones {(found.guesses == truth)[found.labels < 0].mean():.1%}")
    hidden = [falls(found, images[at] / np.float32(255), found.guesses[at], random) for at in range(50, 100)]
    for row in zip(SHARES, *np.mean(hidden, axis=0), strict=True):
        print("log odds lost with {:.0%} hidden: painted {:.1f}, random places {:.1f}, least {:.1f}".format(*row))


if __name__ == "__main__":
    main()
