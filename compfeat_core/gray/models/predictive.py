"""Predictive coding (Rao and Ballard 1999): a second level predicts three modules, and they pass on only its errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.figures.sheets import Pane, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages, cut_patches
from compfeat_core.gray.inputs.whitening import second_moment
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.presenter import GrayRequest, Overview, PatchUnitPresenter, TrialFigure
from compfeat_core.gray.settings import StepSettings, WindowSettings
from compfeat_core.gray.solvers.prediction import PredictiveNetwork, learn_network, random_network
from compfeat_core.gray.stage import Effect, GrayStage, PatchFit, pending_array, run_solver, with_controls
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

MODULES, MARGIN, CUTOFF = 3, 4, 0.4
"""The whitening filter reaches MARGIN pixels, and rolls off at CUTOFF cycles a pixel."""
INPUT_POWER = 100
"""The mean square to which inputs are scaled, against a noise variance of 1."""
LONGEST, SHOWN_PATTERNS, ZOOM = 40, 24, 5
CURVES = "with feedback", "without feedback", "untrained", "trained on white noise"


@dataclass(frozen=True)
class ModuleLayout:
    """Three overlapping modules in a row, whose inputs are cut from a whitened image."""

    height: int
    """The side of one module."""

    @property
    def shift(self) -> int:
        """From one module to the next: 5 for 16, as in the paper."""
        return round(self.height * 5 / 16)

    @property
    def width(self) -> int:
        return self.height + (MODULES - 1) * self.shift

    @property
    def side(self) -> int:
        """Of the square window whose middle they see."""
        return self.width + 2 * MARGIN

    @property
    def pixels(self) -> np.ndarray:
        """(modules × height²) for each input, its place in the flat field (height, width)."""
        field = np.arange(self.height * self.width).reshape(self.height, self.width)
        return np.concatenate([field[:, k * self.shift :][:, : self.height].ravel() for k in range(MODULES)])

    def field(self, windows: np.ndarray) -> np.ndarray:
        """(n, height × width) whitened, for windows (n, side²) or (n, side, side)."""
        return windows.reshape(len(windows), -1).astype(np.float32) @ self._whitening

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.field(cut_patches(self.side, gray, rows, columns))

    def join(self, inputs: np.ndarray) -> np.ndarray:
        """(n, height, width) fields from inputs (n, modules × height²): the mean, where modules overlap."""
        placing = np.eye(self.height * self.width)[self.pixels]
        return (inputs @ placing / placing.sum(axis=0)).reshape(-1, self.height, self.width)

    @property
    @cache  # noqa: B019 (equal layouts share it, and there are few)
    def _whitening(self) -> np.ndarray:
        """(side², height × width) Olshausen and Field's filter, f·exp(−(f/f₀)⁴), at each pixel of the field."""
        reach, frequencies = 2 * MARGIN + 1, np.hypot(np.fft.fftfreq(64)[:, None], np.fft.fftfreq(64))
        kernel = np.fft.ifft2(frequencies * np.exp(-((frequencies / CUTOFF) ** 4))).real
        kernel = np.roll(kernel, MARGIN, (0, 1))[:reach, :reach].ravel()
        under = sliding_window_view(np.arange(self.side**2).reshape(self.side, -1), (reach, reach))
        under = under[self.shift : self.shift + self.height].reshape(-1, reach**2)
        matrix = np.zeros((len(under), self.side**2), np.float32)
        np.put_along_axis(matrix, under, kernel - kernel.mean(), axis=1)
        return matrix.T


class PredictiveSettings(StepSettings, WindowSettings):
    module_side: int = setting(
        16, "Module side", "In pixels. A module has a unit for each 8 of its pixels.", low=6, high=20, advanced=True
    )


class BarFocus(Focus):
    bar_length: int = setting(16, "Length", "Of the bar, in pixels.", low=1, high=LONGEST, slider=True)


