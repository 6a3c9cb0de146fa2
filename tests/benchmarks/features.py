"""Features against local binary patterns, in time and memory: python -m tests.benchmarks.features FOLDER."""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import local_binary_pattern

import compfeat_core as compfeat

IMAGES = 200
JOB = compfeat.Job(threads=1)


def binary_patterns(paths):
    for path in paths:
        gray = np.asarray(Image.open(path).convert("L"))
        for radius in (1, 2, 3):
            np.bincount(local_binary_pattern(gray, 8 * radius, radius, "uniform").astype(int).ravel())


def seconds(function, *arguments, **keywords):
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


def memory_beside_the_matrix(run, paths):
    tracemalloc.start()
    size = compfeat.feature_matrix(run, paths, job=JOB).features.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{(peak - size) / 1e6:.0f} MB beside a matrix of {size / 1e6:.0f} MB"


if __name__ == "__main__":
    files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix in (".png", ".jpg"))
    files = files[:: max(len(files) // IMAGES, 1)]
    peer = seconds(binary_patterns, files)
    print(f"Local binary patterns: {1000 * peer / len(files):.0f} ms an image, of {len(files)}, on one thread")
    for kind in ("natural", "recognition"):
        run = compfeat.learn(files[::2], kind=kind)
        compfeat.feature_matrix(run, files[:1])  # loads the kernels
        ours = seconds(compfeat.feature_matrix, run, files, job=JOB)
        print(f"--kind {kind}: {1000 * ours / len(files):.0f} ms an image, {ours / peer:.2f} of that")
    for some in (files[::4], files):
        print(f"{len(some)} images: {memory_beside_the_matrix(run, some)}")
