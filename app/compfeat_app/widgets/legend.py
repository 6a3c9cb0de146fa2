"""A legend and a colour bar, under the picture that they explain, so that they never cover it."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import height_for_width, scale_font
from compfeat_app.widgets.pixels import image_of
from compfeat_core.figures.colours import colour_table
from compfeat_core.figures.sheets import ColourScale
from compfeat_core.text import format_number

SWATCH, BAR, GAP, SPACE = 10, 80, 14, 5
CENTRED = Qt.AlignmentFlag.AlignVCenter


class Key(QWidget):
    """Swatches and a colour bar, wrapped to its width."""

    def __init__(self) -> None:
        super().__init__()
        self.legend: Sequence[tuple[str, str]] = ()
        self.scale: ColourScale | None = None
        self.setFont(scale_font(self.font(), 0.92))
        self.setSizePolicy(height_for_width(QSizePolicy.Policy.Ignored))
        self.hide()

    def show_key(self, legend: Sequence[tuple[str, str]] = (), scale: ColourScale | None = None) -> None:
        self.legend, self.scale = legend, scale
        self.setVisible(bool(legend or scale))
        self.updateGeometry()
        self.update()

    def heightForWidth(self, width: int) -> int:
        return max((box.bottom() + 1 for box in self._boxes(width)), default=self.sizeHint().height())

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def paintEvent(self, _: QPaintEvent) -> None:
        boxes = self._boxes(self.width())
        with QPainter(self) as painter:
            painter.setPen(theme.colour("text"))
            for (colour, text), box in zip(self.legend, boxes, strict=False):
                painter.fillRect(QRect(box.left(), box.center().y() - SWATCH // 2 + 1, SWATCH, SWATCH), QColor(colour))
                painter.drawText(box.adjusted(SWATCH + SPACE, 0, 0, 0), CENTRED, text)
            if self.scale:
                painter.drawText(next(boxes), CENTRED, self.scale.label)
                box, low = next(boxes), format_number(self.scale.low)
                bar = QRect(box.left() + self._width(low) + SPACE, box.center().y() - SWATCH // 2 + 1, BAR, SWATCH)
                painter.drawText(box, CENTRED, low)
                painter.drawImage(bar, image_of(colour_table(self.scale.colours)[None]))
                painter.drawText(box, CENTRED | Qt.AlignmentFlag.AlignRight, format_number(self.scale.high))

    def _width(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(text) + 1

    def _boxes(self, room: int) -> Iterator[QRect]:
        widths = [SWATCH + SPACE + self._width(text) for _, text in self.legend]
        if self.scale:
            ends = self._width(format_number(self.scale.low)) + self._width(format_number(self.scale.high))
            widths += [self._width(self.scale.label), ends + BAR + 2 * SPACE]
        x, y, height = 0, 0, self.sizeHint().height()
        for width in widths:
            if x and x + width > room:
                x, y = 0, y + height
            yield QRect(x, y, width, height)
            x += width + GAP
