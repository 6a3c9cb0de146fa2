"""How often two random halves of one corpus are said to differ: python -m tests.benchmarks.groups FOLDER

Learning never sees the groups, so the whole corpus is learned and counted once, and only the test is repeated.
"""

import argparse

import numpy as np

import compfeat_core as compfeat
from compfeat_core.analysis import contrasts
from compfeat_core.analysis.differences_stage import kept_rates
from compfeat_core.images.runs import new_run

HALVINGS, SIDE, LEVELS = 100, 12, (0.01, 0.05)


def least_p(rates, positions, random, job):
    halves = random.permutation(len(rates)) % 2
    return contrasts.contrast(rates, halves, positions, LEVELS[0], random, job).p.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    arguments, job, random = parser.parse_args(), compfeat.Job(threads=1), np.random.default_rng(0)
    run = new_run(arguments.folder).compute(job=job)
    _, rates, positions = kept_rates(run, job)
    draws = [random.permutation(len(rates))[: 2 * SIDE] for _ in range(HALVINGS)]
    trials = {
        "halves": lambda _: (rates, positions),
        f"{SIDE} a side": lambda draw: (rates[draw], positions[draw]),
    }
    for name, data in trials.items():
        least = np.array([least_p(*data(draw), random, job) for draw in draws])
        print(
            f"{name}: of {HALVINGS},", ", ".join(f"{(least <= level).sum()} at {level}" for level in LEVELS), flush=True
        )
    common = rates.mean(axis=0) * positions.mean() >= 0.05
    for size in (SIDE, 100):
        samples = random.integers(len(rates), size=(200, size))
        _, low, high = np.stack([contrasts._estimate(rates[each], positions[each].sum()) for each in samples], axis=1)
        covers = (low <= rates.mean(axis=0)) & (rates.mean(axis=0) <= high)
        print(f"intervals of {size} cover {covers[:, common].mean():.1%}; if rare, {covers[:, ~common].mean():.1%}")


if __name__ == "__main__":
    main()
