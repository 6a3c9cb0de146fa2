"""Slow features of a film, or of windows that drift over stills (Berkes and Wiskott 2005)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Animation, Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs import films
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.presenter import GrayRequest, Overview, PatchUnitPresenter, TrialFigure
from compfeat_core.gray.settings import WindowSettings, kept_dimensions
from compfeat_core.gray.solvers import slowness
from compfeat_core.gray.solvers.slowness import QuadraticFunctions
from compfeat_core.gray.stage import Effect, GrayStage, PatchFit, pending_array
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

COMPLEX = 0.3
"""Under this modulation, a unit is said to ignore phase."""
WALK = np.radians([-80, -40, 0, 40, 80])
PHASES = np.arange(0, 361, 15)
ROUNDS = 4
SOFTENING = 0.3
"""Added to a pair's mean square before it is divided out. Undivided, a few strong edges would decide everything."""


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
    slow_patch_size: int = setting(
        16, "Window side", "The side of the window, in pixels.", low=4, high=24, advanced=True
    )
    slow_dimensions: int = setting(
        40, "Components", "The principal components that units are functions of.", low=2, high=70, advanced=True
    )


class DriftFocus(Focus):
    drift_turn: int = setting(0, "Turn", "Degrees away from the unit's best grating.", high=180, slider=True)
    drift_fineness: float = setting(
        1.0, "Fineness", "The grating's frequency, over the unit's best.", low=0.2, high=1.6, slider=True
    )