class PredictiveFit(PatchFit):
    """The units are those of the middle module, and the basis is its part of `lower`."""

    lower: np.ndarray
    """(modules, units, inputs) U."""
    upper: np.ndarray
    """(higher units, modules × units) V."""
    gain: float
    """What whitened pixels are multiplied by."""
    curves: np.ndarray = pending_array()
    """(4, lengths) the size of the middle module's error for bars of 1, 2, … pixels, in the order of CURVES."""

    @property
    def modules(self) -> ModuleLayout:
        return ModuleLayout(self.basis.shape[-1])

    @property
    def side(self) -> int:
        return self.modules.side

    @property
    def network(self) -> PredictiveNetwork:
        return PredictiveNetwork(self.lower, self.upper)

    def errors(self, fields: np.ndarray, *, feedback: bool = True) -> np.ndarray:
        """(n, units) the middle module's responses less their prediction, for whitened fields (n, pixels)."""
        units = len(self.basis)
        middle = self.network.steady_state(feedback=feedback)[1][:, units:-units]
        return self.gain * fields[:, self.modules.pixels] @ middle

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.errors(self.modules.observe(gray, rows, columns))


class PredictiveStage(GrayStage[PredictiveSettings, PredictiveFit]):
    name, title = "gray-predictive", "Predictive coding"
    effect = Effect("a long bar is predicted better than a short one", "suppression", 0.2, plotted=("curves",))
    control_limits: ClassVar = {"gray_patches": 20_000}
    measure_labels: ClassVar = {
        "suppression": "Share by which the middle module's error for the longest bar is under its peak",
        "suppression_without_feedback": "Suppression, without feedback",
        "suppression_untrained": "Suppression, untrained",
        "end_stopped": "Error units whose answer to the longest bar is under half of their best",
        "end_stopped_without_feedback": "End-stopped units, without feedback",
        "end_stopped_untrained": "End-stopped units, untrained",
        "unexplained": "A patch's energy once the network has settled, as a share of that before",
        "unexplained_untrained": "Share of the energy that is left, untrained",
    }

    def learn(self, images: GrayImages, settings: PredictiveSettings, job: Job) -> PredictiveFit:
        modules, side = ModuleLayout(settings.module_side), settings.module_side
        sample = images.sample(modules.side, settings, job, modules.observe)
        inputs = np.ix_(modules.pixels, modules.pixels)
        learning, held_out = (second_moment(part, job)[inputs] for part in (sample.learning, sample.held_out))
        gain = float(np.sqrt(INPUT_POWER / learning.diagonal().mean()))

        def as_fit(network: PredictiveNetwork) -> PredictiveFit:
            basis = network.lower[MODULES // 2].reshape(-1, side, side)
            return PredictiveFit(self.model, basis=basis, lower=network.lower, upper=network.upper, gain=gain)

        start = random_network(MODULES, side**2 // 8, side**2, np.random.default_rng(settings.seed))
        steps = learn_network(start, gain**2 * learning, settings.gray_steps)
        fit = run_solver("Learning to predict", steps, lambda network: as_fit(network.on_principal_axes()), job)[1]
        job.report("Measuring on held-out patches")
        errors = [_bar_errors(fit), _bar_errors(fit, feedback=False), _bar_errors(as_fit(start))]
        curves = np.linalg.norm(errors, axis=2)
        measures = with_controls(lambda each: {"unexplained": each.unexplained(held_out)}, fit.network, untrained=start)
        for suffix, curve, sizes in zip(("", "_without_feedback", "_untrained"), curves, np.abs(errors), strict=True):
            measures[f"suppression{suffix}"] = float(1 - (curve[-1] + TINY) / (curve.max() + TINY))
            measures[f"end_stopped{suffix}"] = float(np.sum(sizes[-1] < sizes.max(axis=0) / 2))
        return replace(fit, curves=curves).finish(measures)


class PredictivePresenter(PatchUnitPresenter[PredictiveFit]):
    stage = PredictiveStage()
    unit_noun = "Error unit"
    help = "A higher level learns that edges go on. So a bar that stops short is a surprise, and a long one is not."
    limitation = "It is linear, so it predicts only stripes of one phase. Contours use complex cells instead."
    apart = "It is linear and Gaussian, so it could at best tie with the Gaussian."
    method = (
        "Two levels of predictive coding were learned over three modules of {module_side}×{module_side} pixels "
        "[@rao1999]."
    )
    trial = TrialFigure("Lengthen a bar", BarFocus)
    response_title = "Its error"

    def overviews(self, fit: PredictiveFit) -> Iterator[Overview]:
        def first() -> list[Pane]:
            curves = [_population_plot(fit, len(CURVES))] if fit.finished else []
            return [*curves, figures.unit_tiles("The middle module's units", figures.unit_shades(fit.basis))]

        def second() -> list[Tiles]:
            axes = np.linalg.svd(fit.upper, full_matrices=False)[2][:SHOWN_PATTERNS]
            return [Tiles("", tuple(map(figures.signed_shades, fit.modules.join(axes @ fit.network.block_diagonal))))]

        yield Overview("units", "End-stopping", _verdict(fit), first, 1, flows=True)
        best = "The patterns that the second level predicts best. Look for stripes that run through all three modules."
        yield Overview("predictions", "The second level", best, second, flows=True)
        energy = "The squared errors of both levels, and the cost of responses and weights."
        yield Overview.of_history(fit.history, "energy of a patch", energy)

    def unit_panes(self, fit: PredictiveFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        sizes = np.abs([_bar_errors(fit, feedback=each) for each in (True, False)])
        shares = sizes[..., unit] / (sizes.max(axis=(1, 2))[:, None] + TINY)
        caption = (
            "It signals its response, less what the second level predicts for that. Only units with level stripes "
            "answer the level bar much."
        )
        plot = Plot("A level bar", "length in pixels", "error, over any unit's largest", _series(shares))
        return caption, (figures.weight_tiles("The unit", fit.basis[unit, None]), plot)

    def trial_sheet(self, fit: PredictiveFit, request: GrayRequest) -> Sheet:
        modules, network, bars = fit.modules, fit.network, _bars(fit)
        at = min(request.settings.bar_length, len(bars)) - 1
        inputs = modules.field(bars)[:, modules.pixels]
        seen, missed = (modules.join(inputs @ each @ network.block_diagonal) for each in network.steady_state())
        top = (modules.side - modules.height) // 2
        bar = 0.5 + 0.5 * bars[at, top : top + modules.height, MARGIN:-MARGIN]
        shades = (bar, *(0.5 + 0.5 * each[at] / (np.abs(each).max() + TINY) for each in (seen - missed, missed)))
        tiles = tuple(figures.enlarge(each, ZOOM * modules.height) for each in shades)
        curves = np.linalg.norm([_bar_errors(fit, feedback=each) for each in (True, False)], axis=2)
        plot, share = _population_plot(replace(fit, curves=curves), 2), curves[0, at] / (curves[0].max() + TINY)
        mark = Series("", np.array([at + 1]), np.array([share]), "points")
        panes = (
            Tiles("", tiles, ("the bar", "the prediction", "the error, magnified"), columns=3),
            replace(plot, series=(*plot.series, mark)),
        )
        caption = (
            f"The error is {share:.0%} of its peak. The middle module is {modules.height} pixels wide: beyond that, "
            "only its neighbours see the bar grow, and they tell it through the level above."
        )
        return Sheet("A bar and its prediction", caption, panes, columns=1)


def _bars(fit: PredictiveFit) -> np.ndarray:
    """(lengths, side, side) dark level bars through the middle, from 1 pixel long to the whole window."""
    return -tuning.bars(*tuning.rotated_offsets(fit.side, 0), np.arange(1, fit.side + 1))


def _bar_errors(fit: PredictiveFit, *, feedback: bool = True) -> np.ndarray:
    """(lengths, units)."""
    return fit.errors(fit.modules.field(_bars(fit)), feedback=feedback)


def _series(curves: np.ndarray) -> tuple[Series, ...]:
    lengths = np.arange(1, curves.shape[1] + 1)
    named = zip(CURVES, curves, (0, 1, None, 2), strict=False)
    return tuple(Series(name, lengths, y, "line" if colour == 0 else "dashed", colour) for name, y, colour in named)


def _population_plot(fit: PredictiveFit, count: int) -> Plot:
    shares = fit.curves[:count] / (fit.curves[:count].max(axis=1, keepdims=True) + TINY)
    return Plot("The middle module's error", "length of a level bar, in pixels", "share of its peak", _series(shares))


def _verdict(fit: PredictiveFit) -> str:
    if not fit.finished:
        return "Each module learns to describe its patch, while the second level learns to predict all three."
    own, cut = fit.measures["suppression"], fit.measures["suppression_without_feedback"]
    effect = "That is end-stopping." if own >= max(0.3, 2 * cut) else "On these images there is no clear end-stopping."
    return (
        f"Look for the blue curve to fall once the bar outgrows the module: by {own:.0%}, and by {cut:.0%} without "
        f"feedback. {effect} The paper's units are local. Ours are not: the model fixes only the space they span."
    )
