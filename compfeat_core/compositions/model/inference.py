"""Code lengths under the updated model, and images drawn from it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.contexts import Active, ContextTree, context_tree
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.model.canvas import ImageStack, map_pixels
from compfeat_core.compositions.model.lookup_tables import no_tables
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import Job

PIXELS_PER_CANVAS = 1 << 20
Features = tuple[Active, np.ndarray]
"""What predicts the patches at n sites: the active contexts, and the tables' entries (n, area, tables)."""


class Predictor(NamedTuple):
    """The model of one order, in the form that the kernels take. It gives a patch's logits from what precedes it."""

    gray_levels: int
    base: np.ndarray
    """(logits,) float32."""
    ideal: np.ndarray
    """(area, states + 1) uint8: each state's value at each pixel, with `gray_levels` for the background."""
    posterior: np.ndarray
    tree: ContextTree
    context_weights: np.ndarray
    offsets: np.ndarray
    """This and the next two are those of its `LookupTables`, the addends viewed as uint64."""
    addends: np.ndarray
    table_weights: np.ndarray

    @classmethod
    def of(cls, model: UpdatedModel, order: int | None = None) -> "Predictor":
        """The model of one level; None is the highest."""
        levels, format, logits = model.levels_up_to(order), model.format, model.mixture_logits
        background = np.full(format.area, format.gray_levels, np.uint8)
        tables = model.neighbours if levels and model.neighbours else no_tables(format)
        return cls(
            gray_levels=format.gray_levels,
            base=sum((level.bias for level in levels), logits),
            ideal=np.vstack([format.digits(model.representatives), background]).T.copy(),
            posterior=model.posterior,
            tree=context_tree(cells for level in levels for cells in level.cells),
            context_weights=np.vstack([np.zeros((0, len(logits)), np.float32), *(level.weights for level in levels)]),
            offsets=tables.offsets,
            addends=tables.addends.view(np.uint64),
            table_weights=tables.weights,
        )

    def features(self, canvas: ImageStack, sites: np.ndarray) -> Features:
        """Those of sites (n, 2)."""
        active = Active.with_room(len(sites), len(self.context_weights))
        kernels.contexts.find_contexts(canvas.codes, self.posterior, self.tree, sites, active)
        return active.trimmed(), canvas.entries(canvas.places(sites), self.offsets, self.addends)

    def logits(self, features: Features) -> np.ndarray:
        """(sites, logits) float32."""
        logits = np.tile(self.base, (len(features[1]), 1))
        kernels.model.add_terms(self, logits, *features)
        return logits

    def bits(self, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(sites, area): what each of `values` (sites, area) costs; 0 outside the image."""
        return np.abs(np.log2(kernels.model.pixel_chances(self, logits, values)))

    def bits_at(self, canvas: ImageStack, sites: np.ndarray) -> np.ndarray:
        """(sites, area)"""
        return self.bits(self.logits(self.features(canvas, sites)), canvas.values(sites))

    def draw(self, canvas: ImageStack, sites: np.ndarray, uniforms: np.ndarray) -> None:
        """Draw the patches at sites (n, 2) onto the canvas, from random numbers (n, 1 + area)."""
        layout = canvas.pixels.ravel(), canvas.codes, sites, canvas.places(sites), canvas.steps(self.offsets)
        kernels.model.draw(self, *layout, uniforms, Active.with_room(1, len(self.context_weights)))


def surprise(model: UpdatedModel, pixels: np.ndarray, job: Job, order: int | None = None) -> np.ndarray:
    """(height, width) float32: each pixel's bits, given those before it. They add up to −log2 P(image)."""
    predictor = job.call(lambda: Predictor.of(model, order))
    return map_pixels(pixels, model.format, predictor.bits_at, "Measuring surprise", job)


def bits_per_pixel(model: UpdatedModel, corpus: Corpus, job: Job, order: int | None = None) -> float:
    """The code length of all the images, over the number of their pixels."""
    predictor = job.call(lambda: Predictor.of(model, order))

    def batches() -> Iterator[tuple[ImageStack, np.ndarray]]:
        for images in _groups(corpus):
            canvas = job.call(partial(ImageStack.of, map(corpus.pixels, images), model.format))
            yield from ((canvas, sites) for sites in canvas.batches())

    total, done = 0.0, 0
    patches = int((-(-corpus.shapes // model.format.side)).prod(axis=1).sum())
    for bits in job.map(lambda batch: predictor.bits_at(*batch), batches()):
        total += float(bits.sum())
        done += len(bits)
        job.report(f"Coding images with level {order or model.orders[-1]}", done, patches)
    return total / int(corpus.shapes.prod(axis=1).sum())


def sample(
    model: UpdatedModel, shape: tuple[int, int], seed: int | None, job: Job, order: int | None = None
) -> np.ndarray:
    """(height, width) uint8. One seed uses the same random numbers at every order."""
    predictor = job.call(lambda: Predictor.of(model, order))
    canvas = ImageStack.of([np.zeros(shape, np.uint8)], model.format)
    random = np.random.default_rng(seed)
    for sites in job.track("Drawing a sample", list(canvas.batches())):
        job.call(partial(predictor.draw, canvas, sites, random.random((len(sites), 1 + model.format.area))))
    return canvas.first_image(canvas.pixels, shape)


def _groups(corpus: Corpus) -> Iterator[range]:
    """Runs of images that share a canvas, so that thumbnails share the cost of each call."""
    first = rows = columns = 0
    for image, (height, width) in enumerate(corpus.shapes.tolist()):
        rows, columns = rows + height, max(columns, width)
        if rows * columns > PIXELS_PER_CANVAS and image > first:
            yield range(first, image)
            first, rows, columns = image, height, width
    yield range(first, len(corpus))
