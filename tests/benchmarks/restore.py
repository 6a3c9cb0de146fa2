"""Restoring beside its peers, in mean PSNR and processor seconds. The peers are told the noise, and we are not.

python -m tests.benchmarks.restore IMAGE...             BM3D takes part if the package bm3d is installed
python -m tests.benchmarks.restore IMAGE --large 24     time and peak memory for so many megapixels of colour
"""

import argparse
import time
import tracemalloc
from importlib.util import find_spec

import numpy as np
from PIL import Image
from skimage import metrics, restoration

from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.restore.restoration import restore


def with_noise(image, sigma, random):
    return random.normal(image, sigma).round().clip(0, 255).astype(np.uint8)


def compare(title, clean, damaged, methods):
    for name, method in methods.items():
        start = time.process_time()
        results = [np.clip(method(*each), 0, 255).astype(float) for each in damaged]
        seconds = time.process_time() - start
        pairs = zip(clean, results, strict=True)
        decibels = np.mean([metrics.peak_signal_noise_ratio(1.0 * a, b, data_range=255) for a, b in pairs])
        print(f"{title:14} {name:16} {decibels:.2f} dB {seconds:6.1f} s", flush=True)


@serial_blas()
def against_peers(clean):
    denoisers = {
        "compfeat": lambda image, _: restore(image, Job(threads=1)).image,
        "non-local means": lambda image, s: restoration.denoise_nl_means(1.0 * image, 5, 6, 0.7 * s, sigma=s),
    }
    if find_spec("bm3d"):
        import bm3d

        denoisers["bm3d"] = lambda image, sigma: 255 * bm3d.bm3d(image / 255, sigma / 255)
    for sigma in (15, 25, 50):
        random = np.random.default_rng(0)
        compare(f"noise of {sigma}", clean, [(with_noise(image, sigma, random), sigma) for image in clean], denoisers)

    random = np.random.default_rng(0)
    masks = [random.random(image.shape) < 0.5 for image in clean]
    fillers = {
        "compfeat": lambda image, mask: restore(image, Job(threads=1), mask=mask).image,
        "biharmonic": lambda image, mask: restoration.inpaint_biharmonic(1.0 * image, mask),
    }
    compare("half missing", clean, [(image * ~mask, mask) for image, mask in zip(clean, masks, strict=True)], fillers)


def at_scale(path, megapixels):
    height, random = round(1000 * (megapixels / 1.5) ** 0.5), np.random.default_rng(0)
    large = np.asarray(Image.open(path).convert("RGB").resize((height * 3 // 2, height)))
    noisy = np.stack([with_noise(row, 25, random) for row in large])
    tracemalloc.start()
    start = time.process_time()
    restore(noisy, Job())
    print(f"{time.process_time() - start:.0f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beside the source")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("images", nargs="+")
    parser.add_argument("--large", type=float)
    arguments = parser.parse_args()
    if arguments.large:
        at_scale(arguments.images[0], arguments.large)
    else:
        against_peers([np.asarray(Image.open(path).convert("L")) for path in arguments.images])
