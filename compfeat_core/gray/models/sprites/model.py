"""Layers that occlude (Williams and Titsias 2004), learned from frames that share a background."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.gray.inputs.films import STRETCH, no_film
from compfeat_core.gray.inputs.sampling import HELD_OUT
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.model import Effect, GrayImages, WhiteNoise, follow
from compfeat_core.gray.models.sprites import figures, solver
from compfeat_core.gray.models.sprites.fit import SpriteFit, reduced_frame
from compfeat_core.gray.models.sprites.layers import depth_votes, rebuilt
from compfeat_core.gray.presenter import GrayPresenter, Overview, Trial
from compfeat_core.gray.stage import GrayStage
from compfeat_core.pipeline.options import Seeded, setting
from compfeat_core.runtime.job import Job

MIN_FRAMES, MIN_SIDE, MAX_LEARNED, MAX_MEASURED, MAX_SHOWN = 10, 12, 48, 60, 24
COMPONENTS = 10
SHARED_BACKGROUND = 0.4
"""Stills will do if a typical pixel changes between them by under this share of their contrast."""


@dataclass(frozen=True, kw_only=True)
class SpriteSettings(Seeded):
    sprites: int = setting(2, "Sprites", "How many layers to find in front of the background.", low=1, high=6)
    sprite_side: int = setting(
        200,
        "Frame side",
        "Frames are reduced by a whole factor to at most this many pixels on their longest side.",
        low=32,
        high=400,
        advanced=True,
    )


class SpritesStage(GrayStage[SpriteSettings, SpriteFit]):
    name = "gray-sprites"
    title = "Sprites"
    sample = "sample:sprites"
    settings, result = SpriteSettings, SpriteFit
    effect = Effect("things move over a background", "explained", 0.1)
    measure_labels: ClassVar = {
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
        learned, measured = _spaced(numbers[~held], MAX_LEARNED), _spaced(numbers[held], MAX_MEASURED)

        def frames_of(chosen: np.ndarray, task: str) -> np.ndarray:
            frames = list[np.ndarray]()
            for number in chosen:
                job.report(task, len(frames), len(chosen))
                frames.append(read(number))
            return np.array(frames)

        frames = frames_of(learned, "Reading the frames")
        self._check(images, frames)

        def as_fit(scene: solver.Scene) -> SpriteFit:
            return SpriteFit(self.model, reduction=reduction, background=scene.background, sprites=scene.sprites)

        steps = solver.learn_scene(frames, settings.sprites, np.random.default_rng(settings.seed), job)
        scene, fit = follow("Finding layers", steps, as_fit, job)
        if not scene.sprites:
            raise CompfeatError("No sprite was found: nothing keeps its shape while it moves over the background.")
        corners = []
        for found in job.map(partial(solver.corners_in, scene), map(read, numbers)):
            corners.append(found)
            job.report("Following the sprites", len(corners), len(numbers))
        paths = zip(scene.sprites, np.swapaxes(corners, 0, 1), strict=True)
        fit = replace(fit, sprites=tuple(replace(sprite, corners=path) for sprite, path in paths))
        held_out = frames_of(measured, "Measuring on held-out frames")
        return job.call(lambda: _measured(fit, frames, held_out, measured))

    def on_noise(self, noise: WhiteNoise, settings: SpriteSettings, job: Job) -> dict[str, float]:
        try:
            return super().on_noise(noise, settings, job)
        except CompfeatError:  # it found no background or no sprite
            return {"explained": 0.0}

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


SPRITES = SpritesStage()


class SpritesPresenter(GrayPresenter[SpriteFit]):
    stage = SPRITES
    help = "A thing in front hides what is behind it. No sum can do that, but layers with masks can."
    limitation = "Its layers are rigid, and each is one whole. Things are made of parts: compositions look for those."
    apart = "It models whole frames of a film."
    method = (
        "A background and up to {sprites} masked sprites were learned from the frames, one at a time, by robust EM "
        "over all shifts [@williams2004]."
    )
    pairs = False
    trial = Trial("Drag a sprite", figures.SpriteFocus, ("unit", "image"))

    def units(self, fit: SpriteFit) -> list[str]:
        return [f"Sprite {place + 1}" for place in range(len(fit.sprites))]

    def overviews(self, fit: SpriteFit) -> dict[str, Overview]:
        return figures.overviews(fit)

    def unit_sheet(self, fit: SpriteFit, unit: int, images: GrayImages, image: int, job: Job) -> Sheet:
        _need_paths(fit)
        frame = job.call(lambda: reduced_frame(images, image, fit.reduction))
        return figures.sprite_sheet(fit, unit, image, frame, images.name(image))

    def trial_sheet(
        self, fit: SpriteFit, tried: figures.SpriteFocus, unit: int, images: GrayImages, image: int, job: Job
    ) -> Sheet:
        _need_paths(fit)
        return figures.drag_sheet(fit, unit, image, tried)


def _need_paths(fit: SpriteFit) -> None:
    if not fit.finished:
        raise CompfeatError("The sprites have not been followed through the frames yet: finish the fit.")


def _spaced(numbers: np.ndarray, most: int) -> np.ndarray:
    return numbers[np.linspace(0, len(numbers) - 1, min(most, len(numbers))).round().astype(int)]


def _measured(fit: SpriteFit, learned: np.ndarray, frames: np.ndarray, numbers: np.ndarray) -> SpriteFit:
    mean = learned.mean(axis=0)
    axes = np.linalg.svd((learned - mean).reshape(len(learned), -1), full_matrices=False)[2]
    components, shown = axes[: min(COMPONENTS, len(learned) - 1)], _spaced(np.arange(len(frames)), MAX_SHOWN)
    clip = np.rint(255 * frames[shown]).astype(np.uint8)
    fit = replace(fit, mean=mean, components=components.reshape(-1, *mean.shape), clip=clip, clip_frames=numbers[shown])

    def explained(guesses: np.ndarray) -> float:
        return float(1 - np.square(frames - guesses).sum() / (np.square(frames - fit.background).sum() + TINY))

    votes = depth_votes(frames, fit.sprites, numbers)
    return fit.finish(
        {
            "explained": explained(rebuilt(fit.background, fit.sprites, numbers)),
            "explained_shuffled": explained(rebuilt(fit.background, fit.sprites, np.roll(numbers, len(numbers) // 2))),
            "explained_linear": explained(np.array([fit.linear(frame) for frame in frames])),
            "overlaps": float(votes.sum()),
            "in_order": float(np.triu(votes).sum()),
        }
    )
