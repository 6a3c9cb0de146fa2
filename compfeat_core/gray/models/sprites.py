"""Layers that occlude (Williams and Titsias 2004), learned from frames that share a background."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Animation, Pane, Picture, Plot, Point, Series, Sheet
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.films import STRETCH, no_film
from compfeat_core.gray.inputs.images import HELD_OUT, GrayImages, WhiteNoise
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.presenter import GrayPresenter, GrayRequest, Overview, TrialFigure
from compfeat_core.gray.solvers.layers import LayeredScene, Sprite, corners_in, depth_votes, learn_scene, render_frames
from compfeat_core.gray.stage import Effect, GrayFit, GrayStage, pending_array, run_solver
from compfeat_core.pipeline import Seeded, setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

MIN_FRAMES, MIN_SIDE, MAX_LEARNED, MAX_MEASURED, MAX_SHOWN = 10, 12, 48, 60, 24
COMPONENTS = 10
FARTHEST = 100
RIGID = 0.7
"""Sprites that explain less than this share are said not to suit the film."""
SHARED_BACKGROUND = 0.4
"""Stills will do if a typical pixel changes between them by under this share of their contrast."""


class SpriteSettings(Seeded):
    sprites: int = setting(2, "Sprites", "How many layers to find in front of the background.", low=1, high=6)
    sprite_side: int = setting(
        200, "Frame side", "Frames are reduced to at most this many pixels each way.", low=32, high=400, advanced=True
    )


class SpriteFocus(Focus):
    sprite_right: int = setting(
        0, "Right", "How far to move the sprite, in percent of the frame.", low=-FARTHEST, high=FARTHEST, slider=True
    )
    sprite_down: int = setting(0, "Down", "Likewise, downward.", low=-FARTHEST, high=FARTHEST, slider=True)


class SpriteFit(GrayFit):
    reduction: int
    """A pixel here is so many of the loaded frames', each way."""
    background: np.ndarray
    """(height, width)."""
    sprites: tuple[Sprite, ...]
    """The front one first. Once the fit is finished, their corners are for every frame."""
    mean: np.ndarray = pending_array()
    """(height, width) of the linear model."""
    components: np.ndarray = pending_array()
    """(k, height, width) its orthonormal principal components."""
    clip: np.ndarray = pending_array()
    """(n, height, width) uint8: some held-out frames."""
    clip_frames: np.ndarray = pending_array()
    """(n,) which those are."""

    def linear(self, frame: np.ndarray) -> np.ndarray:
        """The nearest that the linear model comes to it."""
        return self.mean + np.tensordot(np.tensordot(self.components, frame - self.mean), self.components, 1)

    def summary(self) -> dict[str, Any]:
        def described(sprite: Sprite) -> dict[str, Any]:
            marks = np.where(sprite.mask, "#", ".").repeat(self.reduction, 0).repeat(self.reduction, 1)
            corners = self.reduction * sprite.corners if self.finished else sprite.corners[:0]
            return {"mask": ["".join(row) for row in marks], "corners": corners.tolist()}

        return super().summary() | {"sprites": [described(sprite) for sprite in self.sprites]}


