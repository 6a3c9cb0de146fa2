"""Undoing random flips, by Bayes' rule with the updated model as the prior.

The exact posterior is out of reach, so it is found by simulation: draw images from the model, flip their pixels, and
learn how often a pixel was white for each pattern of noisy pixels around it.
"""

from functools import partial

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.model.canvas import ImageStack, map_pixels
from compfeat_core.compositions.model.inference import sample
from compfeat_core.compositions.model.lookup_tables import LookupTables, nearest_first, template
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job

DRAWN_IMAGES = 32
DRAWN_SHAPE = (240, 240)
NOISY_COPIES = 2
LEARNING_RATE = 0.1
WINDOW = 49
"""The nearest pixels, the pixel itself first: a disc of radius 4."""


def clean(
    model: UpdatedModel, noisy_pixels: np.ndarray, flip_rate: float, job: Job, seed: int | None = 0
) -> np.ndarray:
    """(height, width) uint8: each pixel's likelier value, if each was flipped with a chance of `flip_rate`."""
    if model.format.gray_levels != 2:
        raise CompfeatError("Cleaning needs black-and-white images, and this model has three gray levels.")
    if not 0 <= flip_rate < 0.5:
        raise CompfeatError(f"The share of flipped pixels must be at least 0 and under 0.5, not {flip_rate:g}.")
    if flip_rate == 0:
        return noisy_pixels.astype(np.uint8)
    tables = _posterior_tables(model, flip_rate, seed, job)

    def is_white(canvas: ImageStack, sites: np.ndarray) -> np.ndarray:
        entries = canvas.entries(canvas.places(sites).reshape(-1, 1), tables.offsets, tables.addends)
        return tables.weights.ravel()[entries].sum(axis=2).reshape(-1, model.format.area) > 0

    return map_pixels(noisy_pixels, model.format, is_white, "Cleaning", job).astype(np.uint8)


def flip_pixels(pixels: np.ndarray, flip_rate: float, seed: int) -> np.ndarray:
    """Binary pixels, each flipped with a chance of `flip_rate`."""
    return pixels ^ (np.random.default_rng(seed).random(pixels.shape, np.float32) < flip_rate)


def _posterior_tables(model: UpdatedModel, flip_rate: float, seed: int | None, job: Job) -> LookupTables:
    """Tables whose entries add up to the log odds that a pixel was white."""
    random = np.random.default_rng(None if seed is None else [seed, 1])  # apart from the stream of `flip_pixels`
    seeds = job.track("Drawing images to learn the noise from", random.integers(2**31, size=DRAWN_IMAGES))
    images = [sample(model, DRAWN_SHAPE, image_seed, job.quiet()) for image_seed in seeds]
    original = ImageStack.of(images, model.format)
    inside = np.flatnonzero(original.pixels < 2)
    tables = _window_tables()
    squares = np.ones(tables.weights.size, np.float32)  # AdaGrad's sums

    def learn(noisy: ImageStack, places: np.ndarray, rate: float) -> None:
        entries = noisy.entries(places[:, None], tables.offsets, tables.addends)[:, 0]
        kernels.model.learn_values(entries, original.pixels.ravel()[places], tables.weights.ravel(), squares, rate)

    for copy in range(NOISY_COPIES):
        flipped = (flip_pixels(image, flip_rate, int(random.integers(2**31))) for image in images)
        noisy = ImageStack.of(flipped, model.format)
        for part, places in enumerate(np.array_split(job.call(partial(random.permutation, inside)), DRAWN_IMAGES)):
            done, total = copy * DRAWN_IMAGES + part, NOISY_COPIES * DRAWN_IMAGES
            job.report("Learning the noise", done, total)
            job.call(partial(learn, noisy, places, LEARNING_RATE * (1 - done / total)))
    return tables


def _window_tables() -> LookupTables:
    offsets = nearest_first()[:WINDOW]
    rows, columns = offsets.astype(int).T
    tones = (0, 1, 0)

    def along(lengthwise: np.ndarray, sideways: np.ndarray) -> np.ndarray:
        nearest = np.argsort(lengthwise**2 + 10 * sideways**2, kind="stable")
        return template(WINDOW, tones, nearest[:7], summed=nearest[7:19])

    templates = [
        template(WINDOW, (0, 1, 2), range(5)),  # the one that knows the image's edges
        template(WINDOW, tones, range(9), summed=range(9, 21)),
        template(WINDOW, tones, range(1), summed=range(1, 9)),
        template(WINDOW, tones, range(5), summed=range(5, WINDOW)),
        along(rows, columns),
        along(columns, rows),
        along(rows + columns, rows - columns),
        along(rows - columns, rows + columns),
    ]
    return LookupTables.blank(offsets[None], np.array([templates]), 1)
