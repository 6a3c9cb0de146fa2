"""What tells the groups apart, and where a composition fires in each."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTabWidget,
)

from compfeat_app.dialogs import questions
from compfeat_app.panels.compositions.on_image import OnImage
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import (
    ComboBox,
    ElidedLabel,
    Splitter,
    as_widget,
    button,
    column,
    label,
    row,
    scale_font,
    scroll_area,
    tip,
)
from compfeat_app.widgets.glyph_views import GLYPH_WIDTH, ROW_HEIGHT, GlyphDelegate, Index
from compfeat_app.widgets.pane import Key, PaneButton
from compfeat_app.widgets.tile_grid import Section, TileGrid
from compfeat_core.compositions.detection import BestMatch
from compfeat_core.compositions.figures.gallery import match_box
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.figures.sheets import GROUP_COLOURS
from compfeat_core.images.corpus import UNLABELLED
from compfeat_core.images.runs import new_run
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.figures import (
    HEADINGS,
    KEY,
    RATE,
    axis_limits,
    estimate_text,
    estimates,
    group_matches,
    row_glyph,
    row_numbers,
    shown_rows,
)
from compfeat_core.tasks.compare.parts import part_matches
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.text import format_count

NO_PARENT = QModelIndex()
COLUMNS = ("", "name", "", "commonest in", *HEADINGS)
LETTERS = {1: 7, 3: 13, 4: 7, 5: 8, 6: 8}
INTERVALS = 2
PITCH, MAX_ROW_HEIGHT, MARGIN, TICK_ROOM = 7, 120, 16, 44
MAX_NAMED = 20
CHOICES = ("All {}s", "Those that differ")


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


class GroupsHeader(View):
    """Names the groups, and adds a folder as one more."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.groups = ElidedLabel()
        self.add = button("Add a folder as a group…", self._add, "Compare one more folder with these images.")
        self.setLayout(row(self.add, self.groups, spacing=10, stretch=self.groups))

    def refresh(self) -> None:
        state = self.state
        corpus = state.run.corpus if state.has_images else None
        self.add.setEnabled(not state.running and bool(state.run.paths))
        if self.is_new("groups", corpus):
            sizes = Counter(corpus.groups if corpus else ())
            loose = sizes.pop(UNLABELLED, 0)
            named = ", ".join(f"{name} ({images:,})" for name, images in list(sizes.items())[:MAX_NAMED])
            named += f"; {loose:,} unlabelled" * bool(loose)
            self.groups.setText(f"{format_count(len(sizes), 'group')}: {named}" if sizes else "")

    def _add(self) -> None:
        """A run that has learned something is left as it is, and a new one takes its settings."""
        state, run = self.state, self.state.run
        if folder := questions.folder(self, "Add a folder of images as a group"):
            wider = replace(new_run([*run.paths, folder]), settings=run.settings, learned=run.learned)
            if run.results.keys() <= {IMAGES.name}:
                state.update_run(state.active, name=wider.name, paths=wider.paths, results={})
            else:
                state.add_run(wider)
            state.requested.emit("reload")