class SpritesStage(GrayStage[SpriteSettings, SpriteFit]):
    name, title = "gray-sprites", "Sprites"
    sample = "sample:sprites"
    effect = Effect("things move over a background", "explained", 0.1, premise="background")
    control_limits: ClassVar = {"sprite_side": 64}
    measure_labels: ClassVar = {
        "background": "Share of the frames' variance that one still background explains",
        "explained": "Share of the background's squared error that the sprites take away",
        "explained_shuffled": "Share taken away, with the sprites where other frames have them",
        "explained_linear": f"Share taken away by {COMPONENTS} principal components of the frames",
        "overlaps": "Pixels where two sprites overlap, and only one of them matches",
        "in_order": "Of those, how many match the one that is put in front",
    }

    def learn(self, images: GrayImages, settings: SpriteSettings, job: Job) -> SpriteFit:
        reduction = self._reduction(images, settings)
        read, numbers = partial(reduced_frame, images, reduction=reduction), np.arange(len(images))
        held = numbers // min(STRETCH, len(images) // (2 * HELD_OUT)) % HELD_OUT == HELD_OUT // 2
        learned, measured = _evenly_spaced(numbers[~held], MAX_LEARNED), _evenly_spaced(numbers[held], MAX_MEASURED)
        frames = np.array([read(frame) for frame in job.track("Reading the frames", learned)])
        self._check(images, frames)

        def as_fit(scene: LayeredScene) -> SpriteFit:
            return SpriteFit(self.model, reduction=reduction, background=scene.background, sprites=scene.sprites)

        steps = learn_scene(frames, settings.sprites, np.random.default_rng(settings.seed), job)
        scene, fit = run_solver("Finding layers", steps, as_fit, job)
        if not scene.sprites:
            raise CompfeatError("No sprite was found: nothing keeps its shape while it moves over the background.")
        found = job.map(partial(corners_in, scene), map(read, numbers))
        corners = list(job.track("Following the sprites", found, len(numbers)))
        paths = zip(scene.sprites, np.swapaxes(corners, 0, 1), strict=True)
        fit = replace(fit, sprites=tuple(replace(sprite, corners=path) for sprite, path in paths))
        held_out = np.array([read(frame) for frame in job.track("Measuring on held-out frames", measured)])
        return job.call(lambda: _with_measures(fit, frames, held_out, measured))

    def learn_noise(self, noise: WhiteNoise, settings: SpriteSettings, job: Job) -> GrayFit:
        try:
            return self.learn(noise, settings, job)
        except CompfeatError:  # it found no background or no sprite
            return GrayFit(self.model, measures={"explained": 0.0})

    def _reduction(self, images: GrayImages, settings: SpriteSettings) -> int:
        if len(images) < MIN_FRAMES or np.ptp(images.shapes, axis=0).any():
            if not images.corpus.sequences():
                raise no_film(self.title, self.sample)
            raise CompfeatError(f"Sprites need at least {MIN_FRAMES} frames, all of one size.")
        reduction = math.ceil(images.shapes[0].max() / settings.sprite_side)
        if images.shapes[0].min() // reduction < MIN_SIDE:
            raise CompfeatError(f"The frames are too small for sprites: each side needs {MIN_SIDE} pixels.")
        return reduction

    def _check(self, images: GrayImages, frames: np.ndarray) -> None:
        changes = np.abs(frames - np.median(frames, axis=0))
        if not changes.any():
            raise CompfeatError("Nothing moves in the film: its frames are blank, or all the same.")
        contrast = np.abs(frames - np.median(frames)).mean()
        if not images.corpus.sequences() and np.median(changes) > SHARED_BACKGROUND * contrast:
            raise no_film(self.title, self.sample)


class SpritesPresenter(GrayPresenter[SpriteFit]):
    stage = SpritesStage()
    help = "A thing in front hides what is behind it. No sum can do that, but layers with masks can."
    limitation = "Its layers are rigid, and each is one whole. Things are made of parts: compositions look for those."
    apart = "It models whole frames of a film."
    method = (
        "A background and up to {sprites} masked sprites were learned from the frames, one at a time, by robust EM "
        "over all shifts [@williams2004]."
    )
    pairs = False
    trial = TrialFigure("Drag a sprite", SpriteFocus, ("unit", "image"))

    def units(self, fit: SpriteFit) -> list[str]:
        return [f"Sprite {place + 1}" for place in range(len(fit.sprites))]

    def overviews(self, fit: SpriteFit) -> Iterator[Overview]:
        def layers() -> list[Pane]:
            shown, names = (sprite.picture for sprite in fit.sprites), self.units(fit)
            tiles = figures.unit_tiles("From the front to the back", shown, names, max(len(names), 2))
            return [tiles, Picture("The background", fit.background)]

        def frame(at: int) -> tuple[Pane, ...]:
            seen = fit.clip[at] / 255
            return (
                Picture("A held-out frame", seen),
                Picture("From the layers", render_frames(fit.background, fit.sprites, fit.clip_frames[[at]])[0]),
                Picture("From a linear model", fit.linear(seen).clip(0, 1)),
            )

        def path(axis: int, label: str) -> Plot:
            middles = [(each.corners[:, axis] + each.mask.shape[axis] / 2) * fit.reduction for each in fit.sprites]
            frames = np.arange(len(middles[0])) + 1
            series = (Series(name, frames, middles[at], colour=at) for at, name in enumerate(self.units(fit)))
            return Plot("", "frame", label, tuple(series))

        yield Overview("layers", "Layers", _verdict(fit), layers, 1)
        if fit.finished:
            ghosts = (
                "A linear model adds up frames that it has seen, and so leaves ghosts. Layers hide each other instead."
            )
            moving = partial(Animation, len(fit.clip), frame, 6)
            yield Overview("frames", "Frames rebuilt", ghosts, lambda: frame(0), 3, animation=moving)
            jumps = "The middle of each sprite. A jump means that it was lost."
            yield Overview(
                "paths", "Paths", jumps, lambda: [path(1, "pixels from the left"), path(0, "pixels down")], 2
            )
        error = "The background first, then each sprite, and then each again among the others."
        yield Overview.of_history(fit.history, "root mean square error", error)

    def unit_sheet(self, fit: SpriteFit, request: GrayRequest) -> Sheet:
        _need_paths(fit)
        unit, image = request.unit, request.image
        frame = request.job.call(lambda: reduced_frame(request.images, image, fit.reduction))
        others = fit.sprites[:unit] + fit.sprites[unit + 1 :]
        panes = (
            Picture(request.images.name(image), frame),
            Picture("From the layers", render_frames(fit.background, fit.sprites, [image])[0]),
            Picture("Without this sprite", render_frames(fit.background, others, [image])[0]),
            Picture("From a linear model", fit.linear(frame).clip(0, 1)),
        )
        caption = (
            "Take the sprite away, and what it hid is there: other frames showed it. A linear model has no part to "
            "take away, only ghosts of the frames that it learned from."
        )
        return Sheet(f"Sprite {unit + 1}", caption, panes, columns=2)

    def trial_sheet(self, fit: SpriteFit, request: GrayRequest) -> Sheet:
        _need_paths(fit)
        unit, image, tried = request.unit, request.image, request.settings
        shape, sprite = fit.background.shape, fit.sprites[unit]
        step = np.rint(np.multiply(shape, (tried.sprite_down, tried.sprite_right)) / 100).astype(int)
        moved = list(fit.sprites)
        moved[unit] = replace(sprite, corners=sprite.corners + step)

        def dragged(start: Point, now: Point) -> dict[str, Any]:
            row, column = np.clip(start[::-1], 0, np.subtract(shape, 1)).astype(int)
            covers = [not np.isnan(each.in_frames(shape, [image])[0, row, column]) for each in moved]
            taken = covers.index(True) if any(covers) else unit
            away = np.subtract(now, start)[::-1] + step * (taken == unit)
            down, right = np.rint(100 * away / shape).clip(-FARTHEST, FARTHEST).astype(int).tolist()
            return {"unit": taken + 1, "sprite_down": down, "sprite_right": right}

        added = sum(np.nan_to_num(each.in_frames(shape, [image])[0] - each.grays[each.mask].mean()) for each in moved)
        panes = (
            Picture("Layers hide each other", render_frames(fit.background, moved, [image])[0], dragged=dragged),
            Picture("A sum shows through", (fit.background + added).clip(0, 1), dragged=dragged),
        )
        caption = "Drag a sprite, in either picture. Put it on another, and see which is in front."
        return Sheet(f"Sprite {unit + 1}, moved", caption, panes, columns=2)


