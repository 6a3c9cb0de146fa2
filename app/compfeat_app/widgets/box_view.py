"""A picture on which a drag draws a box."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from compfeat_app.widgets.canvas import DRAG_PIXELS
from compfeat_app.widgets.picture_view import PictureView


class BoxView(PictureView):
    """Dragging with another button, or with Shift held, pans."""

    boxed = Signal(QRect)
    """In the world's pixels, and within it."""

    def __init__(self) -> None:
        super().__init__()
        self._corner: QPointF | None = None
        self._earlier_mark: QRectF | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers() and self.picture:
            self._corner, self._earlier_mark = self.to_world(event.position()), self.mark
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._corner is None:
            super().mouseMoveEvent(event)
        else:
            self.mark = self._box(self._corner, event)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        corner, self._corner = self._corner, None
        if corner is None:
            super().mouseReleaseEvent(event)
            self.setCursor(Qt.CursorShape.CrossCursor)
        elif (box := self._box(corner, event)).isEmpty() or max(box.width(), box.height()) * self.scale <= DRAG_PIXELS:
            self.mark = self._earlier_mark
            self.clicked.emit(corner, False)
        else:
            self.mark = box
            self.boxed.emit(box.toAlignedRect())
        self.update()

    def _box(self, corner: QPointF, event: QMouseEvent) -> QRectF:
        return QRectF(corner, self.to_world(event.position())).normalized() & QRectF(QPointF(), self.world)
