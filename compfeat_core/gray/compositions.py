"""Gray-level units as the first layer of the search for compositions, as Harrison (2005, section 3.2.2) proposes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.compositions.hierarchy import NOISE_COUNT, Alphabet, Hierarchy
from compfeat_core.compositions.layer import DenseLayer, Layer, Phase
from compfeat_core.compositions.presenter import HierarchyPresenter
from compfeat_core.compositions.settings import SearchSettings, Strategy
from compfeat_core.compositions.stage import HierarchyStage
from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import GrayImages, WhiteNoise
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.presenter import GRAY, GrayPresenter
from compfeat_core.gray.settings import SampledImageSettings
from compfeat_core.gray.stage import FilterFit, GrayFit, PooledFit, gray_images
from compfeat_core.images.corpus import BinaryView
from compfeat_core.images.originals import read_gray
from compfeat_core.pipeline import Data, Run, Stage, named, setting
from compfeat_core.presentation import FigureSpec, presenter_of
from compfeat_core.runtime.job import Job, blocks, serial_blas

MAX_STATES = 12
ALIKE = 0.65
"""Units whose power spectra have a larger cosine are one state, shifted."""
SAMPLES = 4
"""Responses along each side of a cell."""
SHARPNESS = 12
QUIET_SHARE = 0.85
"""Each state is judged against this quantile of its own in each image. Otherwise an image rich in one orientation
makes that state suspicious beside itself, contours or none."""
MIN_BACKGROUND = 0.1
MIN_PROBABILITY = 1e-3
"""Rare compositions all fire differently, so sparsening would keep thousands and the next level would never end."""
MAX_CELLS = 3_000_000


class UnitCompositionSettings(Strategy, SampledImageSettings):
    gray_layer: str = setting(
        "isa", "First layer", "The model whose units the search composes.", choices=("ica", "isa")
    )
    gray_order: int = setting(
        4, "Highest gray order", "The most units in one composition. Past 6, use the local search.", low=2, high=32
    )


@dataclass(frozen=True, eq=False)
class UnitStates:
    """Units of a fit that differ by more than position, in order of orientation."""

    units: np.ndarray
    """(states,) indices of the fit's units."""
    filters: np.ndarray
    """(states, filters, side, side)."""
    centres: np.ndarray
    """(states, 2) row and column in the patch."""
    orientations: np.ndarray
    frequencies: np.ndarray

    @property
    def step(self) -> int:
        """Pixels between responses; a cell is half a patch across."""
        return max(self.filters.shape[-1] // (2 * SAMPLES), 1)

    def alphabet(self) -> Alphabet:
        """Each state is drawn as one stripe of its orientation and frequency, running on into the next cell."""
        side = SAMPLES * self.step
        down, right = np.indices((side, side)) - (side - 1) / 2
        angles = np.radians(self.orientations)[:, None, None]
        across = down * np.cos(angles) + right * np.sin(angles)
        widths = np.clip(0.2 / self.frequencies, 0.6, side / 4)[:, None, None]
        stripes = np.exp(-((across / widths) ** 2) / 2)
        pictures = 0.9 - 0.9 * stripes / stripes.max(axis=(1, 2), keepdims=True)
        return Alphabet(self.units + 1, pictures.astype(np.float32), side)


def choose_states(fit: GrayFit) -> UnitStates:
    """The units most selective for orientation, leaving out each that is like a better one."""
    if not isinstance(fit, FilterFit) or fit.model not in ("ica", "isa"):
        raise CompfeatError(f"Compositions are made of ica or isa units, not those of {fit.model}.")
    filters, basis = fit.filters, fit.basis
    pools = fit.pools if isinstance(fit, PooledFit) else np.arange(len(filters))[:, None]
    tuned = tuning.tuning_properties(filters, basis)
    shape = (2 * filters.shape[-1],) * 2
    power = np.abs(np.fft.rfft2(filters, shape) * np.fft.rfft2(basis, shape))
    spectra = power[pools].sum(axis=1).reshape(len(pools), -1)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
    directions = (tuned.selectivity * np.exp(2j * np.radians(tuned.orientation)))[pools].mean(axis=1)
    chosen: list[int] = []
    for unit in np.argsort(-np.abs(directions), kind="stable").tolist():
        if len(chosen) < MAX_STATES and (spectra[chosen] @ spectra[unit] < ALIKE).all():
            chosen.append(unit)
    orientations = np.degrees(np.angle(directions)) / 2 % 180
    units = np.array(sorted(chosen, key=lambda unit: orientations[unit]))
    members = pools[units]
    centres = np.column_stack([tuned.row, tuned.column])[members].mean(axis=1)
    return UnitStates(units, filters[members], centres, orientations[units], tuned.frequency[members].mean(axis=1))


def cell_activations(states: UnitStates, gray: np.ndarray) -> np.ndarray:
    """(states, rows, columns) from 0 to 1: the states' largest responses in a cell compete with a background."""
    side, step = states.filters.shape[-1], states.step
    rows, columns = (length // (SAMPLES * step) for length in gray.shape)
    if not rows or not columns:
        return np.zeros((len(states.units), rows, columns), np.float32)
    windows = sliding_window_view(np.pad(gray - gray.mean(), side + step, "symmetric"), (side, side))[::step, ::step]
    weights = states.filters.reshape(-1, side * side)
    energies = np.empty((len(states.units), *windows.shape[:2]), np.float32)
    for band in blocks(len(windows), max(2048 // windows.shape[1], 1)):
        squares = np.square(weights @ windows[band].reshape(-1, side * side).T)
        energies[:, band] = squares.reshape(*states.filters.shape[:2], -1, windows.shape[1]).mean(axis=1)
    # A unit lies anywhere in its patch: shift its responses so that it is centred on the cell.
    starts = np.rint((side + step - states.centres + (step - 1) / 2) / step).astype(int)
    shifted = [each[top:, left:] for each, (top, left) in zip(energies, starts, strict=True)]
    centred = np.stack([each[: SAMPLES * rows, : SAMPLES * columns] for each in shifted])
    strengths = np.sqrt(centred.reshape(-1, rows, SAMPLES, columns, SAMPLES).max(axis=2).max(axis=3), dtype=np.float64)
    quiet = np.quantile(strengths, QUIET_SHARE, axis=(1, 2), keepdims=True)
    # An orientation that the image lacks must not be amplified until it fires on the others' edges.
    background = np.maximum(quiet, max(quiet.mean() / 2, MIN_BACKGROUND))
    odds = (strengths / background) ** SHARPNESS
    return (odds / (1 + odds.sum(axis=0))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class UnitLayer(Layer):
    """Activations are worked out when asked for, one image at a time."""

    units: UnitStates
    images: GrayImages
    chosen: np.ndarray
    """(n,) which of the images the layer holds."""

    @cached_property
    def alphabet(self) -> Alphabet:
        return self.units.alphabet()

    @cached_property
    def image_shapes(self) -> np.ndarray:
        return self.images.shapes[self.chosen]

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        return cell_activations(self.units, self.images.gray(int(self.chosen[image])))

    def portion(self, images: Sequence[int]) -> Data:
        return {"chosen": self.chosen[list(images)]}


def unit_layer(fit: GrayFit, images: GrayImages) -> UnitLayer:
    """The units of an ica or isa fit on every image. Making it reads no image."""
    return UnitLayer(choose_states(fit), images, np.arange(len(images)))


@serial_blas()
def compose_units(fit: GrayFit, images: GrayImages, settings: UnitCompositionSettings, job: Job) -> Hierarchy:
    """Search a seeded sample of the images, with statistical sparsening; hands over each level as it is found.

    A unit's filter reaches into the next cell, so compositions must also be commoner than in white noise.
    """
    from compfeat_core.compositions.search import search

    layer = unit_layer(fit, images)
    sample = np.random.default_rng(settings.seed).permutation(len(layer))[: settings.gray_images]
    cells = layer.grid_shapes[sample].prod(axis=1)
    chosen = sorted(sample[(cells > 0) & (cells.cumsum() - cells < MAX_CELLS)].tolist())
    if not chosen:
        raise CompfeatError(f"No image is as large as a cell of {layer.extent}×{layer.extent} pixels.")

    def dense_layer(source: GrayImages) -> DenseLayer:
        found = (each.astype(np.float16) for each in job.map(replace(layer, images=source).activations, chosen))
        maps = job.track("Finding the units' activations", found, len(chosen))
        return DenseLayer(layer.alphabet, tuple(maps), layer.image_shapes[chosen])

    dense = dense_layer(images)
    least = max(NOISE_COUNT, MIN_PROBABILITY * int(dense.grid_shapes.prod(axis=1).sum()))
    way = {"search": "local" if settings.search == "local" else "levels", "chance": settings.chance}
    rules = SearchSettings(sparsen="statistical", levels=settings.gray_order, min_count=least).changed(**way)
    return search(dense, rules, job, control=lambda: dense_layer(WhiteNoise(images, settings.seed)))


class UnitCompositionsStage(HierarchyStage[UnitCompositionSettings]):
    name, title = "gray-compositions", "Compositions of units"
    state_noun, figure_prefix = "Unit", "gray-"
    version = 2

    def inputs(self, settings: UnitCompositionSettings) -> tuple[Stage]:
        return (named(f"gray-{settings.gray_layer}"),)

    def effective_settings(self, settings: UnitCompositionSettings) -> Data:
        """Doubling is for patches, and leaves this search as it is."""
        return {name: value for name, value in settings.as_dict().items() if name != "search" or value == "local"}

    def make(self, run: Run, settings: UnitCompositionSettings, job: Job) -> Hierarchy:
        return compose_units(run.gray(settings.gray_layer), gray_images(run), settings, job)

    def layer(self, run: Run) -> Layer:
        return unit_layer(run.gray(self.made_with(run).gray_layer), gray_images(run))

    def shades(self, run: Run, image: int, view: BinaryView) -> np.ndarray:
        return read_gray(run.corpus, image, run.image_settings)


class UnitCompositionsPresenter(HierarchyPresenter):
    stage = UnitCompositionsStage()
    guidance = GrayPresenter.guidance
    help = "The thesis's search, with the units of ICA or of independent subspaces as its first layer."
    limitation = "It counts coincidences, and gives no density. The table sets side by side the models that do."
    method = (
        "The units of a gray-level model ({gray_layer}) were composed by the search for suspicious coincidences "
        "[@harrison2005], up to order {gray_order}."
    )
    step = GRAY

    def form_settings(self, run: Run) -> Data:
        return presenter_of(run.needs(self.name)[0]).form_settings(run) | super().form_settings(run)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        for kind in super().figures(run):
            yield replace(kind, name=self.stage.figure_prefix + kind.name, title=f"{kind.title} (gray units)")
