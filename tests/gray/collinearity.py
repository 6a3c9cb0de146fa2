"""Whether compositions of gray-level units follow contours, against copies of the images that have none."""

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.gray.compositions import UnitCompositionSettings, choose_states, compose_units
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.models.whitening import scramble_phases
from compfeat_core.gray.stage import GrayFit
from compfeat_core.runtime.job import Job

TOLERANCE = 22.5
"""Degrees between a unit's stripes and the line through the cells."""


class ScrambledImages(GrayImages):
    """Each image with its own power spectrum and random phases."""

    def __init__(self, images: GrayImages, seed: int) -> None:
        super().__init__(images.corpus, images.image_settings)
        self._images, self._seed = images, seed

    def gray(self, image: int) -> np.ndarray:
        return scramble_phases(self._images.gray(image), np.random.default_rng([self._seed, image]))


def collinear(cells: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """(n,) for cells (n, order, 3): whether they lie along one line, and every unit's stripes run along it."""
    points = cells[:, :, 1] - 1j * cells[:, :, 0]
    points -= points.mean(axis=1, keepdims=True)
    axes = np.angle((points**2).sum(axis=1, keepdims=True)) / 2
    straight = np.abs((points * np.exp(-1j * axes)).imag).max(axis=1) < 0.49  # a staircase is; a square is not
    turns = (orientations[cells[:, :, 2]] - np.degrees(axes) + 90) % 180 - 90
    return straight & (np.abs(turns).max(axis=1) <= TOLERANCE)


def collinear_measures(hierarchy: Hierarchy, fit: GrayFit) -> dict[str, float]:
    """The number of kept collinear compositions and their summed score; and that of all suspicious collinear pairs.

    Only the last is free of sparsening, which prunes harder where everything fires evenly.
    """
    orientations = choose_states(fit).orientations
    measures = dict.fromkeys(("collinear_kept", "collinear_score", "collinear_pair_score"), 0.0)
    for level in hierarchy.levels[1:]:
        along = collinear(level.cells, orientations)
        measures["collinear_kept"] += int((along & level.kept).sum())
        measures["collinear_score"] += float(level.score[along & level.kept].sum())
        if level.order == 2:
            measures["collinear_pair_score"] = float(level.score[along].sum())
    return measures


def scrambled_control(
    fit: GrayFit, images: GrayImages, settings: UnitCompositionSettings, job: Job
) -> dict[str, float]:
    """`collinear_measures` for the same units on phase-scrambled copies, each name ending in `_scrambled`."""
    hierarchy = compose_units(fit, ScrambledImages(images, settings.seed), settings, job.with_partials_to())
    return {f"{name}_scrambled": value for name, value in collinear_measures(hierarchy, fit).items()}
