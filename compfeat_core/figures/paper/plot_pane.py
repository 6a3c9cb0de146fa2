"""A Plot on Matplotlib's Axes."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.transforms import blended_transform_factory

from compfeat_core.figures.paper.guides import Keys, set_ticks
from compfeat_core.figures.paper.page import Block, Page, Scale, Words
from compfeat_core.figures.sheets import NEUTRAL, Plot, Series

LINE_WIDTH, BAR_WIDTH = 1.1, 0.8
MIN_HEIGHT, MAX_HEIGHT, MAX_SQUARE, SIDE_ROOM = 7, 22, 30, 6
"""In font sizes. The last is about what the ticks and the label at the left take."""
MIN_SQUEEZE = 0.6


def plot_block(plot: Plot, width: float, scale: Scale) -> Block:
    """A plot as a block. It only sets room aside: Matplotlib's layout fits the axes and their labels into that."""
    em, squeeze = scale.em, max(scale.squeeze, MIN_SQUEEZE)
    least = max(MIN_HEIGHT * em, (len(plot.y_names) + 1) * scale.line)
    body, across = max(min(0.6 * width, MAX_HEIGHT * em) * squeeze, least), width
    if plot.square:
        shape = _shape(plot)
        body = max(min((width - SIDE_ROOM * em) * shape, MAX_SQUARE * em) * squeeze, em)
        across = min(width, body / shape + SIDE_ROOM * em)
    title, x_label = Words(plot.title, width, em), Words(plot.x_label, width, em)
    y_label, keys = Words(plot.y_label, max(body, MIN_HEIGHT * em), em), plot_keys(plot)
    height = title.height + 0.6 * em + body + 1.9 * em + x_label.height
    with_keys = height + keys.block(width, em).height

    def draw(page: Page, left: float, top: float) -> None:
        box = page.subfigure(left + (width - across) / 2, top, across, height)
        handles = paint_plot(axes := box.add_subplot(anchor="W"), plot, keys, em)
        y_label.put(axes.set_ylabel, labelpad=0.4 * em)
        texts = title.head(axes, 0.4 * em), x_label.put(axes.set_xlabel, labelpad=0.25 * em)
        for text, words in zip(texts, (title, x_label), strict=True):
            if words.width > across - (SIDE_ROOM + 1) * em:  # centred on the axes, it would stick out
                text.set_transform(blended_transform_factory(box.transSubfigure, text.get_transform()))
        keys.block(width, em, axes, handles).draw(page, left, top + height)
        page.whole_rows.append((top, top + with_keys))

    return Block(with_keys, draw, title.height)


def plot_keys(plot: Plot) -> Keys:
    """The plot's legend and colour bar."""
    return Keys([series.label for series in _in_legend(plot)], plot.scale)


def paint_plot(axes: Axes, plot: Plot, keys: Keys, em: float | None = None) -> list[Artist]:
    """Draw its data, scales and ticks in `axes`. Gives the legend's handles."""
    axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
    artists = {series: _paint_series(axes, plot, series, keys) for series in plot.series}
    axes.autoscale_view()
    if plot.extent:
        for limit, ends, log in (
            (axes.set_xlim, plot.extent[:2], plot.log_x),
            (axes.set_ylim, plot.extent[2:], plot.log_y),
        ):
            if ends[0] != ends[1] and not np.isnan(_drawable(np.array(ends), log)).any():
                limit(ends)
    if plot.backdrop is not None:
        extent = (*axes.get_xlim(), *axes.get_ylim())
        axes.imshow(plot.backdrop, origin="lower", extent=extent, interpolation="none", colorizer=keys.colorizer)
    axes.set_aspect("equal" if plot.square else "auto")
    set_ticks(axes.xaxis, em, whole=_all_whole([series.x for series in plot.series]))
    set_ticks(axes.yaxis, em, whole=_all_whole([series.y for series in plot.series]))
    if plot.y_names:
        axes.set_yticks(range(len(plot.y_names)), plot.y_names)
    return [artists[series] for series in _in_legend(plot)]


def _paint_series(axes: Axes, plot: Plot, series: Series, keys: Keys) -> Artist:
    x, y = _drawable(series.x, plot.log_x), _drawable(series.y, plot.log_y)
    colour, common = series.hex_colour, dict[str, Any](label=series.label, zorder=2)
    if series.style == "bars":
        return _paint_bars(axes, x, y, color=colour, **common)
    if series.style != "points" and len(x) != 1:
        return axes.plot(x, y, "--" if series.style == "dashed" else "-", color=colour, lw=LINE_WIDTH, **common)[0]
    area = float(np.clip(120 / np.sqrt(len(x) or 1), 2, 14))
    if series.values is None or not len(x):
        return axes.scatter(x, y, area, color=colour, linewidths=0, **common)
    return axes.scatter(
        x, y, area, series.values, edgecolors=NEUTRAL, linewidths=0.15, colorizer=keys.colorizer, **common
    )


def _in_legend(plot: Plot) -> list[Series]:
    return list({(one.hex_colour, one.label, one.style): one for one in plot.series if one.label}.values())


def _shape(plot: Plot) -> float:
    """Its height over its width, where a unit is as long on both axes."""
    if not plot.extent or plot.extent[0] == plot.extent[1]:
        return 1
    return abs((plot.extent[3] - plot.extent[2]) / (plot.extent[1] - plot.extent[0])) or 1


def _drawable(values: np.ndarray, log: bool) -> np.ndarray:
    """Floats, with NaN for those that have no place on the axis."""
    values = np.asarray(values, float)
    return np.where(np.isfinite(values) & ((values > 0) | (not log)), values, np.nan)


def _all_whole(arrays: list[np.ndarray]) -> bool:
    return bool(arrays) and all(np.issubdtype(np.asarray(values).dtype, np.integer) for values in arrays)


def _paint_bars(axes: Axes, x: np.ndarray, y: np.ndarray, **look: Any) -> Artist:
    """As one artist, since there may be thousands. The outline keeps a bar that is thinner than a pixel in sight."""
    corners = np.stack([x[:, None] + BAR_WIDTH / 2 * np.array([-1, -1, 1, 1]), np.outer(y, [0, 1, 1, 0])], axis=-1)
    bars = PolyCollection(list(corners), lw=0.2, snap=False, **look)
    bars.sticky_edges.y.append(0)
    return axes.add_collection(bars)
