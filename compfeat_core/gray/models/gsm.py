"""Gaussian scale mixtures (Wainwright, Simoncelli and Willsky 2001): one hidden scale for a wavelet neighbourhood.

The most likely β is below 1 for most photographs, and then var(v₂ | v₁) = (β + v₁²)/(β − 1) does not exist. So a
(child, parent) pair is drawn with two fits: the `best`, and the best with a `finite` variance. `moment` (2, 2) is the
pair's covariance in the data.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from compfeat_core.figures.sheets import ColourScale, Pane, Picture, Plot, Series, Sheet
from compfeat_core.gray import figures
from compfeat_core.gray.inputs import pyramid
from compfeat_core.gray.inputs.images import GrayImages, SampledWindows
from compfeat_core.gray.inputs.pyramid import PER_SCALE
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.models.wavelets import BandPresenter, PyramidFit, WaveletSettings, usable_scales
from compfeat_core.gray.presenter import GrayRequest, Overview
from compfeat_core.gray.settings import StepSettings
from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.student import StudentT
from compfeat_core.gray.stage import Effect, GrayStage, pending_array, run_solver
from compfeat_core.runtime.job import Job, blocks

CENTRE, PARENT = 4, 9
"""Places in a neighbourhood: 3×3 coefficients row by row, and then the parent."""
FINITE_BETA = 2.5
LIMIT = f"The most likely β gives too wide a variance, or none, so that curve is from a fit with β ≥ {FINITE_BETA}."
MAX_PAIR_WINDOWS = 10_000
BEST_COLOUR, FINITE_COLOUR = 2, 3


class ScaleMixtureSettings(StepSettings, WaveletSettings):
    """The pyramid's settings, and the steps of EM."""


class ScaleMixtureFit(PyramidFit):
    beta: np.ndarray = pending_array()
    """(bands,) each Student-t's degrees of freedom."""
    scatter: np.ndarray = pending_array()
    """(bands, 10, 10)."""
    marginals: np.ndarray = pending_array()
    """(bands, bins) of the centre. This and the rest are for drawing it with its parent."""
    bowties: np.ndarray = pending_array()
    """(bands, bins, bins)."""
    slopes: np.ndarray = pending_array()
    """(bands,) what each bow-tie had taken out. Without them, it was the slope of least squares."""
    covariance: np.ndarray = pending_array()
    """(bands, 2, 2)."""
    finite_beta: np.ndarray = pending_array()
    """(bands,) of the pair's own Student-t of finite variance."""
    finite_scatter: np.ndarray = pending_array()
    """(bands, 2, 2)."""


class ScaleMixtureStage(GrayStage[ScaleMixtureSettings, ScaleMixtureFit]):
    name, title = "gray-gsm", "Gaussian scale mixture"
    effect = Effect("neighbouring coefficients share a scale", "gain_bits", 0.05, ("beta",))
    measure_labels: ClassVar = {
        "gain_bits": "Bits a coefficient that this saves over a Gaussian",
        "beta": "Median degrees of freedom, β (200 at most)",
        "kurtosis": "Median excess kurtosis of a band",
        "kurtosis_normalized": "Excess kurtosis after dividing by the local scale",
        "kurtosis_removed": "Share of the excess kurtosis that dividing removes",
        "kurtosis_shuffled": "Excess kurtosis after dividing by another place's scale",
    }

    def learn(self, images: GrayImages, settings: ScaleMixtureSettings, job: Job) -> ScaleMixtureFit:
        scales = usable_scales(images, settings)
        fit = ScaleMixtureFit(self.model, basis=pyramid.band_filters(scales))
        job.on_partial(fit)
        sample = images.sample(fit.side, settings, job, partial(pyramid.in_tiles, _observe, scales))
        fit = _fit_bands(_with_pairs(fit, sample, job), sample, settings.gray_steps, job)
        return fit.finish(_measures(fit, sample, job))


