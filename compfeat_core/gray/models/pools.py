"""Filters whose energies are pooled.

In independent subspaces (Hyvärinen and Hoyer 2000) they form groups, which are compared with complex cells. In
topographic ICA (Hyvärinen, Hoyer and Inki 2001) they lie on a torus, where neighbours are active together.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import isqrt
from typing import ClassVar, TypeVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import ColourScale, Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.models.ica import FilterPresenter, RotationLearner, filter_image
from compfeat_core.gray.presenter import GrayRequest, Overview
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.contrasts import PooledEnergy, SubspaceEnergy, TorusEnergy
from compfeat_core.gray.stage import Effect, GrayStage, PooledFit, with_controls
from compfeat_core.pipeline import Data, setting
from compfeat_core.runtime.job import Job

PLOTTED_FREQUENCIES = np.linspace(0.01, 0.5, 99)
POOLED_HISTORY = (
    "The mean root of pooled energy (log cosh while ICA makes the start). "
    "Large turns shake the start loose, and may raise it; it falls as they shrink."
)
POOL_LABELS = {
    "objective": "Mean root of pooled energy",
    "energy_within": "Energy correlation within pools",
    "energy_between": "Energy correlation between pools",
}
MIN_TORUS_SIDE = 4
"""On a narrower torus, every unit along one axis would be a neighbour."""


class SubspaceSettings(WhitenedSettings):
    group_size: int = setting(4, "Group size", "Filters in each independent subspace.", low=2, high=16)


def learn_pools(learner: RotationLearner, contrast: PooledEnergy, steps: int) -> tuple[np.ndarray, np.ndarray, Data]:
    """The rotation, the plain ICA that it began from, and the measures of POOL_LABELS with their controls."""
    rotation, ica = learner.learn_pooled(contrast, steps)

    def energies(rows: np.ndarray) -> dict[str, float]:
        energy = dependence.energy_correlations(learner.held_out(rows))
        within, between = (dependence.mean_over_pairs(energy, each) for each in (contrast.together, ~contrast.together))
        return {"energy_within": within, "energy_between": between}

    objectives = learner.objectives(contrast, "objective", rotation, ica=ica)
    return rotation, ica, objectives | with_controls(energies, rotation, ica=ica)


class SubspacesStage(GrayStage[SubspaceSettings, PooledFit]):
    name, title = "gray-isa", "Independent subspaces"
    effect = Effect(
        "the filters of a group are active together", "energy_within", 0.05, ("energy_between", "phase_modulation_wide")
    )
    measure_labels: ClassVar = POOL_LABELS | {
        "phase_modulation_wide": "Median swing of a group's energy with the phase of its best grating",
    }

    def learn(self, images: GrayImages, settings: SubspaceSettings, job: Job) -> PooledFit:
        dimensions, size = settings.dimensions, settings.group_size
        if dimensions < 2 * size:
            raise CompfeatError(f"Two groups of {size} filters need {2 * size} dimensions, and there are {dimensions}.")
        groups = SubspaceEnergy(dimensions - dimensions % size, size)
        data = whiten(images.sample(settings.gray_patch_size, settings, job), groups.pools.size, job)
        learner = RotationLearner(data, partial(PooledFit, self.model, pools=groups.pools), settings.seed, job)
        rotation, ica, measures = learn_pools(learner, groups, settings.gray_steps)
        for suffix, rows in ("", rotation), ("_ica", ica), ("_random", learner.start):
            job.check()
            modulation = tuning.best_gratings(data.filters(rows)[groups.pools])[2]
            measures[f"phase_modulation_wide{suffix}"] = float(np.median(modulation))
        return learner.fit.finish(measures)


class SubspacesPresenter(FilterPresenter[PooledFit]):
    """A unit is a group."""

    stage = SubspacesStage()
    help = "Filters that are active together share orientation and frequency, and are grouped as in a complex cell."
    limitation = "Its groups are separate, but real dependence is gradual. Topographic ICA lets groups overlap."
    method = (
        "Independent subspaces of {group_size} filters were learned from whitened patches of "
        "{gray_patch_size}×{gray_patch_size} pixels [@hyvarinen2000]."
    )

    def units(self, fit: PooledFit) -> list[str]:
        return [f"Group {group + 1}" for group in range(len(fit.pools))]

    def overviews(self, fit: PooledFit) -> Iterator[Overview]:
        caption = "Each strip is one group. Look for stripes of one angle and width, shifted from tile to tile."
        yield Overview.of_weights("basis", "Groups of basis functions", caption, fit.basis[fit.pools])
        yield Overview.of_weights("filters", "Groups of filters", caption, fit.filters[fit.pools])
        yield Overview.of_history(fit.history, "objective", POOLED_HISTORY)

    def unit_panes(self, fit: PooledFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        pool = fit.pools[unit]
        group = fit.filters[pool]
        frequency, orientation, modulation = (float(best[0]) for best in tuning.best_gratings(group[None]))
        pair = tuning.gabor_pair(group, min(frequency, 0.42), orientation)
        weights = [*fit.basis[pool], *group, *pair]
        labels = ["basis"] * len(pool) + ["filter"] * len(pool) + ["even Gabor", "odd Gabor"]
        caption = (
            f"It answers most to stripes at {orientation:.0f}° and {frequency:.2f} cycles a pixel. A complex cell has "
            f"a flat phase curve. This group's energy swings by {modulation:.2f} of its mean; one filter's swings by 1."
        )
        tiles = Tiles("The group", tuple(map(figures.signed_shades, weights)), tuple(labels), columns=len(pool))
        return caption, (*_tuning_plots(group, pair, frequency, orientation), tiles)

    def strength(self, fit: PooledFit, unit: int, responses: np.ndarray) -> np.ndarray:
        return np.linalg.norm(responses[:, fit.pools[unit]], axis=1)

    def response_panes(self, fit: PooledFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        group = fit.filters[fit.pools[unit]]
        energy = sum(job.map(lambda weights: filter_image(gray, weights) ** 2, group))
        return (figures.response_picture("The root of its energy", np.sqrt(energy)),)

    def pair_sheet(self, fit: PooledFit, request: GrayRequest) -> Sheet:
        first, second = request.unit, request.second_unit
        member = int(first == second)
        names = [f"Group {first + 1}, filter 1", f"Group {second + 1}, filter {member + 1}"]
        chosen = fit.pools[[first, second], [0, member]]
        note = "" if member else "Pick one group twice to compare two of its own filters."
        return figures.pair_sheet(names, self.probe(fit, request.images, request.job)[1][:, chosen], note)


def _tuning_plots(group: np.ndarray, pair: np.ndarray, frequency: float, orientation: float) -> list[Plot]:
    """Around the best grating: the energy of the group, of the energy model, and of the group's strongest filter."""
    phases, orientations = np.linspace(0, 360, 73), orientation + np.linspace(-90, 90, 91)
    answer = partial(tuning.grating_responses, frequency=frequency, orientation=orientation)
    strongest = group[np.abs(answer(group)).argmax(), None]

    def plot(title: str, unit: str, x: np.ndarray, respond: Callable[[np.ndarray], np.ndarray]) -> Plot:
        own, model, single = ((np.abs(respond(filters)) ** 2).sum(axis=0) for filters in (group, pair, strongest))
        series = (
            Series("the group", x, own / own.max()),
            Series("energy model", x, model / model.max(), "dashed", 1),
            Series("one filter", x, single / single.max(), colour=None),
        )
        return Plot(title, unit, "relative energy", series)

    turns = np.exp(1j * np.radians(phases))
    return [
        plot(f"Phase, at {frequency:.2f} cycles", "degrees", phases, lambda each: np.outer(answer(each), turns).real),
        plot("Orientation", "degrees", orientations, partial(answer, orientation=orientations)),
        plot("Frequency", "cycles a pixel", PLOTTED_FREQUENCIES, partial(answer, frequency=PLOTTED_FREQUENCIES)),
    ]


