"""What is worth learning, without labels, to describe a set of images; and the descriptions that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from PIL import Image

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import banded_rates
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.corpus import Corpus, make_shards, pack, views_for
from compfeat_core.images.originals import Originals, read_original
from compfeat_core.images.raster import Gray
from compfeat_core.images.scale.resize import fit_shape
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings
from compfeat_core.parts.edges import OPPONENTS
from compfeat_core.parts.ink import ink_of
from compfeat_core.parts.result import PartHierarchy, Parts
from compfeat_core.parts.sample import Subset
from compfeat_core.parts.settings import PartSettings
from compfeat_core.parts.stage import PARTS
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import find_patches
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.patches.stage import MIXTURE
from compfeat_core.pipeline import Result, Run, Settings, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.arrangements import arrangement_counter, commonest_arrangements, describe_arrangement
from compfeat_core.tasks.features.content import Content, content_of

MAX_SIDE, COLOURS_SIDE, PIXELS_SIDE = 384, 96, 24
GLANCED, SAMPLED, FEWEST_FOR_WHOLES = 32, 100, 60
"""Numbers of images."""
GRID, BANDS, ARRANGEMENTS, HUES = 4, 3, 300, 9
CUTS = ImageSettings(**IMAGE_PRESETS["recognition"])


PAIRS_SIDE = {Content.SHAPE: 40, Content.CLUTTER: 128, Content.SMALL: 96, Content.SCENE: 192}
"""Pixels across, at most, as the pairs see an image."""


@dataclass(frozen=True)
class ReducedOriginals(Originals):
    """Originals of at most `max_side` pixels a side; 0 is no limit."""

    max_side: int

    def __getitem__(self, image: Any) -> Any:
        if not 0 < self.max_side < self.corpus.boxes[image, 2:].max():
            return super().__getitem__(image)
        return read_original(self.corpus, image, self.settings, self.max_side) / np.float32(255)


@dataclass(frozen=True, eq=False)
class Describer:
    """Parts and, for photographs, arrangements of patches. It has wholes only where they may help."""

    content: Content
    max_side: int
    hierarchy: PartHierarchy
    mixture: Mixture | None = None
    arrangements: np.ndarray | None = None
    """(n, 4, 3) cells; a smaller arrangement repeats some."""

    def describe(self, source: str, images: Sequence[np.ndarray], job: Job) -> np.ndarray:
        """(images, columns) by "pairs", "wholes", "arrangements", "shapes", "colours" or "pixels".

        A row depends on its image alone. The pairs' columns are each part at each place, each one's peak, and its mean.
        """
        from compfeat_core.parts.response import describe
        from compfeat_core.parts.shapes import describe_shapes

        if source == "pairs":
            rows = describe(replace(self.hierarchy, wholes=None), images, job, GRID)
            return np.array([np.concatenate([each.by_place.ravel(), each.peaks, each.means]) for each in rows])
        if source == "wholes":
            fits = [each.wholes for each in describe(self.hierarchy, images, job, 1)]
            return np.square(fits, dtype=np.float32)  # a poor fit says little
        if source == "shapes":
            return describe_shapes(images)
        if source == "colours":
            return np.array([_colours(image) for image in images])
        if source == "pixels":
            return np.array([resize_gray(image, (PIXELS_SIDE, PIXELS_SIDE)).ravel() for image in images])
        assert self.mixture and self.arrangements is not None
        layer, cells = PatchLayer(_cut(images, job), self.mixture), [np.unique(c, axis=0) for c in self.arrangements]
        rates = banded_rates(layer, cells, arrangement_counter, [[view] for view in layer.corpus.views], BANDS, job)
        return np.sqrt(rates, out=rates).reshape(len(images), -1)

    def arrangement_names(self) -> list[str]:
        """Of the columns of "arrangements"."""
        assert self.mixture and self.arrangements is not None
        layer = PatchLayer(Corpus.from_arrays([]), self.mixture)
        names = [describe_arrangement(cells, layer) for cells in self.arrangements]
        every = product(views_for(CUTS.scales, CUTS.cuts), range(BANDS), names)
        return [f"{name} scale=1/{1 << view.octave} cut={view.cut} band={band + 1}" for view, band, name in every]


def learn_describer(
    run: Run, settings: PartSettings, job: Job, wholes_for: tuple[Content, ...] = (Content.CLUTTER, Content.SMALL)
) -> Describer:
    """Look at the run's images, and learn only what can help to tell such images apart."""
    from compfeat_core.parts.learner import learn_pairs  # imports SciPy

    job, max_side = job.with_partials_to(), MAX_SIDE
    images = ReducedOriginals(run.corpus, run.image_settings, max_side)
    order = np.random.default_rng(settings.seed).permutation(len(images))
    glanced = list(job.map(images.__getitem__, order[:GLANCED].tolist()))
    side = float(np.median([np.prod(image.shape[:2]) ** 0.5 for image in glanced]))
    content = content_of(glanced, side, job)
    if len(images) >= FEWEST_FOR_WHOLES and (settings.whole_size or content in wholes_for):
        hierarchy, max_side = run.changed(**settings.as_dict()).compute(PARTS.name, job=job).parts.hierarchy, 0
    else:
        hierarchy = learn_pairs(Subset(images, order), min(PAIRS_SIDE[content] / side, 1), job)
    if content != Content.SCENE:
        return Describer(content, max_side, hierarchy)
    corpus = _cut([images[image] for image in order[:SAMPLED].tolist()], job)
    patches = find_patches(corpus, PatchSettings(symmetry=CUTS.symmetry), job)
    mixture = fit_mixture(corpus, patches, MixtureSettings(), job)
    cells = commonest_arrangements(PatchLayer(corpus, mixture), ARRANGEMENTS, job)
    return Describer(content, max_side, hierarchy, mixture, np.array([np.resize(each, (4, 3)) for each in cells]))


