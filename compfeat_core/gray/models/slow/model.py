"""Slow features of a film, or of windows that drift over stills (Berkes and Wiskott 2005)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Pane, Sheet
from compfeat_core.gray.inputs import films
from compfeat_core.gray.inputs.whitening import kept_dimensions
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.model import Effect, GrayImages, WhiteNoise, beside_random
from compfeat_core.gray.models.patch_model import WindowPresenter
from compfeat_core.gray.models.slow import figures, solver
from compfeat_core.gray.models.slow.fit import SlowFit
from compfeat_core.gray.models.slow.solver import Quadratics
from compfeat_core.gray.presenter import Overview, Trial
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.gray.stage import GrayStage
from compfeat_core.pipeline.options import setting
from compfeat_core.runtime.job import Job

ROUNDS = 4
SOFTENING = 0.3
"""Added to a pair's mean square before it is divided out. Undivided, a few strong edges would decide everything."""
LABELS = {
    "change": "Median squared change in one step, over the variance (lower is slower)",
    "modulation": "Median swing as the best grating drifts, (F1 + F2) / F0",
}


@dataclass(frozen=True, kw_only=True)
class SlowSettings(WindowSettings):
    slow_units: int = setting(40, "Slow units", "How many of the slowest functions to keep.", low=2, high=200)
    slow_motion: str = setting(
        "auto",
        "Motion",
        "Where change comes from: film follows a film's frames, and drift moves a window over each image. "
        "Auto takes film if there is one.",
        choices=("auto", "film", "drift"),
    )
    slow_drift: float = setting(
        3.0,
        "Drift",
        "How many pixels a window typically moves in one step over stills. It turns and zooms a little too.",
        high=8,
        when=lambda settings: settings.slow_motion != "film",
    )
    slow_patch_size: int = setting(16, "Window side", "The side of the window, in pixels.", low=4, high=24)
    slow_dimensions: int = setting(
        40,
        "Components",
        "The units are quadratic functions of this many principal components.",
        low=2,
        high=70,
        advanced=True,
    )


class SlowStage(GrayStage[SlowSettings, SlowFit]):
    name = "gray-slow"
    title = "Slow features"
    settings, result = SlowSettings, SlowFit
    effect = Effect("the units change slowly", "change", -0.15, ("modulation",))
    measure_labels: ClassVar = LABELS | {
        "change_random": "Change, for random quadratic functions",
        "modulation_random": "Swing, for random quadratic functions",
    }

    def learn(self, images: GrayImages, settings: SlowSettings, job: Job) -> SlowFit:
        side, units, drift = settings.slow_patch_size, settings.slow_units, settings.slow_drift
        dimensions = kept_dimensions(side, settings.slow_dimensions)
        if units > (terms := solver.term_count(dimensions)):
            raise CompfeatError(f"{dimensions} components make only {terms} functions, too few for {units} slow units.")
        filmed = _uses_film(images, settings.slow_motion)
        tracks = (
            films.filmed_pairs(images, side, settings, job)
            if filmed
            else films.drifting_pairs(images, side, drift, settings, job)
        )
        data = films.whitened_tracks(tracks, dimensions, job)
        scales = np.linalg.norm(data.whitening, axis=(1, 2))
        axes, length = data.whitening / scales[:, None, None], float(np.linalg.norm(1 / scales))
        pairs = data.learning.reshape(-1, 2, dimensions)
        softened = pairs / np.sqrt(SOFTENING + np.square(pairs).mean(axis=(1, 2), keepdims=True))
        history = []
        for weights, changes in solver.slowest(softened, units, job, ROUNDS):
            history.append(changes.mean())
            functions = Quadratics.of_terms(weights, scales).excitable(length)
            fit = SlowFit(
                self.model,
                basis=np.tensordot(functions.peaks(length)[0], axes, 1).astype(np.float32),
                axes=axes,
                quadratic=functions.quadratic.astype(np.float32),
                linear=functions.linear.astype(np.float32),
                length=length,
                filmed=filmed,
                history=np.array(history),
            )
            job.on_partial(fit)
        random = Quadratics.of_terms(np.random.default_rng(settings.seed).standard_normal((units, terms)), scales)
        return _measured(fit, random.excitable(length), data.held_out / scales, job)

    def on_noise(self, noise: WhiteNoise, settings: SlowSettings, job: Job) -> dict[str, float]:
        """With fewer patches the control would overfit, and be too easy to beat."""
        return self.learn(noise, settings, job).measures


SLOW = SlowStage()


class SlowPresenter(WindowPresenter[SlowFit]):
    stage = SLOW
    help = "The functions of a patch that change least as it moves ignore phase, as complex cells do, even in noise."
    limitation = "Slowness ignores sparseness, and so gives no local filters and no map: bubbles ask for both at once."
    apart = "Its units are quadratic, and do not rebuild a patch."
    method = "The {slow_units} slowest quadratic functions of a window were found [@wiskott2002]."
    trial = Trial("Drift a grating", figures.DriftFocus, ("unit",))

    def units(self, fit: SlowFit) -> list[str]:
        return [f"Unit {unit + 1}" for unit in range(len(fit.basis))]

    def overviews(self, fit: SlowFit) -> dict[str, Overview]:
        return figures.overviews(fit)

    def respond(self, fit: SlowFit, seen: np.ndarray) -> np.ndarray:
        return fit.functions(fit.coordinates(seen))

    def unit_panes(self, fit: SlowFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        return figures.unit_panes(fit, unit)

    def trial_sheet(
        self, fit: SlowFit, tried: figures.DriftFocus, unit: int, images: GrayImages, image: int, job: Job
    ) -> Sheet:
        return figures.drift_sheet(fit, unit, tried)


def _uses_film(images: GrayImages, motion: str) -> bool:
    frames = sum(map(len, images.corpus.sequences()))
    if motion == "film" and not frames:
        raise films.no_film("Slow features of real motion", "sample:video")
    return motion == "film" or (motion == "auto" and 2 * frames > len(images))


def _measured(fit: SlowFit, random: Quadratics, held_out: np.ndarray, job: Job) -> SlowFit:
    """`held_out` (2n, d) are coordinates, each pair's one after the other."""
    job.report("Measuring on held-out patches")

    def measure(functions: Quadratics) -> tuple[np.ndarray, np.ndarray]:
        answers = functions(held_out)
        change = np.square(answers[1::2] - answers[::2]).mean(axis=0) / (answers.var(axis=0) + TINY)
        return change, fit.best_gratings(functions)[2]

    found = np.array(list(job.map(measure, (fit.functions, random))))
    medians = (dict(zip(LABELS, each, strict=True)) for each in np.median(found, axis=2).tolist())
    return replace(fit, changes=found[:, 0], modulations=found[:, 1]).finish(beside_random(*medians))
