"""The feature matrix of any images, from what a run has learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import activation_counter, banded_rates
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.stage import FilterFit, PooledFit
from compfeat_core.images.corpus import BinaryView, Corpus
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.originals import Originals
from compfeat_core.images.runs import new_run, with_labels
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.stage import IMAGES
from compfeat_core.parts.response import describe
from compfeat_core.parts.result import Parts
from compfeat_core.parts.settings import PartSettings
from compfeat_core.pipeline import Data, Run
from compfeat_core.runtime.job import Job, checkpoint, serial_blas
from compfeat_core.runtime.parallel import parallel_map
from compfeat_core.tasks.features.arrangements import arrangement_counter, commonest_arrangements, describe_arrangement
from compfeat_core.tasks.features.content import Content
from compfeat_core.tasks.features.describer import GRID, Describer, ReducedOriginals, learn_describer
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings
from compfeat_core.tasks.read.stage import parse_pages

STEP = 2
"""Pixels between windows: whitening leaves no finer detail to respond to."""
WINDOWS_PER_BLOCK, BATCH = 4096, 64

_learned: "WeakKeyDictionary[Corpus, Describer]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """A row of features for each image, with the names of the columns, the images and their groups."""

    features: np.ndarray
    """(images, columns) float32, none below 0."""
    columns: tuple[str, ...]
    images: tuple[str, ...]
    groups: tuple[str, ...]


def run_for_other_images(run: Run, images: Any, choosing: Data) -> Run:
    """A run, not yet computed, that reduces and cuts other images as this one did its own."""
    made = run.settings.with_values(run.image_settings.as_dict() | ImageSettings.about_sources())
    return replace(new_run(images), settings=made.with_values(with_labels(choosing)))


def load_other_images(other: Run, run: Run, job: Job) -> Corpus:
    """The images of `other`, each read as `run` read its own, and independently of the rest."""
    corpus = load_corpus(other.paths, other.settings_of(IMAGES.name), job, other.arrays, run.corpus)
    for warning in (*corpus.notices, *(f"Skipped {each.name}: {each.reason}" for each in corpus.skipped)):
        job.on_warning(warning)
    return corpus


def compute_matrix(run: Run, corpus: Corpus, settings: FeatureSettings, job: Job) -> FeatureMatrix:
    """Describe a corpus by what `run` has learned. Columns go by view, then band, then what is counted."""
    if settings.source == "best":
        return FeatureMatrix(*best_features(run, corpus, job), corpus.names, corpus.groups)
    if settings.source == "parts":
        described = part_features(run.parts, Originals(corpus, run.image_settings), settings.bands, job)
        return FeatureMatrix(*described, corpus.names, corpus.groups)
    views = [""]
    if settings.source == "vocabulary":
        values = entry_rates(run, corpus, settings.bands, job)
        names = [f"entry {entry}" for entry in range(values.shape[-1])]
    elif settings.source not in ("compositions", "arrangements"):
        fit = run.value(SOURCE_STAGES[settings.source])
        values = unit_responses(fit, GrayImages(corpus, run.image_settings), settings.bands, job)
        names = [f"{fit.model} unit {unit + 1}" for unit in range(values.shape[-1])]
    else:
        layer = PatchLayer(corpus, run.mixture)
        pools = _pools(layer) if settings.separate_views else {"": corpus.views}
        counted, views = _counted(run, settings, job), list(pools)
        counter = arrangement_counter if settings.source == "arrangements" else activation_counter
        values = banded_rates(layer, list(counted.values()), counter, list(pools.values()), settings.bands, job)
        names = list(counted)
    bands = [f" band={band + 1}" for band in range(settings.bands)] if settings.bands > 1 else [""]
    columns = tuple(name + view + band for view, band, name in product(views, bands, names))
    return FeatureMatrix(values.reshape(len(corpus), -1), columns, corpus.names, corpus.groups)


def _counted(run: Run, settings: FeatureSettings, job: Job) -> dict[str, np.ndarray]:
    """Cells, by name."""
    if settings.source == "arrangements":
        layer = PatchLayer(run.training, run.mixture)
        commonest = commonest_arrangements(layer, settings.arrangements, job)
        return {describe_arrangement(cells, layer): cells for cells in commonest}
    return {f"composition {ref.name}": run.hierarchy.cells(ref) for ref in run.hierarchy.kept_refs}


def _pools(layer: PatchLayer) -> dict[str, list[BinaryView]]:
    """By name. A negative's upper cut is its positive's lower one, so polarity pools the two."""
    corpus, pools = layer.corpus, dict[str, list[BinaryView]]()
    for view in corpus.views:
        cut = f"+-{abs(view.cut)}" if "polarity" in layer.alphabet.symmetry else f"{view.cut:+}"
        scale = f" scale=1/{1 << view.octave}" * (corpus.scales > 1)
        name = scale + f" cut={cut if view.cut else 0}" * (corpus.cuts > 1)
        pools.setdefault(name, []).append(view)
    return pools


def best_features(run: Run, corpus: Corpus, job: Job) -> tuple[np.ndarray, tuple[str, ...]]:
    """(images, columns) of `corpus`, and the columns' names. The run's own images decide what is counted."""
    if run.corpus not in _learned:
        _learned[run.corpus] = learn_describer(run, PartSettings(), job, (Content.CLUTTER,))
    describer = _learned[run.corpus]
    pairs, wholes = range(describer.hierarchy.first_whole), describer.hierarchy.wholes
    source, first, cells = "pairs", 0, range(1, GRID + 1)
    if describer.mixture:
        source, columns = "arrangements", describer.arrangement_names()
    elif wholes:
        source, columns = "wholes", [f"whole {len(pairs) + each}" for each in range(len(wholes.counts))]
    elif describer.content == Content.CLUTTER:
        first, columns = len(pairs) * GRID**2, [f"part {each}{how}" for how in (" peak", "") for each in pairs]
    else:
        columns = ["part {} row={} column={}".format(*each) for each in product(pairs, cells, cells)]
    images = ReducedOriginals(corpus, run.image_settings, describer.max_side)
    values = np.zeros((len(images), len(columns)), np.float32)
    for start in range(0, len(images), BATCH):
        job.report("Describing the images", start, len(images))
        batch = [images[image] for image in range(len(images))[start : start + BATCH]]
        values[start : start + BATCH] = describer.describe(source, batch, job.quiet())[:, first : first + len(columns)]
    return np.square(values, out=values), tuple(columns)  # a matrix holds rates, whose roots the describer gives


def part_features(
    parts: Parts, images: Sequence[np.ndarray], bands: int, job: Job
) -> tuple[np.ndarray, tuple[str, ...]]:
    """(images, columns), and the columns' names: each part's mean in each band, its peak; each whole's fit."""
    names, first = [parts.name(each) for each in range(len(parts.hierarchy))], parts.hierarchy.first_whole
    columns = [name + f" band={band + 1}" * (bands > 1) for band in range(bands) for name in names[:first]]
    columns += [f"{name} peak" for name in names[:first]] + names[first:]
    values = np.zeros((len(images), len(columns)), np.float32)
    for image, each in enumerate(describe(parts.hierarchy, images, job, bands)):
        values[image] = np.r_[each.by_place.mean(axis=2).T.ravel(), each.peaks, each.wholes]
    return values, tuple(columns)