class ScaleMixturePresenter(BandPresenter[ScaleMixtureFit]):
    stage = ScaleMixtureStage()
    help = "One hidden scale, shared by neighbouring coefficients, explains both the heavy tails and the bow-tie."
    limitation = "Its patches differ only in contrast. A mixture gives each kind its own shape."
    method = (
        "A Student-t was fitted by EM to each wavelet coefficient with its neighbours and its parent [@wainwright2001]."
    )

    def overviews(self, fit: ScaleMixtureFit) -> Iterator[Overview]:
        caption = (
            "A Student-t, fitted to each coefficient with its eight neighbours and its parent. Look for its curves to "
            "follow the images' sharp peak, where a Gaussian cannot, and to widen as the bow-tie does."
        )
        if not len(fit.beta):
            yield Overview("bands", "The scale mixture", caption, lambda: [self.band_tiles(fit)])
            return
        if fit.beta.min() < FINITE_BETA:
            caption += f" {LIMIT}"

        def every() -> list[Plot]:
            return [_band_plots(fit, band)[1] for band in range(len(fit.beta))]

        def first(band: int) -> list[Pane]:
            return [self.band_tiles(fit), *_band_plots(fit, band)]

        yield Overview("bands", "The scale mixture", caption, first, 3, follows=True)
        yield Overview("bowties", "Bow-ties", "Each band given its parent, under the fitted spread.", every, PER_SCALE)
        yield Overview.of_history(fit.history, "bits saved on a coefficient", "EM, from a Gaussian.")

    def unit_panes(self, fit: ScaleMixtureFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        tiles = figures.weight_tiles("Its filter", fit.basis[unit, None])
        if not len(fit.beta):
            return "This band is not fitted yet.", (tiles,)
        caption = (
            f"β = {fit.beta[unit]:.2f}: the lower, the heavier the tails. Look for the local scale to be large at "
            "edges and small in sky, and for the response, once divided by it, to look like even noise."
        )
        return caption, (tiles, *_band_plots(fit, unit))

    def response_panes(self, fit: ScaleMixtureFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        if not len(fit.beta):
            return super().response_panes(fit, unit, gray, job)
        band, parent = job.call(lambda: list(pyramid.bands(gray, [unit, unit + PER_SCALE])))
        rows, columns = np.indices(gray.shape).reshape(2, -1)

        def local(block: slice) -> np.ndarray:
            return _student(fit, unit).scales(_neighbourhoods(unit, band, parent, rows[block], columns[block]))

        scales = np.concatenate(list(job.map(local, blocks(gray.size, 50_000)))).reshape(gray.shape)
        octaves = np.log2(scales)
        key = ColourScale("log₂ σ", float(octaves.min()), float(octaves.max()), "magma")
        deviations = scales * np.sqrt(fit.scatter[unit, CENTRE, CENTRE])
        return (
            figures.response_picture(self.response_title, band),
            Picture("The local scale", octaves, key),
            figures.response_picture("The response over the scale", band / deviations, "standard deviations"),
        )

    def pair_sheet(self, fit: ScaleMixtureFit, request: GrayRequest) -> Sheet:
        if request.unit == request.second_unit:
            return super().pair_sheet(fit, request)
        units = [request.unit, request.second_unit]
        responses = self.probe(fit, request.images, request.job)[1][:, units]
        names, pair = list(map(pyramid.band_name, units)), responses[:, ::-1]
        best, finite = request.job.map(partial(pair_student, pair), (student.BETA_RANGE[0], FINITE_BETA))
        fits = best, finite, student.covariance(pair)
        note = f"The curves are Student-t fits to this pair. {LIMIT if best.beta < FINITE_BETA else ''}"
        slope = dependence.typical_slope(*pair.T)
        return figures.pair_sheet(names, responses, note, densities(*fits), spreads(*fits, slope))


def _neighbourhoods(
    band: int, own: np.ndarray, parent: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """(n, 10), with the neighbours as far apart as a subsampled pyramid would have them."""
    steps = np.array([-1, 0, 1]) << band // PER_SCALE
    down = (rows[:, None, None] + steps[:, None]).clip(0, len(own) - 1)
    across = (columns[:, None, None] + steps).clip(0, own.shape[1] - 1)
    return np.column_stack([own[down, across].reshape(-1, 9), parent[rows, columns]])


def _observe(scales: int, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n, bands, 10) at the centre of each window."""
    half = pyramid.window_side(scales) // 2
    seen = np.empty((len(rows), scales * PER_SCALE, PARENT + 1), np.float32)
    for orientation in range(PER_SCALE):  # a child and its parent at a time, since a page's bands are large
        chain = range(orientation, (scales + 1) * PER_SCALE, PER_SCALE)
        for band, pair in zip(chain, pairwise(pyramid.bands(gray, chain)), strict=False):
            seen[:, band] = _neighbourhoods(band, *pair, rows + half, columns + half)
    return seen


def _with_pairs(fit: ScaleMixtureFit, sample: SampledWindows, job: Job) -> ScaleMixtureFit:
    pairs = np.concatenate([part[..., [CENTRE, PARENT]] for part in (sample.learning, sample.held_out)]).swapaxes(0, 1)
    finite = list(job.map(lambda pair: pair_student(pair, FINITE_BETA), pairs))
    return replace(
        fit,
        finite_beta=np.array([each.beta for each in finite]),
        finite_scatter=np.array([each.scatter for each in finite]),
        covariance=np.array(list(job.map(student.covariance, pairs))),
        slopes=np.array(list(job.map(lambda pair: dependence.typical_slope(*pair.T), pairs))),
        marginals=np.array(list(job.map(dependence.marginal, pairs[..., 0]))),
        bowties=np.array(list(job.map(lambda pair: dependence.bowtie(*pair.T), pairs))),
    )


def _fit_bands(fit: ScaleMixtureFit, sample: SampledWindows, steps: int, job: Job) -> ScaleMixtureFit:
    """`fit` with a Student-t for each band. The bands take their steps together, so that all can be watched."""
    bands = list(sample.learning.swapaxes(0, 1))
    gaussian = np.mean(list(job.map(lambda v: student.gaussian_log_density(student.covariance(v), v).mean(), bands)))
    runs = [student.fit_student(values, steps) for values in bands]

    def together() -> Iterator[tuple[list[StudentT], float]]:
        states: list[Any] = [None] * len(runs)
        while any(following := list(job.map(lambda run: next(run, None), runs))):
            states = [new or old for new, old in zip(following, states, strict=True)]
            yield [each for each, _ in states], _bits(np.mean([likelihood for _, likelihood in states]) - gaussian)

    def as_fit(students: list[StudentT]) -> ScaleMixtureFit:
        return replace(fit, beta=np.array([t.beta for t in students]), scatter=np.array([t.scatter for t in students]))

    return run_solver("EM", together(), as_fit, job)[1]


def _bits(nats: float) -> float:
    """For one coefficient, from nats for a neighbourhood."""
    return float(nats / (PARENT + 1) / np.log(2))


def _student(fit: ScaleMixtureFit, band: int) -> StudentT:
    return StudentT(float(fit.beta[band]), fit.scatter[band])


def _measures(fit: ScaleMixtureFit, sample: SampledWindows, job: Job) -> dict[str, float]:
    gains, kurtoses = [], []
    for band, values in enumerate(sample.held_out.swapaxes(0, 1)):
        job.report("Measuring on held-out patches", band, sample.held_out.shape[1])
        fitted, moment = _student(fit, band), student.covariance(sample.learning[:, band])
        gains.append(_bits(np.mean(fitted.log_density(values) - student.gaussian_log_density(moment, values))))
        scales = fitted.scales(values)
        divisors = np.column_stack([np.ones_like(scales), scales, np.roll(scales, 1)])
        kurtoses.append(dependence.excess_kurtosis(values[:, CENTRE, None] / divisors))
    before, after, shuffled = np.median(kurtoses, axis=0).tolist()
    return {
        "gain_bits": float(np.mean(gains)),
        "beta": float(np.median(fit.beta)),
        "kurtosis": before,
        "kurtosis_normalized": after,
        "kurtosis_removed": 1 - abs(after) / before if before > abs(after) else 0.0,
        "kurtosis_shuffled": shuffled,
    }


def _band_plots(fit: ScaleMixtureFit, band: int) -> tuple[Plot, Plot]:
    name, moment = pyramid.band_name(band), fit.covariance[band]
    best = _student(fit, band).part([CENTRE, PARENT])
    finite = StudentT(float(fit.finite_beta[band]), fit.finite_scatter[band])
    seen = figures.density_series("the images", fit.marginals[band])
    widths = spreads(best, finite, moment, *fit.slopes[band : band + 1])
    marginal = figures.marginal_plot(name, seen, *densities(best, finite, moment))
    return marginal, figures.bowtie_plot(name, fit.bowties[band], "parent", "child", widths)


def pair_student(pair: np.ndarray, min_beta: float = student.BETA_RANGE[0]) -> StudentT:
    """The most likely Student-t with at least this β, for `pair` (n, 2)."""
    *_, (fitted, _) = student.fit_student(pair[:MAX_PAIR_WINDOWS], 50, min_beta)
    return fitted


def densities(best: StudentT, finite: StudentT, moment: np.ndarray) -> tuple[Series, ...]:
    """The child's marginal density under the best fit, and under the finite one if that differs."""
    values, deviation = dependence.centres(dependence.MARGINAL_EDGES), np.sqrt(moment[0, 0])

    def curve(pair: StudentT, colour: int) -> Series:
        density = deviation * np.exp(pair.part([0]).log_density(deviation * values[:, None]))
        return Series(f"Student-t, β = {pair.beta:.2g}", values[density > 1e-6], density[density > 1e-6], colour=colour)

    return (curve(best, BEST_COLOUR), curve(finite, FINITE_COLOUR))[: 1 + (best.beta < FINITE_BETA)]


def spreads(best: StudentT, finite: StudentT, moment: np.ndarray, slope: float | None = None) -> tuple[Series, ...]:
    """Given the parent: the child's quartiles under the best fit, and its standard deviation under the finite one.

    `slope` is what the bow-tie had taken out, if not that of least squares.
    """
    from scipy.special import stdtrit

    given = np.linspace(dependence.BOWTIE_EDGES[0], dependence.BOWTIE_EDGES[-1], 121)
    parent = given * np.sqrt(moment[1, 1])

    def curves(label: str, pair: StudentT, widths: np.ndarray, colour: int) -> tuple[Series, Series]:
        middle = parent * (_slope(pair.scatter) - (_slope(moment) if slope is None else slope))
        low, high = ((middle + sign * widths * _rest(pair.scatter)) / _rest(moment) for sign in (-1, 1))
        label = f"{label}, β = {pair.beta:.2g}"
        return Series(label, given, high, colour=colour), Series("", given, low, colour=colour)

    # Given one coordinate, the other is a Student-t with one more degree of freedom.
    quartile = stdtrit(best.beta + 1, 0.75) * np.sqrt((best.beta + parent**2 / best.scatter[1, 1]) / (best.beta + 1))
    deviation = np.sqrt(student.conditional_variance(finite.beta, parent / np.sqrt(finite.scatter[1, 1])))
    return (
        *curves("± √var(v₂ | v₁)", finite, deviation, FINITE_COLOUR),
        *curves("quartiles", best, quartile, BEST_COLOUR),
    )


def _slope(matrix: np.ndarray) -> float:
    return float(matrix[0, 1] / matrix[1, 1])


def _rest(matrix: np.ndarray) -> float:
    """The child's spread once the parent is regressed out."""
    return float(np.sqrt(np.linalg.det(matrix) / matrix[1, 1]))
