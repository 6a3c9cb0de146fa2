"""A book's pages as they are read, the size of their type, and those to learn from."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_finer_gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors
from compfeat_core.tasks.read.letters.kmeans import distances
from compfeat_core.tasks.read.letters.segmentation import Lattice
from compfeat_core.tasks.read.page.blocks import Drawn, corners
from compfeat_core.tasks.read.page.ink import FINE_SIZE, Scan, ink_of, type_size
from compfeat_core.tasks.read.page.pieces import cut_pieces
from compfeat_core.tasks.read.vocabulary import SampledBands

SHAPES_COMPARED = 500
MAX_MEASURED = 9
MAX_RUNS, MAX_PIXELS = 400_000, 12_000_000
"""The sample ends with the page that passes either, so that memory is bounded on texture and on fine scans."""


class Book:
    """The pages of a corpus. With `source`, the settings that loaded it, their originals are read if they remain."""

    def __init__(self, corpus: Corpus, source: ImageSettings | None, drawn: Drawn, job: Job) -> None:
        if corpus.gray_levels != 2:
            raise CompfeatError("A vocabulary is learned from black ink on white, so it needs 2 gray levels, not 3.")
        job.report("Measuring the type")
        self.corpus, self.source, self.drawn = corpus, source, drawn
        counts = job.call(lambda: [np.count_nonzero(corpus.pixels(image) == 0) for image in range(len(corpus))])
        self.inks = counts % corpus.shapes.prod(axis=1)
        """(n,) black pixels; none for an image that is all black."""
        self.size: float = FINE_SIZE
        """The x-height in the corpus's pixels, from pages spread through it."""
        if len(inked := np.flatnonzero(self.inks)):
            images = inked[:: -(-len(inked) // MAX_MEASURED)].tolist()
            sizes = list(job.map(lambda image: type_size(corpus.pixels(image) == 0), images))
            self.size = float(np.quantile(sizes, 0.5, weights=np.sqrt(self.inks[images]), method="inverted_cdf"))

    def scan(self, image: int) -> Scan:
        """Read one page."""
        black, gray = self.corpus.pixels(image) == 0, None
        with suppress(CompfeatError):
            if self.source and black.any():
                zoom = 2 ** max(0, int(np.ceil(np.log2(FINE_SIZE / self.size))))
                gray = read_finer_gray(self.corpus, image, self.source, zoom)
        if (drawn := self.drawn.get(image)) is not None:
            origin, sides = np.tile(self.corpus.boxes[image].reshape(2, 2), 2)
            drawn = np.column_stack([drawn[:, 0], (corners(drawn[:, 1:]) - origin) / sides])
        return Scan(black, gray, self.size, drawn)


def lattice_of(scan: Scan, height: float = np.inf) -> Lattice | None:
    """The runs of a page, down to the row `height`; None if it has no ink but specks."""
    ink = ink_of(scan)
    ink = ink.subset(ink.rows < height * ink.zoom)
    return Lattice.of(cut_pieces(ink)) if len(ink.rows) else None


def draw_sample(book: Book, max_ink: int, seed: int, job: Job) -> tuple[SampledBands, list[Lattice]]:
    """Pages in a seeded random order until they hold `max_ink`; of a page that holds more by itself, the top."""
    corpus, inks = book.corpus, book.inks
    if not inks.any():
        raise CompfeatError("The images hold no black strokes, so there is no ink to learn from.")

    def measured(image: int) -> tuple[int, int, int, Lattice | None]:
        running = (corpus.pixels(image) == 0).sum(axis=1).cumsum()
        height = min(len(running), 1 + int(np.searchsorted(running, max_ink)))
        return image, height, int(running[height - 1]), lattice_of(book.scan(image), height)

    sample, pages = SampledBands(np.zeros((0, 5), np.int64), 0, int(inks.sum()), seed), list[Lattice]()
    order = np.random.default_rng(seed).permutation(np.flatnonzero(inks)).tolist()
    for image, height, ink, lattice in job.map(measured, order):
        job.report("Finding the lines and the pieces of ink", sample.ink, min(max_ink, sample.corpus_ink))
        if lattice:
            box = [image, 0, 0, height, corpus.shapes[image, 1]]
            sample = replace(sample, boxes=np.vstack([sample.boxes, box]), ink=sample.ink + ink)
            pages.append(lattice)
        runs, pixels = sum(len(page.runs) for page in pages), sum(len(page.pieces.ink.rows) for page in pages)
        if sample.ink >= max_ink or runs > MAX_RUNS or pixels > MAX_PIXELS:
            break
    if not pages:
        raise CompfeatError(
            "The black pixels are only scattered specks or pictures, so there is no text to learn from."
        )
    # The pages are compared with the fullest, and most of them are taken to be upright; or else the first.
    shapes, images = list(job.map(sample_shapes, pages)), sample.boxes[:, 0]
    fullest = max(range(len(pages)), key=lambda page: (len(shapes[page]), -images[page]))
    turned = np.array([page != fullest and is_upside_down(own, shapes[fullest]) for page, own in enumerate(shapes)])
    if turned.sum() + turned[images.argmin()] / 2 > len(pages) / 2:
        turned = ~turned
    for page in np.flatnonzero(turned).tolist():
        pages[page] = lattice_of(book.scan(images[page]).turn(), sample.boxes[page, 3]) or pages[page]
    return sample, pages


def sample_shapes(lattice: Lattice) -> np.ndarray:
    """(m, d) the Fourier descriptors of some of a page's blobs."""
    runs = lattice.runs[lattice.guess(np.random.default_rng(0))]
    some = np.linspace(0, len(runs) - 1, min(len(runs), SHAPES_COMPARED), dtype=int)
    return fourier_descriptors(lattice.pieces, runs[some])[0]


def is_upside_down(shapes: np.ndarray, upright: np.ndarray) -> bool:
    """Whether Fourier descriptors (m, d) are plainly more like `upright` ones (k, d) once they are turned over."""
    turned = shapes * np.append(np.resize([1, -1], shapes.shape[1] - 1), -1).astype(np.float32)
    as_is, over = (distances(each, upright).min(axis=1) for each in (shapes, turned))
    return bool((2 * over < as_is).sum() > 10 + 3 * (2 * as_is < over).sum())
