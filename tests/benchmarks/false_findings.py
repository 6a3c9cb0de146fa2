"""The share of false findings in white noise, under each option: python -m tests.benchmarks.false_findings

A trial is a run on fresh noise, and is false if anything in it holds up. With --photographs FOLDER, the same options
are run once on real images, where much should.
"""

import argparse

import numpy as np

import compfeat_core as compfeat

OPTIONS = {
    "the defaults": {},
    "reduced, `--max-side 60`": {"max_side": 60},
    "`--cuts 3`": {"cuts": 3},
    "`--scales 3`": {"scales": 3},
    "`--slack 1`": {"slack": 1},
    "`--threshold local`": {"threshold": "local"},
    "`--threshold sauvola`": {"threshold": "sauvola"},
    "`--symmetry polarity`": {"symmetry": ["polarity"]},
    "`--alignments all`": {"alignments": "all"},
    "`--kind recognition`": {"kind": "recognition"},
    "`--cuts 3 --slack 1 --chance model`": {"cuts": 3, "slack": 1, "chance": "model"},
}
NOISES = (
    lambda random, shape: random.integers(0, 256, shape, np.uint8),
    lambda random, shape: random.normal(128, 20, shape).clip(0, 255).astype(np.uint8),
    lambda random, shape: (random.random(shape) < 0.75).astype(np.uint8) * 255,
)
"""Uniform, Gaussian, and black and white."""


def findings(images, **settings):
    """How many compositions are kept, and how many of those hold up."""
    usual = {"levels": 3, "holdout": 0.3, "patches": "thesis"}
    run = compfeat.learn(images, job=compfeat.Job(threads=1), **usual | settings)
    pairs = list(zip(run.hierarchy.levels, run.validation.holds_up, strict=True))[1:]
    return sum(int(level.kept.sum()) for level, _ in pairs), sum(int(holds[level.kept].sum()) for level, holds in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--images", type=int, default=60)
    parser.add_argument("--photographs")
    arguments = parser.parse_args()
    print("| option | trials that keep any | in which any holds up | photographs: hold up, of kept |")
    for name, settings in OPTIONS.items():
        noises = (
            NOISES[trial % len(NOISES)](np.random.default_rng(trial), (arguments.images, 96, 96))
            for trial in range(arguments.trials)
        )
        kept, held = np.count_nonzero([findings(noise, **settings) for noise in noises], axis=0)
        real = findings(arguments.photographs, **settings) if arguments.photographs else "––"
        print(f"| {name} | {kept} | {held} | {real[1]} of {real[0]} |", flush=True)


if __name__ == "__main__":
    main()
