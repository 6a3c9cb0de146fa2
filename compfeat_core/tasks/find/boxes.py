"""Boxes of the source images as users write them: IMAGE,LEFT,TOP,WIDTH,HEIGHT[=NAME], or the rows of a table."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import compress
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.io.outputs import INPUT, write_receipt
from compfeat_core.io.tables import normalize_name, read_table

COLUMNS = ("image", "left", "top", "width", "height")
MAX_COORDINATE = 1e9
DIGIT_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")
"""With three digits before the mark it is a decimal, since no image is so large."""


def as_boxes(given: Any) -> tuple[str, ...]:
    """From a CSV file, or from a list of boxes: each five values and perhaps a name, a mapping of those, or a hit."""
    if isinstance(given, str | os.PathLike):
        file, given = given, read_table(given, COLUMNS, ["name"])
        write_receipt(file, INPUT)  # the experiment keeps the boxes, and not the name of their file
    if not isinstance(given, Iterable):
        raise CompfeatError(f"Boxes are given as a CSV file or a list, not as {given!r}.")
    boxes = [_values(number, box) for number, box in enumerate(given, 1)]
    numbers = _plain_numbers([value for box in boxes for value in box[1:5]])
    places = [",".join([str(box[0]), *numbers[4 * at : 4 * at + 4]]) for at, box in enumerate(boxes)]
    for place in places:
        _parse_box(place)
    return tuple(f"{place}={box[5]}" if any(box[5:]) else place for place, box in zip(places, boxes, strict=True))


def split_name(text: str) -> tuple[str, str]:
    """The box, and the name of its search; that is empty if it has none."""
    named = re.fullmatch(r"(.*?(?:,[^,=]*\d[^,=]*){4})=(.*)", text, re.DOTALL)
    return (named[1], named[2].strip()) if named else (text, "")


def format_box(corpus: Corpus, image: int, box: Iterable[int]) -> str:
    """A top, left, height and width in an image's source, as text."""
    top, left, height, width = box
    return f"{corpus.names[image]},{left},{top},{width},{height}"


def locate_box(corpus: Corpus, place: str) -> tuple[int, np.ndarray]:
    """The image's index, and the top, left, height and width in its source."""
    name, (left, top, width, height) = _parse_box(place)
    image, box = _image_called(corpus, name), np.array([top, left, height, width])
    if not from_source(corpus, image, box)[2:].all():
        raise CompfeatError(f"The box {place} lies outside its image.")
    return image, box


def _values(number: int, box: Any) -> list[Any]:
    if isinstance(box, Mapping):
        box = [box.get(column, "") for column in (*COLUMNS, "name")]
    elif hasattr(box, "image"):
        box = [getattr(box, column, "") for column in COLUMNS]
    if isinstance(box, str) or not isinstance(box, Iterable) or len(values := list(box)) - len(COLUMNS) not in (0, 1):
        raise CompfeatError(f"Box {number:,} must be an image's name, a left, a top, a width and a height: {box!r}.")
    return values


def _plain_numbers(values: list[Any]) -> list[str]:
    """As Python writes them. Whether "1,010" has thousands or decimals is told from how the others are written."""
    texts = [DIGIT_SPACING.sub("", str(value).strip()).replace("−", "-") for value in values]
    unclear = [
        isinstance(v, str) and bool(THOUSANDS_OR_DECIMAL.fullmatch(t)) for v, t in zip(values, texts, strict=True)
    ]
    marks = [re.findall("[.,]", text) for text in texts]
    decimal_marks = {own[-1] for own, doubt in zip(marks, unclear, strict=True) if own and not doubt}
    # Among whole numbers, 1,234 and 1.230 are whole too; but any program may write 1.234.
    whole_numbers = not all(unclear) and any("," in text or text.endswith("0") for text in compress(texts, unclear))

    def plain(text: str, own: list[str], doubt: bool) -> str:
        if not own:
            return text
        if doubt and not decimal_marks and not whole_numbers:
            whole, part = text.split(own[0])
            raise CompfeatError(f"{text} could be {whole}{part} or about {whole}: write it as a plain whole number.")
        if doubt and own[0] not in decimal_marks:
            return text.replace(own[0], "")
        return text.replace("," if own[-1] == "." else ".", "").replace(",", ".")

    return list(map(plain, texts, marks, unclear))


def _parse_box(place: str) -> tuple[str, list[int]]:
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
    names = list(map(normalize_name, corpus.names))
    if names.count(name := normalize_name(name)) == 1:
        return names.index(name)
    parts = PurePosixPath(name.replace("\\", "/")).parts
    others = (PurePosixPath(each).parts for each in names)
    alike = [image for image, other in enumerate(others) if parts and other[-len(parts) :] == parts[-len(other) :]]
    if len(alike) != 1:
        problem = "Several images are" if alike else "No image is"
        example = corpus.names[alike[0] if alike else 0]
        raise CompfeatError(f"{problem} called “{name}”: give the name as Compfeat does, such as {example}.")
    return alike[0]