def entry_rates(run: Run, corpus: Corpus, bands: int, job: Job) -> np.ndarray:
    """(pages, bands, entries) float32: occurrences, alone or as a part, over the number that spell the band."""
    vocabulary = run.vocabulary
    rates = np.zeros((len(corpus), bands, len(vocabulary.entries)), np.float32)
    for page, height in enumerate(corpus.shapes[:, 0].tolist()):
        if corpus is run.corpus:
            entries, tops, _ = vocabulary.occurrences(page).T
        else:  # one at a time, since parsing measures the type of all the pages that it is given
            entries, tops, _ = parse_pages(vocabulary, corpus.subset([page]), run.image_settings, job).occurrences(0).T
        np.add.at(rates[page], ((tops * bands // height).clip(0, bands - 1), entries), 1)
    spelling = rates.sum(axis=2, keepdims=True)
    for whole in reversed(range(len(vocabulary.entries))):  # parts have lower ids
        for part in vocabulary.entries[whole].parts:
            rates[:, :, part.entry] += rates[:, :, whole]
    return np.divide(rates, spelling.clip(1), out=rates)


@serial_blas()
def unit_responses(fit: FilterFit, images: GrayImages, bands: int, job: Job) -> np.ndarray:
    """(images, bands, units) float32: the mean size of a filter's response, or of the root of a pool's energy."""
    pools = fit.pools if isinstance(fit, PooledFit) else np.arange(len(fit.filters))[:, None]
    work = partial(_responses, fit.filters.astype(np.float32), pools, bands)
    responses = parallel_map(work, images.gray, range(len(images)), job)
    return np.array(list(job.track("Measuring the units' responses", responses, len(images))))


def _responses(filters: np.ndarray, pools: np.ndarray, bands: int, gray: np.ndarray) -> np.ndarray:
    side, responses = filters.shape[-1], np.zeros((bands, len(pools)), np.float32)
    if min(gray.shape) < side:
        return responses
    windows = sliding_window_view(gray - gray.mean(), (side, side))[::STEP, ::STEP]
    weights, rows = filters.reshape(len(filters), -1), max(WINDOWS_PER_BLOCK // windows.shape[1], 1)
    for band, within in enumerate(np.array_split(windows, bands)):
        for top in range(0, len(within), rows):
            checkpoint()
            energies = np.square(weights @ within[top : top + rows].reshape(-1, side * side).T)
            sizes = np.sqrt(sum(energies[members] for members in pools.T))
            responses[band] += sizes.sum(axis=1) / (len(within) * within.shape[1])
    return responses
