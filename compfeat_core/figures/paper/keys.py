"""Matplotlib's legends and colour bars. On our pages they go under their pane, where they cover nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.legend import Legend

from compfeat_core.figures.colours import MATPLOTLIB_NAMES
from compfeat_core.figures.paper.axis import set_ticks
from compfeat_core.figures.paper.fonts import literal, printable, text_width
from compfeat_core.figures.paper.page import Block, Page, Words
from compfeat_core.figures.sheets import UNUSED_TINT, ColourScale

HANDLE, HANDLE_GAP, COLUMN_GAP, ROW_GAP = 1.5, 0.4, 1.0, 0.2
"""In font sizes."""
ABOVE_LEGEND, ABOVE_BAR, BAR_THICKNESS, MAX_BAR_LENGTH = 0.4, 0.6, 0.7, 18


def colour_map(scale: ColourScale) -> dict[str, Any]:
    """The `cmap` and `norm` of a scale."""
    high = scale.high if scale.high != scale.low else scale.low + 1
    colours = colormaps[MATPLOTLIB_NAMES[scale.colours]].with_extremes(bad=UNUSED_TINT)
    return {"cmap": colours, "norm": Normalize(scale.low, high)}


@dataclass(frozen=True)
class Painted:
    """What the keys of a pane stand for."""

    handles: Sequence[Artist] = ()
    mappable: ScalarMappable | None = None


@dataclass(frozen=True)
class Keys:
    """A pane's legend and colour bar, either of which may be absent."""

    labels: Sequence[str]
    scale: ColourScale | None

    def inside(self, axes: Axes, painted: Painted) -> None:
        """Where Matplotlib puts them, for Axes that are not ours."""
        if self.labels:
            _legend(axes, painted.handles, [printable(label) for label in self.labels])
        if self.scale:
            bar = axes.figure.colorbar(painted.mappable or ScalarMappable(**colour_map(self.scale)), ax=axes)
            bar.set_label(printable(self.scale.label), **literal(self.scale.label))

    def height(self, width: float, em: float) -> float:
        """The points that they take under a pane `width` wide, in type of size `em`."""
        return self._legend_height(width, em) + self._bar(width, em, None).height

    def under(self, page: Page, axes: Axes, painted: Painted, box: tuple[float, float, float], em: float) -> None:
        """Draw them under their pane. `box` is the left, the top and the width."""
        left, top, width = box
        if self.labels:
            entries, columns = self._entries(width, em)
            legend = _legend(
                axes,
                painted.handles,
                ["\n".join(entry.lines) for entry in entries],
                loc="upper center",
                bbox_to_anchor=(left + width / 2, top + ABOVE_LEGEND * em),
                bbox_transform=page.transform,
                ncols=columns,
                fontsize=em,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
                handlelength=HANDLE,
                handletextpad=HANDLE_GAP,
                columnspacing=COLUMN_GAP,
                labelspacing=ROW_GAP,
            )
            legend.set_in_layout(False)
        self._bar(width, em, painted.mappable).draw(page, left, top + self._legend_height(width, em))

    def _entries(self, width: float, em: float) -> tuple[list[Words], int]:
        """Each label, and the most columns that fit."""
        entries = [Words.of(label, width - (HANDLE + HANDLE_GAP) * em, em) for label in self.labels]
        needs = [entry.width + (HANDLE + HANDLE_GAP + COLUMN_GAP) * em for entry in entries]
        room = width + COLUMN_GAP * em
        return entries, len(needs) if sum(needs) <= room else max(1, int(room / max(needs) + 1e-6))

    def _legend_height(self, width: float, em: float) -> float:
        if not self.labels:
            return 0
        entries, columns = self._entries(width, em)
        heights = sorted((entry.height + ROW_GAP * em / 2 for entry in entries), reverse=True)
        return ABOVE_LEGEND * em + sum(heights[: math.ceil(len(heights) / columns)])

    def _bar(self, width: float, em: float, mappable: ScalarMappable | None) -> Block:
        if (scale := self.scale) is None:
            return Block()
        label = Words.of(scale.label, width, em)
        overhang = max(text_width(f"{value:.3g}", em) for value in (scale.low, scale.high)) + em
        length = max(width / 3, min(MAX_BAR_LENGTH * em, width - overhang))

        def draw(page: Page, left: float, top: float) -> None:
            axes = page.axes(left + (width - length) / 2, top + ABOVE_BAR * em, length, BAR_THICKNESS * em)
            bar: Any = axes.figure.colorbar(mappable or ScalarMappable(**colour_map(scale)), axes, location="bottom")
            bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.2)  # with edges, no seam can open
            set_ticks(axes.xaxis, em)
            label.put(bar.set_label, labelpad=0.2 * em)

        return Block((ABOVE_BAR + BAR_THICKNESS + 2) * em + label.height, draw)


def _legend(axes: Axes, handles: Sequence[Artist], labels: list[str], **look: Any) -> Legend:
    legend = axes.legend(handles, labels, **look)
    for text in legend.get_texts():
        text.set(**literal(text.get_text()))
    return legend
