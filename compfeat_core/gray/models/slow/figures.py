"""Pictures of slow units: what drives them, what they ignore, and a drifting grating."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.figures.sheets import Animation, Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.models.slow.fit import SlowFit
from compfeat_core.gray.presenter import Overview
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import Focus

COMPLEX = 0.3
"""Under this modulation, a unit is said to ignore phase."""
WALK = np.radians([-80, -40, 0, 40, 80])
PHASES = np.arange(0, 361, 15)


@dataclass(frozen=True, kw_only=True)
class DriftFocus(Focus):
    drift_turn: int = setting(0, "Turn", "Degrees away from the unit's best grating.", high=180, slider=True)
    drift_fineness: float = setting(
        1.0, "Fineness", "The grating's frequency, over the unit's best.", low=0.2, high=1.6, slider=True
    )


def overviews(fit: SlowFit) -> dict[str, Overview]:
    source = "the film's next frame" if fit.filmed else "a window drifting over the stills"
    stimuli = (
        f"What drives each unit most, the slowest first. They learned only to change little under {source}. "
        "Look for stripes" + (", which nothing asked for." if fit.filmed else ": a drift makes them, even in noise.")
    )
    return {
        "stimuli": pictures.unit_overview("Best stimuli", stimuli, fit.basis),
        "slowness": Overview("Slowness and phase", _verdict(fit), lambda: _measured(fit), 1),
    }


def _verdict(fit: SlowFit) -> str:
    if not fit.finished:
        return "These are measured once the fit is finished."
    (change, random_change), steady = np.median(fit.changes, axis=1), (fit.modulations < COMPLEX).sum(axis=1)
    own, noise = fit.measures["modulation"], fit.measures.get("modulation_noise", 0)
    verdict = "Like complex cells, most" if 2 * steady[0] > len(fit.basis) else "Complex cells do not appear here: few"
    if 2 * steady[0] > len(fit.basis) and noise < max(2 * own, COMPLEX):
        verdict = "The window's motion alone, in white noise too, makes most"
    return (
        f"On held-out patches the units change {change / (random_change + TINY):.0%} as much as random ones. "
        f"{verdict} of them ignore a grating's phase: {steady[0]} of {len(fit.basis)} swing by less than {COMPLEX} "
        f"of their mean, and {steady[1]} random ones do. The median is {own:.2f}, and {noise:.2f} in white noise."
    )


def _measured(fit: SlowFit) -> tuple[Plot, Plot]:
    units = np.arange(len(fit.basis))

    def points(rows: np.ndarray) -> tuple[Series, ...]:
        if not rows.size:
            return ()
        learned, random = np.maximum(rows, 1e-4)
        return Series("slow", units + 1, learned, "points", items=units), Series(
            "random", units + 1, random, "points", None
        )

    return (
        Plot("Change in one step", "unit", "squared change ÷ variance", points(fit.changes)),
        Plot("Swing as the best grating drifts", "unit", "(F1 + F2) ÷ F0", points(fit.modulations), log_y=True),
    )


def unit_panes(fit: SlowFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
    function, peak = fit.functions.one(unit), fit.coordinates(fit.basis[[unit]])[0]
    (frequency,), (orientation,), (swing,) = fit.best_gratings(function)
    ignored, top = function.ignored(0, peak), float(function(peak[None])[0, 0]) + TINY

    def walk(title: str, toward: np.ndarray) -> Tiles:
        points = np.outer(np.cos(WALK), peak) + np.outer(np.sin(WALK), toward)
        labels = tuple(f"{answer / top:z.0%}" for answer in function(points)[:, 0])
        return Tiles(title, tuple(map(pictures.signed_shades, fit.patches(points))), labels, columns=len(WALK))

    means = function.harmonics(fit.coordinates(fit.gratings(frequency, tuning.ORIENTATIONS)))[0, :, 0]
    curve = Plot("Gratings", "orientation (degrees)", "mean response", (Series("", tuning.ORIENTATIONS, means),))
    caption = (
        f"It prefers stripes at {orientation:.0f}° and {frequency:.2f} cycles a pixel, and swings by {swing:.2f} of "
        "its mean as they drift. Each row changes its best stimulus, in the middle, by the same amount: "
        "the numbers say how much of the response is left."
    )
    return caption, (walk("What it ignores", ignored[0]), walk("What it minds", ignored[-1]), curve)


def drift_sheet(fit: SlowFit, unit: int, tried: DriftFocus) -> Sheet:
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
        f"Stripes at {orientation:.0f}° and {frequency:.2f} cycles a pixel drift past. A linear filter shaped like the "
        "unit's best stimulus swings with them; a complex cell holds steady. Turn them, and see its response go."
    )
    return Sheet(f"Unit {unit + 1} and a grating", caption, panes(0), 2, animation=Animation(len(PHASES) - 1, panes))
