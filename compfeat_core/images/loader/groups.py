"""The group of each image: from where it lies, from labels, or from a table."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.loader.sources import printable_name
from compfeat_core.images.readers.arrays.document import labels_in
from compfeat_core.images.readers.document import reason_for
from compfeat_core.images.readers.file_kinds import ARRAY, container_kind
from compfeat_core.images.readers.location import ImageLocation
from compfeat_core.io.tables import normalize_name, read_table
from compfeat_core.text import format_names

LABEL_FILES = (("images", "labels"), ("image", "label"), ("data", "labels"), (r"(?<![a-z])x(?![a-z])", "y"))
"""How the name of a file of images turns into that of its labels."""


def labels_beside(location: ImageLocation, count: int) -> tuple[str, ...]:
    """From a neighbouring array file, such as MNIST's train-labels beside its train-images. Empty if there is none."""
    path = Path(Path(location.name).name.replace("idx3", "idx1"))
    names = [re.sub(old, new, path.name, flags=re.IGNORECASE) for old, new in LABEL_FILES]
    names += [name.replace("y", "Y", 1) for name in names[-1:]] + ["labels" + path.suffix]
    for name in dict.fromkeys(name for name in names if name != path.name):
        member = str(PurePosixPath(location.member).with_name(name)) if location.member else ""
        beside = ImageLocation(location.path if member else str(Path(location.path).with_name(name)), member)
        with suppress(Exception):  # it may not be there, or be anything
            if labels := labels_in(beside, count):
                return labels
    return ()


def groups_in_order(labels: Sequence[str], names: Sequence[str], all_names: Sequence[str]) -> tuple[str, ...]:
    """`labels` are for the images `names`, or for `all_names`, which include those skipped and left out."""
    if len(labels) == len(all_names):
        by_name = dict(zip(all_names, labels, strict=True))
        return tuple(by_name[name] for name in names)
    if len(labels) != len(names):
        raise CompfeatError(f"There are {len(labels):,} labels for {len(all_names):,} images.")
    return tuple(labels)


def with_groups_file(corpus: Corpus, file: str, all_names: Sequence[str]) -> Corpus:
    """The corpus with the file's groups and units. An image that a table of groups omits is unlabelled."""
    title, names = printable_name(Path(file).name), corpus.names
    if container_kind(file) == ARRAY:
        labels = _labels_in(file, title, (len(all_names), len(names)))
        return replace(corpus, groups=groups_in_order(labels, names, all_names))
    table = [row for row in _rows(file) if row["image"]]
    columns, idle = {}, []
    for column in ("group", "unit"):
        rows = [(row["image"], row[column]) for row in table if row.get(column)]
        columns[column], unmatched = _by_image(file, rows, names, corpus.paths, all_names)
        idle += unmatched
    groups, units = columns.values()
    if not any(groups) and not any(units):
        raise CompfeatError(f"{title} names none of the images, which have names such as {names[0]}.")
    notices = [f"{title} names {format_names(list(dict.fromkeys(idle)))}, but there is no such image."] if idle else []
    if any(groups) and (unnamed := [name for name, group in zip(names, groups, strict=True) if not group]):
        notices.append(f"{title} gives no group to {format_names(unnamed)}, which will be unlabelled.")
    groups = groups if any(groups) else corpus.groups
    return replace(corpus, groups=groups, unit_names=units, notices=(*corpus.notices, *notices))


def unlabelled_notice(corpus: Corpus) -> str:
    """Empty if every image has a group."""
    loose = [name for name, group in zip(corpus.names, corpus.groups, strict=True) if group == UNLABELLED]
    return f"Unlabelled, and so learned from but not tested: {format_names(loose)}." if loose else ""


def _rows(file: str) -> list[dict[str, str]]:
    """A table may name only the units."""
    with suppress(CompfeatError):
        return read_table(file, ("image", "unit"), optional=("group",))
    return read_table(file, ("image", "group"))


def _by_image(
    file: str, rows: list[tuple[str, str]], names: Sequence[str], paths: Sequence[str], all_names: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """From rows of an image and a value: each image's value, or ""; and the rows' images that there are not."""
    title = printable_name(Path(file).name)
    keys = [_keys(name, path) for name, path in zip(names, paths, strict=True)]
    images: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for image, ways in enumerate(keys):
        for looseness, key in enumerate(ways):
            images[key][looseness].append(image)
    absent = {key for name in set(all_names) - set(names) for key in _keys(name, "")}
    chosen: dict[int, tuple[int, str]] = {}
    idle = []
    for cell, value in rows:
        written = cell.replace("\\", "/").removeprefix("./")
        from_table = normalize_name(os.path.normpath(Path(file).parent / written).replace(os.sep, "/"))
        tried = (cell, written, from_table, written.casefold(), written.rpartition("/")[2])
        known = next((key for key in tried if key in images or key in absent), None)
        if known is None or known not in images:
            idle += [cell] * (known is None)
            continue
        looseness, matches = min(images[known].items())
        if len({names[image].rpartition("#")[0] or names[image] for image in matches}) > 1:
            raise CompfeatError(f"{cell} in {title} could be {format_names([names[image] for image in matches])}.")
        for image in matches:
            earlier = chosen.setdefault(image, (looseness, value))
            if earlier[0] == looseness and earlier[1] != value:
                raise CompfeatError(f"{title} puts {names[image]} in both {earlier[1]} and {value}.")
            chosen[image] = min(earlier, (looseness, value))
    return tuple(chosen[image][1] if image in chosen else "" for image in range(len(names))), idle


def _keys(name: str, path: str) -> tuple[str, ...]:
    """The ways to name an image, the most exact first. A file's name stands for all of its pages."""
    name, path = normalize_name(name), normalize_name(path)
    file = re.sub(r"#\d+$", "", name)
    last = file.rpartition("/")[2]
    stem = last.rpartition(".")[0] or last
    whole = path.replace(os.sep, "/")
    return name, name.rpartition("/")[2], file, whole, last, file.removesuffix(last) + stem, stem, name.casefold()


def _labels_in(file: str, title: str, counts: tuple[int, int]) -> tuple[str, ...]:
    try:
        labels = labels_in(ImageLocation(file), *counts)
    except Exception as error:
        raise CompfeatError(f"{title} cannot be used ({reason_for(error)}).") from None
    if not labels:
        raise CompfeatError(f"{title} holds no list of {counts[0]:,} labels, one for each image.")
    return labels
