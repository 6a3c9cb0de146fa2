"""A Plot, drawn by pyqtgraph."""

import html
import time
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget
from shiboken6 import isValid

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import scale_font, theme_changed
from compfeat_app.widgets.layouts import column
from compfeat_app.widgets.pane import Key, pane_title
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import Plot, Series

MANY_POINTS, TURN_SECONDS, TURN_GAP_MS = 600, 0.015, 5
TICK_ROOM = {"left": 28, "bottom": 44}


class _Axis(pg.AxisItem):
    whole_numbers = False

    def updateAutoSIPrefix(self) -> None:
        """Never rescale the numbers: pyqtgraph would show 0.43 as 430."""

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        """One level of round steps, with room for each label."""
        least = max(abs(high - low) / max(size / TICK_ROOM[self.orientation], 2), 1 if self.whole_numbers else 1e-300)
        decade = 10 ** np.floor(np.log10(least))
        return [(next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least), 0)]

    def logTickStrings(self, values: list[float], *_: Any) -> list[str]:
        """Over several decades, only the powers of ten: more labels would collide."""
        wide = abs(self.range[1] - self.range[0]) > 1.5
        return [
            "" if wide and abs(value - round(value)) > 1e-6 else f"{10**value:.3g}".replace("e-0", "e-")
            for value in values
        ]

    def resizeEvent(self, event: Any = None) -> None:
        """Keep the label whole: smaller if the axis is short."""
        if self.label is not None and self.labelText:
            length = self.size().width() if self.orientation == "bottom" else self.size().height()
            self.label.setScale(min(1, max((length + 24) / self.label.boundingRect().width(), 0.6)))
        super().resizeEvent(event)
        if self.label is not None and (spare := (1 - self.label.scale()) * self.label.boundingRect().width() / 2):
            self.label.moveBy(*((spare, 0) if self.orientation == "bottom" else (0, -spare)))


class _PlotWidget(pg.PlotWidget):
    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()  # the page around it is being scrolled


