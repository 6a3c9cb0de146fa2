"""Round numbers along an axis, written as plain text."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from compfeat_core.figures.paper.lettering import text_width

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def ticks(low: float, high: float, most: int, *, log: bool = False, whole: bool = False) -> dict[float, str]:
    """Up to about `most` values between the limits, with their labels; only integers if `whole`."""
    low, high = sorted((low, high))
    if log:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        decades = [power for power in powers if low <= 10.0**power <= high]
        if len(decades) >= 2:
            stride = math.ceil(len(decades) / most)
            shown = [power for power in decades if power % stride == 0]
            plain = all(-2 <= power <= 3 for power in shown)
            return {10.0**power: f"{10.0**power:g}" if plain else _power_of_ten(power) for power in shown}
        values = [digit * 10.0**power for power in powers for digit in (1, 2, 5) if low <= digit * 10.0**power <= high]
        if 2 <= len(values) <= most:
            return {value: _number(value) for value in values}
    spaced = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    step = spaced[1] - spaced[0]
    inside = spaced[(spaced >= low - 1e-9 * step) & (spaced <= high + 1e-9 * step)]
    decimals = max(0, -math.floor(math.log10(step) + 1e-6))
    rounded = [round(float(value), decimals) + 0.0 for value in inside]
    if not 1e-4 <= max(abs(low), abs(high)) < 1e7:
        return {value: _number(value) for value in rounded}
    return {value: f"{value:,.{decimals}f}".replace("-", "−") for value in rounded}


def ticks_across(
    low: float, high: float, length: float, size: float, *, log: bool = False, whole: bool = False
) -> dict[float, str]:
    """Ticks whose labels, in a font of `size`, stay apart on a level axis `length` points long."""
    counts = range(min(10, max(2, int(length / (3 * size)))), 0, -1)
    choices = [ticks(low, high, most, log=log, whole=whole) for most in counts]
    # A single tick gives no scale, so the outermost two are tried before it.
    ends = [{value: found[value] for value in (min(found), max(found))} for found in choices[::-1] if found]
    for found in choices + ends:
        if len(found) < 2:
            continue
        places = np.log([low, high, *found]) if log else np.array([low, high, *found])
        gaps = np.diff(places[2:]) * length / (abs(places[1] - places[0]) or 1)
        if (gaps >= widest(found, size) + 0.8 * size).all():
            return found
    return dict(list(choices[-1].items())[:1])


def widest(found: dict[float, str], size: float) -> float:
    return max((text_width(label, size) for label in found.values()), default=0)


def _power_of_ten(power: int) -> str:
    return "10" + str(power).translate(_SUPERSCRIPTS)


def _number(value: float) -> str:
    digits, _, power = f"{value:.6g}".partition("e")
    return (f"{digits}×{_power_of_ten(int(power))}" if power else digits).replace("-", "−")