class SlowFit(PatchFit):
    """Its `basis` holds each unit's best stimulus."""

    axes: np.ndarray
    """(d, side, side) the orthonormal principal components; the units are functions of a patch's coordinates."""
    quadratic: np.ndarray
    """(units, d, d)."""
    linear: np.ndarray
    """(units, d)."""
    length: float
    """The root mean square length of a patch, which every stimulus is given."""
    filmed: bool
    """Whether it learned from a film, and not from windows drifting over stills."""
    changes: np.ndarray = pending_array()
    """(2, units) the held-out mean squared change over the variance: of the units, and of random functions."""
    modulations: np.ndarray = pending_array()
    """(2, units) likewise, (F1 + F2) / F0 to the best grating."""

    @property
    def functions(self) -> QuadraticFunctions:
        return QuadraticFunctions(self.quadratic, self.linear)

    def coordinates(self, patches: np.ndarray) -> np.ndarray:
        """(n, d) for patches (n, side, side) or (n, side²)."""
        return patches.reshape(len(patches), -1) @ self.axes.reshape(len(self.axes), -1).T

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return self.functions(self.coordinates(seen))

    def gratings(self, frequency: np.ndarray | float, orientation: np.ndarray | float) -> np.ndarray:
        """(..., side, side) complex waves, whose real parts are of the usual length."""
        return tuning.gratings(self.side, frequency, orientation) * (self.length * 2**0.5 / self.side)

    def best_gratings(self, functions: QuadraticFunctions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (units,): the frequency and orientation with the greatest F0 + F1 + F2, and (F1 + F2) / F0 there."""
        frequency, orientation = (axis.ravel() for axis in np.meshgrid(tuning.FREQUENCIES, tuning.ORIENTATIONS))
        harmonics = functions.harmonics(self.coordinates(self.gratings(frequency, orientation)))
        best = harmonics.sum(axis=0).argmax(axis=0)
        mean, first, second = harmonics[:, best, np.arange(len(best))]
        return frequency[best], orientation[best], (first + second) / (np.abs(mean) + TINY)


class SlowStage(GrayStage[SlowSettings, SlowFit]):
    name, title = "gray-slow", "Slow features"
    effect = Effect("the units change slowly", "change", -0.15, ("modulation",))
    control_limits: ClassVar = {}  # with fewer patches the control would overfit, and be too easy to beat
    measure_labels: ClassVar = {
        "change": "Median squared change in one step, over the variance (lower is slower)",
        "modulation": "Median swing as the best grating drifts, (F1 + F2) / F0",
    }

    def learn(self, images: GrayImages, settings: SlowSettings, job: Job) -> SlowFit:
        side, units, drift = settings.slow_patch_size, settings.slow_units, settings.slow_drift
        dimensions = kept_dimensions(side, settings.slow_dimensions)
        if units > (terms := slowness.term_count(dimensions)):
            raise CompfeatError(f"{dimensions} components make only {terms} functions, too few for {units} slow units.")
        frames, motion = sum(map(len, images.corpus.sequences())), settings.slow_motion
        if motion == "film" and not frames:
            raise films.no_film("Slow features of real motion", films.SAMPLE)
        if filmed := motion == "film" or (motion == "auto" and 2 * frames > len(images)):
            data = whiten(films.filmed_pairs(images, side, settings, job), dimensions, job)
        else:
            data = whiten(films.drifting_pairs(images, side, drift, settings, job), dimensions, job)
        scales = np.linalg.norm(data.whitening, axis=(1, 2))
        axes, length = data.whitening / scales[:, None, None], float(np.linalg.norm(1 / scales))
        pairs = data.learning.reshape(-1, 2, dimensions)
        softened = pairs / np.sqrt(SOFTENING + np.square(pairs).mean(axis=(1, 2), keepdims=True))
        history = []
        for weights, changes in slowness.slowest_functions(softened, units, job, ROUNDS):
            history.append(changes.mean())
            functions = QuadraticFunctions.of_terms(weights, scales, length)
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

        def measure(functions: QuadraticFunctions) -> tuple[np.ndarray, np.ndarray]:
            answers = functions(data.held_out / scales)  # each pair's, one after the other
            change = np.square(answers[1::2] - answers[::2]).mean(axis=0) / (answers.var(axis=0) + TINY)
            return change, fit.best_gratings(functions)[2]

        job.report("Measuring on held-out patches")
        random = np.random.default_rng(settings.seed).standard_normal((units, terms))
        found = np.array(list(job.map(measure, (fit.functions, QuadraticFunctions.of_terms(random, scales, length)))))
        names = "change", "modulation", "change_random", "modulation_random"
        measures = dict(zip(names, np.median(found, axis=2).ravel().tolist(), strict=True))
        return replace(fit, changes=found[:, 0], modulations=found[:, 1]).finish(measures)


class SlowPresenter(PatchUnitPresenter[SlowFit]):
    stage = SlowStage()
    help = "The functions of a patch that change least as it moves ignore phase, as complex cells do, even in noise."
    limitation = "Slowness ignores sparseness, and so gives no local filters and no map: bubbles ask for both at once."
    apart = "It has no density: its units do not rebuild a patch."
    method = "The {slow_units} slowest quadratic functions of a window were found [@wiskott2002]."
    trial = TrialFigure("Drift a grating", DriftFocus, ("unit",))

    def overviews(self, fit: SlowFit) -> Iterator[Overview]:
        source = "the film's next frame" if fit.filmed else "a window drifting over the stills"
        stimuli = (
            f"What drives each unit most, the slowest first. They learned to change little under {source}. "
            "Look for stripes"
            + (", which nothing asked for." if fit.filmed else ": a drift makes them, even in noise.")
        )
        yield Overview.of_weights("stimuli", "Best stimuli", stimuli, fit.basis)
        yield Overview("slowness", "Slowness and phase", _verdict(fit), lambda: _slowness_plots(fit), 1)

    def unit_panes(self, fit: SlowFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        function, peak = fit.functions.one(unit), fit.coordinates(fit.basis[[unit]])[0]
        (frequency,), (orientation,), (swing,) = fit.best_gratings(function)
        ignored, top = function.invariances(0, peak), float(function(peak[None])[0, 0]) + TINY

        def walk(title: str, toward: np.ndarray) -> Tiles:
            points = np.outer(np.cos(WALK), peak) + np.outer(np.sin(WALK), toward)
            labels = tuple(f"{answer / top:z.0%}" for answer in function(points)[:, 0])
            patches = np.tensordot(points, fit.axes, 1)
            return Tiles(title, tuple(map(figures.signed_shades, patches)), labels, columns=len(WALK))

        means = function.harmonics(fit.coordinates(fit.gratings(frequency, tuning.ORIENTATIONS)))[0, :, 0]
        curve = Plot("Gratings", "orientation (degrees)", "mean response", (Series("", tuning.ORIENTATIONS, means),))
        caption = (
            f"It prefers stripes at {orientation:.0f}° and {frequency:.2f} cycles a pixel, and swings by {swing:.2f} "
            "of its mean as they drift. Each row changes its best stimulus, in the middle, by the same amount: "
            "the numbers say how much of the response is left."
        )
        return caption, (walk("What it ignores", ignored[0]), walk("What it minds", ignored[-1]), curve)

    def trial_sheet(self, fit: SlowFit, request: GrayRequest) -> Sheet:
        unit, tried = request.unit, request.settings
        function = fit.functions.one(unit)
        (frequency,), (orientation,), _ = fit.best_gratings(function)
        turning = np.exp(1j * np.radians(PHASES))[:, None, None]
        best = (fit.gratings(frequency, orientation) * turning).real
        frequency, orientation = frequency * tried.drift_fineness, (orientation + tried.drift_turn) % 180
        shown = (fit.gratings(frequency, orientation) * turning).real
        slow_best, slow = (function(fit.coordinates(each))[:, 0] for each in (best, shown))
        simple_best, simple = (np.tensordot(each, fit.basis[unit], 2) for each in (best, shown))
        slow, simple = slow / (np.abs(slow_best).max() + TINY), simple / (np.abs(simple_best).max() + TINY)
        curves = Series("the slow unit", PHASES, slow), Series("a linear filter", PHASES, simple, "dashed", None)
        extent = 0, 360, min(-1.1, slow.min(), simple.min()), max(1.1, slow.max(), simple.max())

        def panes(frame: int) -> tuple[Pane, ...]:
            now = Series("", PHASES[[frame, frame]], np.array([slow[frame], simple[frame]]), "points", 1)
            return (
                Picture("The grating", 0.5 + 0.5 * shown[frame] / (np.abs(shown).max() + TINY)),
                Plot("The response", "phase (degrees)", "share of the best", (*curves, now), extent=extent),
            )

        caption = (
            f"Stripes at {orientation:.0f}° and {frequency:.2f} cycles a pixel drift past. A linear filter like the "
            "unit's best stimulus swings with them; a complex cell holds steady. Turn them, and see its response go."
        )
        moving = Animation(len(PHASES) - 1, panes)
        return Sheet(f"Unit {unit + 1} and a grating", caption, panes(0), 2, animation=moving)


def _verdict(fit: SlowFit) -> str:
    if not fit.finished:
        return "These are measured once the fit is finished."
    (change, random_change), steady = np.median(fit.changes, axis=1), (fit.modulations < COMPLEX).sum(axis=1)
    own, noise = fit.measures["modulation"], fit.measures.get("modulation_noise", 0)
    verdict = "Like complex cells, most" if 2 * steady[0] > len(fit.basis) else "Complex cells do not appear here: few"
    if 2 * steady[0] > len(fit.basis) and (not fit.filmed or noise < max(2 * own, COMPLEX)):
        verdict = "The window's motion alone, in white noise too, can make most"
    return (
        f"On held-out patches the units change {change / (random_change + TINY):.0%} as much as random ones. "
        f"{verdict} of them ignore a grating's phase: {steady[0]} of {len(fit.basis)} swing by less than {COMPLEX} "
        f"of their mean, and {steady[1]} random ones do. The median is {own:.2f}, against {noise:.2f} in white noise "
        f"and {fit.measures['modulation_random']:.2f} for random ones."
    )


def _slowness_plots(fit: SlowFit) -> tuple[Plot, Plot]:
    units = np.arange(len(fit.basis))

    def points(rows: np.ndarray) -> tuple[Series, ...]:
        if not rows.size:
            return ()
        learned, random = np.maximum(rows, 1e-4)
        own = Series("slow", units + 1, learned, "points", items=units)
        return own, Series("random", units + 1, random, "points", None)

    return (
        Plot("Change in one step", "unit", "squared change ÷ variance", points(fit.changes)),
        Plot("Swing as the best grating drifts", "unit", "(F1 + F2) ÷ F0", points(fit.modulations), log_y=True),
    )
