"""Slow features beside sklearn-sfa, on one signal: python -m tests.benchmarks.slow. It needs that package installed."""

import sys
import time

import numpy as np
from sklearn.preprocessing import PolynomialFeatures
from sksfa import SFA

from compfeat_core.gray.inputs import films
from compfeat_core.gray.inputs.images import SampledWindows
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.models.slow import SOFTENING
from compfeat_core.gray.solvers import slowness
from compfeat_core.images.runs import new_run
from compfeat_core.runtime.job import Job, serial_blas

WINDOWS, SIDE, DIMENSIONS, UNITS = 180, 16, 40, 40


def main():
    images, job = new_run("sample:video").compute("images").gray_images, Job()
    tracks = films.draw_tracks(images, [np.arange(len(images))], SIDE, len(images), WINDOWS, np.random.default_rng(0))
    patches = films.read_tracks(images, SIDE, [tracks], job)[0].reshape(-1, SIDE**2)
    signal = whiten(SampledWindows(patches, patches[:1]), DIMENSIONS, job).learning
    signal /= np.sqrt(SOFTENING + np.square(signal).mean(axis=1, keepdims=True))  # as the model does

    began = time.perf_counter()
    theirs = SFA(UNITS).fit_transform(PolynomialFeatures(2, include_bias=False).fit_transform(signal.astype(float)))
    their_time, began = time.perf_counter() - began, time.perf_counter()
    with serial_blas():
        *_, (weights, _) = slowness.slowest_functions(np.stack([signal[:-1], signal[1:]], axis=1), UNITS, job)
    ours = (weights.astype(np.float32) @ slowness.quadratic_terms(signal)).T
    our_time = time.perf_counter() - began

    spans = (np.linalg.qr(each - each.mean(axis=0))[0] for each in (ours, theirs))
    cosines = np.linalg.svd(next(spans).T @ next(spans), compute_uv=False)
    changes = [np.mean(np.square(np.diff(each, axis=0)).mean(axis=0) / each.var(axis=0)) for each in (ours, theirs)]
    print(f"{len(signal):,} steps, {slowness.term_count(DIMENSIONS)} terms, {UNITS} units")
    print(f"sklearn-sfa {their_time:.1f} s, ours {our_time:.1f} s, ratio {their_time / our_time:.1f}")
    print(f"mean change: ours {changes[0]:.4f}, theirs {changes[1]:.4f}; mean cosine of the spans {cosines.mean():.3f}")
    return our_time < their_time and cosines.mean() > 0.999


if __name__ == "__main__":
    sys.exit(not main())
