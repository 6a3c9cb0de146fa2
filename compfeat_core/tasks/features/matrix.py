"""The feature matrix of any images, from what a run has learned."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import activation_counter, banded_rates
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.originals import Originals
from compfeat_core.images.runs import new_run, with_labels
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.stage import IMAGES
from compfeat_core.images.views import BinaryView
from compfeat_core.pipeline import Data, Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.arrangements import arrangement_counter, commonest_arrangements, describe_arrangement
from compfeat_core.tasks.features.best import best_features
from compfeat_core.tasks.features.entries import entry_rates
from compfeat_core.tasks.features.gray_units import unit_responses
from compfeat_core.tasks.features.parts import part_features
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings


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
        return {
            describe_arrangement(cells, layer): cells
            for cells in commonest_arrangements(layer, settings.arrangements, job)
        }
    return {f"composition {ref.name}": run.hierarchy.cells(ref) for ref in run.hierarchy.kept_refs}


def _pools(layer: PatchLayer) -> dict[str, list[BinaryView]]:
    """By name. A negative's upper cut is its positive's lower one, so polarity pools the two."""
    corpus, pools = layer.corpus, dict[str, list[BinaryView]]()
    for view in corpus.views:
        cut = f"+-{abs(view.cut)}" if "polarity" in layer.alphabet.symmetry else f"{view.cut:+}"
        name = f" scale=1/{1 << view.octave}" * (corpus.scales > 1) + f" cut={cut if view.cut else 0}" * (
            corpus.cuts > 1
        )
        pools.setdefault(name, []).append(view)
    return pools