def check_describer(describer: Describer, record: Result) -> None:
    """Raise ValueError if a loaded one's arrays do not fit together. `record` is the result that holds it."""
    for stage, value in ((PARTS, Parts(describer.hierarchy)), (MIXTURE, describer.mixture)):
        if value:
            stage.check(Run("", (), Settings(), {stage.name: replace(record, value=value)}))
    if describer.mixture:
        last = np.array([2, 2, len(describer.mixture.representatives)])
        require_array("arrangements", np.asarray(describer.arrangements), (-1, 4, 3), "iu", 0, last)


def resize_gray(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A gray or an RGB image, in gray and of this height and width."""
    gray = image if image.ndim == 2 else image @ OPPONENTS[0]
    return np.asarray(Image.fromarray(gray).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def _colours(image: np.ndarray) -> np.ndarray:
    """(2 · HUES²,) the roots of two histograms of colour differences: of all pixels, and of ink. Grays are alike."""
    if image.ndim == 2:
        return _colours(np.zeros((1, 1, 3), np.float32))
    image = image[:: len(image) // COLOURS_SIDE + 1, :: image.shape[1] // COLOURS_SIDE + 1]
    places = (OPPONENTS[1:] @ image.reshape(-1, 3).T + 0.5) * (HUES - 1)
    red, blue = (1 - abs(places[:, None] - np.arange(HUES, dtype=np.float32)[:, None])).clip(0)
    ink = ink_of(image).ravel() ** 2 + 1e-6
    return np.sqrt([red @ blue.T / len(ink), red * ink @ blue.T / ink.sum()]).ravel()


def _cut(images: Sequence[np.ndarray], job: Job) -> Corpus:
    """The images in black and white, at several scales and cuts."""

    def cut(image: np.ndarray) -> list[np.ndarray]:
        return binarize_views(Gray(resize_gray(image, fit_shape(image.shape[:2], MAX_SIDE)), False), CUTS)

    views = list(job.map(cut, images))
    shards = make_shards(np.concatenate([pack(view, 2) for view in each]) for each in views)
    return replace(Corpus.from_arrays([each[0] for each in views]), shards=shards, scales=CUTS.scales, cuts=CUTS.cuts)
