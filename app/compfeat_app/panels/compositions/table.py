"""Every suspicious composition in a table. Sorting and filtering are array operations, so size costs nothing."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit, QTableView

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, column, label, row, tip
from compfeat_app.widgets.glyph_tree import GLYPH_WIDTH, ROW_HEIGHT, GlyphDelegate, Index
from compfeat_core.compositions.figures.table import CompositionColumns
from compfeat_core.errors import CompfeatError

NO_PARENT = QModelIndex()
FILTER_HELP = "Comparisons that must all hold, such as: level = 4, count >= 5, score > 0.001"


class CompositionModel(QAbstractTableModel):
    """Some rows of `CompositionColumns`, for Qt."""

    def __init__(self) -> None:
        super().__init__()
        self.listing: CompositionColumns | None = None
        self.rows = np.zeros(0, int)

    def show_rows(self, listing: CompositionColumns, rows: np.ndarray) -> None:
        self.beginResetModel()
        self.listing, self.rows = listing, rows
        self.endResetModel()

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self.listing.headings) + 1 if self.listing and not parent.isValid() else 0

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self.listing and role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return ["", *self.listing.headings][section]
        return None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self.listing and role == Qt.ItemDataRole.DisplayRole and index.column():
            return self.listing.text(self.rows[index.row()], self.listing.headings[index.column() - 1])
        return Qt.AlignmentFlag.AlignCenter if role == Qt.ItemDataRole.TextAlignmentRole else None


class CompositionTable(HierarchyView):
    """The table, with its filter."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._listing: CompositionColumns
        self.model, self.table = CompositionModel(), QTableView()
        self._glyphs = GlyphDelegate(self._glyph)
        self.which, self.count = ComboBox("Which compositions to list."), label(muted=True)
        self.which.addItems(list(CompositionColumns.GROUPS))
        self.query = QLineEdit(placeholderText="Filter: level = 4, count >= 5", clearButtonEnabled=True)
        self.query.setToolTip(tip(FILTER_HELP))
        self.table.setModel(self.model)
        self.table.setItemDelegateForColumn(0, self._glyphs)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setShowGrid(False)
        self.table.setAlternatingRowColors(True)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setHighlightSections(False)
        header.setSortIndicator(1, Qt.SortOrder.AscendingOrder)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(GLYPH_WIDTH)
        for signal in (header.sortIndicatorChanged, self.query.textChanged, self.which.activated):
            signal.connect(self._follow)
        self.table.selectionModel().currentRowChanged.connect(self._row_chosen)
        self._following = False
        self.setLayout(column(row(self.which, self.query, self.count), self.table, margin=4, spacing=4))

    def refresh(self) -> None:
        result, header = self.result, self.table.horizontalHeader()
        if self.is_new("listing", result.hierarchy, result.validation, result.sweep):
            self._listing = CompositionColumns(result)
        listing, headings = self._listing, self._listing.headings
        by = headings[min(max(header.sortIndicatorSection(), 1), len(headings)) - 1]
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        query = (self.which.currentText(), self.query.text(), by, descending)
        if self.is_new("rows", listing, *query):
            try:
                self.model.show_rows(listing, listing.rows(*query))
                self.count.setText(f"{len(self.model.rows):,} of {len(listing):,}")
            except CompfeatError as error:  # the user may be in the middle of typing
                self.model.show_rows(listing, np.zeros(0, int))
                self.count.setText(str(error))
        self._following = True
        found = np.flatnonzero(self.model.rows == (listing.row_of(self.selection[-1]) if self.selection else -1))
        if len(found):
            self.table.setCurrentIndex(self.model.index(int(found[0]), 1))
        else:
            self.table.clearSelection()
        self._following = False

    def _glyph(self, index: Index) -> np.ndarray:
        return self._listing.result.hierarchy.glyph(self._listing.ref(self.model.rows[index.row()]))

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            self.pick(self._listing.ref(self.model.rows[index.row()]))
