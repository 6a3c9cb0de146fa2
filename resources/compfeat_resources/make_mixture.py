"""Remake the mixture that restoring starts from, in about two minutes: `python -m compfeat_resources.make_mixture`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from compfeat_core.gray.solvers.gaussian_mixture import fit_mixture
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.restore.filters import SHIPPED
from compfeat_core.tasks.restore.patches import cut_patches

PHOTOGRAPHS = Path(__file__).parent / "samples" / "natural"
SIDE, COMPONENTS, STEPS = 8, 128, 60
ZOOMS = (1, 0.75, 0.5)  # a reduced photograph is sharper, and shows less of its JPEG's blocks
PATCHES_PER_VIEW = 2500


def views() -> Iterator[np.ndarray]:
    """Each photograph in gray, at each zoom, turned and mirrored in all eight ways."""
    for file in sorted(PHOTOGRAPHS.iterdir()):
        with Image.open(file) as photograph:
            gray = photograph.convert("L").convert("F")
        for zoom in ZOOMS:
            size = round(gray.width * zoom), round(gray.height * zoom)
            reduced = np.asarray(gray.resize(size, Image.Resampling.LANCZOS))
            yield from (np.rot90(side, turns) for side in (reduced, reduced.T) for turns in range(4))


def random_patches(view: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(PATCHES_PER_VIEW, SIDE²), each less its mean."""
    rows, columns = (random.integers(length - SIDE + 1, size=PATCHES_PER_VIEW) for length in view.shape)
    patches = cut_patches(view[None], SIDE, rows, columns)[0]
    return patches - patches.mean(axis=1, keepdims=True)


@serial_blas()
def main() -> None:
    random = np.random.default_rng(0)
    patches = np.vstack([random_patches(view, random) for view in views()])
    for step, state in enumerate(fit_mixture(patches, COMPONENTS, STEPS, random, Job()), 1):
        mixture, log_density = state
        print(f"step {step} of {STEPS}: {log_density:.2f} nats a patch", flush=True)
    # A rounded Cholesky factor still gives a valid covariance; a rounded covariance need not be one.
    roots = np.linalg.cholesky(mixture.covariances).astype(np.float16)
    np.savez_compressed(SHIPPED, weights=mixture.weights, roots=roots)


if __name__ == "__main__":
    main()
