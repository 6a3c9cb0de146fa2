"""Arrays onto the screen, with every pixel a whole number of the screen's."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from compfeat_app.widgets import theme
from compfeat_core.figures.colours import as_rgb

DIMMED_OPACITY = 0.45


def image_of(pixels: np.ndarray) -> QImage:
    """From (h, w) shades with NaN for unused, (h, w, 3) RGB or (h, w, 4) RGBA."""
    data = np.ascontiguousarray(as_rgb(pixels))
    height, width, channels = data.shape
    format = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_RGBA8888
    native = QImage.Format.Format_RGB32 if channels == 3 else QImage.Format.Format_ARGB32_Premultiplied
    return QImage(data.data, width, height, width * channels, format).convertedTo(native)


def crisp(scale: float, ratio: float) -> float:
    """The largest scale up to `scale` that gives each pixel whole device pixels; below one, `scale` itself."""
    return int(scale * ratio + 1e-6) / ratio if scale * ratio >= 1 else scale


def draw_glyph(painter: QPainter, image: QImage, centre: QPointF, scale: float, *, dimmed: bool = False) -> QRectF:
    """Draw it with a hairline frame, so that white shows on white. Returns where."""
    ratio = painter.device().devicePixelRatioF()
    width, height = image.width() * scale, image.height() * scale
    origin = painter.deviceTransform().map(centre - QPointF(width / 2, height / 2))
    corner = painter.deviceTransform().inverted()[0].map(QPointF(round(origin.x()), round(origin.y())))
    place = QRectF(corner.x(), corner.y(), width, height)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.fillRect(place.adjusted(-1 / ratio, -1 / ratio, 1 / ratio, 1 / ratio), theme.colour("disabled"))
    if dimmed:
        painter.fillRect(place, theme.colour("box"))
        painter.setOpacity(DIMMED_OPACITY)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, abs(scale * ratio - round(scale * ratio)) > 1e-3)
    painter.drawImage(place, image)
    painter.restore()
    return place


def fill_rounded(painter: QPainter, place: QRect, colour: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(place, 5, 5)


def draw_highlight(painter: QPainter, place: QRectF, colour: str = "", *, filled: bool = True) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colour) if colour else theme.colour("accent"), 2 if filled else 3))
    painter.setBrush(theme.colour("chosen") if filled else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(place.adjusted(1, 1, -1, -1), 4, 4)
    painter.restore()
