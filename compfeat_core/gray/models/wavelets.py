"""Sparse marginals and bow-ties of oriented wavelets (Buccigrossi and Simoncelli 1999), beside white noise."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs import pyramid
from compfeat_core.gray.inputs.pyramid import PER_SCALE
from compfeat_core.gray.inputs.sampling import sample_windows
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.model import ArrayImages, GrayFit, GrayImages
from compfeat_core.gray.models.patch_model import PatchModel
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.threads import serial_blas
from compfeat_core.job import Job
from compfeat_core.sheets import Pane, Picture, Plot, Sheet, Tiles

BAND_SETTINGS = ("seed", "gray_images", "gray_patches", "wavelet_scales")


class BandModel(PatchModel):
    """A model whose units are the pyramid's bands, with their filters as the array `basis` (bands, side, side)."""

    def units(self, fit: GrayFit) -> list[str]:
        return [pyramid.band_name(band) for band in range(len(fit.arrays["basis"]))]

    def observe(self, fit: GrayFit, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return coefficients(len(fit.arrays["basis"]) // PER_SCALE, gray, rows, columns)

    def respond(self, fit: GrayFit, seen: np.ndarray) -> np.ndarray:
        return seen

    def response_panes(self, fit: GrayFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (pictures.response_picture("Its response", job.call(lambda: next(pyramid.bands(gray, [unit])))),)

    def band_tiles(self, fit: GrayFit) -> Tiles:
        return pictures.unit_tiles("Bands", fit.arrays["basis"], self.units(fit), PER_SCALE)


class Wavelets(BandModel):
    """Arrays: `basis`; once finished, `marginals` (2, bands, bins) and `bowties` (2, bands with a parent, bins, bins),
    for the images and then for white noise. Nothing is learned, so nothing is held out.
    """

    name = "wavelets"
    title = "Wavelet statistics"
    settings = BAND_SETTINGS
    blurb = "Oriented wavelets answer photographs sparsely, and a strong parent predicts a widely spread child."
    measure_labels: ClassVar = {
        "kurtosis": "Median excess kurtosis of a band",
        "kurtosis_noise": "Excess kurtosis, for white noise",
        "bowtie_ratio": "A child's spread under strong parents, over that under weak ones",
        "bowtie_ratio_noise": "Bow-tie ratio, for white noise",
    }

    @serial_blas()
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        scales = usable_scales(images, settings)
        basis = pyramid.band_filters(scales)
        job.on_partial(GrayFit(self.name, {"basis": basis}, finished=False))
        measures, marginals, bowties = {}, [], []
        for suffix, source in ("", images), ("_noise", white_noise(settings.seed)):
            sample = sample_windows(source, basis.shape[-1], partial(coefficients, scales), settings, job)
            values = np.concatenate([sample.learning, sample.held_out])
            pairs = list(zip(values.T[:-PER_SCALE], values.T[PER_SCALE:], strict=True))
            ratios = job.map(lambda pair: dependence.bowtie_ratio(dependence.regressed(*pair), pair[1]), pairs)
            measures[f"kurtosis{suffix}"] = float(np.median(dependence.excess_kurtosis(values)))
            measures[f"bowtie_ratio{suffix}"] = float(np.median(list(ratios)))
            marginals.append(list(job.map(dependence.marginal, values.T)))
            bowties.append(list(job.map(lambda pair: dependence.bowtie(*pair), pairs)))
        arrays = {"basis": basis, "marginals": np.array(marginals), "bowties": np.array(bowties)}
        return GrayFit(self.name, arrays, {name: measures[name] for name in self.measure_labels})

    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        caption = "Against white noise, the images give many tiny and a few huge coefficients, and large ones cluster."
        if not fit.finished:
            return {"bands": Sheet("Wavelet bands", caption, (self.band_tiles(fit),))}
        every = tuple(
            replace(self._bowtie(fit, band, 0), title=pyramid.band_name(band), x_label="parent", y_label="child")
            for band in range(fit.arrays["bowties"].shape[1])
        )
        panes = (self.band_tiles(fit), self._marginal(fit, 0), self._bowtie(fit, 0, 0), self._bowtie(fit, 0, 1))
        return {
            "bands": Sheet("Wavelet bands", caption, panes, columns=2),
            "bowties": Sheet("Bow-ties", "Each band given its parent, which is regressed out.", every, PER_SCALE),
        }

    def unit_panes(self, fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        panes: list[Pane] = [pictures.weight_tiles("Its filter", fit.arrays["basis"][unit, None])]
        if fit.finished:
            panes.append(self._marginal(fit, unit))
            if unit < fit.arrays["bowties"].shape[1]:
                panes.append(self._bowtie(fit, unit, 0))
        return f"It answers most to stripes {4 << unit // PER_SCALE} pixels apart.", tuple(panes)

    def _marginal(self, fit: GrayFit, band: int) -> Plot:
        images, noise = fit.arrays["marginals"][:, band]
        series = pictures.density_series("the images", images), pictures.density_series("white noise", noise, 1)
        return pictures.marginal_plot(pyramid.band_name(band), *series)

    def _bowtie(self, fit: GrayFit, band: int, source: int) -> Plot:
        title = ("The images", "White noise")[source]
        names = f"parent: {pyramid.band_name(band + PER_SCALE)}", f"child: {pyramid.band_name(band)}"
        return pictures.bowtie_plot(title, fit.arrays["bowties"][source, band], *names)


def usable_scales(images: GrayImages, settings: GraySettings) -> int:
    """As many as were asked for and leave a typical image two windows across, but at least two."""
    typical = np.median(images.shapes.min(axis=1)) if len(images) else 0
    return max([2] + [n for n in range(settings.wavelet_scales + 1) if 2 * pyramid.window_side(n) <= typical])


def coefficients(scales: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, bands) at the centre of each window."""
    half = pyramid.window_side(scales) // 2
    bands = pyramid.bands(gray, range(scales * PER_SCALE))
    return np.column_stack([band[rows + half, columns + half] for band in bands])


def white_noise(seed: int) -> GrayImages:
    return ArrayImages(list(np.random.default_rng(seed).standard_normal((3, 448, 448), np.float32)))
