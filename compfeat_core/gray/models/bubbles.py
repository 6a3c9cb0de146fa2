"""Bubbles (Hyvärinen, Hurri and Väyrynen 2003): a topographic map whose energies are pooled over time as well."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.figures.sheets import PALETTE, Animation, ColourScale, Outline, Pane, Picture, Plot, Series, Sheet
from compfeat_core.gray import figures
from compfeat_core.gray.inputs import films
from compfeat_core.gray.inputs.images import HELD_OUT, GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.models.ica import RotationLearner
from compfeat_core.gray.models.pools import TopographicFit, TopographyPresenter, torus_shape
from compfeat_core.gray.presenter import GrayRequest, Overview, TrialFigure
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.contrasts import TemporalEnergy, TorusEnergy
from compfeat_core.gray.stage import Effect, GrayStage, pending_array
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

CLEAR_GAIN, MAX_STEPS, WINDOWS_TRIED, SWEEP_FRAMES = 0.03, 30, 200, 32


class BubbleSettings(WhitenedSettings):
    bubble_frames: int = setting(5, "Frames pooled", "How many frames in a row share their energy.", low=2, high=15)


class SweepFocus(Focus):
    sweep_angle: int = setting(90, "Angle", "Of the bar, in degrees from level.", high=180, slider=True)


class BubbleFit(TopographicFit):
    clip: np.ndarray = pending_array()
    """(frames, 3 × side, 3 × side) a held-out stretch of the film, around one window."""
    lasting: np.ndarray = pending_array()
    """(2, lags) the correlation of magnitudes 0, 1, … frames apart: of neighbours, and of other pairs."""

    def activity(self, patches: np.ndarray) -> np.ndarray:
        """(n, rows, columns) the root of each pool's mean energy, for patches (n, side, side)."""
        energies = np.square(self.respond(patches.reshape(len(patches), -1)))
        return np.sqrt(energies[:, self.pools].mean(axis=2)).reshape(-1, *self.grid)


