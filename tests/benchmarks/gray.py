"""The orthogonal solver against its rivals, from one start, on the same patches and threads.

python -m tests.benchmarks.gray FOLDER [--threads N]
python -m tests.benchmarks.gray FOLDER --collinear    compositions of units, against phase-scrambled copies
"""

import argparse
import sys
import time
import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from compfeat_core.gray.compositions import UnitCompositionSettings, compose_units
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.gray.solvers import orthogonal
from compfeat_core.gray.solvers.contrasts import LogCosh, SubspaceEnergy, TorusEnergy
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job, serial_blas
from tests.gray import collinearity
from tests.gray.pictures import MODELS

GRADIENT_STEPS = 300


def fast_ica(start, data, contrast, job):
    """scikit-learn's, in float32, with its own stopping rule."""
    with threadpool_limits(job.workers), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return FastICA(whiten=False, w_init=start.astype(np.float32)).fit(data).components_


@serial_blas()
def projected_gradient(start, data, contrast, job):
    """A gradient step, then the nearest rotation. It has our fast gradient, and a step length that adapts."""
    rotation, rate = start, float(contrast.terms)
    value, products = orthogonal.evaluate(rotation, data, contrast, job)
    for _ in range(GRADIENT_STEPS):
        left, _, right = np.linalg.svd(rotation - rate * products @ rotation)
        trial_value, trial_products = orthogonal.evaluate(left @ right, data, contrast, job)
        if trial_value < value:
            rotation, value, products, rate = left @ right, trial_value, trial_products, 1.2 * rate
        else:
            rate /= 2
    return rotation


def time_to_reach(goal, start, data, contrast, job, clock):
    """That of our shortest fit which ends as low."""
    for steps in 10, 20, 50:
        began = clock()
        *_, (rotation, _) = orthogonal.minimize_contrast(start, data, contrast, steps, job)
        taken = clock() - began
        if orthogonal.evaluate(rotation, data, contrast, job)[0] <= goal:
            return taken
    return np.inf


def race(images, job):
    """Prints a table, and returns whether every ratio met its target."""
    data = whiten(images.sample(16, WindowSettings(), job), 160, job).learning
    start = orthogonal.random_rotation(160, np.random.default_rng(0))
    # With one thread, processor time is the same measure, and other programs do not disturb it.
    clock = time.process_time if job.workers == 1 else time.perf_counter
    print(f"{len(data):,} patches, 160 dimensions, {job.workers} threads")
    print(f"{'model':6}{'rival':20}{'objective':>10}{'rival, s':>10}{'ours, s':>9}{'ratio':>7}{'target':>8}")
    races = (
        ("ica", LogCosh(160), fast_ica, 3),
        ("isa", SubspaceEnergy(160, 4), projected_gradient, 8),
        ("tica", TorusEnergy(10, 16), projected_gradient, 8),
    )
    met = True
    for name, contrast, rival, target in races:
        began = clock()
        rotation = rival(start, data, contrast, job)
        theirs = clock() - began
        with serial_blas():
            goal = orthogonal.evaluate(rotation, data, contrast, job)[0]
            ours = time_to_reach(goal, start, data, contrast, job, clock)
        print(
            f"{name:6}{rival.__name__:20}{goal:10.5f}{theirs:10.1f}{ours:9.1f}{theirs / ours:7.1f}{target:8}",
            flush=True,
        )
        met &= theirs / ours >= target
    return met


def compare_with_scrambled(images, job):
    settings = UnitCompositionSettings()
    print(f"{'layer':6}{'measure':22}{'images':>8}{'scrambled':>11}")
    for layer in "isa", "ica":
        fit = MODELS[layer].fit(images, MODELS[layer].settings(), job)
        measures = collinearity.collinear_measures(compose_units(fit, images, settings, job), fit)
        control = collinearity.scrambled_control(fit, images, settings, job)
        for name, value in measures.items():
            print(f"{layer:6}{name:22}{value:8.3g}{control[f'{name}_scrambled']:11.3g}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--collinear", action="store_true")
    arguments = parser.parse_args()
    job = Job(threads=arguments.threads)
    images = GrayImages(load_corpus([arguments.folder], ImageSettings(), job), ImageSettings())
    if arguments.collinear:
        compare_with_scrambled(images, job)
    elif not race(images, job):
        sys.exit("A ratio is below its target.")


if __name__ == "__main__":
    main()
