"""Code lengths under the updated model, and images drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree, context_tree
from compfeat_core.compositions.model.canvas import ImageStack
from compfeat_core.compositions.model.lookup_tables import LookupTables, no_tables
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Seeded
from compfeat_core.runtime.job import Job


def _kernels() -> ModuleType:
    from compfeat_core.compositions.model import kernels  # Numba is slow to import

    return kernels


@dataclass(frozen=True, eq=False)
class SiteFeatures:
    """What predicts the patches at some sites."""

    active: Active
    entries: np.ndarray
    """(sites, area, tables) uint16."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Gives the logits of patches from what comes before them."""

    gray_levels: int
    base: np.ndarray
    """(logits,) float32."""
    ideal: np.ndarray
    """(area, states + 1) uint8: each state's value at each pixel, with `gray_levels` for the background."""
    posterior: np.ndarray
    tree: ContextTree
    context_weights: np.ndarray
    tables: LookupTables

    @classmethod
    def of(cls, model: UpdatedModel, order: int | None = None) -> "Predictor":
        """The model of one level; None is the highest."""
        levels, format, logits = model.levels_up_to(order), model.format, model.mixture_logits
        background = np.full(format.area, format.gray_levels, np.uint8)
        return cls(
            gray_levels=format.gray_levels,
            base=sum((level.bias for level in levels), logits),
            ideal=np.vstack([format.digits(model.representatives), background]).T.copy(),
            posterior=model.posterior,
            tree=context_tree(cells for level in levels for cells in level.cells),
            context_weights=np.vstack([np.zeros((0, len(logits)), np.float32), *(level.weights for level in levels)]),
            tables=model.neighbours if levels and model.neighbours else no_tables(format),
        )

    def features(self, canvas: ImageStack, sites: np.ndarray) -> SiteFeatures:
        """The active contexts and the tables' entries at sites (n, 2)."""
        active = Active.with_room(len(sites), len(self.context_weights))
        _kernels().find_contexts(canvas.codes, self.posterior, self.tree, sites, active)
        return SiteFeatures(active.trimmed(), table_entries(self.tables, canvas, canvas.places(sites)))

    def logits(self, features: SiteFeatures) -> np.ndarray:
        """(sites, logits) float32."""
        logits = np.tile(self.base, (len(features.entries), 1))
        _kernels().add_terms(logits, features.active, self.context_weights, features.entries, self.tables.weights)
        return logits

    def bits(self, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(sites, area): what each of `values` (sites, area) costs; 0 outside the image."""
        return np.abs(np.log2(_kernels().pixel_chances(logits, values, self.ideal, self.gray_levels)))

    def bits_at(self, canvas: ImageStack, sites: np.ndarray) -> np.ndarray:
        """(sites, area)"""
        return self.bits(self.logits(self.features(canvas, sites)), canvas.values(sites))

    def draw(self, canvas: ImageStack, sites: np.ndarray, uniforms: np.ndarray) -> None:
        """Draw the patches at sites (n, 2) onto the canvas, from random numbers (n, 1 + area)."""
        _kernels().draw(
            canvas.pixels.ravel(),
            canvas.codes,
            sites,
            uniforms,
            canvas.places(sites),
            self.base,
            self.ideal,
            self.posterior,
            self.tree,
            Active.with_room(1, len(self.context_weights)),
            self.context_weights,
            canvas.steps(self.tables.offsets),
            self.tables.addends.view(np.uint64),
            self.tables.weights,
        )


def table_entries(tables: LookupTables, canvas: ImageStack, places: np.ndarray) -> np.ndarray:
    """(n, area, TABLES) uint16 for the pixels at `places` (n, area)."""
    steps, addends = canvas.steps(tables.offsets), tables.addends.view(np.uint64)
    return _kernels().find_entries(canvas.pixels.ravel(), places, steps, addends)


PIXELS_PER_CANVAS = 1 << 20


def surprise(model: UpdatedModel, pixels: np.ndarray, job: Job, order: int | None = None) -> np.ndarray:
    """(height, width) float32: each pixel's bits, given those before it. They add up to −log2 P(image)."""
    check_pixels(model, pixels)
    predictor = job.call(lambda: Predictor.of(model, order))
    canvas = job.call(lambda: ImageStack.of([pixels], model.format))
    bits, side = np.zeros(canvas.pixels.shape, np.float32), model.format.side
    done = 0
    for sites, found in job.map(lambda sites: (sites, predictor.bits_at(canvas, sites)), canvas.batches()):
        bits.ravel()[canvas.places(sites)] = found
        done += len(sites)
        job.report("Measuring surprise", done, _patches(pixels.shape, side))
    return canvas.first_image(bits, pixels.shape)


def bits_per_pixel(model: UpdatedModel, corpus: Corpus, job: Job, order: int | None = None) -> float:
    """The code length of all the images, over the number of their pixels."""
    check_corpus(model, corpus)
    predictor = job.call(lambda: Predictor.of(model, order))

    def batches() -> Iterator[tuple[ImageStack, np.ndarray]]:
        for images in _groups(corpus):
            canvas = job.call(partial(_canvas, model, corpus, images))
            yield from ((canvas, sites) for sites in canvas.batches())

    total, done = 0.0, 0
    patches = sum(_patches(shape, model.format.side) for shape in corpus.shapes.tolist())
    for bits in job.map(lambda batch: predictor.bits_at(*batch), batches()):
        total += float(bits.sum())
        done += len(bits)
        job.report(f"Coding images with level {order or model.orders[-1]}", done, patches)
    return total / int(corpus.shapes.prod(axis=1).sum())


def sample(model: UpdatedModel, shape: tuple[int, int], seed: int, job: Job, order: int | None = None) -> np.ndarray:
    """(height, width) uint8. One seed uses the same random numbers at every order."""
    if min(shape) < 1:
        raise CompfeatError(f"A sample cannot be {shape[1]}×{shape[0]} pixels.")
    seed = Seeded(seed=seed).seed
    predictor = job.call(lambda: Predictor.of(model, order))
    canvas = ImageStack.of([np.zeros(shape, np.uint8)], model.format)
    random, done = np.random.default_rng(seed), 0
    for sites in canvas.batches():
        job.call(partial(predictor.draw, canvas, sites, random.random((len(sites), 1 + model.format.area))))
        done += len(sites)
        job.report("Drawing a sample", done, _patches(shape, model.format.side))
    return canvas.first_image(canvas.pixels, shape)


def check_pixels(model: UpdatedModel, pixels: np.ndarray) -> None:
    """Refuse an array that is not an image (h, w) in the model's gray levels."""
    white = model.format.gray_levels - 1
    if pixels.ndim != 2 or not pixels.size:
        raise CompfeatError(f"An image needs rows and columns of pixels, not the shape {pixels.shape}.")
    if pixels.dtype.kind not in "biu" or pixels.min() < 0 or pixels.max() > white:
        raise CompfeatError(f"This model takes pixels that are whole numbers from 0 to {white}.")


def check_corpus(model: UpdatedModel, corpus: Corpus) -> None:
    """Refuse a corpus that is empty, or has other gray levels than the model."""
    if not len(corpus):
        raise CompfeatError("There are no images for the updated model.")
    if corpus.gray_levels != model.format.gray_levels:
        raise CompfeatError(
            f"The images have {corpus.gray_levels} gray levels, but the model has {model.format.gray_levels}."
        )


def _patches(shape: tuple[int, ...], side: int) -> int:
    """Those cut short by the image's edge included."""
    return -(-shape[0] // side) * -(-shape[1] // side)


def _canvas(model: UpdatedModel, corpus: Corpus, images: range) -> ImageStack:
    return ImageStack.of([corpus.pixels(image) for image in images], model.format)


def _groups(corpus: Corpus) -> Iterator[range]:
    """Runs of images that share a canvas, so that thumbnails share the cost of each call."""
    first = rows = columns = 0
    for image, (height, width) in enumerate(corpus.shapes.tolist()):
        rows, columns = rows + height, max(columns, width)
        if rows * columns > PIXELS_PER_CANVAS and image > first:
            yield range(first, image)
            first, rows, columns = image, height, width
    yield range(first, len(corpus))
