"""Which frames of a film are taken, which stills are numbered frames, and where the cuts are."""

import re
from itertools import product

import numpy as np
from PIL import Image

from compfeat_core.images.settings import ImageSettings

THUMBNAIL_SIZE = (16, 12)
MIN_CUT = 0.3
"""The change between two thumbnails, as a share of their contrast."""
MIN_SPIKE = 2.2
"""A cut changes this many times more than the frames around it do, which tells it from a quick movement."""
AROUND = 4
MAX_FLASH = 4
"""Frames. If the picture comes back within so many, there was no cut."""
MAX_REPEAT = 0.1
"""A frame that changes by less than this share of a suspected cut repeats the one before."""
MAX_HOLD = 6
"""Frames. A picture that is held for longer may be a slide, and not a step of a movement."""
MAX_PAN, MIN_OVERLAP, MIN_BRISK_OVERLAP = 5, 0.45, 0.33
"""Two thumbnails show one scene if, shifted by up to so many pixels, they correlate so well; amid movement, less."""
CAPPED = "was read only as far as frame"
"""The words of the notice that `max_frames` cut a film short."""
NUMBER = re.compile(r"\d+(?=[^\d/]*$)")


def choose_frames(count: int, settings: ImageSettings) -> tuple[range, str]:
    """Their places, from 0, and a notice if the limit cut them short."""
    asked = range(count)[settings.first_frame - 1 : settings.last_frame or None : settings.frame_step]
    taken = asked[: settings.max_frames or None]
    if len(taken) == len(asked):
        return taken, ""
    return taken, (
        f"has {count:,} frames, and {CAPPED} {taken[-1] + 1:,}. "
        "--max-frames raises that limit, and --frame-step spreads the frames"
    )


def series_of(name: str) -> str:
    """What numbered stills have in common; empty for a name without a number."""
    stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
    series, found = NUMBER.subn("*", stem)
    return series + dot + suffix if found else ""


def frame_thumbnail(gray: np.ndarray) -> bytes:
    """The bytes of a tiny float32 copy of a frame (height, width), for `find_scene_cuts`."""
    small = np.asarray(Image.fromarray(gray).resize(THUMBNAIL_SIZE, Image.Resampling.BOX))
    return small.astype(np.float32).tobytes()


def find_scene_cuts(thumbnails: list[bytes]) -> np.ndarray:
    """(frames − 1,) bool: whether a new shot begins after each frame."""
    frames = np.frombuffer(b"".join(thumbnails), np.float32).reshape(len(thumbnails), -1)
    spread = np.abs(frames - frames.mean(axis=1, keepdims=True)).mean(axis=1)
    # The film's usual contrast keeps the grain of a nearly black frame from counting as change.
    floor = np.median(spread) + 1e-9

    def changes(before: slice | np.ndarray, after: slice | np.ndarray) -> np.ndarray:
        return np.abs(frames[after] - frames[before]).mean(axis=-1) / np.maximum(spread[before] + spread[after], floor)

    change = changes(slice(-1), slice(1, None))
    cuts = change > MIN_CUT
    for place in np.flatnonzero(cuts).tolist():
        least = max(MIN_SPIKE * _usual(change[:place], change[place + 1 :]), MIN_CUT)
        before, after = np.ogrid[max(place + 1 - MAX_FLASH, 0) - 1 : place + 1, place + 1 : place + 2 + MAX_FLASH]
        before, after = before.clip(0), after.clip(max=len(change))
        if change[place] <= least or changes(before, after)[after - before <= MAX_FLASH + 1].min() <= least:
            cuts[place] = False
            continue
        # Among repeated frames every step of a pan stands out, and so does a change of light anywhere.
        moving = change > MAX_REPEAT * change[place]
        step = _usual(change[:place][moving[:place]], change[place + 1 :][moving[place + 1 :]])
        in_step, pair = change[place] <= MIN_SPIKE * step, frames[place : place + 2].reshape(2, *THUMBNAIL_SIZE[::-1])
        brisk = moving[max(place - MAX_HOLD, 0) : place + MAX_HOLD + 1].sum() > 1
        overlap = _overlap(pair[0], pair[1], MAX_PAN if in_step else 1)
        cuts[place] = overlap < (MIN_BRISK_OVERLAP if in_step and brisk else MIN_OVERLAP)
    return cuts


def _usual(before: np.ndarray, after: np.ndarray) -> float:
    """What most of the nearest changes stay under."""
    around = np.sort(np.r_[before[-AROUND:], after[:AROUND]])
    return float(around[3 * (len(around) - 1) // 4]) if len(around) else 0


def _overlap(one: np.ndarray, other: np.ndarray, reach: int) -> float:
    """The best correlation of two thumbnails under a shift. It is of their slopes, since any two horizons are alike."""

    def slopes(thumbnail: np.ndarray, down: int, across: int) -> np.ndarray:
        part = thumbnail[max(down, 0) : min(down, 0) or None, max(across, 0) : min(across, 0) or None]
        both = np.r_[np.diff(part, axis=0).ravel(), np.diff(part).ravel()]
        both = np.sign(both) * np.sqrt(abs(both))
        return both / (np.linalg.norm(both) + 1e-9)

    shifts = product(range(-reach, reach + 1), repeat=2)
    return max(float(slopes(one, down, across) @ slopes(other, -down, -across)) for down, across in shifts)
