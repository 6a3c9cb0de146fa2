"""The corrections, and how each is told."""

from collections.abc import Sequence
from enum import IntFlag

import numpy as np

from compfeat_core.text import format_names


class Correction(IntFlag):
    """What was done to one image. Experiments hold these numbers, so none may change."""

    NONE = 0
    INVERTED = 1
    TURNED_LEFT = 2
    TURNED_RIGHT = 4
    TRIMMED = 8
    STRETCHED = 16
    OWN_PIXELS = 32
    USER_UNIT = 64
    OUTLIERS = 128
    SHOW_THROUGH = 256
    MENDED = 512
    SIDEWAYS = 1024
    """Only noticed: which way is up could not be told."""


WORDS = {
    Correction.INVERTED: "inverted, as a negative with light text on dark",
    Correction.TURNED_LEFT: "turned left, as the text lay sideways",
    Correction.TURNED_RIGHT: "turned right, as the text lay sideways",
    Correction.TRIMMED: "trimmed of a flat border",
    Correction.STRETCHED: "stretched to square pixels",
    Correction.OWN_PIXELS: "taken at the scan's own pixels, in place of the PDF resolution",
    Correction.USER_UNIT: "drawn at the size that the PDF's UserUnit gives",
    Correction.OUTLIERS: "cleared of hot pixels or no-data values",
    Correction.SHOW_THROUGH: "cleared of what shows through from the back",
    Correction.MENDED: "read although the file's last bytes are missing",
    Correction.SIDEWAYS: "left lying sideways, since it is not clear which way is up",
}


def describe_corrections(corrections: int) -> str:
    """For one image: "Inverted, …; trimmed …." Empty if nothing was done."""
    done = "; ".join(words for kind, words in WORDS.items() if kind & corrections)
    return f"{done[0].upper()}{done[1:]}." if done else ""


def correction_notices(names: Sequence[str], corrections: np.ndarray) -> list[str]:
    """A notice for each kind of correction, naming its images. `corrections` (n,) are their flags."""
    notices = []
    for kind, words in WORDS.items():
        remedy = "Save such pages upright" if kind == Correction.SIDEWAYS else "--as-is turns corrections off"
        if chosen := [names[image] for image in np.flatnonzero(corrections & kind).tolist()]:
            notices.append(f"{format_names(chosen)} {'was' if len(chosen) == 1 else 'were'} {words}. {remedy}.")
    return notices
