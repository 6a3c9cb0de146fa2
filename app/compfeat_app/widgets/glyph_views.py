"""Glyphs in Qt's own trees and tables."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from compfeat_app.widgets.pixels import crisp, draw_glyph, image_of

GLYPH_WIDTH, ROW_HEIGHT, MAX_SCALE = 56, 34, 4
DEPTH_UNFOLDED = 3
Index = QModelIndex | QPersistentModelIndex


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

    picked = Signal(object, bool)

    def __init__(self) -> None:
        super().__init__()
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
        self.picked.emit(self._nodes[node.data(0, Qt.ItemDataRole.UserRole)][0], False)
