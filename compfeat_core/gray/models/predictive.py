"""Predictive coding (Rao and Ballard 1999): a second level predicts three modules, and they pass on only its errors."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Plot, Series, Sheet, Tiles
from compfeat_core.gray.figures import pictures, stimuli
from compfeat_core.gray.inputs.complex_cells import turned_offsets
from compfeat_core.gray.inputs.modules import MARGIN, MODULES, Modules
from compfeat_core.gray.inputs.sampling import sample_windows
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.model import Effect, GrayImages, WhiteNoise, follow, later
from compfeat_core.gray.models.patch_model import PatchFit, WindowPresenter
from compfeat_core.gray.presenter import Overview, Trial
from compfeat_core.gray.settings import StepSettings, WindowSettings
from compfeat_core.gray.solvers.prediction import Network, learn_network, random_network
from compfeat_core.gray.stage import GrayStage
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import blocks

INPUT_POWER = 100
"""The mean square to which inputs are scaled, against a noise variance of 1."""
MAX_CONTROL_WINDOWS, LONGEST, SHOWN_PATTERNS, ZOOM = 20_000, 40, 24, 5
CURVES = {
    "": "with feedback",
    "_without_feedback": "without feedback",
    "_untrained": "untrained",
    "_noise": "trained on white noise",
}
"""By the suffix of their measures."""


@dataclass(frozen=True, kw_only=True)
class PredictiveSettings(StepSettings, WindowSettings):
    module_side: int = setting(
        16,
        "Module side",
        "Pixels along a module, which has a unit for each 8 of its pixels.",
        low=6,
        high=20,
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class BarFocus(Focus):
    bar_length: int = setting(16, "Length", "Of the bar, in pixels.", low=1, high=LONGEST, slider=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictiveFit(PatchFit):
    """The units are those of the middle module, and the basis is its part of `lower`."""

    lower: np.ndarray
    """(modules, units, inputs) U."""
    upper: np.ndarray
    """(higher units, modules × units) V."""
    gain: float
    """What whitened pixels are multiplied by."""
    curves: np.ndarray = later()
    """(4, lengths) the size of the middle module's error for bars of 1, 2, … pixels, in the order of CURVES."""

    @property
    def modules(self) -> Modules:
        return Modules(self.basis.shape[-1])

    @property
    def side(self) -> int:
        return self.modules.side

    @property
    def network(self) -> Network:
        return Network(self.lower, self.upper)

    def errors(self, fields: np.ndarray, *, feedback: bool = True) -> np.ndarray:
        """(n, units) the middle module's responses less their prediction, for whitened fields (n, pixels)."""
        units = len(self.basis)
        return self.gain * fields[:, self.modules.pixels] @ self.network.settled(feedback=feedback)[1][:, units:-units]


