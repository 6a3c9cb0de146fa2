"""Glyphs in Qt's own trees and tables."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTreeWidget,
    QTreeWidgetItem,
)

from compfeat_app.widgets.pixels import crisp, draw_glyph, image_of

GLYPH_WIDTH, ROW_HEIGHT, MAX_SCALE = 56, 34, 4
DEPTH_UNFOLDED = 3
NO_PARENT = QModelIndex()
Index = QModelIndex | QPersistentModelIndex
Cell = Callable[[int, int, int], Any]
"""What a row has in a column, for one of Qt's roles."""


class GlyphDelegate(QStyledItemDelegate):
    """Paints a glyph, and the item's text after it."""

    def __init__(self, glyph: Callable[[Index], np.ndarray]) -> None:
        super().__init__()
        self._glyph = glyph

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        beside = QStyleOptionViewItem(option)
        beside.rect = option.rect.adjusted(GLYPH_WIDTH, 0, 0, 0)
        super().paint(painter, beside, index)
        image, box = image_of(self._glyph(index)), QRectF(option.rect)
        box.setWidth(GLYPH_WIDTH)
        fits = min((GLYPH_WIDTH - 6) / image.width(), (box.height() - 4) / image.height(), MAX_SCALE)
        draw_glyph(painter, image, box.center(), crisp(fits, painter.device().devicePixelRatioF()))

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(super().sizeHint(option, index).width() + GLYPH_WIDTH, ROW_HEIGHT)


class GlyphTree(QTreeWidget):
    """A glyph, with its parts under it."""

    def __init__(self, picked: Callable[[Any], object]) -> None:
        super().__init__()
        self._picked = picked
        self._nodes: list[tuple[Hashable, np.ndarray]] = []
        self._delegate = GlyphDelegate(lambda index: self._nodes[index.data(Qt.ItemDataRole.UserRole)][1])
        self.setItemDelegate(self._delegate)
        self.setHeaderHidden(True)
        self.setIndentation(14)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setUniformRowHeights(True)
        self.itemClicked.connect(self._pick)
        self.itemActivated.connect(self._pick)

    def show_tree(
        self, root: Hashable, parts: Callable[..., Sequence[Hashable]], describe: Callable[..., tuple[np.ndarray, str]]
    ) -> None:
        """`describe` gives an item's glyph and its words."""

        def grow(parent: QTreeWidget | QTreeWidgetItem, item: Hashable) -> None:
            glyph, text = describe(item)
            node = QTreeWidgetItem(parent, [text])
            node.setData(0, Qt.ItemDataRole.UserRole, len(self._nodes))
            self._nodes.append((item, glyph))
            for part in parts(item):
                grow(node, part)

        self.clear()
        self._nodes = []
        grow(self, root)
        self.expandToDepth(DEPTH_UNFOLDED)

    def _pick(self, node: QTreeWidgetItem) -> None:
        self._picked(self._nodes[node.data(0, Qt.ItemDataRole.UserRole)][0])


class RowModel(QAbstractTableModel):
    """Some rows of arrays, by their indices."""

    def __init__(self, cell: Cell) -> None:
        super().__init__()
        self._cell, self.headings, self.rows = cell, list[str](), np.zeros(0, int)

    def show_rows(self, headings: Sequence[str], rows: np.ndarray) -> None:
        """The glyphs' column comes before `headings`."""
        self.beginResetModel()
        self.headings, self.rows = ["", *headings], rows
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        named = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section] if named else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        return self._cell(int(self.rows[index.row()]), index.column(), role)


class GlyphTable(QTableView):
    """Rows that begin with a glyph. `picked` hears of the user's choice of one."""

    def __init__(self, glyph: Callable[[int], np.ndarray], cell: Cell, picked: Callable[[int], object]) -> None:
        super().__init__(showGrid=False)
        self.listing, self._picked, self._following = RowModel(cell), picked, False
        self._glyphs = GlyphDelegate(lambda index: glyph(self.listing.rows[index.row()]))
        self.setModel(self.listing)
        self.setItemDelegateForColumn(0, self._glyphs)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.selectionModel().currentRowChanged.connect(self._pick)

    def select(self, row: int | None) -> None:
        """Follow a choice that was made elsewhere."""
        listed, self._following = np.flatnonzero(self.listing.rows == row), True
        self.setCurrentIndex(self.listing.index(int(listed[0]), 1)) if len(listed) else self.clearSelection()
        self._following = False

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            self._picked(int(self.listing.rows[index.row()]))
