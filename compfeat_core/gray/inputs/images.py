"""The gray images that models learn from, white noise like them, and seeded samples of their windows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.measures.dependence import excess_kurtosis
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_log_gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

HELD_OUT = 5
"""One part in this many is held out."""
MANY_IMAGES = 50
"""From here on whole images are held out. Among fewer, one odd image would decide the measures."""
MIN_WINDOWS = 500
INSPECTED_IMAGES, INSPECTED_PIXELS, SPARSE_KURTOSIS = 16, 100_000, 2

Observer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From an image, and the top rows (n,) and left columns (n,) of windows, to what is seen in each: (n, ...)."""


@dataclass(frozen=True, eq=False)
class SampledWindows:
    """What was seen in windows, (n, ...) each, in random order."""

    learning: np.ndarray
    held_out: np.ndarray
    held_out_sites: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))
    """(n, 3) their images, tops and lefts."""


class GrayImages:
    """A corpus's images before quantizing, read from their sources on demand."""

    def __init__(self, corpus: Corpus, image_settings: ImageSettings) -> None:
        self.corpus = corpus
        self.image_settings = image_settings

    def __len__(self) -> int:
        return len(self.corpus)

    def name(self, image: int) -> str:
        """An image's name, for labels."""
        return self.corpus.names[image]

    @property
    def shapes(self) -> np.ndarray:
        """(n, 2) height and width."""
        return self.corpus.shapes

    def gray(self, image: int) -> np.ndarray:
        """(height, width) float32; the logarithm of a linear photograph."""
        return read_log_gray(self.corpus, image, self.image_settings)

    def regions(self, side: int, most: int, rng: np.random.Generator) -> np.ndarray:
        """(n, 5) image, top, left, height and width of up to `most` images that hold a window, in random order."""
        large = np.flatnonzero(self.shapes.min(axis=1) >= side)
        if not len(large):
            raise CompfeatError(f"No image is as large as a patch of {side}×{side} pixels.")
        chosen = rng.permutation(large)[:most]
        return np.column_stack([chosen, np.zeros((len(chosen), 2), np.int64), self.shapes[chosen]])

    def sample(self, side: int, settings: WindowSettings, job: Job, observe: Observer | None = None) -> SampledWindows:
        """What `observe` sees in random windows: by default, their `cut_patches`. The two parts share no pixel."""
        rng = np.random.default_rng(settings.seed)
        learning, held_out = split_regions(self.regions(side, settings.gray_images, rng), side, rng)
        first = draw_sites(learning, side, settings.gray_patches, rng)
        second = draw_sites(held_out, side, settings.gray_patches // HELD_OUT, rng)
        if len(first) < MIN_WINDOWS or len(second) < MIN_WINDOWS // HELD_OUT:
            raise CompfeatError(f"The images are too small to learn from {side}×{side} patches and hold some out.")
        seen = self.observe(np.concatenate([first, second]), observe or partial(cut_patches, side), job)
        if not seen[: len(first)].any() or not seen[len(first) :].any():
            raise CompfeatError("The images are blank, or too nearly blank to learn from and hold some patches out.")
        return SampledWindows(seen[: len(first)], seen[len(first) :], second)

    def observe(self, sites: np.ndarray, observe: Observer, job: Job) -> np.ndarray:
        """(n, ...) what `observe` sees at sites (n, 3). Each image is read once, and few are in memory at a time."""
        order = np.argsort(sites[:, 0], kind="stable")
        by_image = np.split(order, np.flatnonzero(np.diff(sites[order, 0])) + 1)

        def look(places: np.ndarray) -> np.ndarray:
            return observe(self.gray(int(sites[places[0], 0])), sites[places, 1], sites[places, 2])

        seen = np.zeros(0)
        for places, values in zip(job.track("Sampling the images", by_image), job.map(look, by_image), strict=True):
            if not len(seen):
                seen = np.empty((len(sites), *values.shape[1:]), np.float32)
            seen[places] = values
        return seen


class WhiteNoise(GrayImages):
    """The control: each image with its pixels shuffled, which keeps its own brightness, contrast and specks."""

    def __init__(self, images: GrayImages, seed: int) -> None:
        super().__init__(images.corpus, images.image_settings)
        self._images, self._seed = images, seed

    def gray(self, image: int) -> np.ndarray:
        gray = self._images.gray(image)
        # Seeded by content, so that copies stay copies: a model that only remembers them does so in the control too.
        return np.random.default_rng([self._seed, crc32(gray.tobytes())]).permuted(gray)

    def is_learnable(self, job: Job) -> bool:
        """Whether a long fit would do better on it than a short one: its pixels are sparse, or its images repeat."""
        chosen = np.random.default_rng(self._seed).permutation(len(self))[:INSPECTED_IMAGES]
        pixels = list(
            job.map(lambda image: self.gray(image).ravel()[:INSPECTED_PIXELS].copy(), np.sort(chosen).tolist())
        )
        sparse = np.mean([excess_kurtosis(each) for each in pixels]) > SPARSE_KURTOSIS
        return bool(sparse) or len({each.tobytes() for each in pixels}) < len(pixels)


def cut_patches(side: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, side²) float32 patches, each less its mean."""
    patches = sliding_window_view(gray, (side, side))[rows, columns].reshape(len(rows), -1).astype(np.float32)
    patches -= patches[:, :1].copy()  # so that a flat patch is exactly 0, whatever its mean rounds to
    return patches - patches.mean(axis=1, keepdims=True)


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
