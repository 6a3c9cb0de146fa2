"""Code lengths under the updated model, and images drawn from it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from compfeat_core.compositions.model.canvas import ImageStack
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Seeded
from compfeat_core.runtime.job import Job

PIXELS_PER_CANVAS = 1 << 20


def surprise(model: UpdatedModel, pixels: np.ndarray, job: Job, order: int | None = None) -> np.ndarray:
    """(height, width) float32: each pixel's bits, given those before it. They add up to −log2 P(image)."""
    from compfeat_core.compositions.model.predictor import Predictor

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
    from compfeat_core.compositions.model.predictor import Predictor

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
    from compfeat_core.compositions.model.predictor import Predictor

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
