"""Sparse marginals and bow-ties of oriented wavelets (Buccigrossi and Simoncelli 1999), beside white noise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Picture, Plot, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs import pyramid
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.pyramid import PER_SCALE
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.presenter import Overview, PatchUnitPresenter
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.gray.stage import Effect, GrayStage, PatchFit, pending_array
from compfeat_core.pipeline import setting
from compfeat_core.runtime.job import Job


class WaveletSettings(WindowSettings):
    wavelet_scales: int = setting(
        3, "Wavelet scales", "Octaves in the steerable pyramid; small images get fewer.", low=2, high=5, advanced=True
    )


class PyramidFit(PatchFit):
    """Its units are the pyramid's bands, with their filters as its basis."""

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return pyramid.in_tiles(coefficients, len(self.basis) // PER_SCALE, gray, rows, columns)


Banded = TypeVar("Banded", bound=PyramidFit)


class BandPresenter(PatchUnitPresenter[Banded]):
    def units(self, fit: Banded) -> list[str]:
        return [pyramid.band_name(band) for band in range(len(fit.basis))]

    def response_panes(self, fit: Banded, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (figures.response_picture(self.response_title, job.call(lambda: next(pyramid.bands(gray, [unit])))),)

    def band_tiles(self, fit: Banded) -> Tiles:
        return figures.unit_tiles("Bands", figures.unit_shades(fit.basis), self.units(fit), PER_SCALE)


class WaveletFit(PyramidFit):
    """Histograms for the images, and then for white noise. Nothing is learned, so nothing is held out."""

    marginals: np.ndarray = pending_array()
    """(2, bands, bins)."""
    bowties: np.ndarray = pending_array()
    """(2, bands with a parent, bins, bins)."""


class WaveletsStage(GrayStage[WaveletSettings, WaveletFit]):
    name, title = "gray-wavelets", "Wavelet statistics"
    effect = Effect("strong responses cluster", "bowtie_ratio", 0.5, ("kurtosis",), plotted=("marginals", "bowties"))
    measure_labels: ClassVar = {
        "kurtosis": "Median excess kurtosis of a band",
        "bowtie_ratio": "A child's spread under strong parents, over that under weak ones",
    }

    def learn(self, images: GrayImages, settings: WaveletSettings, job: Job) -> WaveletFit:
        job.on_partial(fit := WaveletFit(self.model, basis=pyramid.band_filters(usable_scales(images, settings))))
        sample = images.sample(fit.side, settings, job, fit.observe)
        values = np.concatenate([sample.learning, sample.held_out])
        pairs = list(zip(values.T[:-PER_SCALE], values.T[PER_SCALE:], strict=True))
        ratios = list(job.map(lambda pair: dependence.bowtie_ratio(dependence.regress_out(*pair), pair[1]), pairs))
        marginals = np.array([list(job.map(dependence.marginal, values.T))])
        bowties = np.array([list(job.map(lambda pair: dependence.bowtie(*pair), pairs))])
        kurtosis, ratio = float(np.median(dependence.excess_kurtosis(values))), float(np.median(ratios))
        return replace(fit, marginals=marginals, bowties=bowties).finish({"kurtosis": kurtosis, "bowtie_ratio": ratio})


class WaveletsPresenter(BandPresenter[WaveletFit]):
    stage = WaveletsStage()
    limitation = "It describes the bow-tie, and does not say why it is there. One hidden scale will."
    method = "Marginal and conditional histograms were taken of a steerable pyramid's coefficients [@buccigrossi1999]."
    help = "Oriented wavelets answer photographs sparsely, and a strong parent predicts a widely spread child."

    def overviews(self, fit: WaveletFit) -> Iterator[Overview]:
        caption = "Against white noise, the images give many tiny and a few huge coefficients, and large ones cluster."

        def first(band: int) -> tuple[Pane, ...]:
            child = band if band < fit.bowties.shape[1] else band - PER_SCALE  # the coarsest are only parents
            bowties = (self._bowtie(fit, child, source) for source in (0, 1))
            return self.band_tiles(fit), self._marginal(fit, band), *bowties

        def every() -> list[Plot]:
            named = zip(self.units(fit), fit.bowties[0], strict=False)
            return [figures.bowtie_plot(name, bowtie, "parent", "child") for name, bowtie in named]

        if fit.finished:
            yield Overview("bands", "Wavelet bands", caption, first, 2, follows=True)
            yield Overview(
                "bowties", "Bow-ties", "Each band given its parent, less their usual ratio.", every, PER_SCALE
            )
        else:
            yield Overview("bands", "Wavelet bands", caption, lambda: [self.band_tiles(fit)])

    def unit_panes(self, fit: WaveletFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        panes: list[Pane] = [figures.weight_tiles("Its filter", fit.basis[unit, None])]
        if fit.finished:
            panes.append(self._marginal(fit, unit))
            if unit < fit.bowties.shape[1]:
                panes.append(self._bowtie(fit, unit, 0))
        return f"It answers most to stripes {4 << unit // PER_SCALE} pixels apart.", tuple(panes)

    def _marginal(self, fit: WaveletFit, band: int) -> Plot:
        images, noise = fit.marginals[:, band]
        series = figures.density_series("the images", images), figures.density_series("white noise", noise, 1)
        return figures.marginal_plot(pyramid.band_name(band), *series)

    def _bowtie(self, fit: WaveletFit, band: int, source: int) -> Plot:
        title = ("The images", "White noise")[source]
        names = f"parent: {pyramid.band_name(band + PER_SCALE)}", f"child: {pyramid.band_name(band)}"
        return figures.bowtie_plot(title, fit.bowties[source, band], *names)


def usable_scales(images: GrayImages, settings: WaveletSettings) -> int:
    """As many as were asked for and leave a typical image two windows across, but at least two."""
    typical = np.median(images.shapes.min(axis=1)) if len(images) else 0
    return max([2] + [n for n in range(settings.wavelet_scales + 1) if 2 * pyramid.window_side(n) <= typical])


def coefficients(scales: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, bands) at the centre of each window."""
    half = pyramid.window_side(scales) // 2
    bands = pyramid.bands(gray, range(scales * PER_SCALE))
    return np.column_stack([band[rows + half, columns + half] for band in bands])
