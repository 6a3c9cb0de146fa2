"""Windows followed through time: still ones on a film, or moving ones on stills."""

from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import HELD_OUT, MIN_WINDOWS, GrayImages, SampledWindows, cut_patches, draw_sites
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job

SAMPLE = "sample:video"
STRETCH = 30
"""So many frames, a second or so, are learned from or held out together."""
TURN, ZOOM = 0.12, 0.03
"""The standard deviations of a drifting window's step, in radians and as a share (Berkes and Wiskott 2005)."""


def no_film(model: str, sample: str) -> CompfeatError:
    """The error for a model that was given stills, which names a sample to try."""
    return CompfeatError(
        f"{model} need a film, and these images are stills. Try {sample}; "
        "or, if they are frames, turn on “Read as frames” (--sequences)."
    )


def split_stretches(
    images: GrayImages, side: int, frames: int, most: int, rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """Uncut runs of at least `frames` images, `most` or so in all: those to learn from, and those held out."""
    shots = [shot for shot in images.corpus.sequences() if images.shapes[shot[0]].min() >= side]
    if not shots:
        raise CompfeatError(f"No frame is as large as a patch of {side}×{side} pixels.")
    length = max(min(STRETCH, sum(map(len, shots)) // HELD_OUT, most // HELD_OUT), frames)
    runs = [run for shot in shots if len(shot) >= frames for run in np.array_split(shot, len(shot) // length or 1)]
    if len(runs) < 2:
        raise CompfeatError(f"The film is too short: it needs {2 * frames} frames without a cut, to hold some out.")
    runs = [runs[place] for place in np.sort(rng.permutation(len(runs))[: max(most // length, 2)])]
    held = np.arange(len(runs)) % HELD_OUT == rng.integers(min(HELD_OUT, len(runs)))
    return [[run for run, out in zip(runs, held, strict=True) if out == wanted] for wanted in (False, True)]


def draw_tracks(
    images: GrayImages, runs: list[np.ndarray], side: int, frames: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(n, frames, 3) the image, top and left of different windows, each in that many frames one after another."""
    spans = np.concatenate([np.lib.stride_tricks.sliding_window_view(run, frames) for run in runs])
    regions = np.column_stack([np.arange(len(spans)), np.zeros((len(spans), 2), int), images.shapes[spans[:, 0]]])
    sites = draw_sites(regions, side, count, rng)
    tracks = sites[:, None].repeat(frames, axis=1)
    tracks[..., 0] = spans[sites[:, 0]]
    return tracks


def read_tracks(images: GrayImages, side: int, groups: list[np.ndarray], job: Job) -> list[np.ndarray]:
    """For each group of sites (..., 3), its patches (..., side²)."""
    sites = np.concatenate([group.reshape(-1, 3) for group in groups])
    # On several threads, frames would be asked for out of order, and each step back decodes a whole run again.
    seen = images.observe(sites, partial(cut_patches, side), replace(job, threads=1))
    parts = np.split(seen, np.cumsum([group.size // 3 for group in groups])[:-1])
    return [part.reshape(*group.shape[:-1], side * side) for part, group in zip(parts, groups, strict=True)]


def check_tracks(learning: np.ndarray, held_out: np.ndarray) -> SampledWindows:
    """Patches (n, frames, side²), if there are enough and something happens in them."""
    if learning[..., 0].size < MIN_WINDOWS // 2 or held_out[..., 0].size < MIN_WINDOWS // (2 * HELD_OUT):
        raise CompfeatError("The film is too small to learn from and hold some patches out.")
    if not all(each.any() for each in (learning, held_out)):
        raise CompfeatError("The film is blank, or too nearly blank to learn from and hold some patches out.")
    if learning.shape[1] > 1 and (learning[:, 0] == learning[:, -1]).all():
        raise CompfeatError("Nothing moves in the film: its frames are all the same.")
    return SampledWindows(learning, held_out)


def filmed_pairs(images: GrayImages, side: int, settings: WindowSettings, job: Job) -> SampledWindows:
    """(n, 2, side²) windows in a frame and in the next."""
    rng, count = np.random.default_rng(settings.seed), settings.gray_patches
    split = split_stretches(images, side, 2, settings.gray_images, rng)
    wanted = zip(split, (count, count // HELD_OUT), strict=True)
    tracks = [draw_tracks(images, runs, side, 2, n, rng) for runs, n in wanted]
    return check_tracks(*read_tracks(images, side, tracks, job))


def drifting_pairs(images: GrayImages, side: int, drift: float, settings: WindowSettings, job: Job) -> SampledWindows:
    """(n, 2, side²) windows before and after a step in which they drift by about `drift` pixels, turn and zoom."""
    from scipy.ndimage import map_coordinates

    room = side + 2 * int(np.ceil(side / 8 + drift))
    offsets = np.arange(side) - (side - 1) / 2
    grid = (offsets[:, None] + 1j * offsets).ravel()

    def observe(gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng([settings.seed, rows[0], columns[0], len(rows)])
        down, right, turn, zoom = rng.standard_normal((4, len(rows), 1, 1)) * np.array([[-0.5], [0.5]])
        places = grid * np.exp(ZOOM * zoom + 1j * TURN * turn) + drift * (down + 1j * right) + (room - 1) / 2 * (1 + 1j)
        within = [part.clip(0, room - 1) for part in (places.real, places.imag)]
        patches = map_coordinates(gray, [within[0] + rows[:, None, None], within[1] + columns[:, None, None]], order=1)
        patches -= patches[..., :1].copy()
        return patches - patches.mean(axis=2, keepdims=True)

    return images.sample(room, settings, job, observe)
