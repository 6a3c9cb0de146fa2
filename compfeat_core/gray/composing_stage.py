"""Compositions of gray-level units as a stage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.layer import Layer
from compfeat_core.compositions.presenter import HierarchyPresenter
from compfeat_core.compositions.stage import HierarchyStage
from compfeat_core.gray.composing import ComposingSettings, compose_units, unit_layer
from compfeat_core.gray.presenter import GRAY, GrayPresenter
from compfeat_core.gray.stage import gray_images
from compfeat_core.images.originals import read_gray
from compfeat_core.images.views import BinaryView
from compfeat_core.pipeline import Data, Run, Stage, named
from compfeat_core.presentation import FigureSpec, presenter_of
from compfeat_core.runtime.job import Job


class UnitCompositionsStage(HierarchyStage[ComposingSettings]):
    name, title = "gray-compositions", "Compositions of units"
    settings = ComposingSettings
    state_noun, figure_prefix = "Unit", "gray-"
    version = 2

    def inputs(self, settings: ComposingSettings) -> tuple[Stage]:
        return (named(f"gray-{settings.gray_layer}"),)

    def effective_settings(self, settings: ComposingSettings) -> Data:
        """Doubling is for patches, and leaves this search as it is."""
        return {name: value for name, value in settings.as_dict().items() if name != "search" or value == "local"}

    def make(self, run: Run, settings: ComposingSettings, job: Job) -> Hierarchy:
        return compose_units(run.gray(settings.gray_layer), gray_images(run), settings, job)

    def layer(self, run: Run) -> Layer:
        return unit_layer(run.gray(self.made_with(run).gray_layer), gray_images(run), Job())

    def shades(self, run: Run, image: int, view: BinaryView) -> np.ndarray:
        return read_gray(run.corpus, image, run.image_settings)


UNIT_COMPOSITIONS = UnitCompositionsStage()


class UnitCompositionsPresenter(HierarchyPresenter):
    stage = UNIT_COMPOSITIONS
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

    def lines(self, run: Run) -> Iterator[str]:
        yield "\nCompositions of gray-level units"
        yield from super().lines(run)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        for kind in super().figures(run):
            yield replace(kind, name=self.stage.figure_prefix + kind.name, title=f"{kind.title} (gray units)")
