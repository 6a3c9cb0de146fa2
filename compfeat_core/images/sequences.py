"""Which frames of a film are taken, which stills are numbered frames, and where the cuts are."""

import re

import numpy as np
from PIL import Image

from compfeat_core.images.settings import ImageSettings

GLIMPSE = (16, 12)
MIN_CUT = 0.3
"""The change between two glimpses, as a share of their contrast."""
MIN_SPIKE = 2.2
"""A cut changes this many times more than the frames around it do, which tells it from a quick movement."""
AROUND = 4
NUMBER = re.compile(r"\d+(?=[^\d/]*$)")


def chosen_frames(count: int, settings: ImageSettings) -> tuple[range, str]:
    """Their places, from 0, and a notice if the limit cut them short."""
    asked = range(count)[settings.first_frame - 1 : settings.last_frame or None : settings.frame_step]
    taken = asked[: settings.max_frames or None]
    if len(taken) == len(asked):
        return taken, ""
    return taken, (
        f"has {count:,} frames, and was read only as far as frame {taken[-1] + 1:,}. "
        "--max-frames raises that limit, and --frame-step spreads the frames"
    )


def series_of(name: str) -> str:
    """What numbered stills have in common; empty for a name without a number."""
    stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
    series, found = NUMBER.subn("*", stem)
    return series + dot + suffix if found else ""


def glimpse_of(gray: np.ndarray) -> bytes:
    small = np.asarray(Image.fromarray(gray).resize(GLIMPSE, Image.Resampling.BOX))
    return small.astype(np.float32).tobytes()


def cuts_between(glimpses: list[bytes]) -> np.ndarray:
    """(frames − 1,) bool: whether a new shot begins after each frame."""
    frames = np.frombuffer(b"".join(glimpses), np.float32).reshape(len(glimpses), -1)
    spread = np.abs(frames - frames.mean(axis=1, keepdims=True)).mean(axis=1)
    # The film's usual contrast keeps the grain of a nearly black frame from counting as change.
    contrast = np.maximum(spread[1:] + spread[:-1], np.median(spread)) + 1e-9
    change = np.abs(np.diff(frames, axis=0)).mean(axis=1) / contrast
    cuts = change > MIN_CUT
    for place in np.flatnonzero(cuts):
        around = np.sort(np.r_[change[max(place - AROUND, 0) : place], change[place + 1 : place + 1 + AROUND]])
        cuts[place] = not len(around) or change[place] > MIN_SPIKE * around[3 * (len(around) - 1) // 4]
    return cuts
