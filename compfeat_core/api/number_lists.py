"""Arguments that are ids, or lists of them: as the command line writes them, and as a script passes them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from compfeat_core.api.verbs import Argument
from compfeat_core.pipeline import Option

Numbers = int | Iterable[int] | Iterable[list[int]]
ENTRY = Option(0, "An entry's id", "", high=2**31)


def parse_numbers(text: str) -> list[int]:
    """The whole numbers in a word such as 3,14,15."""
    if not all(word.strip().isdecimal() for word in text.split(",")):
        raise ValueError(f"{text} is not a whole number, or several with commas between")
    return [int(word) for word in text.split(",")]


def number_list(help: str, metavar: str = "IDS") -> Argument:
    """A flag that takes such a word, and may be repeated."""
    return Argument(help, metavar, parse=parse_numbers, many=True)


def as_number_groups(given: Any, option: Option) -> list[list[int]]:
    """The lists of numbers, none of them empty, in a number, a list of numbers or a list of such lists."""

    def as_list(value: Any) -> list[Any]:
        return list(value) if np.iterable(value) and not isinstance(value, str) else [value] * (value is not None)

    items = as_list(given)
    groups = items if all(isinstance(item, list | tuple) for item in items) else [items]
    return [[option.checked(number) for number in group] for group in groups if group]
