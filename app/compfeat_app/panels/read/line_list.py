"""The lines of a page, each as its scan above its text. One editor moves to the line that is being corrected."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
)
from PySide6.QtWidgets import QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import scale_font
from compfeat_app.widgets.typed_text import TypedLine
from compfeat_core.tasks.read.curation.alphabet import DOUBTFUL
from compfeat_core.tasks.read.figures import NO_NAME
from compfeat_core.tasks.read.text.transcript import UNNAMED, TextLine

MARGIN, GAP = 8, 6
SCAN_HEIGHT_IN_LINES = 2.2
STEPS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab, Qt.Key.Key_Up, Qt.Key.Key_Down


class LineScan(NamedTuple):
    image: QImage
    left: int
    """The source's column at its left edge."""
    way: int
    """1, or −1 if the page was turned over."""


def shown_text(line: TextLine) -> str:
    """A line's text, with a box for each unnamed letter; empty if it has no other."""
    return line.text.replace(UNNAMED, NO_NAME) if line.text.strip(f"{UNNAMED} ") else ""


def doubtful_spans(line: TextLine) -> list[tuple[int, int]]:
    """The start and length of each doubtful glyph in the text, in UTF-16 units as Qt counts."""
    lengths = [len(glyph.text.encode("utf-16-le")) // 2 for glyph in line.glyphs]
    spans = zip(accumulate([0, *lengths]), lengths, line.glyphs, strict=False)
    doubtful = [(start, length) for start, length, glyph in spans if length and glyph.chance < DOUBTFUL]
    return doubtful if shown_text(line) else []


class LineList(QWidget):
    clicked = Signal(int, int)
    """A line, and a place in its text."""

    def __init__(self, commit: Callable[[], bool]) -> None:
        """`commit` takes what is typed into the editor."""
        super().__init__()
        self.setFont(scale_font(self.font(), 1.25))
        self.editor = TypedLine("The line's text", STEPS, commit)
        self.editor.setParent(self)
        self.editor.hide()
        self.lines: list[TextLine] = []
        self.scans: list[LineScan] = []
        self.current, self.message = 0, ""

    def show_lines(self, lines: list[TextLine], scans: list[LineScan], message: str = "") -> None:
        """Show `lines` under their `scans`, or else a message."""
        self.lines, self.scans, self.message = lines, scans, message
        self.move_to(self.current)

    def move_to(self, number: int) -> None:
        """Put the editor on a line."""
        self.current = max(min(number, len(self.lines) - 1), 0)
        self.setMinimumHeight(self.row(len(self.lines)).top())
        self.editor.setGeometry(self._text_box(self.current).adjusted(-3, 0, 3, 0))
        self.editor.setVisible(bool(self.lines))
        self.update()

    def row(self, number: int) -> QRect:
        """Where a line's scan and text are."""
        height = round(SCAN_HEIGHT_IN_LINES * self.fontMetrics().height()) + self.editor.sizeHint().height() + GAP
        return QRect(MARGIN, number * height, self.width() - 2 * MARGIN, height)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self.move_to(self.current)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (number := int(event.position().y()) // self.row(0).height()) < len(self.lines):
            layout = self._layout(number)  # its line must not outlive it
            self.clicked.emit(number, layout.lineAt(0).xToCursor(event.position().x() - MARGIN))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour("base"))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(theme.colour("muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "" if self.lines else self.message)
            for number, (line, scan) in enumerate(zip(self.lines, self.scans, strict=True)):
                if event.rect().intersects(self.row(number)):
                    self._paint_scan(painter, number, line, scan)
                    painter.setPen(theme.colour("text"))
                    box = self._text_box(number)
                    top = box.top() + (box.height() - self.fontMetrics().height()) / 2
                    self._layout(number).draw(painter, QPointF(box.left(), top))

    def _paint_scan(self, painter: QPainter, number: int, line: TextLine, scan: LineScan) -> None:
        row, foot, image = self.row(number), self._text_box(number).top() - 1, scan.image
        scale = min((foot - row.top() - GAP) / image.height(), row.width() / image.width())
        target = QRectF(row.left(), foot - image.height() * scale, image.width() * scale, image.height() * scale)
        size = (target.size() * self.devicePixelRatioF()).toSize()
        painter.drawImage(target, image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation))
        for glyph in line.glyphs if shown_text(line) else ():
            if glyph.text and glyph.chance < DOUBTFUL:
                left, width = (glyph.box[1] - scan.left) * scan.way * scale, glyph.box[3] * scan.way * scale
                painter.fillRect(QRectF(row.left() + left, foot - 3, width, 3).normalized(), theme.colour("caution"))

    def _text_box(self, number: int) -> QRect:
        row = self.row(number)
        return row.adjusted(0, row.height() - self.editor.sizeHint().height(), 0, 0)

    def _layout(self, number: int) -> QTextLayout:
        layout, style, marks = QTextLayout(shown_text(self.lines[number]), self.font()), QTextCharFormat(), []
        style.setBackground(theme.colour("caution fill"))
        style.setForeground(theme.colour("caution"))
        style.setFontUnderline(True)
        for start, length in doubtful_spans(self.lines[number]):
            marks.append(mark := QTextLayout.FormatRange())
            mark.start, mark.length, mark.format = start, length, style
        layout.setFormats(marks)
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return layout
