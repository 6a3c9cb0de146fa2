"""What a sweep varies, written as SETTING=A,B,C."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Data, Option, Seeded, Settings, setting
from compfeat_core.presentation.command_line import settings_read

Variations = Mapping[str, Any] | Iterable[str]
USUAL_RESAMPLES, MAX_COMBINATIONS = 10, 1000
SWITCHES = {"on": True, "true": True, "off": False, "false": False}
NO_NAMES = "none"
SUGGESTIONS: dict[str, list[Any]] = {"radius": ["3/10", "1/3", "7/20"], "min_count": [0, 5, 20]}


def variable_settings(settings: Settings) -> list[str]:
    """The settings that can change which compositions are kept, those of the earliest stages first."""
    return list(dict.fromkeys(["kind", *settings_read([LEVELS], settings), "holdout", "seed"]))


def format_value(value: object) -> str:
    """A setting's value as it is written after SETTING=."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return "+".join(value) or NO_NAMES if isinstance(value, tuple | list) else str(value)


def variation(name: str, values: Iterable[Any]) -> str:
    """The text SETTING=A,B,C for a name and some values."""
    return f"{name}={values if isinstance(values, str) else ','.join(map(format_value, values))}"


def as_variations(vary: Variations) -> Any:
    """A mapping from names to values, or one text, as a list of texts. The setting refuses anything else."""
    if isinstance(vary, Mapping):
        return [variation(name, each if isinstance(each, Iterable) else [each]) for name, each in vary.items()]
    return [vary] if isinstance(vary, str) else vary


def suggestion(name: str, settings: Settings) -> str:
    """Values to start from: every choice, or some around the present one."""
    option, value = settings.declared()[name], getattr(settings, name)
    if isinstance(value, bool | str | tuple) or option.choices:
        values = [False, True] if isinstance(value, bool) else list(option.choices) or [value]
    else:
        around = [type(value)(each) for each in (value / 2, value, value * 3 / 2)]
        if isinstance(value, int) and value < 4:
            around = [value, value + 1, value + 2]
        values = SUGGESTIONS.get(name) or [each for each in around if option.low <= each <= option.high]
    return ",".join(dict.fromkeys(f"{each:g}" if isinstance(each, float) else format_value(each) for each in values))


def parse_variations(variations: Iterable[str], settings: Settings) -> dict[str, list[Any]]:
    """Each varied setting's distinct values, in the order of `variable_settings`."""
    axes: dict[str, list[Any]] = {}
    names = variable_settings(settings)
    for text in variations:
        given, _, listed = text.partition("=")
        name, words = given.strip().lstrip("-").replace("-", "_"), [word.strip() for word in listed.split(",")]
        if not all(words):
            raise CompfeatError(f"Write what to vary as SETTING=A,B,C, such as radius=1/4,1/3,1/2, not as {text}.")
        if name not in names:
            raise CompfeatError(f"A sweep cannot vary {given}: the compositions depend on {', '.join(names)}.")
        values = [_value(settings.declared()[name], word) for word in words]
        axes[name] = list(dict.fromkeys([*axes.get(name, ()), *values]))
    if (count := math.prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise CompfeatError(
            f"That is {count:,} combinations of settings, and a sweep takes up to {MAX_COMBINATIONS:,}."
        )
    return {name: axes[name] for name in names if name in axes}


def combinations(variations: Iterable[str], settings: Settings) -> list[Data]:
    """Later stages' settings change fastest, so that neighbours share the most work. Refuses any that cannot be run."""
    axes = parse_variations(variations, settings)
    every = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    for changes in every:
        settings.changed(**changes)
    return every


def _value(option: Option, word: str) -> Any:
    if isinstance(option.default, tuple):
        return option.checked([] if word == NO_NAMES else word.split("+"))
    return option.checked(SWITCHES.get(word.lower(), word) if isinstance(option.default, bool) else word)


class SweepSettings(Seeded):
    vary: tuple[str, ...] = setting(
        (),
        "Vary",
        "A setting and the values to try, as SETTING=A,B,C: radius=1/4,1/3,1/2, say. Every combination is run.",
        when=lambda _: False,
    )
    resamples: int = setting(
        0,
        "Resamples",
        "Learn from so many random draws of the images, with replacement, under each combination of settings. "
        f"Automatic is {USUAL_RESAMPLES} if nothing is varied, and otherwise none.",
        high=1000,
        zero="automatic",
    )

    @property
    def draws(self) -> range:
        """Numbers from 1; or just 0, for the images as they are."""
        count = self.resamples or (0 if self.vary else USUAL_RESAMPLES)
        return range(1, count + 1) if count else range(1)
