"""The power spectrum and principal components: all that is second-order, and the ground that ICA stands on.

Frequencies are in cycles a pixel.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import ColourScale, Pane, Picture, Plot, Series, Sheet
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.models.ica import FilterPresenter
from compfeat_core.gray.presenter import GrayRequest, Overview, TrialFigure
from compfeat_core.gray.settings import GrayPatchSettings
from compfeat_core.gray.stage import Effect, FilterFit, GrayStage, pending_array
from compfeat_core.images.surrogates import periodic_component, with_random_phases
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

SPECTRUM_SIDES = (16, 32, 64)
MAX_SPECTRUM_WINDOWS = 5000
TRIED_SIDE = 384
Curve = tuple[np.ndarray, np.ndarray]
LEAST_CYCLES, LOWEST_FITTED, HIGHEST_FITTED = 3, 0.07, 0.35
"""A slope is fitted above where the taper blurs, and short of the pixels' own limit."""


class WhiteningFocus(Focus):
    flattening: float = setting(
        1.0, "Flattening", "How much of the power spectrum's slope to take away; 1 whitens.", high=1, slider=True
    )


class WhiteningFit(FilterFit):
    """The basis holds the principal components, each as long as its standard deviation."""

    powers: np.ndarray = pending_array()
    """(2, side, side) the mean power of held-out windows: of the images, and of white noise."""


class WhiteningStage(GrayStage[GrayPatchSettings, WhiteningFit]):
    name, title = "gray-whitening", "Whitening"
    effect = Effect("power falls with frequency", "slope", -0.75, ("variance_kept", "kurtosis"), plotted=("powers",))
    measure_labels: ClassVar = {
        "slope": "Slope of log power against log frequency (−2 if all scales are alike)",
        "variance_kept": "Share of a patch's variance in the components that are kept",
        "kurtosis": "Median excess kurtosis of a component, which whitening leaves",
        "correlation": "Mean size of the correlation between components",
        "correlation_pixels": "Mean size of that between pixels",
    }

    def learn(self, images: GrayImages, settings: GrayPatchSettings, job: Job) -> WhiteningFit:
        patches = images.sample(settings.gray_patch_size, settings, job)
        data, pixels = whiten(patches, settings.dimensions, job), patches.held_out
        job.on_partial(fit := WhiteningFit(self.model, filters=data.whitening.copy(), basis=data.colouring.copy()))
        power, kept = _mean_power(images, settings, job), np.square(data.held_out).mean(axis=0) @ _variances(fit.basis)
        measures = {
            "slope": power_law(radial_average(power))[0],
            "variance_kept": float(kept / np.square(pixels).mean(axis=0).sum()),
            "kurtosis": float(np.median(dependence.excess_kurtosis(data.held_out))),
            "correlation": dependence.mean_over_pairs(np.abs(dependence.correlations(data.held_out))),
            "correlation_pixels": dependence.mean_over_pairs(np.abs(dependence.correlations(pixels))),
        }
        return replace(fit, powers=power[None]).finish(measures)