class PredictiveStage(GrayStage[PredictiveSettings, PredictiveFit]):
    name = "gray-predictive"
    title = "Predictive coding"
    settings, result = PredictiveSettings, PredictiveFit
    effect = Effect("a long bar is predicted better than a short one", "suppression", 0.2)
    measure_labels: ClassVar = {
        "suppression": "Share by which the middle module's error for the longest bar is under its peak",
        "suppression_without_feedback": "Suppression, without feedback",
        "suppression_untrained": "Suppression, untrained",
        "suppression_noise": "Suppression, when trained on white noise",
        "end_stopped": "Error units whose answer to the longest bar is under half of their best",
        "end_stopped_without_feedback": "End-stopped units, without feedback",
        "end_stopped_untrained": "End-stopped units, untrained",
        "unexplained": "A patch's energy once the network has settled, as a share of that before",
        "unexplained_untrained": "Share of the energy that is left, untrained",
    }

    def learn(self, images: GrayImages, settings: PredictiveSettings, job: Job) -> PredictiveFit:
        fit, untrained, held_out = self._trained("Learning to predict", images, settings, job)
        fewer = replace(settings, gray_patches=min(settings.gray_patches, MAX_CONTROL_WINDOWS))
        noise = self._trained(
            "The control: white noise", WhiteNoise(images, settings.seed), fewer, job.with_partials_to()
        )[0]
        job.report("Measuring on held-out patches")
        errors = [_bar_errors(fit), _bar_errors(fit, feedback=False), _bar_errors(untrained), _bar_errors(noise)]
        curves, measures = np.linalg.norm(errors, axis=2), {}
        for suffix, curve, sizes in zip(CURVES, curves, np.abs(errors), strict=True):
            measures[f"suppression{suffix}"] = float(1 - (curve[-1] + TINY) / (curve.max() + TINY))
            measures[f"end_stopped{suffix}"] = float(np.sum(sizes[-1] < sizes.max(axis=0) / 2))
        measures["unexplained"] = fit.network.unexplained(held_out)
        measures["unexplained_untrained"] = untrained.network.unexplained(held_out)
        return replace(fit, curves=curves).finish({name: measures[name] for name in self.measure_labels})

    def _trained(
        self, task: str, images: GrayImages, settings: PredictiveSettings, job: Job
    ) -> tuple[PredictiveFit, PredictiveFit, np.ndarray]:
        """The fit, its random start, and the second moment of the held-out inputs."""
        modules, side = Modules(settings.module_side), settings.module_side
        sample = sample_windows(images, modules.side, modules.observe, settings, job)
        learning, held_out = (_moment(part, modules, job) for part in (sample.learning, sample.held_out))
        gain = float(np.sqrt(INPUT_POWER / learning.diagonal().mean()))

        def as_fit(network: Network) -> PredictiveFit:
            basis = network.lower[MODULES // 2].reshape(-1, side, side)
            return PredictiveFit(self.model, basis=basis, lower=network.lower, upper=network.upper, gain=gain)

        start = random_network(MODULES, side**2 // 8, side**2, np.random.default_rng(settings.seed))
        steps = learn_network(start, gain**2 * learning, settings.gray_steps)
        return follow(task, steps, lambda network: as_fit(network.on_axes()), job)[1], as_fit(start), held_out


PREDICTIVE = PredictiveStage()


class PredictivePresenter(WindowPresenter[PredictiveFit]):
    stage = PREDICTIVE
    help = "A higher level learns that edges go on. So a bar that stops short is a surprise, and a long one is not."
    limitation = (
        "It is linear, so it predicts only stripes of one phase. Contours are learned over complex cells instead."
    )
    apart = "It learns from wider patches, and describes only their strongest components."
    method = (
        "Two levels of predictive coding were learned over three modules of {module_side}×{module_side} pixels "
        "[@rao1999]."
    )
    trial = Trial("Lengthen a bar", BarFocus)
    response_title = "Its error"

    def observe(self, fit: PredictiveFit, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return fit.errors(fit.modules.observe(gray, rows, columns))

    def respond(self, fit: PredictiveFit, seen: np.ndarray) -> np.ndarray:
        return seen

    def units(self, fit: PredictiveFit) -> list[str]:
        return [f"Error unit {unit + 1}" for unit in range(len(fit.basis))]

    def overviews(self, fit: PredictiveFit) -> dict[str, Overview]:
        def first() -> list[Pane]:
            curves = [_population_plot(fit, len(CURVES))] if fit.finished else []
            return [*curves, pictures.unit_tiles("The middle module's units", fit.basis)]

        def second() -> list[Tiles]:
            axes = np.linalg.svd(fit.upper, full_matrices=False)[2][:SHOWN_PATTERNS]
            return [Tiles("", tuple(map(pictures.signed_shades, fit.modules.joined(axes @ fit.network.joined))))]

        patterns = (
            "The patterns that the second level predicts best. Look for stripes that run through all three modules."
        )
        energy = "The squared errors of both levels, and the cost of responses and weights."
        return {
            "units": Overview("End-stopping", _verdict(fit), first, 1, flows=True),
            "predictions": Overview("The second level", patterns, second, flows=True),
            "learning": pictures.history_overview(fit.history, "energy of a patch", energy),
        }

    def unit_panes(self, fit: PredictiveFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        sizes = np.abs([_bar_errors(fit, feedback=each) for each in (True, False)])
        shares = sizes[..., unit] / (sizes.max(axis=(1, 2))[:, None] + TINY)
        caption = (
            "It signals its response, less what the second level predicts for that. Only units with level stripes "
            "answer the level bar much."
        )
        plot = Plot("A level bar", "length in pixels", "error, over any unit's largest", _series(shares))
        return caption, (pictures.weight_tiles("The unit", fit.basis[unit, None]), plot)

    def trial_sheet(
        self, fit: PredictiveFit, tried: BarFocus, unit: int, images: GrayImages, image: int, job: Job
    ) -> Sheet:
        modules, network, bars = fit.modules, fit.network, _bars(fit)
        at = min(tried.bar_length, len(bars)) - 1
        inputs = modules.field(bars)[:, modules.pixels]
        seen, missed = (modules.joined(inputs @ each @ network.joined) for each in network.settled())
        top = (modules.side - modules.height) // 2
        bar = 0.5 + 0.5 * bars[at, top : top + modules.height, MARGIN:-MARGIN]
        shades = (bar, *(0.5 + 0.5 * each[at] / (np.abs(each).max() + TINY) for each in (seen - missed, missed)))
        tiles = tuple(stimuli.enlarged(each, ZOOM * modules.height) for each in shades)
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


def _moment(fields: np.ndarray, modules: Modules, job: Job) -> np.ndarray:
    """(inputs, inputs) the second moment of all the modules' inputs."""
    parts = job.map(lambda block: (fields[block].T @ fields[block]).astype(np.float64), blocks(len(fields), 4096))
    return (sum(parts, np.zeros(1)) / len(fields))[np.ix_(modules.pixels, modules.pixels)]


def _bars(fit: PredictiveFit) -> np.ndarray:
    """(lengths, side, side) dark level bars through the middle, from 1 pixel long to the whole window."""
    middle = (fit.side - 1) / 2
    return -stimuli.bars(*turned_offsets((fit.side, fit.side), (middle, middle), 0), np.arange(1, fit.side + 1))


def _bar_errors(fit: PredictiveFit, *, feedback: bool = True) -> np.ndarray:
    """(lengths, units)."""
    return fit.errors(fit.modules.field(_bars(fit)), feedback=feedback)


def _series(curves: np.ndarray) -> tuple[Series, ...]:
    lengths = np.arange(1, curves.shape[1] + 1)
    named = zip(CURVES.values(), curves, (0, 1, None, 2), strict=False)
    return tuple(
        Series(name, lengths, curve, "dashed" if colour != 0 else "line", colour) for name, curve, colour in named
    )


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
