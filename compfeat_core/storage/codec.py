"""Frozen results to and from trees of JSON values, arrays and `Files`.

Types come from our own annotations, never from the file, so a file can name nothing to construct or call.
"""

from dataclasses import fields, is_dataclass
from enum import StrEnum
from functools import partial
from typing import Any

import cattrs
import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from compfeat_core.pipeline import Option, Options
from compfeat_core.runtime.files import Paths
from compfeat_core.storage.archive import Files


class UnknownContent(Exception):
    """Something that a later release wrote: it is not damage."""


def encode(value: Any, kind: Any = None) -> Any:
    """A tree of JSON values, arrays and `Files` for `value`, whose type is `kind` if that is given."""
    return _converter.unstructure(value, kind)


def decode(kind: Any, data: Any) -> Any:
    """The value of type `kind` that `encode` turned into `data`. A field that `data` lacks takes its default."""
    try:
        return _converter.structure(data, kind)
    except cattrs.ForbiddenExtraKeysError as error:
        raise UnknownContent from error


def unknown_among(values: dict[str, Any], declared: dict[str, Option]) -> dict[str, Any]:
    """The settings, and the values of a setting, that this release does not have."""

    def is_known(option: Option, value: object) -> bool:
        if type(value) is not type(option.default) or isinstance(value, bool | tuple):
            return True  # if it is of the wrong type, that is damage
        if option.choices:
            return value in option.choices
        return not isinstance(value, int | float) or option.low <= value <= option.high

    return {name: value for name, value in values.items() if not (name in declared and is_known(declared[name], value))}


def with_files_marked(values: dict[str, Any], declared: dict[str, Option]) -> dict[str, Any]:
    """The settings, with those that name a file wrapped in `Files`."""
    return {name: Files((value,)) if value and declared[name].file else value for name, value in values.items()}


def with_files_plain(values: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `with_files_marked`."""
    return {name: value.paths[0] if isinstance(value, Files) else value for name, value in values.items()}


def _options(data: dict[str, Any], group: type[Options]) -> Options:
    if unknown_among(data, group.declared()):
        raise UnknownContent
    return group(**with_files_plain(data))


def _expect(kind: type, data: Any, _: Any = None) -> Any:
    if not isinstance(data, (int, float) if kind is float else kind):
        raise TypeError(f"expected {kind.__name__}, found {type(data).__name__}")
    return data


def _stored_names(kind: Any) -> dict[str, Any]:
    """A field that was renamed keeps its first name in files, which its metadata gives as "stored_as"."""
    renamed = [each for each in fields(kind) if "stored_as" in each.metadata] if is_dataclass(kind) else []
    return {each.name: cattrs.override(rename=each.metadata["stored_as"]) for each in renamed}


_converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
for _scalar in (bool, int, float, str):  # left alone, cattrs would turn anything into one
    _converter.register_structure_hook(_scalar, partial(_expect, _scalar))
_converter.register_structure_hook(
    np.ndarray, lambda data, _: data if isinstance(data, np.ndarray) else np.array(_expect(float, data))
)
_converter.register_structure_hook(StrEnum, lambda data, kind: kind(data))
_converter.register_unstructure_hook(Options, lambda options: with_files_marked(options.altered, options.declared()))
_converter.register_structure_hook(Options, _options)
_converter.register_unstructure_hook_func(lambda kind: kind == Paths, Files)
_converter.register_structure_hook_func(lambda kind: kind == Paths, lambda data, _: _expect(Files, data).paths)
_converter.register_unstructure_hook_factory(
    lambda kind: bool(_stored_names(kind)),
    lambda kind: make_dict_unstructure_fn(kind, _converter, **_stored_names(kind)),
)
_converter.register_structure_hook_factory(
    lambda kind: bool(_stored_names(kind)), lambda kind: make_dict_structure_fn(kind, _converter, **_stored_names(kind))
)