class _PlotArea(QWidget):
    """Room for pyqtgraph's widget, which is made when it is first needed."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(150, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(240, 200)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for graph in self.findChildren(_PlotWidget):
            graph.resize(event.size())

    @cached_property
    def graph(self) -> _PlotWidget:
        graph = _PlotWidget(self, enableMenu=False, axisItems={side: _Axis(side) for side in ("left", "bottom")})
        graph.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        graph.getPlotItem().setContentsMargins(2, 8, 12, 2)
        graph.resize(self.size())
        graph.show()
        return graph


class PlotPane(QWidget):
    """A plot with its title and its key. A click on a point emits its item."""

    picked = Signal(object, bool)
    _waiting: ClassVar[dict["PlotPane", None]] = {}
    """Those in sight that are out of date. A plot takes pyqtgraph tens of milliseconds, so they take turns."""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self._selected: Collection[Hashable] = ()
        self._rings: pg.ScatterPlotItem | None = None
        self._drawn: Plot | None = None
        self.title, self.key, self.canvas = pane_title(), Key(), _PlotArea()
        self.setLayout(layout := column(self.title, self.canvas, self.key, spacing=3, stretch=self.canvas))
        layout.addStretch(0)

    def show_pane(self, plot: Plot) -> None:
        self.plot = plot
        self.title.setText(plot.title)
        self.key.show_key([(each.hex_colour, each.label) for each in plot.series if each.label], plot.scale)
        self._join_queue()

    def showEvent(self, _: QShowEvent) -> None:
        self._join_queue()

    def _join_queue(self) -> None:
        if self.isVisible() and self.plot is not self._drawn:
            if not self._waiting:
                QTimer.singleShot(TURN_GAP_MS, PlotPane._draw_some)
            self._waiting[self] = None

    @classmethod
    def _draw_some(cls) -> None:
        deadline = time.perf_counter() + TURN_SECONDS
        try:
            while cls._waiting and time.perf_counter() < deadline:
                del cls._waiting[pane := next(iter(cls._waiting))]
                if isValid(pane) and pane.plot:
                    pane._draw(pane.plot)
        finally:
            if cls._waiting:
                QTimer.singleShot(TURN_GAP_MS, PlotPane._draw_some)

    def _draw(self, plot: Plot) -> None:
        self._drawn, item = plot, self.canvas.graph.getPlotItem()
        item.clear()
        self._dress(plot)
        if plot.backdrop is not None and plot.extent:
            left, right, bottom, top = plot.extent
            image = pg.ImageItem(apply_colours(plot.backdrop, plot.scale), axisOrder="row-major", levels=(0, 255))
            image.setRect(QRectF(left, bottom, right - left, top - bottom))
            item.addItem(image)
        for series in plot.series:
            if len(series.x):
                item.addItem(self._item(plot, series))
        self._rings = pg.ScatterPlotItem(size=14, brush=None, pen=pg.mkPen(theme.colour("text"), width=2))
        item.addItem(self._rings, ignoreBounds=True)
        self.select(self._selected)
        item.setAspectLocked(plot.square)
        if plot.extent:
            x, y = _placed(plot, np.array(plot.extent[:2]), np.array(plot.extent[2:]))
            item.setRange(xRange=x.tolist(), yRange=y.tolist(), padding=0 if plot.backdrop is not None else 0.03)
        else:
            item.enableAutoRange()

    def select(self, items: Collection[Hashable]) -> None:
        self._selected = items
        if self.plot and self._rings and self.plot is self._drawn:
            marked = [(each, np.isin(each.items, list(items))) for each in self.plot.series if each.items is not None]  # type: ignore[arg-type]
            x, y = (np.concatenate([[], *(getattr(each, axis)[hit] for each, hit in marked)]) for axis in "xy")
            self._rings.setData(*_placed(self.plot, x, y))

    def changeEvent(self, event: QEvent) -> None:
        if theme_changed(event) and self.plot:
            self._drawn = None
            self._join_queue()

    def _dress(self, plot: Plot) -> None:
        self.canvas.graph.setBackground(theme.colour("base"))
        for side, text, log in (("bottom", plot.x_label, plot.log_x), ("left", plot.y_label, plot.log_y)):
            axis = self.canvas.graph.getPlotItem().getAxis(side)
            along = [series.x if side == "bottom" else series.y for series in plot.series]
            axis.whole_numbers = log or (bool(along) and all(np.asarray(each).dtype.kind == "i" for each in along))
            axis.setLogMode(log)
            axis.setTicks([list(enumerate(plot.y_names))] if side == "left" and plot.y_names else None)
            axis.setStyle(tickFont=scale_font(self.font(), 0.85), maxTickLevel=1, maxTextLevel=1)
            axis.setPen(theme.colour("disabled"))
            axis.setTextPen(theme.colour("muted"))
            axis.setLabel(html.escape(text), color=theme.colour("muted").name())

    def _item(self, plot: Plot, series: Series) -> pg.GraphicsObject:
        (x, y), colour = _placed(plot, series.x, series.y), QColor(series.hex_colour)
        if series.style == "bars":
            width = 0.8 * (np.diff(np.unique(x)).min() if len(x) > 1 else 1)
            floor = np.nanmin(y) - 0.5 if plot.log_y else 0
            tops = np.nan_to_num(y, nan=floor)
            return pg.BarGraphItem(x=x, y0=floor, y1=tops, width=width, brush=colour, pen=pg.mkPen(None))
        if series.style != "points":
            style = Qt.PenStyle.DashLine if series.style == "dashed" else Qt.PenStyle.SolidLine
            return pg.PlotCurveItem(x, y, pen=pg.mkPen(colour, width=2, style=style), antialias=True, connect="finite")
        brush: Any = pg.mkBrush(colour)
        if series.values is not None:
            brush = [pg.mkBrush(*each) for each in apply_colours(series.values, plot.scale).tolist()]
        crowded = sum(len(each.x) for each in plot.series) > MANY_POINTS
        points = pg.ScatterPlotItem(x, y, size=5 if crowded else 7, brush=brush, pen=None)
        if (items := series.items) is not None:
            points.sigClicked.connect(lambda _, hit, *__: self.picked.emit(int(items[hit[0].index()]), False))
        return points


def _placed(plot: Plot, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """pyqtgraph's log axes only label: the items under them want exponents."""

    def along(values: np.ndarray, log: bool) -> np.ndarray:
        values = np.asarray(values, float)
        return np.log10(np.where(values > 0, values, np.nan)) if log else values

    return along(x, plot.log_x), along(y, plot.log_y)
