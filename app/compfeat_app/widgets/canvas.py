"""A surface that zooms under the wheel and pans under a drag."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from compfeat_app.widgets.basics import adds_to_selection

MAX_ZOOM, ZOOM_STEP, DRAG_PIXELS = 48, 1.3, 4
NEARLY, ROOMY = 0.96, 1.25  # around one screen pixel to one, exact pixels are worth a sliver or a margin
WHOLE_FROM = 2  # below this many screen pixels to one, rounding down would waste half of the pane


class Canvas(QWidget):
    """Subclasses set `world`, and paint through `to_screen`. While one `draws`, a plain drag is a stroke.

    Dragging with another button, or with Shift held, still pans.
    """

    clicked = Signal(QPointF, bool)
    """A point of the world, and whether Ctrl or Shift was held."""
    hovered = Signal(QPointF)
    turned = Signal(int)
    """An arrow key asks for the previous or the next picture."""

    def __init__(self) -> None:
        super().__init__()
        self.world, self.preferred_height = QSizeF(1, 1), 180
        self.zoom: float | None = None
        """Screen pixels to one of the world; None to fit."""
        self.centre = QPointF()
        self.wheel_needs_focus = self.draws = False
        self.stroke: list[QPointF] = []
        """The points of the one being drawn, in the world."""
        self._pressed: QPointF | None = None
        self._panning = False
        self.linked: Sequence[Canvas] = ()
        """It takes along those of them that show a world of the same size."""
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 80)

    def sizeHint(self) -> QSize:
        return QSize(240, self.preferred_height)

    @property
    def scale(self) -> float:
        scale, ratio = self.zoom or self._fitting, self.devicePixelRatioF()
        return int(scale * ratio + 1e-6) / ratio if scale * ratio >= WHOLE_FROM else scale

    @property
    def to_screen(self) -> QTransform:
        scale, ratio = self.scale, self.devicePixelRatioF()
        corner = QRectF(self.rect()).center() - self._middle * scale
        return QTransform(scale, 0, 0, scale, round(corner.x() * ratio) / ratio, round(corner.y() * ratio) / ratio)

    def to_world(self, point: QPointF) -> QPointF:
        return self.to_screen.inverted()[0].map(point)

    def look_at(self, centre: QPointF, zoom: float | None) -> None:
        self.zoom = zoom
        self.centre = QPointF(min(max(centre.x(), 0), self.world.width()), min(max(centre.y(), 0), self.world.height()))
        self.update()

    def fit(self) -> None:
        self._go(self.centre, None)

    def fit_width_if_tall(self) -> None:
        """Show the top of a long page at a size that can be read, unless the user has zoomed."""
        zoom = 0.9 * self.width() / self.world.width()
        if self.zoom is None and self._fitting < zoom / 2:
            self.look_at(QPointF(self.world.width() / 2, self.height() / zoom / 2), zoom)

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        middle = QRectF(self.rect()).center()
        anchor = middle if anchor is None else anchor
        fixed, zoom = self.to_world(anchor), min((self.zoom or self._fitting) * factor, MAX_ZOOM)
        if zoom <= self._fitting:
            self.fit()
            return
        self.zoom = zoom
        self._go(fixed - (anchor - middle) / self.scale, zoom)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.wheel_needs_focus and not self.hasFocus():
            event.ignore()  # the page around it is being scrolled
        else:
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def set_drawing(self, draws: bool) -> None:
        self.draws = draws
        self.setCursor(Qt.CursorShape.CrossCursor) if draws else self.unsetCursor()

    def extend_stroke(self, point: QPointF) -> None:
        self.stroke.append(point)
        self.update()

    def end_stroke(self, points: list[QPointF]) -> None:
        """Act on a finished stroke."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.draws and event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.stroke = [self.to_world(event.position())]
        else:
            self._pressed, self._panning = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.stroke:
            self.extend_stroke(self.to_world(event.position()))
        elif self._pressed is None:
            self.hovered.emit(self.to_world(event.position()))
        elif (shift := event.position() - self._pressed).manhattanLength() > DRAG_PIXELS or self._panning:
            self._pressed, self._panning = event.position(), True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self._go(self._middle - shift / self.scale, self.zoom or self._fitting)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point, was_click = self.to_world(event.position()), self._pressed is not None and not self._panning
        stroke, self.stroke, self._pressed = self.stroke, [], None
        if stroke:
            self.end_stroke([*stroke, point])
            return
        self.set_drawing(self.draws)  # for its cursor
        if was_click and 0 <= point.x() < self.world.width() and 0 <= point.y() < self.world.height():
            self.clicked.emit(point, adds_to_selection(event))

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Left | Qt.Key.Key_Up:
                self.turned.emit(-1)
            case Qt.Key.Key_Right | Qt.Key.Key_Down:
                self.turned.emit(1)
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal:
                self.zoom_by(2)
            case Qt.Key.Key_Minus:
                self.zoom_by(0.5)
            case Qt.Key.Key_0:
                self.fit()
            case _:
                event.ignore()

    @property
    def _fitting(self) -> float:
        fitting = min(self.width() / self.world.width(), self.height() / self.world.height(), MAX_ZOOM)
        exact = 1 / self.devicePixelRatioF()
        return exact if NEARLY * exact <= fitting <= ROOMY * exact else fitting

    @property
    def _middle(self) -> QPointF:
        return self.centre if self.zoom else QRectF(QPointF(), self.world).center()

    def _go(self, centre: QPointF, zoom: float | None) -> None:
        self.look_at(centre, zoom)
        for other in self.linked:
            if other.world == self.world:
                other.look_at(centre, zoom)
