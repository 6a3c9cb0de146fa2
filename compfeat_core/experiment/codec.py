"""Frozen results to and from JSON values and plain arrays.

Types come from our own annotations, never from the file, so a file can name nothing to construct or call.
"""

import types
import typing
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np


def encode(value: Any, store: Callable[[np.ndarray], str]) -> Any:
    """JSON for `value`; `store` keeps each array and returns its name."""
    if isinstance(value, np.ndarray):
        return value.item() if value.ndim == 0 and value.dtype == np.float64 else {"array": store(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Fraction):
        return str(value)
    if is_dataclass(value):
        return {entry.name: encode(getattr(value, entry.name), store) for entry in fields(value)}
    if isinstance(value, dict):
        return {key: encode(item, store) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [item if type(item) is str else encode(item, store) for item in value]
    return value


def decode(kind: Any, data: Any, fetch: Callable[[str], np.ndarray]) -> Any:
    """The value of type `kind` that `encode` turned into `data`. A field that `data` lacks takes its default."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is np.ndarray or origin is np.ndarray:
        return fetch(data["array"]) if isinstance(data, dict) else np.array(_expect(float, data))
    if origin in (types.UnionType, typing.Union):
        (present,) = set(arguments) - {type(None)}
        return None if data is None else decode(present, data, fetch)
    if origin is tuple:
        kinds = [arguments[0]] * len(data) if arguments[-1] is ... else arguments
        return tuple(decode(each, item, fetch) for each, item in zip(kinds, _expect(list, data), strict=True))
    if origin is dict:
        return {key: decode(arguments[1], item, fetch) for key, item in _expect(dict, data).items()}
    if origin is typing.Literal:
        return arguments[arguments.index(data)]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{name: decode(hints[name], item, fetch) for name, item in _expect(dict, data).items()})
    if kind is Fraction:
        return Fraction(*map(int, _expect(str, data).split("/")))
    return _expect(kind, data)


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _expect(kind: type, data: Any) -> Any:
    if not isinstance(data, (int, float) if kind is float else kind):
        raise TypeError(f"expected {kind.__name__}, found {type(data).__name__}")
    return data
