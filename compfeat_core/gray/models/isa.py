"""Independent subspaces (Hyvärinen and Hoyer 2000): groups of filters, compared with complex cells."""

from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whitened_patches
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.models.patch_presenter import filter_image
from compfeat_core.gray.models.rotations import POOL_LABELS, POOLED_HISTORY, FilterPresenter, RotationLearner
from compfeat_core.gray.presenter import GrayRequest, Overview
from compfeat_core.gray.result import PooledFit
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.contrasts import SubspaceEnergy
from compfeat_core.gray.stage import Effect, GrayStage
from compfeat_core.pipeline import setting
from compfeat_core.runtime.job import Job

PLOTTED_FREQUENCIES = np.linspace(0.01, 0.5, 99)


class SubspaceSettings(WhitenedSettings):
    group_size: int = setting(4, "Group size", "Filters in each independent subspace.", low=2, high=16)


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
        data = whitened_patches(images, settings.gray_patch_size, groups.pools.size, settings, job)
        learner = RotationLearner(data, partial(PooledFit, self.model, pools=groups.pools), settings.seed, job)
        rotation, ica = learner.learn_pooled(groups, settings.gray_steps)
        measures = learner.pool_measures(groups, rotation, ica)
        for suffix, rows in ("", rotation), ("_ica", ica), ("_random", learner.start):
            job.check()
            modulation = tuning.best_gratings(data.filters(rows)[groups.pools])[2]
            measures[f"phase_modulation_wide{suffix}"] = float(np.median(modulation))
        return learner.fit.finish(measures)


class SubspacesPresenter(FilterPresenter[PooledFit]):
    """A unit is a group."""

    stage = SubspacesStage()
    help = "Filters that are active together share orientation and frequency, and are grouped as in a complex cell."
    limitation = "Its groups are separate, though dependence fades by degrees. A map lets them overlap."
    method = (
        "Independent subspaces of {group_size} filters were learned from whitened patches of "
        "{gray_patch_size}×{gray_patch_size} pixels [@hyvarinen2000]."
    )

    def units(self, fit: PooledFit) -> list[str]:
        return [f"Group {group + 1}" for group in range(len(fit.pools))]

    def overviews(self, fit: PooledFit) -> dict[str, Overview]:
        caption = "Each strip is one group. Look for stripes of one angle and width, shifted from tile to tile."
        return {
            "basis": pictures.unit_overview("Groups of basis functions", caption, fit.basis[fit.pools]),
            "filters": pictures.unit_overview("Groups of filters", caption, fit.filters[fit.pools]),
            "learning": pictures.history_overview(fit.history, "objective", POOLED_HISTORY),
        }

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
        tiles = Tiles("The group", tuple(map(pictures.signed_shades, weights)), tuple(labels), columns=len(pool))
        return caption, (*_tuning_plots(group, pair, frequency, orientation), tiles)

    def strength(self, fit: PooledFit, unit: int, responses: np.ndarray) -> np.ndarray:
        return np.linalg.norm(responses[:, fit.pools[unit]], axis=1)

    def response_panes(self, fit: PooledFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        group = fit.filters[fit.pools[unit]]
        energy = sum(job.map(lambda weights: filter_image(gray, weights) ** 2, group))
        return (pictures.response_picture("The root of its energy", np.sqrt(energy)),)

    def pair_sheet(self, fit: PooledFit, request: GrayRequest) -> Sheet:
        first, second = request.unit, request.second_unit
        member = int(first == second)
        names = [f"Group {first + 1}, filter 1", f"Group {second + 1}, filter {member + 1}"]
        chosen = fit.pools[[first, second], [0, member]]
        note = "" if member else "Pick one group twice to compare two of its own filters."
        return pictures.pair_sheet(names, self.probe(fit, request.images, request.job)[1][:, chosen], note)


def _tuning_plots(group: np.ndarray, pair: np.ndarray, frequency: float, orientation: float) -> list[Plot]:
    phases = np.linspace(0, 360, 73)
    orientations = orientation + np.linspace(-90, 90, 91)

    def curves(filters: np.ndarray) -> list[np.ndarray]:
        best = tuning.grating_responses(filters, frequency, orientation)
        energies = [
            (best[:, None] * np.exp(1j * np.radians(phases))).real ** 2,
            np.abs(tuning.grating_responses(filters, frequency, orientations)) ** 2,
            np.abs(tuning.grating_responses(filters, PLOTTED_FREQUENCIES, orientation)) ** 2,
        ]
        return [energy.sum(axis=0) / energy.sum(axis=0).max() for energy in energies]

    strongest = np.abs(tuning.grating_responses(group, frequency, orientation)).argmax()
    own, model, single = curves(group), curves(pair), curves(group[strongest, None])

    def plot(index: int, title: str, unit: str, x: np.ndarray) -> Plot:
        series = (
            Series("the group", x, own[index]),
            Series("energy model", x, model[index], "dashed", 1),
            Series("one filter", x, single[index], colour=None),
        )
        return Plot(title, unit, "relative energy", series)

    return [
        plot(0, f"Phase, at {frequency:.2f} cycles", "degrees", phases),
        plot(1, "Orientation", "degrees", orientations),
        plot(2, "Frequency", "cycles a pixel", PLOTTED_FREQUENCIES),
    ]
