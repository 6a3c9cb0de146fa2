"""Characters and their order on the page."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

RIGHT_TO_LEFT = "R", "AL"
UNNAMED = "\ufffd"
"""Stands for a letter without a name, also in what the user types."""


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are of a script such as Hebrew or Arabic."""
    directions = [unicodedata.bidirectional(sign) for sign in text]
    return sum(map(directions.count, RIGHT_TO_LEFT)) > directions.count("L")


def reorder(signs: Sequence[str]) -> list[int]:
    """The indices of a line's `signs`, from the order of reading to that on the page from the left, or back again."""
    directions = (unicodedata.bidirectional(sign[:1] or " ") for sign in signs)
    kinds = "".join(
        "R" if x in RIGHT_TO_LEFT else "L" if x == "L" else "N" if x in ("EN", "AN") else " " for x in directions
    )
    order, backwards = list(range(len(signs))), kinds.count("R") > kinds.count("L")
    for quoted in re.finditer("L[^R]*[LN]|N+" if backwards else "R[^L]*R", kinds):
        order[quoted.start() : quoted.end()] = reversed(range(*quoted.span()))
    return order[::-1] if backwards else order


def graphemes(text: str) -> list[str]:
    """Its characters, each with its combining marks. White space becomes single spaces, and controls go."""
    signs: list[str] = []
    for sign in unicodedata.normalize("NFC", " ".join(text.split())):
        if signs and signs[-1] != " " and unicodedata.category(sign) in ("Mn", "Me"):
            signs[-1] += sign
        elif unicodedata.category(sign) not in ("Cc", "Cf", "Cs") and sign not in "\ufffe\uffff":
            signs.append(sign)
    return signs


def visual_signs(text: str) -> tuple[list[str], np.ndarray]:
    """A line's c characters from the left, without spaces; and (c + 1,) 1 before each word and 2 at the ends."""
    signs = graphemes(text)
    signs = [signs[index] for index in reorder(signs)]
    inked = np.flatnonzero([sign != " " for sign in signs])
    return [signs[index] for index in inked], np.array([2, *(np.diff(inked) > 1), 2])
