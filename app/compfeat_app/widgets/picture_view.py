"""A Picture on a canvas: crisp when enlarged, averaged when reduced."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import show_text
from compfeat_app.widgets.canvas import DRAG_PIXELS, Canvas
from compfeat_app.widgets.layouts import column
from compfeat_app.widgets.pane import Key, pane_title
from compfeat_app.widgets.pixels import image_of
from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.sheets import PALETTE, Picture, Point

MAX_LINES = 4000  # more would be too fine to see and slow to draw, so the wash is deepened instead
GRID_FROM_ZOOM = 5


class PictureView(Canvas):
    """A picture with its wash and outlines, or else a message."""

    dragged = Signal(object)
    """The figure settings that a drag sets, in a picture that takes drags in place of panning."""

    def __init__(self, message: str = "", boxed: Callable[[np.ndarray], object] | None = None) -> None:
        """With `boxed` a drag draws a box, and that is given its top, left, height and width (4,) in the world."""
        super().__init__()
        self._boxed = boxed
        self.set_drawing(boxed is not None)
        self.picture: Picture | None = None
        self.message = message
        self.grid = 0
        """The side of the patch grid, which shows once its lines have room."""
        self.mark: QRectF | None = None
        self._drag: Callable[[Point, Point], dict[str, Any]] | None = None
        self._layers: list[QImage] = []
        self._reduced: dict[tuple[int, int], QImage] = {}

    def show_picture(self, picture: Picture) -> None:
        height, width = picture.shape
        if QSizeF(width, height) != self.world:
            self.world, self.zoom = QSizeF(width, height), None
        self.picture, self._reduced = picture, {}
        self._layers = [image_of(as_rgb(picture.pixels, picture.scale))]
        self._layers += [] if picture.wash is None else [image_of(picture.wash)]
        self.update()

    def show_message(self, message: str) -> None:
        self.picture, self.message = None, message
        self.update()

    def extend_stroke(self, point: QPointF) -> None:
        """A drag is measured on the picture that it began on, whatever has been shown since."""
        if len(self.stroke) == 1 and self.picture:
            self._drag = self.picture.dragged
        super().extend_stroke(point)
        if self._drag:
            self.dragged.emit(self._drag((self.stroke[0].x(), self.stroke[0].y()), (point.x(), point.y())))

    def end_stroke(self, points: list[QPointF]) -> None:
        if not (self._boxed and self.picture):
            return
        if (box := self._box(points)).isEmpty() or max(box.width(), box.height()) * self.scale <= DRAG_PIXELS:
            self.clicked.emit(points[0], False)
        else:
            self.mark, whole = box, box.toAlignedRect()
            self._boxed(np.array([whole.y(), whole.x(), whole.height(), whole.width()]))
        self.update()

    def set_mark(self, place: QRectF | None) -> None:
        self.mark = place
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("canvas"))
            if self.picture is None:
                painter.setPen(theme.colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(16, 8, -16, -8), flags, self.message)
                return
            whole = self.to_screen.mapRect(QRectF(QPointF(), self.world))
            view = self.to_screen.inverted()[0].mapRect(QRectF(self.rect())) & QRectF(QPointF(), self.world)
            lines = self._visible_lines(self.picture, view)
            for layer in [0, *[1] * (len(self._layers) - 1) * (1 if lines is not None else 4)]:
                self._paint_layer(painter, layer, whole)
            self._paint_grid(painter, view)
            for colour, segments in lines or []:
                for pen, casing in (("#000000", 2), (colour, 0)):  # a dark casing shows on a picture of any colour
                    painter.setPen(QPen(QColor(pen), casing + (2 if self.scale >= 2 else 1)))
                    painter.drawLines(segments)
            if self.zoom:
                painter.setPen(QPen(theme.colour("disabled"), 0))  # white paper would run into the next pane
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if (mark := self._box(self.stroke) if self._boxed and self.stroke[1:] else self.mark) is not None:
                for colour, width in (("#000000", 4), (PALETTE[6], 2)):
                    painter.setPen(QPen(QColor(colour), width))
                    painter.drawRect(self.to_screen.mapRect(mark).adjusted(-3, -3, 3, 3))

    def _box(self, points: list[QPointF]) -> QRectF:
        return QRectF(points[0], points[-1]).normalized() & QRectF(QPointF(), self.world)

    def _paint_layer(self, painter: QPainter, layer: int, whole: QRectF) -> None:
        image, size = self._layers[layer], (whole.size() * self.devicePixelRatioF()).toSize()
        if size.width() < image.width():
            if (layer, size.width()) not in self._reduced:
                self._reduced = {key: kept for key, kept in self._reduced.items() if key[1] == size.width()}
                smooth = Qt.TransformationMode.SmoothTransformation
                self._reduced[layer, size.width()] = image.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, smooth)
            image = self._reduced[layer, size.width()]
        # Qt's scaling drifts over a target far larger than the screen, so only the pixels in view are drawn.
        across, down = whole.width() / max(image.width(), 1), whole.height() / max(image.height(), 1)
        seen = (QRectF(self.rect()) & whole).translated(-whole.topLeft())
        part = QRectF(seen.x() / across, seen.y() / down, seen.width() / across, seen.height() / down).toAlignedRect()
        part &= image.rect()
        target = QRectF(part.x() * across, part.y() * down, part.width() * across, part.height() * down)
        painter.drawImage(target.translated(whole.topLeft()), image, QRectF(part))

    def _visible_lines(self, picture: Picture, view: QRectF) -> list[tuple[str, list[QLineF]]] | None:
        near, far = (view.left(), view.top()), (view.right(), view.bottom())
        seen = [
            (each.colour, each.segments[((each.segments[:, 1] >= near) & (each.segments[:, 0] <= far)).all(axis=1)])
            for each in picture.outlines
        ]
        if sum(len(segments) for _, segments in seen) > MAX_LINES:
            return None
        corner = (self.to_screen.dx(), self.to_screen.dy())
        return [
            (colour, [QLineF(*ends) for ends in (segments * self.scale + corner).reshape(-1, 4).tolist()])
            for colour, segments in seen
        ]

    def _paint_grid(self, painter: QPainter, view: QRectF) -> None:
        if not self.grid or self.scale < GRID_FROM_ZOOM:
            return

        def ticks(low: float, high: float) -> range:
            return range(math.ceil(low / self.grid) * self.grid, int(high) + 1, self.grid)

        lines = [QLineF(x, view.top(), x, view.bottom()) for x in ticks(view.left(), view.right())]
        lines += [QLineF(view.left(), y, view.right(), y) for y in ticks(view.top(), view.bottom())]
        painter.setPen(QPen(QColor(PALETTE[5]), 0))
        painter.drawLines([self.to_screen.map(line) for line in lines])


class PicturePane(QWidget):
    """A picture with its title and its key."""

    def __init__(self, title: str = "") -> None:
        super().__init__()
        self.title, self.view, self.key = pane_title(title), PictureView(), Key()
        self.setLayout(column(self.title, self.view, self.key, spacing=3, stretch=self.view))

    def show_pane(self, picture: Picture) -> None:
        show_text(self.title, picture.title)
        self.view.show_picture(picture)
        self.view.draws = bool(picture.dragged)
        if picture.dragged:
            self.view.setCursor(Qt.CursorShape.OpenHandCursor)
            self.view.setToolTip("")
        self.key.show_key(picture.legend, picture.scale)


def rectangle(box: np.ndarray) -> QRectF:
    """From a box's top, left, height and width (4,)."""
    top, left, height, width = box.tolist()
    return QRectF(left, top, width, height)
