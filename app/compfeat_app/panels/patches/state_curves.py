"""Each state of the mixture: its patch, its probability, and the path that led there."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import height_for_width, scale_font
from compfeat_app.widgets.pixels import crisp, draw_glyph, image_of
from compfeat_core.figures.sheets import PALETTE
from compfeat_core.patches.figures import state_names, state_pictures
from compfeat_core.patches.mixture import Mixture

CELL_WIDTH, CELL_HEIGHT, GLYPH, TEXT_WIDTH, MARGIN = 215, 46, 28, 76, 8


class StateCurves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._mixture: Mixture | None = None
        self._states: list[tuple[str, QImage]] = []
        self._record = 0
        self.setSizePolicy(height_for_width())

    def show_record(self, mixture: Mixture, record: int) -> None:
        if mixture is not self._mixture:
            self._states = list(zip(state_names(mixture), map(image_of, state_pictures(mixture)), strict=True))
            self.updateGeometry()
        self._mixture, self._record = mixture, record
        self.update()

    def heightForWidth(self, width: int) -> int:
        return -(-len(self._states) // _columns(width)) * CELL_HEIGHT + MARGIN

    def paintEvent(self, event: QPaintEvent) -> None:
        columns = _columns(self.width())
        width = (self.width() - MARGIN) / columns
        with QPainter(self) as painter:
            for state in range(len(self._states)):
                row, column = divmod(state, columns)
                left, top = MARGIN + column * width, MARGIN + row * CELL_HEIGHT
                cell = QRectF(left, top, width - 2 * MARGIN, CELL_HEIGHT - MARGIN)
                if self._mixture and cell.intersects(QRectF(event.rect())):
                    self._paint_state(painter, self._mixture, state, cell)

    def _paint_state(self, painter: QPainter, mixture: Mixture, state: int, cell: QRectF) -> None:
        (name, image), history = self._states[state], mixture.history.p[:, state]
        scale = crisp(GLYPH / image.width(), self.devicePixelRatioF())
        draw_glyph(painter, image, QPointF(cell.left() + GLYPH / 2, cell.center().y()), scale)
        text = cell.adjusted(GLYPH + MARGIN, 3, 0, -3)
        painter.setFont(scale_font(self.font(), bold=True))
        painter.setPen(theme.colour("text"))
        painter.drawText(text, Qt.AlignmentFlag.AlignTop, f"{history[self._record]:.4f}")
        painter.setFont(scale_font(self.font(), 0.85))
        painter.setPen(theme.colour("muted"))
        painter.drawText(text, Qt.AlignmentFlag.AlignBottom, name)
        box, shown = cell.adjusted(GLYPH + TEXT_WIDTH, 2, 0, -2), slice(self._record + 1)
        painter.fillRect(box, theme.colour("window"))
        across, up = box.width() / max(mixture.steps[-1], 1), (box.height() - 4) / history.max()
        placed = QTransform(across, 0, 0, -up, box.left(), box.bottom())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(PALETTE[0]).lighter(120), 1.5))
        painter.drawPath(placed.map(pg.arrayToQPath(mixture.steps[shown].astype(float), history[shown])))


def _columns(width: int) -> int:
    return max((width - MARGIN) // CELL_WIDTH, 1)
