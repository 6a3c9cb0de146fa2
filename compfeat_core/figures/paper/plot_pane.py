"""A Plot as Matplotlib axes, with margins measured from its own labels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from compfeat_core.colours import coloured
from compfeat_core.figures.paper.keys import LINE_WIDTH, draw_colour_bar, draw_legend
from compfeat_core.figures.paper.lettering import font_for, wrapped
from compfeat_core.figures.paper.page import Page
from compfeat_core.figures.paper.ticks import ticks, ticks_across, widest
from compfeat_core.sheets import PALETTE, Plot, Series

NEUTRAL = "#8C8C8C"
Limits = tuple[float, float]


def draw_plot(page: Page, plot: Plot, left: float, top: float, width: float) -> float:
    """The title goes above `top`. Returns the y under the plot and its keys."""
    em = page.font_size
    x_limits, y_limits = _limits(plot)
    x_whole = _all_whole([series.x for series in plot.series])
    y_whole = _all_whole([series.y for series in plot.series])
    tick_room = 0.6 * em
    height = max(min(0.6 * width, 22 * em), 7 * em)
    # The margins depend on the ticks, and the ticks on the room that the margins leave.
    for _ in range(3):
        y_ticks = ticks(*y_limits, max(2, min(7, int(height / (2.2 * em)))), log=plot.log_y, whole=y_whole)
        y_lines = wrapped(plot.y_label, max(height, 7 * em), em)
        margin = tick_room + widest(y_ticks, em) + len(y_lines) * page.line_height + 0.4 * em
        x_ticks = ticks_across(*x_limits, width - margin, em, log=plot.log_x, whole=x_whole)
        length = max(width - margin - widest(x_ticks, em) / 2, em)
        if plot.square:
            shape = _span(y_limits, plot.log_y) / _span(x_limits, plot.log_x)
            length = min(length, 30 * em / shape)
            height = length * shape
    x_ticks = ticks_across(*x_limits, length, em, log=plot.log_x, whole=x_whole)
    spare = max(0, width - margin - length - widest(x_ticks, em) / 2) / 2
    overhang = max(0, 7 * em - height) / 2 if y_lines else 0
    start = left + spare + margin
    page.write_above(plot.title, left, top, width, start + length / 2)
    top += 0.5 * em + overhang

    axes = page.axes(start, top, length, height)
    axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
    _draw_data(axes, plot, min(y_limits) if plot.log_y else 0)
    axes.set_xticks(list(x_ticks), list(x_ticks.values()))
    axes.set_yticks(list(y_ticks), list(y_ticks.values()))
    axes.minorticks_off()
    axes.set(xlim=x_limits, ylim=y_limits)
    axes.tick_params(labelsize=em, length=0.3 * em, pad=0.25 * em, width=0.6)
    y_label = "\n".join(y_lines)
    axes.set_ylabel(y_label, fontproperties=font_for(y_label, em), verticalalignment="top", linespacing=1.1)
    axes.yaxis.set_label_coords(-margin / length, 0.5)

    bottom = top + height + tick_room + page.line_height
    bottom = page.write(plot.x_label, left, bottom, width, centre=start + length / 2)
    bottom = max(bottom, top + height + overhang)
    entries = list(dict.fromkeys((_colour(one), one.label, one.style) for one in plot.series if one.label))
    bottom = draw_legend(page, entries, left, bottom, width, start)
    indent = margin if length > 10 * em else 0
    return draw_colour_bar(page, plot.scale, left + indent, bottom, width - indent)


def _colour(series: Series) -> str:
    return PALETTE[series.colour % len(PALETTE)] if isinstance(series.colour, int) else series.colour or NEUTRAL


def _drawable(values: np.ndarray, log: bool) -> np.ndarray:
    """Floats, with NaN for those that have no place on the axis."""
    values = np.asarray(values, float)
    return np.where(np.isfinite(values) & ((values > 0) | (not log)), values, np.nan)


def _all_whole(arrays: list[np.ndarray]) -> bool:
    return bool(arrays) and all(np.issubdtype(np.asarray(values).dtype, np.integer) for values in arrays)


def _span(limits: Limits, log: bool) -> float:
    return float(np.ptp(np.log10(limits) if log else limits))


def _limits(plot: Plot) -> tuple[Limits, Limits]:
    xs = [series.x for series in plot.series] + [corners[..., 0].ravel() for corners in _bars(plot, 0).values()]
    ys = [series.y for series in plot.series]
    has_bars = any(series.style == "bars" for series in plot.series)
    x_limits, y_limits = _around(xs, plot.log_x), _around(ys, plot.log_y, from_zero=has_bars)
    if plot.extent is None:
        return x_limits, y_limits
    return _usable(plot.extent[:2], plot.log_x) or x_limits, _usable(plot.extent[2:], plot.log_y) or y_limits


def _usable(limits: Limits, log: bool) -> Limits | None:
    return limits if limits[0] != limits[1] and not np.isnan(_drawable(np.array(limits), log)).any() else None


def _around(arrays: list[np.ndarray], log: bool, from_zero: bool = False) -> Limits:
    """Limits a little beyond all the values."""
    values = _drawable(np.concatenate([[0.0] if from_zero else [], *arrays]), log)
    values = values[~np.isnan(values)]
    if log:
        values = np.log10(values)
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    room = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 0.5
    if log:
        return 10 ** max(low - room, -307), 10 ** min(high + room, 307)
    return (0 if from_zero and low == 0 else low - room), high + room


def _bars(plot: Plot, base: float) -> dict[Series, np.ndarray]:
    """The (n, 4, 2) corners of each series of bars. Series that share an x stand side by side."""
    places = {one: _drawable(one.x, plot.log_x) for one in plot.series if one.style == "bars"}
    if plot.log_x:
        places = {one: np.log(x) for one, x in places.items()}
    every = np.concatenate([[], *places.values()])
    every = every[~np.isnan(every)]
    distinct = np.unique(every)
    pitch = np.diff(distinct).min() if len(distinct) > 1 else 1
    if plot.log_x:
        pitch = min(pitch, np.log(10))
    abreast = len(places) if len(distinct) < len(every) else 1
    bar_width = pitch * (0.8 if len(distinct) <= 60 else 1) / abreast
    corners = {}
    for index, (series, x) in enumerate(places.items()):
        sides = x[:, None] + bar_width * (index % abreast - abreast / 2 + np.array([0, 0, 1, 1]))
        ends = np.where([False, True, True, False], _drawable(series.y, plot.log_y)[:, None], base)
        shapes = np.stack([np.exp(sides) if plot.log_x else sides, ends], axis=-1)
        corners[series] = shapes[~np.isnan(shapes).any(axis=(1, 2))]
    return corners


def _draw_data(axes: Axes, plot: Plot, bar_base: float) -> None:
    axes.set_autoscale_on(False)
    if plot.backdrop is not None:
        axes.imshow(
            coloured(plot.backdrop, plot.scale),
            origin="lower",
            extent=(0, 1, 0, 1),
            transform=axes.transAxes,
            aspect="auto",
            interpolation="none",
        )
    bars = _bars(plot, bar_base)
    for order, series in enumerate(plot.series, start=1):
        x, y = _drawable(series.x, plot.log_x), _drawable(series.y, plot.log_y)
        colour = _colour(series)
        if series.style == "bars":
            # The outline keeps a bar that is thinner than a pixel in sight.
            shapes = PolyCollection(list(bars[series]), color=colour, linewidth=0.2, snap=False, zorder=order)
            axes.add_collection(shapes, autolim=False)
        elif series.style == "points" or len(x) == 1:
            area = float(np.clip(120 / np.sqrt(len(x) or 1), 2, 14))
            if series.values is None or not len(x):
                axes.scatter(x, y, area, color=colour, linewidths=0, zorder=order)
            else:
                fills = coloured(series.values, plot.scale) / 255
                axes.scatter(x, y, area, fills, edgecolors=NEUTRAL, linewidths=0.15, zorder=order)
        else:
            dashes = "--" if series.style == "dashed" else "-"
            axes.plot(x, y, color=colour, linestyle=dashes, linewidth=LINE_WIDTH, zorder=order)
