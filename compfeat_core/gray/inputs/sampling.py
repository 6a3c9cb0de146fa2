"""Seeded samples of square windows, with a held-out part that shares no pixel with the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.result import pending_array
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job

HELD_OUT = 5
"""One part in this many is held out."""
MANY_IMAGES = 50
"""From here on whole images are held out. Among fewer, one odd image would decide the measures."""
MIN_WINDOWS = 500

Observer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From an image, and the top rows (n,) and left columns (n,) of windows, to what is seen in each: (n, ...)."""


@dataclass(frozen=True, eq=False)
class SampledWindows:
    """What was seen in windows, (n, ...) each, in random order."""

    learning: np.ndarray
    held_out: np.ndarray
    held_out_sites: np.ndarray = pending_array()
    """(n, 3) their images, tops and lefts."""


def cut_patches(side: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, side²) float32 patches, each less its mean."""
    patches = sliding_window_view(gray, (side, side))[rows, columns].reshape(len(rows), -1).astype(np.float32)
    patches -= patches[:, :1].copy()  # so that a flat patch is exactly 0, whatever its mean rounds to
    return patches - patches.mean(axis=1, keepdims=True)


def sample_patches(images: GrayImages, side: int, settings: WindowSettings, job: Job) -> SampledWindows:
    """Patches (n, side²), each less its mean, to learn from and to hold out."""
    return sample_windows(images, side, partial(cut_patches, side), settings, job)


def sample_windows(
    images: GrayImages, side: int, observe: Observer, settings: WindowSettings, job: Job
) -> SampledWindows:
    """What `observe` sees in random windows of this side, to learn from and to hold out."""
    rng = np.random.default_rng(settings.seed)
    learning, held_out = split_regions(whole_regions(images, side, settings.gray_images, rng), side, rng)
    first = draw_sites(learning, side, settings.gray_patches, rng)
    second = draw_sites(held_out, side, settings.gray_patches // HELD_OUT, rng)
    if len(first) < MIN_WINDOWS or len(second) < MIN_WINDOWS // HELD_OUT:
        raise CompfeatError(f"The images are too small to learn from {side}×{side} patches and hold some out.")
    seen = observe_sites(images, np.concatenate([first, second]), observe, job)
    if not seen[: len(first)].any() or not seen[len(first) :].any():
        raise CompfeatError("The images are blank, or too nearly blank to learn from and hold some patches out.")
    return SampledWindows(seen[: len(first)], seen[len(first) :], second)


def whole_regions(images: GrayImages, side: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 5) image, top, left, height and width of up to `most` images that hold a window, in random order."""
    large = np.flatnonzero(images.shapes.min(axis=1) >= side)
    if not len(large):
        raise CompfeatError(f"No image is as large as a patch of {side}×{side} pixels.")
    chosen = rng.permutation(large)[:most]
    return np.column_stack([chosen, np.zeros((len(chosen), 2), np.int64), images.shapes[chosen]])


def split_regions(regions: np.ndarray, side: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Regions to learn from and to hold out: whole images if there are many, or else a strip at one end of each."""
    learning: list[np.ndarray] = []
    held_out: list[np.ndarray] = []
    for place, region in enumerate(regions):
        axis = int(region[4] >= region[3])
        length = region[3 + axis]
        strip = max(length // HELD_OUT, side + side // 2)
        if len(regions) >= MANY_IMAGES or length < 2 * strip:
            (held_out if place % HELD_OUT == 1 else learning).append(region)
            continue
        kept, held = region.copy(), region.copy()
        kept[3 + axis], held[3 + axis] = length - strip, strip
        if rng.random() < 0.5:
            kept[1 + axis] = strip
        else:
            held[1 + axis] = length - strip
        learning.append(kept)
        held_out.append(held)
    return np.array(learning, np.int64).reshape(-1, 5), np.array(held_out, np.int64).reshape(-1, 5)


def draw_sites(regions: np.ndarray, side: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 3) image, top and left of `count` different windows, or of all that there are."""
    across = regions[:, 4] - side + 1
    sizes = (regions[:, 3] - side + 1) * across
    starts = np.concatenate([[0], sizes.cumsum()])
    picks = rng.choice(starts[-1], min(count, starts[-1]), replace=False)
    region = np.searchsorted(starts, picks, side="right") - 1
    rows, columns = np.divmod(picks - starts[region], across[region])
    return regions[region, :3] + np.column_stack([np.zeros_like(rows), rows, columns])


def observe_sites(images: GrayImages, sites: np.ndarray, observe: Observer, job: Job) -> np.ndarray:
    """(n, ...) what `observe` sees at each site. Each image is read once, and only a few are in memory at a time."""
    order = np.argsort(sites[:, 0], kind="stable")
    by_image = np.split(order, np.flatnonzero(np.diff(sites[order, 0])) + 1)

    def look(places: np.ndarray) -> np.ndarray:
        return observe(images.gray(int(sites[places[0], 0])), sites[places, 1], sites[places, 2])

    seen = np.zeros(0)
    for done, (places, values) in enumerate(zip(by_image, job.map(look, by_image), strict=True)):
        if not done:
            seen = np.empty((len(sites), *values.shape[1:]), np.float32)
        seen[places] = values
        job.report("Sampling the images", done + 1, len(by_image))
    return seen
