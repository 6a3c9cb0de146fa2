"""Pages cut into bands along their emptiest lines, so that each band can be sampled and parsed by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.vocabulary.entries import SampledBands

BAND_HEIGHT, BAND_WIDTH = 256, 2048
SOLID = 13
"""Black that holds a square of this side is a scanner's border or a picture, not a stroke, and is left out."""
PIXELS_PER_INK = 40
"""A nearly blank band counts against the sample as if it had one ink pixel in so many."""
CROWDED = 0.22
"""A band with a larger share of ink is texture rather than text. It is far slower to parse, and counts for more."""


@dataclass(frozen=True, eq=False)
class Band:
    top: int
    left: int
    ink: np.ndarray
    """(h, w) bool."""


def bands_of(corpus: Corpus, image: int) -> Iterator[Band]:
    """The bands of one page that hold any ink."""
    page = corpus.pixels(image) == 0
    solid = ndimage.minimum_filter(page, SOLID, mode="constant")
    if solid.any():
        page &= ~ndimage.maximum_filter(solid, SOLID + 4)
    for top, bottom in _spans(page.sum(axis=1), BAND_HEIGHT):
        for left, right in _spans(page[top:bottom].sum(axis=0), BAND_WIDTH):
            ink = page[top:bottom, left:right]
            if ink.any():
                yield Band(top, left, ink)


def _spans(ink_per_line: np.ndarray, longest: int) -> Iterator[tuple[int, int]]:
    start = 0
    while len(ink_per_line) - start > longest:
        # Summing three lines keeps the cut off the very edge of a gap.
        crossing = np.convolve(ink_per_line[start + longest // 2 : start + longest], [1, 2, 1], "valid")
        end = start + longest - 2 - int(crossing[::-1].argmin())
        yield start, end
        start = end
    yield start, len(ink_per_line)


def draw_sample(corpus: Corpus, max_ink: int, seed: int, job: Job) -> tuple[SampledBands, list[np.ndarray]]:
    """Bands in a seeded random order until they hold `max_ink`, and the ink (h, w) of each."""

    def measured(image: int) -> list[tuple[int, ...]]:
        return [(image, b.top, b.left, *b.ink.shape, int(b.ink.sum())) for b in bands_of(corpus, image)]

    found = []
    for image, page in enumerate(job.map(measured, range(len(corpus)))):
        job.report("Measuring the ink", image + 1, len(corpus))
        found += page
    if not found:
        raise CompfeatError("The images hold no black strokes, so there is no ink to learn from.")
    shuffled = np.random.default_rng(seed).permutation(np.array(found, np.int64))
    ink, area = shuffled[:, 5], shuffled[:, 3] * shuffled[:, 4]
    burden = np.maximum(ink * np.maximum(1, ink / area / CROWDED) ** 4, area / PIXELS_PER_INK)
    taken = 1 + np.searchsorted(burden.cumsum(), max_ink)
    boxes = shuffled[:taken, :5]
    corners = [tuple(box) for box in boxes[:, :3].tolist()]
    chosen = set(corners)

    def cut_out(image: int) -> dict[tuple[int, ...], np.ndarray]:
        return {
            (image, b.top, b.left): b.ink.copy() for b in bands_of(corpus, image) if (image, b.top, b.left) in chosen
        }

    inks = {corner: ink for page in job.map(cut_out, np.unique(boxes[:, 0]).tolist()) for corner, ink in page.items()}
    return SampledBands(boxes, int(ink[:taken].sum()), int(ink.sum()), seed), [inks[corner] for corner in corners]
