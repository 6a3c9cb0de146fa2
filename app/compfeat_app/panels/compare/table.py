"""The compared compositions as rows: a glyph, each group's interval on one log axis, and the test."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import scale_font, tip
from compfeat_app.widgets.glyph_tree import GLYPH_WIDTH, ROW_HEIGHT, GlyphDelegate, Index
from compfeat_core.figures.sheets import GROUP_COLOURS
from compfeat_core.pipeline import Run
from compfeat_core.tasks.compare.figures import (
    HEADINGS,
    RATE,
    axis_limits,
    estimate_text,
    estimates,
    row_glyph,
    row_numbers,
)
from compfeat_core.tasks.compare.result import Differences

NO_PARENT = QModelIndex()
COLUMNS = ("", "name", "", "commonest in", *HEADINGS)
LETTERS = {1: 7, 3: 13, 4: 7, 5: 8, 6: 8}
INTERVALS = 2
PITCH, MAX_ROW_HEIGHT, MARGIN, TICK_ROOM = 7, 120, 16, 44


class DifferenceModel(QAbstractTableModel):
    """Some rows of the differences, and the log axis that their intervals share."""

    def __init__(self) -> None:
        super().__init__()
        self.found: Differences
        self.run: Run
        self.rows, self.values, self.limits = np.zeros(0, int), np.zeros((0, 0, 3)), (0.1, 1.0)

    def show_rows(self, found: Differences, run: Run, rows: np.ndarray) -> None:
        self.beginResetModel()
        self.found, self.run, self.rows, self.values = found, run, rows, estimates(found)[rows]
        self.limits = axis_limits(self.values)
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return (
            COLUMNS[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        found, row = self.found, int(self.rows[index.row()])
        match role:
            case Qt.ItemDataRole.DisplayRole:
                leader = found.groups[found.commonest[row]] if found.differs[row] else "–"
                return ("", found.name(row), "", leader, *row_numbers(found, row))[index.column()]
            case Qt.ItemDataRole.ToolTipRole:
                return tip("\n".join(estimate_text(found, row, group) for group in range(len(found.groups))))
            case Qt.ItemDataRole.ForegroundRole if not found.differs[row]:
                return theme.colour("muted")
            case Qt.ItemDataRole.TextAlignmentRole:
                return Qt.AlignmentFlag.AlignCenter
        return None

    def glyph(self, index: Index) -> np.ndarray:
        return row_glyph(self.found, self.run, self.rows[index.row()])

    def along(self, values: np.ndarray, box: QRect) -> np.ndarray:
        low, high = self.limits
        return (
            box.left()
            + MARGIN
            + (box.width() - 2 * MARGIN) * np.log(values.clip(low, high) / low) / math.log(high / low)
        )

    def ticks(self, box: QRect) -> list[tuple[float, str]]:
        """Powers of ten, as many as there is room to name."""
        low, high = np.log10(self.limits)
        stride = max(math.ceil(TICK_ROOM * (high - low) / max(box.width() - 2 * MARGIN, 1)), 1)
        values = 10.0 ** np.arange(math.floor(high), low, -stride)
        values = values if len(values) > 1 else np.array(self.limits)
        names = (f"{value:.2g}".replace("e-0", "e-") for value in values)
        return list(zip(self.along(values, box).tolist(), names, strict=True))


class _IntervalDelegate(QStyledItemDelegate):
    def __init__(self, model: DifferenceModel) -> None:
        super().__init__()
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box, places = option.rect, self._model.along(self._model.values[index.row()], option.rect)
        painter.save()
        painter.fillRect(box.adjusted(0, 0, 0, -1), theme.colour("base"))  # a highlight would drown the colours
        painter.setPen(theme.colour("canvas"))
        for x, _ in self._model.ticks(box):
            painter.drawLine(round(x), box.top(), round(x), box.bottom())
        painter.drawLine(box.bottomLeft(), box.bottomRight())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for group, (low, rate, high) in enumerate(places.tolist()):
            y = box.top() + box.height() * (group + 1.5) / (len(places) + 2)
            colour = QColor(GROUP_COLOURS[group % len(GROUP_COLOURS)])
            painter.setPen(QPen(colour, 1.5))
            painter.setBrush(colour)
            painter.drawLine(QPointF(low, y), QPointF(high, y))
            painter.drawEllipse(QPointF(rate, y), 2.2, 2.2)
        painter.restore()


class _AxisHeader(QHeaderView):
    def __init__(self, model: DifferenceModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model
        self.setFixedHeight(2 * self.fontMetrics().height() + 4)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        painter.save()
        super().paintSection(painter, rect, section)
        painter.restore()
        if section == INTERVALS:
            painter.save()
            painter.setPen(theme.colour("text"))
            painter.drawText(rect, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop, RATE)
            painter.setFont(scale_font(self.font(), 0.85))
            for x, name in self._model.ticks(rect):
                place = QRectF(x - TICK_ROOM, rect.top(), 2 * TICK_ROOM, rect.height() - 1)
                painter.drawText(place, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, name)
            painter.restore()


class DifferenceTable(QTableView):
    """The differences, with the intervals drawn in one column."""

    def __init__(self) -> None:
        super().__init__()
        self.listing = DifferenceModel()
        self._delegates = {0: GlyphDelegate(self.listing.glyph), INTERVALS: _IntervalDelegate(self.listing)}
        self.setHorizontalHeader(header := _AxisHeader(self.listing))
        self.setModel(self.listing)
        for section, delegate in self._delegates.items():
            self.setItemDelegateForColumn(section, delegate)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        header.setSectionResizeMode(INTERVALS, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(0, GLYPH_WIDTH)
        for section, letters in LETTERS.items():
            header.resizeSection(section, self.fontMetrics().horizontalAdvance("0" * letters))

    def show_rows(self, found: Differences, run: Run, rows: np.ndarray) -> None:
        self.listing.show_rows(found, run, rows)
        height = min(max(PITCH * (len(found.groups) + 2), ROW_HEIGHT), MAX_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(height)
        self.horizontalHeader().viewport().update()
