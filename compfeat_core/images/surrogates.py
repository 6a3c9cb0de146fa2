"""Surrogate images, as controls: with the pixels shuffled, which keeps the histogram; or with random phases.

Shuffled images are then reduced and cut as the real ones were, so any dependence in them comes from the settings.
Random phases keep the power spectrum.
"""

from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus, make_shards, pack_views
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.loader.page import SourcePage, binarize_page
from compfeat_core.images.originals import read_page
from compfeat_core.images.raster import Gray, Raster
from compfeat_core.images.scale.resize import decoding_reduction, reduce_to_gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job


def surrogate_corpus(corpus: Corpus, settings: ImageSettings, job: Job) -> Corpus:
    """A corpus of the same sizes and views, for one that was loaded with `settings`. It is the same every time."""
    resampled = (corpus.boxes[:, 2:] != corpus.shapes).any(axis=1) | (corpus.corrections & Correction.STRETCHED > 0)
    pointwise = corpus.scales == 1 and settings.threshold in ("median", "otsu")

    def packed(image: int) -> np.ndarray:
        if pointwise and not resampled[image]:  # shuffling and cutting commute, so the source need not be read
            shape = corpus.shapes[image]
            order = np.random.default_rng(image).permutation(shape.prod()).reshape(shape)
            views = [corpus.pixels(image, view).take(order) for view in corpus.views]
        else:
            views = binarize_page(_shuffled_gray(corpus, image, settings), settings)[0]
        job.report("Shuffling the images, as a control")
        return pack_views(views, corpus.gray_levels)

    return replace(corpus, shards=make_shards(job.map(packed, range(len(corpus)))))


def _shuffled_gray(corpus: Corpus, image: int, settings: ImageSettings) -> Gray:
    """One image's surrogate before it is cut. If its source is gone, uniform noise of that size stands in."""
    random = np.random.default_rng(image)
    box, shape = tuple(corpus.boxes[image].tolist()), tuple(corpus.shapes[image].tolist())

    def shuffle(page: SourcePage) -> Raster:
        part = page.raster_for(shape)
        stored = part.stretch(page.stored_shape(part.shape))
        tones = np.concatenate([strip.gray(page.inverted) for strip in stored.strips()])
        return Raster(random.permutation(tones.ravel()).reshape(*tones.shape, 1), 1).stretch(part.shape)

    try:
        noise = read_page(corpus, image, settings, shuffle)
    except CompfeatError:
        noise = Raster(random.random((*corpus.boxes[image, 2:] // decoding_reduction(box, shape), 1), np.float32), 1)
    return reduce_to_gray(noise, shape, invert=False, text=settings.stroke_width > 0)


def periodic_component(channels: np.ndarray) -> np.ndarray:
    """Channels (n, height, width) without the smooth field that makes opposite sides differ (Moisan 2011)."""
    from scipy import fft

    jumps = np.zeros_like(channels)
    down, across = channels[:, -1] - channels[:, 0], channels[:, :, -1] - channels[:, :, 0]
    jumps[:, 0] += down
    jumps[:, -1] -= down
    jumps[:, :, 0] += across
    jumps[:, :, -1] -= across
    rows, columns = fft.fftfreq(channels.shape[1])[:, None], fft.rfftfreq(channels.shape[2])
    laplacian = 2 * np.cos(2 * np.pi * rows) + 2 * np.cos(2 * np.pi * columns) - 4
    laplacian[0, 0] = np.inf
    return channels - fft.irfft2(fft.rfft2(jumps) / laplacian.astype(np.float32), channels.shape[1:])


def with_random_phases(channels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Channels (n, height, width) with each frequency's phase turned at random, alike in all of them."""
    from scipy import fft

    turns = np.exp(1j * np.angle(fft.rfft2(random.standard_normal(channels.shape[1:], np.float32))))
    turns[0, 0] = 1
    return fft.irfft2(fft.rfft2(channels) * turns, channels.shape[1:])