def _need_paths(fit: SpriteFit) -> None:
    if not fit.finished:
        raise CompfeatError("The sprites have not been followed through the frames yet: finish the fit.")


def _evenly_spaced(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers[np.linspace(0, len(numbers) - 1, min(most, len(numbers))).round().astype(int)]


def _with_measures(fit: SpriteFit, learned: np.ndarray, frames: np.ndarray, numbers: np.ndarray) -> SpriteFit:
    mean = learned.mean(axis=0)
    axes = np.linalg.svd((learned - mean).reshape(len(learned), -1), full_matrices=False)[2]
    components, shown = axes[: min(COMPONENTS, len(learned) - 1)], _evenly_spaced(np.arange(len(frames)), MAX_SHOWN)
    clip = np.rint(255 * frames[shown]).astype(np.uint8)
    fit = replace(fit, mean=mean, components=components.reshape(-1, *mean.shape), clip=clip, clip_frames=numbers[shown])

    def error(guesses: np.ndarray | float) -> float:
        """Less each frame's mean, or a sprite as large as the frame would be credited with flicker."""
        return float((frames - guesses).var(axis=(1, 2)).sum())

    def explained(guesses: np.ndarray) -> float:
        return 1 - error(guesses) / (error(fit.background) + TINY)

    votes = depth_votes(frames, fit.sprites, numbers)
    measures = {
        "background": 1 - error(fit.background) / (error(0) + TINY),
        "explained": explained(render_frames(fit.background, fit.sprites, numbers)),
        "explained_shuffled": explained(render_frames(fit.background, fit.sprites, np.roll(numbers, len(frames) // 2))),
        "explained_linear": explained(np.array([fit.linear(frame) for frame in frames])),
        "overlaps": float(votes.sum()),
        "in_order": float(np.triu(votes).sum()),
    }
    return fit.finish(measures)


def _verdict(fit: SpriteFit) -> str:
    caption = "Look for each thing whole, and for a background with nothing in front of it. Blue is outside a mask."
    if not fit.finished:
        return caption
    share, linear = fit.measures["explained"], fit.measures["explained_linear"]
    caption += f" On held-out frames the sprites explain {share:z.0%} of what the background leaves"
    caption += f", and a linear model {linear:z.0%}."
    if share < RIGID:
        caption += " Rigid layers do not suit this film: they cannot bend, turn or grow, and the camera must be still."
    if len(fit.sprites) > 1 and fit.measures["in_order"] <= 0.75 * fit.measures["overlaps"]:
        caption += " The held-out frames do not confirm the order in depth."
    return caption


def reduced_frame(images: GrayImages, image: int, reduction: int) -> np.ndarray:
    """(height, width) the means of a frame's blocks of `reduction` pixels each way."""
    gray = images.gray(image)
    height, width = (length // reduction for length in gray.shape)
    blocks = gray[: height * reduction, : width * reduction].reshape(height, reduction, width, reduction)
    return blocks.mean(axis=(1, 3), dtype=np.float32).clip(0, 1)