class TopographicFit(PooledFit):
    grid: np.ndarray
    """(2,) rows and columns of the torus, on which the units lie row by row. Each has a pool of 9."""


Fit = TypeVar("Fit", bound=TopographicFit)


class TopographyPresenter(FilterPresenter[Fit]):
    """A model whose filters lie on a torus."""

    def units(self, fit: Fit) -> list[str]:
        return [f"Row {row + 1}, column {column + 1}" for row, column in np.ndindex(*fit.grid)]

    def overviews(self, fit: Fit) -> Iterator[Overview]:
        torus = "Basis functions on a torus: opposite edges are neighbours."
        shades, columns = partial(figures.unit_shades, fit.basis), int(fit.grid[1])
        yield Overview("basis", "The map", torus, lambda: [figures.unit_tiles("", shades(), columns=columns)])
        smooth = "Orientation, frequency and position change smoothly; phase does not."
        yield Overview("maps", "The map, coloured", smooth, lambda: _maps(fit), 2)
        yield Overview.of_history(fit.history, "objective", POOLED_HISTORY)

    def unit_panes(self, fit: Fit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption, panes = super().unit_panes(fit, unit)
        pool = fit.pools[unit]
        shades = tuple(map(figures.signed_shades, fit.basis[pool]))
        return caption, (*panes, Tiles("Among its neighbours", shades, items=tuple(pool.tolist()), columns=3))


class TopographicStage(GrayStage[WhitenedSettings, TopographicFit]):
    name, title = "gray-tica", "Topographic ICA"
    effect = Effect(
        "neighbours on the map are active together", "energy_within", 0.05, ("energy_between", "orientation_step")
    )
    measure_labels: ClassVar = POOL_LABELS | {
        "orientation_step": "Mean difference in orientation between neighbours, in degrees",
    }

    def learn(self, images: GrayImages, settings: WhitenedSettings, job: Job) -> TopographicFit:
        torus = TorusEnergy(*torus_shape(settings.dimensions))
        data = whiten(images.sample(settings.gray_patch_size, settings, job), torus.terms, job)
        result = partial(TopographicFit, self.model, pools=torus.pools, grid=np.array(torus.shape))
        learner = RotationLearner(data, result, settings.seed, job)
        rotation, ica, measures = learn_pools(learner, torus, settings.gray_steps)
        for suffix, rows in ("", rotation), ("_ica", ica):
            angles = learner.tuning_properties(rows).orientation
            steps = np.abs((angles[:, None] - angles + 90) % 180 - 90)
            measures[f"orientation_step{suffix}"] = dependence.mean_over_pairs(steps, torus.together)
        return learner.fit.finish(measures)


class TopographicPresenter(TopographyPresenter[TopographicFit]):
    stage = TopographicStage()
    help = "Laying dependent filters side by side makes a map on which orientation, frequency and position are smooth."
    limitation = "It sees one moment at a time. What stays the same as things move can teach invariance too."
    method = (
        "A topographic map of filters was learned from whitened patches of {gray_patch_size}×{gray_patch_size} pixels"
        " [@hyvarinen2001]."
    )


def _maps(fit: TopographicFit) -> tuple[Tiles, ...]:
    basis, columns = fit.basis, int(fit.grid[1])
    tuned, last = tuning.tuning_properties(fit.filters, basis), basis.shape[-1] - 1

    def painted(title: str, values: np.ndarray, scale: ColourScale) -> Tiles:
        shades = np.stack([figures.signed_shades(tile) for tile in basis])[..., None]
        tiles = (apply_colours(values, scale)[:, None, None] + 150 * (shades - 0.5)).clip(0, 255).astype(np.uint8)
        return Tiles(title, tuple(tiles), items=tuple(range(len(basis))), columns=columns, scale=scale)

    return (
        painted("Orientation", tuned.orientation, ColourScale("degrees", 0, 180, "cyclic")),
        painted("Frequency", tuned.frequency, ColourScale("cycles a pixel", 0, float(tuned.frequency.max()))),
        painted("Position across", tuned.column, ColourScale("pixels from the left", 0, last)),
        painted("Position down", tuned.row, ColourScale("pixels from the top", 0, last)),
        painted("Phase", tuned.phase, ColourScale("degrees: bar 0, edge 90", 0, 90)),
    )


def torus_shape(dimensions: int) -> tuple[int, int]:
    """Rows and columns of the fullest grid of at most `dimensions` units that is at most twice as wide as tall."""
    shapes = [(rows, min(dimensions // rows, 2 * rows)) for rows in range(isqrt(dimensions), MIN_TORUS_SIDE - 1, -1)]
    if not shapes:
        raise CompfeatError(f"A topographic map needs {MIN_TORUS_SIDE**2} dimensions, and there are {dimensions}.")
    return max(shapes, key=lambda shape: shape[0] * shape[1])
