"""Which variables of an array file are its images, and which their labels."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase

import numpy as np
from natsort import natsorted

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import MAX_IMAGES, MIN_SIDE
from compfeat_core.images.readers.arrays.lazy_array import PICKLED, Contents, LazyArray, Variables
from compfeat_core.images.settings import as_labels
from compfeat_core.text import format_names

LABEL_NAME = re.compile(r"label|target|class|categor|group|gnd|(?<![a-z])(y|y?lbls?|y(train|test))(?![a-z])", re.I)
NO_PICTURE_NAME = re.compile(LABEL_NAME.pattern + "|mask|seg|colou?rmap|^map$", re.I)
MAX_LISTED = 8
MIN_LONE_SIDE = 8
"""Beside other variables, a narrower matrix is a table, such as boxes or a palette."""


class NoImages(CompfeatError):
    """The file is sound, and holds something else."""


def image_variables(contents: Contents, wanted: str) -> tuple[Variables, list[str]]:
    """Those to read, and the names of the others that might have been meant."""
    variables = contents.variables
    pictures = {name: [array for array in variables[name] if _may_be_pictures(array)] for name in natsorted(variables)}
    pictures = {name: arrays for name, arrays in pictures.items() if arrays}
    if wanted and list(variables) != [""]:
        names = (
            [wanted.strip("/")] if wanted.strip("/") in pictures else [n for n in pictures if fnmatchcase(n, wanted)]
        )
        if not names:
            _check_unread({name: why for name, why in contents.unread.items() if fnmatchcase(name, wanted.strip("/"))})
            raise CompfeatError(f"it has no images called {wanted}: it holds {_inventory(variables)}")
        return {name: pictures[name] for name in _without_aliases(names, variables)}, []
    pictures = {name: pictures[name] for name in _without_aliases(list(pictures), variables)}
    if not pictures:
        _check_unread(contents.unread)
        raise NoImages(f"it has no images: it holds {_inventory(variables)}")
    roomy = [name for name, arrays in pictures.items() if sorted(arrays[0].shape)[-2] >= MIN_LONE_SIDE]
    roomy = roomy or list(pictures)
    likely = [name for name in roomy if not NO_PICTURE_NAME.search(name)] or roomy
    names = [max(likely, key=lambda name: sum(array.size for array in pictures[name]))]
    singles = all(len(pictures[name]) == 1 and _is_one_picture(pictures[name][0]) for name in likely)
    if singles and label_counts(variables).isdisjoint(pictures[names[0]][0].shape):
        names = likely
    chosen = {name: pictures[name] for name in names}
    return chosen, [name for name in roomy if name not in chosen and not LABEL_NAME.search(name)]


def with_unreadable_types(contents: Contents) -> Contents:
    """`unread` gains the variables that may hold images, but not as real numbers."""
    reasons = {
        name or "one array": why for name, arrays in contents.variables.items() if (why := _why_no_numbers(arrays[0]))
    }
    return contents._replace(unread={**contents.unread, **reasons})


def _why_no_numbers(array: LazyArray) -> str:
    fields = array.dtype.names or ()
    if array.dtype.hasobject:
        return PICKLED
    if _is_grid(array.shape) and array.dtype.kind == "c":
        return "its numbers are complex: save their magnitudes"
    if any(_is_grid(array.shape + array.dtype[field].shape) for field in fields):
        return f"it holds records with the fields {format_names(fields)}: save the images as a plain array"
    return ""


def unread_notices(unread: Mapping[str, str]) -> list[str]:
    """For each reason in `Contents.unread`, the end of a sentence that begins with the file's name."""
    names = defaultdict(list)
    for name, reason in unread.items():
        names[reason].append(name)
    return [
        f"has {format_names(names[reason])}, which cannot be read ({reason})" for reason in list(names)[:MAX_LISTED]
    ]


def _check_unread(unread: Mapping[str, str]) -> None:
    if unread:
        raise CompfeatError("it " + "; and it ".join(unread_notices(unread)))


def _without_aliases(names: list[str], variables: Variables) -> list[str]:
    """Of several names for the same arrays, the one that comes first in `variables`."""
    asked = set(names)
    first = set({tuple(variables[name]): name for name in reversed(variables) if name in asked}.values())
    return [name for name in names if name in first]


def _may_be_pictures(array: LazyArray) -> bool:
    return array.dtype.kind in "biuf" and array.size > 0 and _is_grid(array.shape)


def _is_grid(shape: tuple[int, ...]) -> bool:
    return sum(side >= MIN_SIDE for side in shape) >= 2


def _is_one_picture(array: LazyArray) -> bool:
    return math.prod(sorted(array.shape)[:-2]) in (1, 3, 4)


def _inventory(variables: Variables) -> str:
    items = [
        f"{name or 'an array'} ({len(arrays):,} cells)"
        if len(arrays) > 1
        else f"{name or 'an array'} {arrays[0].shape}"
        for name, arrays in variables.items()
    ]
    return ", ".join(items[:MAX_LISTED] + ["…"] * (len(items) > MAX_LISTED)) or "no plain array of numbers"


def label_counts(variables: Variables) -> set[int]:
    """The lengths of the lists that are named like labels."""
    return {_list_length(arrays) for name, arrays in variables.items() if LABEL_NAME.search(name)} - {0, 1}


def labels_among(variables: Variables, count: int, beside: str = "") -> tuple[str, ...]:
    """The values of the list that labels `count` images; empty if there is none.

    Of several, it is the one whose name is most like that of the variable `beside`: y_test for x_test.
    """

    def likeness(name: str) -> tuple[bool, int]:
        return bool(LABEL_NAME.search(name)), len(_words(name) & _words(beside))

    for name in sorted(variables if count > 1 else (), key=likeness, reverse=True):
        arrays, named = variables[name], not name or LABEL_NAME.search(name)
        if _list_length(arrays) == count:
            values = np.concatenate([array.whole().ravel() for array in arrays])
            labels = as_labels(values)
            whole = values.dtype.kind != "f" or (values == values.round()).all()
            if named or (whole and 1 < len(set(labels)) <= count // 2):
                return labels
        elif named and len(arrays) == 1 and len(arrays[0].shape) == 2 and (hot := _one_hot(arrays[0], count)):
            return hot
    return ()


def _list_length(arrays: list[LazyArray]) -> int:
    if any(array.dtype.kind not in "biufSU" or array.size > MAX_IMAGES for array in arrays):
        return 0
    if len(arrays) > 1:
        return len(arrays) * all(array.size == 1 for array in arrays)
    return arrays[0].size * (arrays[0].size in arrays[0].shape)


def _one_hot(array: LazyArray, count: int) -> tuple[str, ...]:
    if count not in array.shape or array.size > 10 * MAX_IMAGES or array.dtype.kind not in "biuf":
        return ()
    rows = array.whole() if array.shape[0] == count else array.whole().T
    return as_labels(rows.argmax(axis=1)) if (np.count_nonzero(rows, axis=1) == 1).all() else ()


def _words(name: str) -> set[str]:
    return {
        word
        for pattern in (r"train|test|val|[a-z]{2,}|\d+", "train|test|val")
        for word in re.findall(pattern, name.lower())
    }
