"""How often each code occurs in a corpus."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.runtime.job import Job

PIXELS_PER_BATCH = 1 << 21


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