class BubblesStage(GrayStage[BubbleSettings, BubbleFit]):
    name, title = "gray-bubbles", "Bubbles"
    sample = films.SAMPLE
    effect = Effect("neighbours stay active together from frame to frame", "gain", CLEAR_GAIN)
    measure_labels: ClassVar = {
        "later_within": "Correlation of a unit's magnitude with a neighbour's, a frame later",
        "later_between": "Correlation with that of any other unit, a frame later",
        "gain": "How much more neighbours correlate than other units, a frame later",
        "gain_shuffled": "The difference, when the frames are shuffled",
        "gain_still": "The difference, for a map that pools within one frame",
        "objective": "Mean root of energy, pooled over neighbours and frames",
        "objective_still": "Root of pooled energy, for the map that pools within one frame",
    }

    def learn(self, images: GrayImages, settings: BubbleSettings, job: Job) -> BubbleFit:
        if not images.corpus.sequences():
            raise films.no_film(self.title, self.sample)
        side, frames, rng = settings.gray_patch_size, settings.bubble_frames, np.random.default_rng(settings.seed)
        torus, count = TorusEnergy(*torus_shape(settings.dimensions)), settings.gray_patches
        seen, unseen = films.split_stretches(images, side, frames, settings.gray_images, rng)
        learning = films.draw_tracks(images, seen, side, frames, count // frames, rng)
        held_out = films.draw_tracks(images, unseen, side, frames, count // HELD_OUT // 2, rng)
        shuffled = _at_another_time(held_out[:, 0], np.concatenate(seen + unseen), images, rng)
        *tracks, elsewhen = films.read_tracks(images, side, [learning, held_out, shuffled], job)
        data, lasting = whiten(films.check_tracks(*tracks), torus.terms, job), TemporalEnergy(torus, frames)
        result = partial(BubbleFit, self.model, pools=torus.pools, grid=np.array(torus.shape))
        learner = RotationLearner(data, result, settings.seed, job)
        still, ica = learner.learn_pooled(torus, steps := min(settings.gray_steps, MAX_STEPS))
        rotation = learner.learn("Pooling over time", still, lasting, steps)

        def tracked(rows: np.ndarray) -> np.ndarray:
            return learner.held_out(rows).reshape(-1, frames, torus.terms)

        def gain(first: np.ndarray, second: np.ndarray) -> float:
            return float(np.subtract(*magnitude_correlations(first, second, torus)))

        own = tracked(rotation)
        curves = [magnitude_correlations(own[:, : frames - lag], own[:, lag:], torus) for lag in range(frames)]
        measures = {"later_within": curves[1][0], "later_between": curves[1][1]}
        for suffix, responses in ("", own), ("_ica", tracked(ica)), ("_still", tracked(still)):
            measures[f"gain{suffix}"] = gain(responses[:, :-1], responses[:, 1:])
        measures["gain_shuffled"] = gain(own[:, 0], learner.fit.respond(elsewhen))
        measures |= learner.objectives(lasting, "objective", rotation, still=still)
        clip = job.call(lambda: _most_active_clip(images, max(unseen, key=len), learner.fit, rng))
        return replace(learner.fit, clip=clip, lasting=np.transpose(curves)).finish(measures)


class BubblesPresenter(TopographyPresenter[BubbleFit]):
    stage = BubblesStage()
    help = "Activity is sparse, clustered on the map, and lasting: it comes in bubbles of space and time."
    limitation = "All these work from the bottom up. In the next, a higher level tells a lower one what to expect."
    apart = "It models a film. On one frame it is the topographic map."
    method = (
        "A topographic map was learned from windows of {gray_patch_size}×{gray_patch_size} pixels, with energies "
        "pooled over neighbouring units and {bubble_frames} frames [@hyvarinen2003]."
    )
    trial = TrialFigure("Sweep a bar", SweepFocus)

    def overviews(self, fit: BubbleFit) -> Iterator[Overview]:
        def playing() -> Animation:
            middle = slice(fit.side, 2 * fit.side)
            corners = fit.side * np.array([(1, 1), (2, 1), (2, 2), (1, 2)])
            window = Outline(PALETTE[1], np.stack([corners, np.roll(corners, 1, axis=0)], axis=1))
            shown = [Picture("The film", frame, outlines=(window,)) for frame in figures.stretch_contrast(fit.clip)]
            return _beside_the_map(fit, shown, fit.clip[:, middle, middle])

        def lasting() -> list[Plot]:
            lags, (near, far) = np.arange(fit.lasting.shape[1]), fit.lasting
            series = Series("neighbours", lags, near), Series("other pairs", lags, far, "dashed", None)
            return [Plot("", "frames apart", "correlation of magnitudes", series)]

        caption = (
            "The map's activity as a held-out stretch of film passes the window. Look for bright patches that last: "
            "they are streaks in the last picture, which sets each frame's map in one column."
        )
        basis, *others = super().overviews(fit)
        yield basis
        if fit.finished:
            still = len(fit.clip) // 2
            yield Overview("activity", "Bubbles", caption, lambda: playing().panes(still), 3, animation=playing)
            yield Overview("lasting", "How long they last", _verdict(fit), lasting)
        yield from others

    def trial_sheet(self, fit: BubbleFit, request: GrayRequest) -> Sheet:
        along, across = tuning.rotated_offsets(fit.side, request.settings.sweep_angle)
        shifts = np.linspace(-0.5, 0.5, SWEEP_FRAMES) * fit.side
        bars = np.array([tuning.bars(along, across - shift, 2 * fit.side) for shift in shifts])
        moving = _beside_the_map(fit, [Picture("The bar", bar) for bar in bars], bars)
        caption = (
            "A bar crosses the window. Each filter sees it for a moment, and its pool for longer, so a patch of the "
            "map glows and glides. Turn the bar, and other patches glow."
        )
        return Sheet("A bar on the map", caption, moving.panes(SWEEP_FRAMES // 2), 3, animation=moving)


def magnitude_correlations(first: np.ndarray, second: np.ndarray, torus: TorusEnergy) -> tuple[float, float]:
    """Between responses (..., units) at two moments: the mean for neighbours, and for other pairs."""
    before, after = (dependence.standardize(np.abs(each).reshape(-1, torus.terms)) for each in (first, second))
    matrix = before.T @ after / len(before)
    return dependence.mean_over_pairs(matrix, torus.together), dependence.mean_over_pairs(matrix, ~torus.together)


def _at_another_time(sites: np.ndarray, frames: np.ndarray, images: GrayImages, rng: np.random.Generator) -> np.ndarray:
    """Sites (n, 3), each in a random one of `frames` that is of its own frame's size."""
    moved, sizes = sites.copy(), np.unique(images.shapes, axis=0, return_inverse=True)[1].ravel()
    for size in np.unique(sizes[sites[:, 0]]):
        alike = sizes[sites[:, 0]] == size
        moved[alike, 0] = rng.choice(frames[sizes[frames] == size], alike.sum())
    return moved


def _most_active_clip(images: GrayImages, run: np.ndarray, fit: BubbleFit, rng: np.random.Generator) -> np.ndarray:
    """Around the one of some random windows whose map is the most active."""
    side, sites = fit.side, films.draw_tracks(images, [run], fit.side, len(run), WINDOWS_TRIED, rng)
    (patches,) = films.read_tracks(images, side, [sites], Job())
    _, top, left = sites[np.argmax([fit.activity(track).mean() for track in patches]), 0]
    padded = (np.pad(images.gray(int(frame)), side, "edge") for frame in run)
    return np.array([gray[top : top + 3 * side, left : left + 3 * side].copy() for gray in padded], np.float32)


def _beside_the_map(fit: BubbleFit, shown: list[Picture], patches: np.ndarray) -> Animation:
    activity = fit.activity(patches)
    scale = ColourScale("root of pooled energy", 0, float(activity.max()) or 1.0, "magma")
    extent = 0.5, len(shown) + 0.5, 0.5, activity[0].size + 0.5
    columns = activity.reshape(len(shown), -1).T
    whole = Plot("The map through time", "frame", "unit", scale=scale, backdrop=columns, extent=extent)

    def panes(frame: int) -> tuple[Pane, ...]:
        return shown[frame], Picture("The map", activity[frame], scale), whole

    return Animation(len(shown), panes, 8)


def _verdict(fit: BubbleFit) -> str:
    gain, shuffled, still = (fit.measures[f"gain{suffix}"] for suffix in ("", "_shuffled", "_still"))
    verdict = "So bubbles last." if gain >= max(CLEAR_GAIN, 2 * shuffled) else "So there are no clear bubbles here."
    return (
        f"A frame later, neighbours' magnitudes correlate {gain:z.3f} more than other pairs' do, and {shuffled:z.3f} "
        f"more when the frames are shuffled. {verdict} A map that was pooled within single frames gives {still:z.3f}."
    )