class GroupsPanel(View):
    """The table of differences, beside the selected row's matches in each group."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._following = False
        self.warnings = label(wrap=True)
        self.which, self.key = ComboBox("Which compositions to list.", shrinks=True), Key()
        self.table, self.matches, self.on_image = DifferenceTable(), TileGrid(), OnImage(state, LEVELS.name)
        self.tabs, self.plain = QTabWidget(), FocusControls(state, ["hide_plain"])
        self.tabs.addTab(matches := scroll_area(self.matches), "Matches")
        PaneButton(matches, "group-matches")
        self.tabs.addTab(self.on_image, "On the image")
        self.tabs.addTab(FigureView(state, stage, "control"), "Control")
        self.which.setMinimumContentsLength(24)
        self.which.activated.connect(self._follow)
        self.table.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.matches.picked.connect(self._go_to)
        above, below = (
            row(self.which, self.plain, None),
            label(KEY, size=0.88, muted=True, wrap=True),
        )
        left = as_widget(column(above, self.table, self.key, below, spacing=4, stretch=self.table))
        content = Splitter(stage, {left: 3, self.tabs: 2})
        self.setLayout(column(self.warnings, content, stretch=content))

    @property
    def figure_name(self) -> str:
        return "differences"

    @property
    def _result(self) -> SearchResult:
        return self.on_image.result

    def refresh(self) -> None:
        found: Differences = self.state.run.value(self.stage)
        run, hide_plain = self.state.run, self.state.figures.hide_plain
        if self.is_new("words", found):
            self.warnings.setText("\n".join(f"⚠ {warning}" for warning in found.warnings))
            self.tabs.setTabVisible(self.tabs.indexOf(self.on_image), not found.of_parts)
            self.plain.setVisible(not found.of_parts)
            self.warnings.setVisible(bool(found.warnings))
            self.which.offer(
                [*(each.format(found.noun) for each in CHOICES), *(f"Commonest in {name}" for name in found.groups)], 0
            )
            self.key.show_key(
                [(GROUP_COLOURS[at % len(GROUP_COLOURS)], name) for at, name in enumerate(found.groups)], None
            )
        if self.is_new("rows", found, chosen := self.which.currentIndex(), hide_plain):
            rows = shown_rows(found, run, hide_plain)
            rows = rows[found.differs[rows]] if chosen else rows
            rows = rows[found.commonest[rows] == chosen - len(CHOICES)] if chosen >= len(CHOICES) else rows
            self.table.show_rows(found, run, rows)
        ref = self._in_view(found)
        listed = np.flatnonzero(self.table.listing.rows == (found.row_of(ref) if ref else None))
        self._following = True
        self.table.selectRow(int(listed[0])) if len(listed) else self.table.clearSelection()
        self._following = False
        if self.is_new("matches", found, ref, backdrop := self.state.figures.backdrop):
            self.stop("matches")
            self._say("Looking through the groups…" if ref else "No composition is listed.")
            if ref:
                self.fetch(
                    "matches",
                    lambda job: _sections(found, run, ref, backdrop, job),
                    self.matches.show_sections,
                    self._say,
                )

    def _in_view(self, found: Differences) -> Ref | None:
        """The latest selected; or, until the user chooses, the first listed."""
        if found.of_parts:
            refs = list(map(found.ref, np.flatnonzero(found.refs[:, 1] == self.state.figures.part).tolist()))
        else:
            refs = [ref for name in self.state.figures.select if (ref := self._result.find(name))]
        return next(iter(refs[-1:] or map(found.ref, self.table.listing.rows[:1])), None)

    def _say(self, note: str) -> None:
        self.matches.show_sections([Section(note=note)])

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            found = self.table.listing.found
            ref = found.ref(self.table.listing.rows[index.row()])
            self.state.focus(part=ref.rank) if found.of_parts else self.on_image.pick(ref)

    def _go_to(self, item: tuple[Ref, BestMatch], _: bool) -> None:
        (ref, match), result = item, self._result
        self.on_image.pick(ref)
        self.tabs.setCurrentWidget(self.on_image)
        self.on_image.go_to(match.image, QRectF(*match_box(result, ref, match)))


def _sections(found: Differences, run: Run, ref: Ref, backdrop: str, job: Job) -> list[Section]:
    if found.of_parts:
        return [
            Section.of(tiles, note="" if tiles.tiles else "No match.") for tiles in part_matches(run, ref.rank, job)
        ]
    sections = [
        Section.of(tiles, side=50, items=[(ref, match) for match in matches], note="" if matches else "No match.")
        for matches, tiles in group_matches(found, SearchResult(run), ref, backdrop, job)
    ]
    return [
        Section(note=f"The strongest matches of {ref.name}. Click one to see it in its image."),
        *sections,
    ]
