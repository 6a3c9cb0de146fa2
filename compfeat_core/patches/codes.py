"""Patches as numbers, and how often each occurs. The pixels, row by row, are digits, the top-left one the highest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job

PIXELS_PER_BATCH = 1 << 21


@dataclass(frozen=True)
class PatchFormat:
    side: int = 3
    gray_levels: int = 2

    def __post_init__(self) -> None:
        if not 1 <= self.side <= 4 or self.gray_levels not in (2, 3):
            raise CompfeatError("Patches are at most 4×4, and have two or three gray levels.")
        if self.count > 2**16:
            raise CompfeatError("4×4 patches cannot have three gray levels: there would be 43 million of them.")

    @property
    def area(self) -> int:
        return self.side**2

    @property
    def count(self) -> int:
        """How many different patches there are."""
        return int(self.gray_levels**self.area)

    @property
    def place_values(self) -> np.ndarray:
        return self.gray_levels ** np.arange(self.area - 1, -1, -1)

    def digits(self, codes: np.ndarray) -> np.ndarray:
        """(n, area) pixels for codes (n,)."""
        return (np.asarray(codes, np.int64)[:, None] // self.place_values % self.gray_levels).astype(np.uint8)

    def pictures(self, codes: np.ndarray) -> np.ndarray:
        """(n, side, side) float32, from black 0 to white 1."""
        return self.digits(codes).reshape(-1, self.side, self.side).astype(np.float32) / (self.gray_levels - 1)

    def differences(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(m, n) uint8: the number of pixels in which codes (m,) differ from codes (n,)."""
        total = np.zeros((len(first), len(second)), np.uint8)
        for ours, theirs in zip(self.digits(first).T, self.digits(second).T, strict=True):
            total += ours[:, None] != theirs
        return total

    def grid(self, pixels: np.ndarray) -> np.ndarray:
        """(..., h // side, w // side) uint16: codes of the non-overlapping patches of images (..., h, w)."""
        return self._codes(pixels, self.side)

    def windows(self, pixels: np.ndarray) -> np.ndarray:
        """(..., h − side + 1, w − side + 1) uint16: codes of every overlapping window of images (..., h, w)."""
        return self._codes(pixels, 1)

    def _codes(self, pixels: np.ndarray, step: int) -> np.ndarray:
        rows, columns = (max((size - self.side) // step + 1, 0) for size in pixels.shape[-2:])
        lines = np.zeros((*pixels.shape[:-1], columns), np.uint8)
        for offset in range(self.side):
            lines *= self.gray_levels
            lines += pixels[..., offset::step][..., :columns]
        codes = np.zeros((*pixels.shape[:-2], rows, columns), np.uint16)
        for offset in range(self.side):
            codes *= self.gray_levels**self.side
            codes += lines[..., offset::step, :][..., :rows, :]
        return codes


def code_histogram(corpus: Corpus, format: PatchFormat, job: Job, *, overlapping: bool) -> np.ndarray:
    """(codes,) int64 counts, over every window or over the non-overlapping grid."""
    encode = format.windows if overlapping else format.grid

    def count(images: range) -> tuple[int, np.ndarray]:
        counts = np.zeros(format.count, np.int64)
        for view in corpus.views:
            codes = encode(np.stack([corpus.pixels(image, view) for image in images])).ravel()
            for start in range(0, len(codes), PIXELS_PER_BATCH):  # bincount widens its input eightfold
                counts += np.bincount(codes[start : start + PIXELS_PER_BATCH], minlength=format.count)
        return images.stop, counts

    total = np.zeros(format.count, np.int64)
    for done, counts in job.map(count, _batches(corpus)):
        total += counts
        job.report("Counting patches", done, len(corpus))
    if not total.any():
        raise CompfeatError(f"No image is as large as one {format.side}×{format.side} patch.")
    return total


def _batches(corpus: Corpus) -> Iterator[range]:
    """Runs of images of one shape, so that thumbnails share the cost of each NumPy call."""
    changes = np.flatnonzero(np.diff(corpus.shapes, axis=0).any(axis=1)) + 1
    for first, stop in zip([0, *changes], [*changes, len(corpus)], strict=True):
        step = max(PIXELS_PER_BATCH // int(corpus.shapes[first].prod()), 1)
        yield from (range(start, min(start + step, stop)) for start in range(first, stop, step))
