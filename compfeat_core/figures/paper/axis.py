"""Matplotlib's ticks, made to stay apart on a short axis and to use one size of type."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from compfeat_core.figures.paper.fonts import text_width

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def set_ticks(axis: Axis, em: float | None = None, *, whole: bool = False) -> None:
    """Give an Axis ticks that stay apart, in type of size `em` if given. Only integers are marked if `whole`."""
    if axis.get_scale() == "log":
        axis.set(major_locator=_Decades(), minor_locator=NullLocator(), major_formatter=FuncFormatter(_number))
    else:
        axis.set_major_locator(_Steps(whole))
    if em:
        axis.set_tick_params(labelsize=em, length=0.3 * em, pad=0.25 * em, width=0.6)
        axis.get_offset_text().set_fontsize(em)


class _Steps(MaxNLocator):
    def __init__(self, whole: bool) -> None:
        super().__init__(steps=[1, 2, 5, 10], integer=whole)

    def __call__(self) -> Any:
        for bins in range(8, 0, -1):
            self.set_params(nbins=bins)
            if _stay_apart(self.axis, ticks := super().__call__()):
                return ticks
        return _in_view(self.axis, ticks)[[0, -1]]


class _Decades(LogLocator):
    def __call__(self) -> Any:
        low, high = np.log10(np.sort(self.axis.get_view_interval()))  # type: ignore[union-attr]
        steps = [((1, 2, 5), 9)] * bool(high - low < 2.2) + [((1,), count) for count in (9, 6, 4, 3, 2)]
        for subs, count in steps:
            self.set_params(subs=subs, numticks=count)
            with np.errstate(over="ignore"):
                ticks = _in_view(self.axis, super().__call__())
            if _stay_apart(self.axis, ticks):
                break
        return ticks


def _in_view(axis: Any, ticks: Any) -> np.ndarray:
    low, high = sorted(axis.get_view_interval())
    return np.array([tick for tick in ticks if low <= tick <= high] or [low])


def _stay_apart(axis: Any, ticks: Any) -> bool:
    """Matplotlib takes every label to be three font sizes wide."""
    shown, level = _in_view(axis, ticks), axis.axis_name == "x"
    em = axis.majorTicks[0].label1.get_fontsize()
    places = axis.get_transform().transform(np.r_[axis.get_view_interval(), shown])
    length = axis.axes.bbox.size[0 if level else 1] * 72 / axis.axes.figure.dpi
    needed = max(text_width(label, em) for label in axis.get_major_formatter().format_ticks(shown)) if level else em
    return bool((np.diff(places[2:]) * length / (abs(places[1] - places[0]) or 1) >= needed + 0.9 * em).all())


def _number(value: float, _: object = None) -> str:
    if 0.01 <= float(f"{value:.6g}") <= 1000:
        return f"{value:g}"
    digits, power = f"{value:.5e}".split("e")
    return f"{float(digits):g}×10{str(int(power)).translate(_SUPERSCRIPTS)}".removeprefix("1×")
