"""Greedy learning of layers (Williams and Titsias 2004): the background, and then one sprite at a time.

Over the pixels of a whole sprite the posterior of its shift is all but certain, so EM takes the most probable one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations

import numpy as np

from compfeat_core.runtime.job import Job

OUTLIERS = 0.2
"""The chance that a layer's pixel shows something else, whose gray is then uniform from 0 to 1."""


def inlier_odds(seen: np.ndarray, expected: np.ndarray, spread: float) -> np.ndarray:
    """How much likelier a gray is as the layer's own than as an outlier."""
    peak = (1 - OUTLIERS) / OUTLIERS / (spread * (2 * np.pi) ** 0.5)
    return peak * np.exp(-0.5 * np.square((seen - expected) / spread).clip(max=100))


@dataclass(frozen=True, eq=False)
class Sprite:
    grays: np.ndarray
    """(h, w) float32."""
    mask: np.ndarray
    """(h, w) bool."""
    spread: float
    """The standard deviation of its grays from frame to frame."""
    corners: np.ndarray
    """(frames, 2) the row and column of its top left, which may lie outside the frame."""

    @property
    def picture(self) -> np.ndarray:
        """(h, w) NaN outside the mask."""
        return np.where(self.mask, self.grays, np.nan)

    def in_frames(self, shape: tuple[int, ...], frames: Sequence[int] | np.ndarray | slice = slice(None)) -> np.ndarray:
        """(frames, height, width) its picture where each frame has it, and NaN elsewhere."""
        return cut_out(self.picture[None], -self.corners[frames], shape, np.nan)


def cut_out(frames: np.ndarray, corners: np.ndarray, shape: tuple[int, ...], outside: float = 0) -> np.ndarray:
    """(n, *shape) the box at each of `corners` (n, 2), from its own of `frames` or from the only one."""
    boxes = np.full((len(corners), *shape), outside, np.float32)
    frames = np.broadcast_to(frames, (len(boxes), *frames.shape[1:]))
    for box, frame, (top, left) in zip(boxes, frames, corners.tolist(), strict=True):
        part = frame[max(top, 0) : max(top + shape[0], 0), max(left, 0) : max(left + shape[1], 0)]
        box[max(-top, 0) :, max(-left, 0) :][: len(part), : part.shape[1]] = part
    return boxes


def render_frames(background: np.ndarray, sprites: Sequence[Sprite], frames: Sequence[int] | np.ndarray) -> np.ndarray:
    """(frames, height, width). The first sprite is in front."""
    shown = np.broadcast_to(background, (len(frames), *background.shape))
    for sprite in reversed(sprites):
        shown = np.where(np.isnan(own := sprite.in_frames(background.shape, frames)), shown, own)
    return shown


def depth_votes(frames: np.ndarray, sprites: Sequence[Sprite], numbers: np.ndarray) -> np.ndarray:
    """(sprites, sprites) where two overlap, how many pixels of `frames` look like the first and not like the second."""
    in_frames = [sprite.in_frames(frames.shape[1:], numbers) for sprite in sprites]
    like = [inlier_odds(frames, own, sprite.spread) for own, sprite in zip(in_frames, sprites, strict=True)]
    return np.array([[np.sum((one > 1) & (other < 1)) for other in like] for one in like]).reshape(len(like), len(like))


GRAYS = np.linspace(0, 1, 13, dtype=np.float32)[:, None, None]
"""Likelihoods are interpolated between these, which makes that of every shift a sum of correlations."""
MIN_BACKGROUND_SPREAD, MIN_SPREAD, MAX_SPREAD, MIN_SEARCH_SPREAD = 0.015, 0.03, 0.12, 0.06
STARTS, TRIAL_STEPS, MAX_STEPS, REVISITS = 6, 3, 10, 2
GROWTH = 4
"""Pixels by which a mask may grow in a step."""
PIXEL_COST, HOLE = 4.0, -1.0
"""In nats: what a pixel must gain to join a mask; and what it must lose in each frame to be a hole in one."""
SPECK = 0.1
"""A piece of a mask under this share of the largest is dropped."""
MAD_TO_SPREAD = 1.4826


@dataclass(frozen=True, eq=False)
class LayeredScene:
    background: np.ndarray
    """(height, width)."""
    spread: float
    sprites: tuple[Sprite, ...] = ()


