"""Boxes of the source images as users write them: IMAGE,LEFT,TOP,WIDTH,HEIGHT, or the rows of a table."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.io.receipts import INPUT, write_receipt
from compfeat_core.io.tables import read_table

COLUMNS = ("image", "left", "top", "width", "height")
MAX_COORDINATE = 1e9


def as_places(given: Any) -> tuple[str, ...]:
    """From a CSV file, or from a list of boxes: each five values, a mapping of COLUMNS, or a hit."""
    if isinstance(given, str | os.PathLike):
        file, given = given, read_table(given, COLUMNS)
        write_receipt(file, INPUT)  # the experiment keeps the boxes, and not the name of their file
    if not isinstance(given, Iterable):
        raise CompfeatError(f"Boxes are given as a CSV file or a list, not as {given!r}.")
    return tuple(_text(number, box) for number, box in enumerate(given, 1))


def written(corpus: Corpus, image: int, box: Iterable[int]) -> str:
    """`box` is a top, left, height and width."""
    top, left, height, width = box
    return f"{corpus.names[image]},{left},{top},{width},{height}"


def located(corpus: Corpus, place: str) -> tuple[int, np.ndarray]:
    """The image's index, and the top, left, height and width in its source."""
    name, (left, top, width, height) = _parsed(place)
    image, box = _image_called(corpus, name), np.array([top, left, height, width])
    if not from_source(corpus, image, box)[2:].all():
        raise CompfeatError(f"The box {place} lies outside its image.")
    return image, box


def _text(number: int, box: Any) -> str:
    if isinstance(box, Mapping):
        box = [box.get(column, "") for column in COLUMNS]
    elif hasattr(box, "image"):
        box = [getattr(box, column, "") for column in COLUMNS]
    if isinstance(box, str) or not isinstance(box, Iterable) or len(values := list(box)) != len(COLUMNS):
        raise CompfeatError(f"Box {number:,} must be an image's name, a left, a top, a width and a height: {box!r}.")
    # Spreadsheets in many countries write a comma for the decimal point.
    place = ",".join([str(values[0]), *(str(value).replace(",", ".") for value in values[1:])])
    _parsed(place)
    return place


def _parsed(place: str) -> tuple[str, list[int]]:
    name, *numbers = place.rsplit(",", 4)
    try:
        left, top, width, height = box = [round(float(number)) for number in numbers]
    except (ValueError, OverflowError):
        raise CompfeatError(f"The box {place} must be an image and four numbers: left, top, width, height.") from None
    if min(width, height) < 1 or max(abs(left), abs(top), width, height) > MAX_COORDINATE:
        raise CompfeatError(f"The box {place} must have a width and a height of at least 1, and lie on its image.")
    return name, box


def _image_called(corpus: Corpus, name: str) -> int:
    """By its name; or else by a longer or shorter path that ends in the same way, if only one does."""
    if name in corpus.names:
        return corpus.names.index(name)
    parts = PurePosixPath(name.replace("\\", "/")).parts
    others = (PurePosixPath(each).parts for each in corpus.names)
    alike = [image for image, other in enumerate(others) if parts and other[-len(parts) :] == parts[-len(other) :]]
    if len(alike) != 1:
        problem = "Several images are" if alike else "No image is"
        example = corpus.names[alike[0] if alike else 0]
        raise CompfeatError(f"{problem} called “{name}”: give the name as Compfeat does, such as {example}.")
    return alike[0]
