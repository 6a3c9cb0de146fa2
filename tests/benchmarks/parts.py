"""The parts' speed and worth on digits: python -m tests.benchmarks.parts DIGITS.npz [speed] [wholes] [worth]

The file holds 5,000 `images` of 28×28 and their `labels`, which take turns. `speed`, and `wholes` (the same with
the wholes too), need `pip install kymatio`.
"""

import sys
import time
import tracemalloc
from collections import deque
from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.preprocessing import StandardScaler

from compfeat_core.parts.edges import DIRECTIONS, FULL
from compfeat_core.parts.learner import learn_pairs, learn_parts
from compfeat_core.parts.pairs import PLAN, ring
from compfeat_core.parts.response import describe, edges_for_pairs
from compfeat_core.parts.result import first_ids
from compfeat_core.parts.sample import all_of
from compfeat_core.runtime.job import Job, serial_blas

JOB = Job(threads=1)


def seconds(results):
    start = time.process_time()
    deque(results, 0)
    return time.process_time() - start


def peak_bytes(results):
    tracemalloc.start()
    deque(results, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def speed(digits, hierarchy):
    """Three turns each, one after the other, so that both meet the same load."""
    from kymatio.scattering2d.frontend.numpy_frontend import ScatteringNumPy2D

    scattering = ScatteringNumPy2D(J=2, shape=(28, 28))
    print(f"{len(hierarchy)} parts, of which {hierarchy.first_whole} are edges and pairs")
    seconds(describe(hierarchy, digits[:100], JOB))  # compiles
    for _ in range(3):
        peer = seconds(scattering(batch) for batch in np.split(digits, 50))
        few, all_ = (seconds(describe(hierarchy, some, JOB)) for some in (digits[:500], digits))
        print(f"{all_:.2f} s, {peer / all_:.1f} times as fast as scattering; {all_ / few:.1f} times a tenth's time")
    few, all_ = (peak_bytes(describe(hierarchy, some, JOB)) for some in (digits[:200], digits[:2000]))
    print(f"ten times the images take {all_ / few:.2f} times the memory")


def cluttered(digits, random):
    """Each digit anywhere in 60×60, among six pieces of others."""
    frames = np.zeros((len(digits), 60, 60), np.float32)
    for frame, digit in zip(frames, digits, strict=True):
        squares = [digit]
        while len(squares) < 7:
            row, column = random.integers(0, 21, 2)
            piece = digits[random.integers(len(digits)), row : row + 8, column : column + 8]
            squares += [piece] if (piece > 0.5).sum() >= 15 else []
        for square in squares:
            row, column = random.integers(0, 61 - len(square), 2)
            place = frame[row : row + len(square), column : column + len(square)]
            np.maximum(place, square, out=place)
    return frames


def random_layers(layers, random):
    """As many pairs as were learned, as far apart, but of any children."""
    below = DIRECTIONS
    for layer, (_, distance) in zip(layers, PLAN, strict=True):
        steps = random.choice(ring(distance), len(layer.children))
        children = random.integers(0, below, layer.children.shape)
        yield replace(layer, children=children, offsets=np.stack([-(steps // 2), steps - steps // 2], axis=1))
        below = len(children)


def flat_features(frames, count, random):
    """The peaks and means of one layer of random pairs of edges, up to 14 pixels apart each way."""
    ways, (down, across) = random.integers(0, DIRECTIONS, (2, count)), random.integers(0, 15, (2, count))
    for frame in frames:
        edges = edges_for_pairs(frame[None], 1).transpose(2, 0, 1)
        shifted = np.lib.stride_tricks.sliding_window_view(np.pad(edges, ((0,), (7,), (7,))), edges.shape[1:], (1, 2))
        maps = np.minimum(edges[ways[0]], shifted[ways[1], down, across]).reshape(count, -1)
        yield maps.max(axis=1) / FULL, np.sqrt(maps.sum(axis=1, dtype=np.uint32) / maps.shape[1] / FULL)


def worth(digits, labels):
    """Ridge regression in clutter, pooled over the frame: fitted on 100 or 1,000, and tested on 1,000 others."""
    random = np.random.default_rng(0)
    frames = np.concatenate([cluttered(some, random) for some in (digits[:1000], digits[-1000:])])

    def report(name, table):
        table = StandardScaler().fit(table[:1000].reshape(1000, -1)).transform(table.reshape(2000, -1))
        fits = (RidgeClassifierCV(np.logspace(0, 4, 9)).fit(table[:n], labels[:n]) for n in (100, 1000))
        print(f"{name:28}", *(f"{100 * fit.score(table[1000:], labels[-1000:]):5.1f}" for fit in fits), flush=True)

    pairs = learn_pairs(all_of(frames[:1000]), 1, JOB)
    for name, layers in (("learned", pairs.layers), ("random", tuple(random_layers(pairs.layers, random)))):
        table = np.array([(row.peaks, row.means) for row in describe(replace(pairs, layers=layers), frames, JOB, 1)])
        for layer, end in enumerate(first_ids(layers)[1:], 1):
            report(f"{name}, to layer {layer}", table[:, :, :end])
    report("one flat layer as large", np.array(list(flat_features(frames, pairs.first_whole, random))))
    report("wholes alone", np.array([row.wholes for row in describe(learn_parts(frames[:1000], JOB, 24), frames, JOB)]))


if __name__ == "__main__":
    data, chosen = np.load(sys.argv[1]), sys.argv[2:] or ["speed", "worth"]
    digits = data["images"].astype(np.float32) / 255
    with serial_blas():
        if "speed" in chosen:
            speed(digits, learn_pairs(all_of(digits), 1, JOB))
        if "wholes" in chosen:
            speed(digits, learn_parts(digits[:3200], JOB, 24))
        if "worth" in chosen:
            worth(digits, data["labels"])