@dataclass(frozen=True, eq=False)
class ResidualFrames:
    """What frames (n, height, width) leave for one more sprite to explain."""

    frames: np.ndarray
    behind: np.ndarray
    """Each pixel's log likelihood under the background, over that of an outlier."""
    free: np.ndarray
    """The chance that no other sprite shows there. Where one does, this one may be hidden, and nothing is learned."""
    least_spread: float

    @classmethod
    def left_by(cls, scene: LayeredScene, frames: np.ndarray) -> "ResidualFrames":
        """What the scene does not explain of the frames."""
        others = sum(
            np.nan_to_num(inlier_odds(frames, each.in_frames(frames.shape[1:]), each.spread)) for each in scene.sprites
        )
        behind = np.log1p(inlier_odds(frames, scene.background, scene.spread))
        return cls(frames, behind, 1 / (np.ones_like(frames) + others), max(MIN_SPREAD, 1.5 * scene.spread))

    @property
    def canvas(self) -> tuple[int, ...]:
        """With room around the frame, so that a sprite can leave it."""
        from scipy.fft import next_fast_len

        return tuple(next_fast_len(3 * length // 2, real=True) for length in self.frames.shape[1:])

    @cached_property
    def spectra(self) -> list[np.ndarray]:
        from scipy.fft import rfft2

        def planes(frame: np.ndarray, behind: np.ndarray) -> np.ndarray:
            return np.concatenate([(1 - np.abs(frame - GRAYS) * (len(GRAYS) - 1)).clip(0), -behind[None]])

        parts = zip(self.frames, self.behind, self.free, strict=True)
        return [rfft2(free * planes(frame, behind), self.canvas) for frame, behind, free in parts]

    def locate(self, sprite: Sprite) -> Sprite:
        """The E step: its best of all shifts, in each frame."""
        from scipy.fft import irfft2, rfft2

        gains = np.log1p(inlier_odds(GRAYS, sprite.grays, max(sprite.spread, MIN_SEARCH_SPREAD)))
        kernels = rfft2(np.concatenate([gains, np.ones_like(gains[:1])]) * sprite.mask, canvas := self.canvas).conj()
        best = [irfft2((spectrum * kernels).sum(axis=0), canvas).argmax() for spectrum in self.spectra]
        middle = (np.array(canvas) - self.frames.shape[1:] + sprite.mask.shape) // 2
        return replace(sprite, corners=(np.column_stack(np.unravel_index(best, canvas)) + middle) % canvas - middle)

    def refit(self, sprite: Sprite) -> tuple[Sprite, float]:
        """The M step: its grays and its mask, from the aligned frames; and the nats that it gains in them."""
        corners, shape = sprite.corners - GROWTH, tuple(length + 2 * GROWTH for length in sprite.mask.shape)
        seen, behind, free = (cut_out(each, corners, shape) for each in (self.frames, self.behind, self.free))
        grays = _robust_mean(seen, free * (0.05 + np.exp(-behind)), sprite.spread)
        gains = (free * (np.log1p(inlier_odds(seen, grays, sprite.spread)) - behind)).sum(axis=0)
        if not (mask := _whole(gains, free.sum(axis=0))).any():
            return sprite, 0.0
        misses = np.abs(seen - grays)[mask & (free > 0.5)]
        spread = max(min(MAD_TO_SPREAD * float(np.median(misses)), MAX_SPREAD), self.least_spread) if len(misses) else 1
        return _cropped(Sprite(grays, mask, spread, corners), self.frames.shape[1:]), float(gains[mask].sum())

    def improve(self, sprite: Sprite, steps: int) -> tuple[Sprite, float]:
        """The sprite after up to so many steps of EM, and the nats that it gains."""
        gain = 0.0
        for _ in range(steps):
            before, (sprite, gain) = gain, self.refit(self.locate(sprite))
            if abs(gain - before) <= 1e-3 * gain:
                break
        return sprite, gain

    def starts(self, rng: np.random.Generator) -> list[Sprite]:
        """The largest unexplained piece of a few frames."""
        from scipy.ndimage import label, uniform_filter

        starts = list[Sprite]()
        for frame in rng.permutation(len(self.frames)):
            pieces, count = label(uniform_filter(self.free[frame] * np.exp(-self.behind[frame]), 3) > 0.5)
            if count and len(starts) < STARTS:
                mask, spread = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax(), max(self.least_spread, 0.06)
                starts.append(_cropped(Sprite(self.frames[frame], mask, spread, np.zeros((1, 2), int)), mask.shape))
        return starts


def learn_scene(
    frames: np.ndarray, count: int, rng: np.random.Generator, job: Job
) -> Iterator[tuple[LayeredScene, float]]:
    """Each scene with its root mean square error. Fewer than `count` sprites may explain all that can be."""

    def with_error(scene: LayeredScene) -> tuple[LayeredScene, float]:
        scene = _in_depth(scene, frames)
        errors = frames - render_frames(scene.background, scene.sprites, np.arange(len(frames)))
        return scene, float(np.sqrt(np.square(errors).mean()))

    scene = job.call(lambda: _with_background((), frames))
    yield with_error(scene)
    for _ in range(count):
        evidence = ResidualFrames.left_by(scene, frames)
        job.call(partial(getattr, evidence, "spectra"))
        tried = job.map(partial(evidence.improve, steps=TRIAL_STEPS), evidence.starts(rng))
        sprite, gain = max(tried, key=lambda each: each[1], default=(None, 0))
        if sprite is None or not gain:
            break
        scene = _with_background((*scene.sprites, job.call(partial(evidence.improve, sprite, MAX_STEPS))[0]), frames)
        yield job.call(partial(with_error, scene))
    for _ in range(REVISITS * len(scene.sprites)):
        first, *others = scene.sprites
        evidence = ResidualFrames.left_by(replace(scene, sprites=tuple(others)), frames)
        scene = _with_background((*others, job.call(partial(evidence.improve, first, TRIAL_STEPS))[0]), frames)
        yield job.call(partial(with_error, scene))


def corners_in(scene: LayeredScene, frame: np.ndarray) -> np.ndarray:
    """(sprites, 2) for any frame. Each is sought in what those in front of it leave."""
    found: tuple[Sprite, ...] = ()
    for sprite in scene.sprites:
        found += (ResidualFrames.left_by(replace(scene, sprites=found), frame[None]).locate(sprite),)
    return np.array([sprite.corners[0] for sprite in found], int).reshape(-1, 2)


def _with_background(sprites: tuple[Sprite, ...], frames: np.ndarray) -> LayeredScene:
    bare = np.isnan(render_frames(np.full(frames.shape[1:], np.nan), sprites, np.arange(len(frames))))
    background = _robust_mean(frames, bare + np.float32(1e-3), MIN_SPREAD)
    spread = MAD_TO_SPREAD * float(np.median(np.abs(frames - background)))
    return LayeredScene(background, max(spread, MIN_BACKGROUND_SPREAD), sprites)


def _robust_mean(seen: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """(h, w) the robust mean of (n, h, w), by EM from the gray that has the most weight near it."""
    tried = np.linspace(0, 1, 25, dtype=np.float32)
    grays = tried[np.argmax([(weights * (0.07 - np.abs(seen - gray)).clip(0)).sum(axis=0) for gray in tried], axis=0)]
    for _ in range(2):
        shares = weights * (1 - 1 / (1 + inlier_odds(seen, grays, spread))) + 1e-12
        grays = (shares * seen).sum(axis=0) / shares.sum(axis=0)
    return grays


def _whole(gains: np.ndarray, views: np.ndarray) -> np.ndarray:
    """The pixels that gain, less specks, and with the holes filled that only happen to look like the background."""
    from scipy.ndimage import binary_fill_holes, label

    pieces, count = label(gains > PIXEL_COST, np.ones((3, 3)))
    sizes = np.bincount(pieces.ravel()) * (np.arange(count + 1) > 0)
    return binary_fill_holes((sizes > SPECK * sizes.max())[pieces]) & (gains >= HOLE * views)


def _cropped(sprite: Sprite, most: Sequence[int]) -> Sprite:
    low, high = (places := np.argwhere(sprite.mask)).min(axis=0), places.max(axis=0) + 1
    box = tuple(map(slice, low, np.minimum(high, low + most)))
    return Sprite(sprite.grays[box], sprite.mask[box], sprite.spread, sprite.corners + low)


def _in_depth(scene: LayeredScene, frames: np.ndarray) -> LayeredScene:
    votes = depth_votes(frames, scene.sprites, np.arange(len(frames)))
    order = max(permutations(range(len(votes))), key=lambda order: np.triu(votes[np.ix_(order, order)]).sum())
    return replace(scene, sprites=tuple(scene.sprites[place] for place in order))