class WhiteningPresenter(FilterPresenter[WhiteningFit]):
    stage = WhiteningStage()
    unit_noun = "Component"
    help = "Power falls about as 1/f², so neighbouring pixels are alike. Whitening takes all such correlation away."
    limitation = "A whitened photograph still shows its edges. Wavelets look for them."
    method = "Patches of {gray_patch_size}×{gray_patch_size} pixels were whitened, and their power spectrum measured."
    trial = TrialFigure("Whiten an image", WhiteningFocus, ("image",))

    def overviews(self, fit: WhiteningFit) -> Iterator[Overview]:
        def first() -> list[Pane]:
            units = np.arange(len(fit.basis))
            variances = Series("", units + 1, _variances(fit.basis), "points", items=units)
            falling = Plot("Each component's variance", "component", "variance", (variances,), log_x=True, log_y=True)
            spectra = [_spectrum_plot(fit)] if fit.finished else []
            tiles = figures.unit_tiles("Components, the strongest first", figures.unit_shades(fit.basis))
            return [*spectra, falling, tiles]

        def oriented() -> list[Plot]:
            power = fit.powers[0].copy()
            power[0, 0] = power.max()  # each window's mean was taken out
            decades = np.log10(np.fft.fftshift(power)[::-1] + TINY)
            half, scale = 0.5 / len(decades), ColourScale("log₁₀ power", float(decades.min()), float(decades.max()))
            extent = (-0.5 - half, 0.5 - half, -0.5 + half, 0.5 + half)
            axes = "cycles a pixel across", "cycles a pixel up"
            return [Plot("", *axes, scale=scale, backdrop=decades, extent=extent, square=True)]

        caption = (
            "Look for a straight line: power falls as a power of frequency. The components are waves, coarse to fine, "
            "that fill the patch. None is local, as an edge is."
        )
        yield Overview("components", "The spectrum and principal components", caption, first, 2, flows=True)
        if fit.finished:
            cross = "A cross along the axes means that level and upright edges are commoner than oblique ones."
            yield Overview("orientations", "Power by orientation", cross, oriented)

    def unit_panes(self, fit: WhiteningFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        variances = _variances(fit.basis)
        caption = (
            f"It holds {variances[unit] / variances.sum():.2%} of the variance that is kept. Whitening divides its "
            f"response by {variances[unit] ** 0.5:.2g}, so that every component varies as much."
        )
        return caption, (figures.weight_tiles("The component", fit.basis[unit, None]),)

    def trial_sheet(self, fit: WhiteningFit, request: GrayRequest) -> Sheet:
        if not fit.finished:
            raise CompfeatError("The spectrum is not measured yet: finish the fit.")
        images, image = request.images, request.image
        gray, title = figures.middle(images.gray(image), images.name(image), TRIED_SIDE)
        flattened = tilt_spectrum(gray, -request.settings.flattening * fit.measures["slope"])
        curves = (
            Series("as it is", *radial_average(window_power(gray)), colour=None),
            Series("flattened, or scrambled", *radial_average(window_power(flattened))),
        )
        panes = (
            Picture("Flattened", _clip_contrast(flattened)),
            Picture("With random phases", _clip_contrast(scramble_phases(flattened, np.random.default_rng(0)))),
            Picture(title, figures.stretch_contrast(gray)),
            Plot("Its power spectrum", "cycles a pixel", "power", curves, log_x=True, log_y=True),
        )
        caption = (
            "Drag from 1, where the spectrum is flat, to 0. The first two pictures always have the same spectrum, so "
            "no second-order model can tell them apart: the edges are in the phases."
        )
        return Sheet("An image whitened, and scrambled", caption, panes, columns=2)


def _variances(basis: np.ndarray) -> np.ndarray:
    return np.square(basis).sum(axis=(1, 2))


def _mean_power(images: GrayImages, settings: GrayPatchSettings, job: Job) -> np.ndarray:
    """In the largest windows for which a typical image has room to hold some out."""
    short, long = np.median(np.sort(images.shapes, axis=1), axis=0)
    side = max([SPECTRUM_SIDES[0]] + [side for side in SPECTRUM_SIDES if 1.5 * side <= short and 3 * side <= long])
    fewer = replace(settings, gray_patches=min(settings.gray_patches, MAX_SPECTRUM_WINDOWS))
    windows = images.sample(side, fewer, job).held_out
    return job.call(lambda: window_power(windows.reshape(-1, side, side)).mean(axis=0, dtype=np.float64))


def _spectrum_plot(fit: WhiteningFit) -> Plot:
    own, noise = (radial_average(each / each.mean()) for each in fit.powers)
    slope, line = power_law(own)
    series = (
        Series("the images", *own, "points"),
        Series(f"slope {slope:.2f}".replace("-", "−"), *line, colour=3),
        Series("white noise", *noise, "points", 1),
    )
    return Plot("The power spectrum", "cycles a pixel", "power, over its mean", series, log_x=True, log_y=True)


def _clip_contrast(gray: np.ndarray) -> np.ndarray:
    """Three standard deviations either way fill the grays."""
    return (0.5 + (gray - gray.mean()) / (6 * gray.std() + TINY)).clip(0, 1)


def window_power(windows: np.ndarray) -> np.ndarray:
    """(..., height, width) the power of each window, less its mean and under Hann's taper, in `np.fft`'s order."""
    taper = np.outer(*(np.hanning(length + 2)[1:-1] for length in windows.shape[-2:])).astype(np.float32)
    level = (windows * taper).sum(axis=(-2, -1), keepdims=True) / taper.sum()
    return np.abs(np.fft.fft2((windows - level) * taper)) ** 2 / np.sum(taper**2)


def radii(shape: tuple[int, ...]) -> np.ndarray:
    """(height, width) the frequency of each entry of a spectrum, in `np.fft`'s order."""
    return np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))


def radial_average(powers: np.ndarray) -> Curve:
    """The mean frequency and power in each ring of `powers` (height, width), from one cycle up."""
    side, frequencies = min(powers.shape), radii(powers.shape).ravel()
    ring = np.rint(side * frequencies).astype(int)
    counts, *sums = (np.bincount(ring, each)[1 : side // 2 + 1] for each in (None, frequencies, powers.ravel()))
    return sums[0] / counts, sums[1] / counts + TINY


def power_law(spectrum: Curve) -> tuple[float, Curve]:
    """The slope of log power against log frequency for the output of `radial_average`, and the fitted line."""
    low, high = np.searchsorted(spectrum[0], [LOWEST_FITTED, HIGHEST_FITTED])
    frequencies, powers = np.array(spectrum)[:, max(low, LEAST_CYCLES - 1) : high]
    slope, level = np.polyfit(np.log(frequencies), np.log(powers), 1)
    return float(slope), (frequencies, np.exp(level) * frequencies**slope)


def tilt_spectrum(gray: np.ndarray, slope: float) -> np.ndarray:
    """The image with `slope` added to that of its log power."""
    frequencies = radii(gray.shape)[:, : gray.shape[1] // 2 + 1]
    frequencies[0, 0] = 1
    spectrum = np.fft.rfft2(periodic_component(gray[None] - gray.mean())[0])
    return np.fft.irfft2(spectrum * frequencies ** (slope / 2), gray.shape)


def scramble_phases(gray: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An image (h, w) with the same power spectrum, and random phases."""
    return with_random_phases(periodic_component(gray[None]), rng)[0].astype(np.float32)
