"""Large corpora, made from the reference ones, in this checkout and another.

python -m tests.benchmarks.scale DATA --against CHECKOUT [--share 0.1] [--only NAME]
"""

import argparse
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from tests.benchmarks.commands import best_of

COMMAND = "-m", "compfeat_app", "run", "--json"
LOAD = "-c", "import sys, compfeat_core; compfeat_core.learn(sys.argv[1], 'images')"


def copies(sources, count, folder):
    for number, source in enumerate(islice(cycle(sorted(sources)), count)):
        (folder / f"{number:06}{source.suffix}").write_bytes(source.read_bytes())


def thumbnails(data, share, folder):
    copies((data / "scenes").glob("*.png"), round(100_000 * share), folder)
    return LOAD, []


def photographs(data, share, folder):
    raw = [np.fromfile(path, ">u2").reshape(1024, 1536) for path in sorted((data / "vanhateren-raw").glob("*.im[lc]"))]
    for number, pixels in enumerate(islice(cycle(raw), round(1000 * share))):
        shifted = np.sqrt(np.roll(pixels, 7 * number, axis=1) / pixels.max())
        Image.fromarray((255 * shifted).astype(np.uint8)).save(folder / f"{number:04}.png", compress_level=1)
    return COMMAND, ["--max-side", "0", "--patches", "thesis"]


def scans(data, share, folder):
    copies((data / "handwriting").glob("*.jpg"), round(200 * share), folder)
    return COMMAND, ["--kind", "handwriting"]


def main():
    corpora = {make.__name__: make for make in (thumbnails, photographs, scans)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", type=Path, required=True, help="a checkout of another commit")
    parser.add_argument("--share", type=float, default=1, help="of each corpus")
    parser.add_argument("--only", choices=corpora)
    options = parser.parse_args()
    best_of(1, ["run", "sample:natural", "--levels", "3"], options.against)  # compiles the kernels
    for name in [options.only] if options.only else corpora:
        with tempfile.TemporaryDirectory() as folder:
            program, flags = corpora[name](options.data, options.share, Path(folder))
            ours, theirs = best_of(1, [folder, *flags], options.against, program)
        times = f"{ours.seconds:6.1f} s against {theirs.seconds:6.1f} s, {theirs.seconds / ours.seconds:.2f}×"
        print(f"{name:14}{times}; {ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
