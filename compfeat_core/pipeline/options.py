"""A setting is declared once; its form field, its flag and its checks all come from that declaration."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from compfeat_core.errors import CompfeatError

MAX_DENOMINATOR, MAX_TINY_DENOMINATOR = 10_000, 1_000_000  # the kernels add multiples of them in 32 bits
Group = TypeVar("Group", bound="Options")
NO_CHOICE = "none"
"""For a setting of several choices, the word for taking none, even though a preset has some."""


@dataclass(frozen=True)
class Option:
    """What a setting may hold. Its type is that of its default: bool, int, float, Fraction or str."""

    default: Any
    label: str
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[Any, ...] = ()
    advanced: bool = False
    zero: str = ""
    """What 0 means, where it is special: "no limit", say."""
    slider: bool = False
    pointer: bool = False
    """Whether it names something in one run's results."""
    quota: bool = False
    """Whether it says how many things a figure draws. One that is set counts for more than the height of a page."""
    when: Callable[[Any], bool] = lambda _: True
    """Whether a form should offer it, given the other settings."""
    file: bool = False
    """Whether it names a file, which an experiment then finds again when the two move together."""
    hand_work: str = ""
    """If its values are made by hand, and so must never be lost: a noun for one of them."""
    convert: Callable[[Any], Any] = lambda value: value
    """Applied before the checks, to take what else Python may hand over."""

    def checked(self, value: Any) -> Any:
        """`value` as this setting's type, or a CompfeatError. Text is parsed, so "1/3" is a radius."""
        kind, given, value = type(self.default), value, self.convert(value)
        if self.file and isinstance(value, str | os.PathLike) and value:
            value = os.path.abspath(value)  # noqa: PTH100 (keeps links)
        if kind is tuple and self.choices:
            chosen = value if isinstance(value, tuple | list) else [value]
            if wrong := [item for item in chosen if item not in (*self.choices, NO_CHOICE)]:
                raise CompfeatError(f"{self.label} must be among {', '.join(self.choices)}, not {wrong[0]}.")
            return tuple(choice for choice in self.choices if choice in chosen)
        if kind is tuple:
            value = [value] if isinstance(value, str) else value
            if isinstance(value, tuple | list) and all(isinstance(item, str) for item in value):
                return tuple(value)
            raise CompfeatError(f"{self.label} must be a list of names, not {value!r}.")
        if kind in (bool, str):
            value = value.item() if isinstance(value, np.generic) else value
            if not isinstance(value, kind):
                raise CompfeatError(f"{self.label} must be {'on or off' if kind is bool else 'text'}, not {value!r}.")
        else:
            value = self._number(value, kind)
        if self.choices:
            if value not in self.choices:
                raise CompfeatError(f"{self.label} must be one of {', '.join(map(str, self.choices))}, not {given}.")
        elif kind not in (bool, str) and not self.low <= value <= self.high:
            raise CompfeatError(f"{self.label} must lie between {self.low:,} and {self.high:,}, not {given}.")
        return value

    def _number(self, value: Any, kind: type) -> Any:
        try:
            if re.search(r"[eE][-+]?[\d_]{4}", str(value)):  # Fraction would work out every digit
                raise ValueError
            exact = Fraction(str(value))
            if kind is int and exact.denominator != 1:
                raise ValueError
            number = _simple(exact) if kind is Fraction else kind(exact)
        except (ValueError, ZeroDivisionError, OverflowError):
            wanted = "a whole number" if kind is int else "a number"
            raise CompfeatError(f"{self.label} must be {wanted}, not {value!r}.") from None
        if exact and not number:
            raise CompfeatError(f"{self.label} is too close to 0 to be told from it: {value}.")
        return number


def _simple(exact: Fraction) -> Fraction:
    """A float such as 1/3 means the simple fraction beside it: the boundary case decides sparsening."""
    if abs(exact) >= Fraction(1, MAX_DENOMINATOR):
        return exact.limit_denominator(MAX_DENOMINATOR)
    return exact.limit_denominator(MAX_TINY_DENOMINATOR) if abs(exact) * MAX_TINY_DENOMINATOR >= 1 else Fraction(0)


def setting(default: Any, label: str, help: str, **limits: Any) -> Any:
    """A dataclass field for an `Options` class; `limits` are the other fields of `Option`."""
    return field(default=default, metadata={"option": Option(default, label, help, **limits)})


def checked(declared: dict[str, Option], values: dict[str, Any]) -> dict[str, Any]:
    if unknown := values.keys() - declared.keys():
        raise CompfeatError(f"There is no setting called {min(unknown)}.")
    return {name: declared[name].checked(value) for name, value in values.items()}


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Frozen:
    """Makes each of its subclasses a frozen dataclass that takes keywords."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Options(_Frozen):
    """A group of settings, each checked when the group is made."""

    def __post_init__(self) -> None:
        for name, value in self.as_dict().items():
            if value is not self.declared()[name].default:
                object.__setattr__(self, name, self.declared()[name].checked(value))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        return {entry.name: entry.metadata["option"] for entry in fields(cls)}

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}

    @property
    def altered(self) -> dict[str, Any]:
        """The values that are not their defaults."""
        return {name: value for name, value in self.as_dict().items() if value != self.declared()[name].default}

    def changed(self, **changes: Any) -> Self:
        return replace(self, **checked(self.declared(), changes))

    def only(self, group: type[Group]) -> Group:
        """Just the settings of one of the groups that these are made of."""
        return group(**{name: getattr(self, name) for name in group.declared()})


class Seeded(Options):
    seed: int = setting(0, "Seed", "The seed of every random choice.", high=2**31 - 1, advanced=True)
