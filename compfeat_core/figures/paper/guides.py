"""The guides to a pane: ticks that stay apart, and a legend and a colour bar that go under it and cover nothing."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorizer import Colorizer, ColorizingArtist
from matplotlib.colors import Normalize
from matplotlib.legend import Legend
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from compfeat_core.figures.colours import MATPLOTLIB_NAMES
from compfeat_core.figures.paper.fonts import literal, printable, text_width
from compfeat_core.figures.paper.page import Block, Page, Words, stack_blocks
from compfeat_core.figures.sheets import UNUSED_TINT, ColourScale

HANDLE, HANDLE_GAP, COLUMN_GAP, ROW_GAP = 1.5, 0.4, 1.0, 0.2
"""In font sizes."""
ABOVE_LEGEND, ABOVE_BAR, BAR_THICKNESS, MAX_BAR_LENGTH = 0.4, 0.6, 0.7, 18
LEGEND = {"loc": "upper center", "frameon": False, "borderpad": 0, "borderaxespad": 0, "labelspacing": ROW_GAP}
LEGEND |= {"handlelength": HANDLE, "handletextpad": HANDLE_GAP, "columnspacing": COLUMN_GAP}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Keys:
    """A pane's legend and colour bar, either of which may be absent."""

    def __init__(self, labels: Sequence[str], scale: ColourScale | None) -> None:
        self.labels, self.scale = labels, scale

    @cached_property
    def colorizer(self) -> Colorizer:
        """What the bar shares with the pane's artists. Without a scale, it gives grays from 0 to 1."""
        scale = self.scale or ColourScale("", 0, 1, "gray")
        colours = colormaps[MATPLOTLIB_NAMES[scale.colours]].with_extremes(bad=UNUSED_TINT)
        return Colorizer(colours, Normalize(scale.low, scale.high if scale.high != scale.low else scale.low + 1))

    def inside(self, axes: Axes, handles: Sequence[Artist] = ()) -> None:
        """Draw them where Matplotlib puts them, for Axes that are not ours. Each label has one of `handles`."""
        if self.labels:
            _legend(axes, handles, [printable(label) for label in self.labels])
        if self.scale:
            bar = axes.figure.colorbar(ColorizingArtist(self.colorizer), ax=axes)
            bar.set_label(printable(self.scale.label), **literal(self.scale.label))

    def block(self, width: float, em: float, axes: Any = None, handles: Sequence[Artist] = ()) -> Block:
        """As they stand under a pane `width` wide. To be drawn and not only measured, it needs the pane's `axes`."""
        return stack_blocks([self._legend_block(width, em, axes, handles), self._bar_block(width, em)])

    def _legend_block(self, width: float, em: float, axes: Axes, handles: Sequence[Artist]) -> Block:
        if not self.labels:
            return Block()
        entries = [Words(label, width - (HANDLE + HANDLE_GAP) * em, em) for label in self.labels]
        needs = [entry.width + (HANDLE + HANDLE_GAP + COLUMN_GAP) * em for entry in entries]
        room = width + COLUMN_GAP * em
        columns = len(needs) if sum(needs) <= room else max(1, int(room / max(needs) + 1e-6))

        def draw(page: Page, left: float, top: float) -> None:
            place = {"bbox_to_anchor": (left + width / 2, top + ABOVE_LEGEND * em), "bbox_transform": page.transform}
            texts = [entry.text for entry in entries]
            _legend(axes, handles, texts, ncols=columns, fontsize=em, **place, **LEGEND).set_in_layout(False)

        heights = sorted((entry.height + ROW_GAP * em / 2 for entry in entries), reverse=True)
        return Block(ABOVE_LEGEND * em + sum(heights[: math.ceil(len(heights) / columns)]), draw)

    def _bar_block(self, width: float, em: float) -> Block:
        if (scale := self.scale) is None:
            return Block()
        label = Words(scale.label, width, em)
        overhang = max(text_width(f"{value:.3g}", em) for value in (scale.low, scale.high)) + em
        length = max(width / 3, min(MAX_BAR_LENGTH * em, width - overhang))

        def draw(page: Page, left: float, top: float) -> None:
            axes = page.axes(left + (width - length) / 2, top + ABOVE_BAR * em, length, BAR_THICKNESS * em)
            bar: Any = axes.figure.colorbar(ColorizingArtist(self.colorizer), axes, location="bottom")
            bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.2)  # with edges, no seam can open
            set_ticks(axes.xaxis, em)
            label.put(bar.set_label, labelpad=0.2 * em)

        return Block((ABOVE_BAR + BAR_THICKNESS + 2) * em + label.height, draw)


def _legend(axes: Axes, handles: Sequence[Artist], labels: list[str], **look: Any) -> Legend:
    legend = axes.legend(handles, labels, **look)
    for text in legend.get_texts():
        text.set(**literal(text.get_text()))
    return legend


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
