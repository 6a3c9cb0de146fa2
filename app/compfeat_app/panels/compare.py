"""What tells the groups apart, and where a composition fires in each."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem

from compfeat_app.dialogs import questions
from compfeat_app.panels.compositions.selection import OnImage
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import (
    ComboBox,
    ElidedLabel,
    button,
    check_box,
    label,
    note,
    scale_font,
    show_text,
    tip,
)
from compfeat_app.widgets.glyph_views import GLYPH_WIDTH, ROW_HEIGHT, GlyphTable, Index
from compfeat_app.widgets.layouts import Splitter, Tabs, column, row, scroll_area
from compfeat_app.widgets.pane import Key, exportable
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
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

COLUMNS = ("name", "", "commonest in", *HEADINGS)
LETTERS = {1: 7, 3: 18, 4: 7, 5: 7, 6: 8}
INTERVALS, NUMBERS = 2, (1, 4, 5, 6)
PITCH, MAX_ROW_HEIGHT, MARGIN, TICK_ROOM = 7, 120, 16, 44
MAX_NAMED = 20
CHOICES = ("All {}s", "Those that differ")
PLAIN_KEY = (
    "Each row is a {noun}: a small shape that recurs in the images{blue}. A dot is how often it occurs in one group, "
    "and its line is how unsure that is. The control repeats the test on two halves of one group, where nothing "
    "should differ."
)
MATCHES_KEY = "The best matches of the chosen row, outlined; 1 is a perfect match. Click one to see it in its image."
NAME_KEYS = {"composition": "The name 3:68 is the 68th best composition of 3 patches.", "part": ""}


class _IntervalDelegate(QStyledItemDelegate):
    """Paints each group's interval, on a log axis that all the rows share."""

    values, limits = np.zeros((0, 0, 3)), (0.1, 1.0)

    def along(self, values: np.ndarray, box: QRect) -> np.ndarray:
        low, high = self.limits
        shares = np.log(values.clip(low, high) / low) / math.log(high / low)
        return box.left() + MARGIN + (box.width() - 2 * MARGIN) * shares

    def ticks(self, box: QRect) -> list[tuple[float, str]]:
        """Powers of ten, as many as there is room to name."""
        low, high = np.log10(self.limits)
        stride = max(math.ceil(TICK_ROOM * (high - low) / max(box.width() - 2 * MARGIN, 1)), 1)
        values = 10.0 ** np.arange(math.floor(high), low, -stride)
        values = values if len(values) > 1 else np.array(self.limits)
        names = (f"{value:.2g}".replace("e-0", "e-") for value in values)
        return list(zip(self.along(values, box).tolist(), names, strict=True))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box, places = option.rect, self.along(self.values[index.row()], option.rect)
        painter.save()
        painter.fillRect(box.adjusted(0, 0, 0, -1), theme.colour("base"))  # a highlight would drown the colours
        painter.setPen(theme.colour("canvas"))
        for x, _ in self.ticks(box):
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
    def __init__(self, intervals: _IntervalDelegate) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._intervals = intervals
        self.setFixedHeight(2 * self.fontMetrics().height() + 4)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        painter.save()
        super().paintSection(painter, rect, section)
        painter.restore()
        if section == INTERVALS:
            painter.save()
            painter.setPen(theme.colour("text"))
            painter.drawText(rect, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop, "how often")
            painter.setFont(scale_font(self.font(), 0.85))
            for x, name in self._intervals.ticks(rect):
                place = QRectF(x - TICK_ROOM, rect.top(), 2 * TICK_ROOM, rect.height() - 1)
                painter.drawText(place, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, name)
            painter.restore()


class DifferenceTable(GlyphTable):
    """The differences as rows: a glyph, each group's interval, and the test."""

    found: Differences
    _run: Run

    def __init__(self, picked: Callable[[int], object]) -> None:
        super().__init__(lambda row: row_glyph(self.found, self._run, row), self._cell, picked)
        self._intervals = _IntervalDelegate()
        self.listing.show_rows(COLUMNS, np.zeros(0, int))
        self.setHorizontalHeader(header := _AxisHeader(self._intervals))
        self.setItemDelegateForColumn(INTERVALS, self._intervals)
        self.setWordWrap(False)
        header.setSectionResizeMode(INTERVALS, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(0, GLYPH_WIDTH)
        for section, letters in LETTERS.items():
            header.resizeSection(section, self.fontMetrics().horizontalAdvance("0" * letters))

    def show_rows(self, found: Differences, run: Run, rows: np.ndarray) -> None:
        self.found, self._run, values = found, run, estimates(found)[rows]
        self._intervals.values, self._intervals.limits = values, axis_limits(values)
        self.listing.show_rows(COLUMNS, rows)
        height = min(max(PITCH * (len(found.groups) + 2), ROW_HEIGHT), MAX_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(height)
        self.horizontalHeader().viewport().update()

    def show_numbers(self, shown: bool) -> None:
        for section in NUMBERS:
            self.setColumnHidden(section, not shown)

    def _cell(self, row: int, column: int, role: int) -> object:
        found = self.found
        match role:
            case Qt.ItemDataRole.DisplayRole:
                leader = found.groups[found.commonest[row]] if found.differs[row] else "–"
                return ("", found.name(row), "", leader, *row_numbers(found, row))[column]
            case Qt.ItemDataRole.ToolTipRole:
                return tip("\n".join(estimate_text(found, row, group) for group in range(len(found.groups))))
            case Qt.ItemDataRole.ForegroundRole if not found.differs[row]:
                return theme.colour("muted")
        return None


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

    figure_name = "differences"

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.warnings, self.key, self.plain = label(wrap=True), Key(), FocusControls(state, "hide_plain")
        self.which = ComboBox("Which compositions to list.", self._follow, shrinks_to=24)
        self.table, self.matches = DifferenceTable(self._pick), TileGrid(self._go_to)
        self.on_image, control = OnImage(state, LEVELS.name), FigureView(state, stage, "control")
        matches = exportable(scroll_area(self.matches), "group-matches")
        self.tabs = Tabs({"Matches": matches, "On the image": self.on_image, "Control": control})
        self.tabs.currentChanged.connect(lambda _: self._follow())
        self.numbers = check_box("Numbers", lambda _: self._follow(), "Show each row's name, effect, p and control.")
        above, self.legend = row(self.which, self.plain, None, self.numbers), note()
        left = column(above, self.table, self.key, self.legend, spacing=4, stretch=self.table)
        content = Splitter(stage, {left: 3, self.tabs: 2})
        self.setLayout(column(self.warnings, content, stretch=content))

    def refresh(self) -> None:
        found: Differences = self.state.run.value(self.stage)
        run, hide_plain = self.state.run, self.state.figures.hide_plain
        if self.is_new("words", found):
            show_text(self.warnings, "\n".join(f"⚠ {warning}" for warning in found.warnings))
            self.tabs.offer(self.on_image, not found.of_parts)
            self.plain.setVisible(not found.of_parts)
            leaders = (f"Commonest in {name}" for name in found.groups)
            self.which.offer([*(each.format(found.noun) for each in CHOICES), *leaders], 0)
            self.key.show_key(list(zip(cycle(GROUP_COLOURS), found.groups)))
        if self.is_new("rows", found, chosen := self.which.currentIndex(), hide_plain):
            rows = shown_rows(found, run, hide_plain)
            rows = rows[found.differs[rows]] if chosen else rows
            rows = rows[found.commonest[rows] == chosen - len(CHOICES)] if chosen >= len(CHOICES) else rows
            self.table.show_rows(found, run, rows)
        self.table.show_numbers(numbers := self.numbers.isChecked())
        plainly = PLAIN_KEY.format(noun=found.noun, blue=" (pale blue is no part of it)" * (not found.of_parts))
        self.legend.setText(f"{KEY} {NAME_KEYS[found.noun]}" if numbers else plainly)
        ref = self._in_view(found)
        self.table.select(found.row_of(ref) if ref else None)
        if ref and self.tabs.currentWidget() is self.on_image and ref not in self.on_image.selection:
            self.on_image.pick(ref)  # until the user chooses, the image has a default of its own
        if self.is_new("matches", found, ref, backdrop := self.state.figures.backdrop):
            self.stop("matches")
            self.matches.show_message("Looking through the groups…" if ref else "No composition is listed.")
            if ref:
                work = partial(_sections, found, run, ref, backdrop)
                self.fetch("matches", work, self.matches.show_sections, self.matches.show_message)

    def _in_view(self, found: Differences) -> Ref | None:
        """The latest selected; or, until the user chooses, the first listed."""
        if found.of_parts:
            refs = list(map(found.ref, np.flatnonzero(found.refs[:, 1] == self.state.figures.part).tolist()))
        else:
            refs = [ref for name in self.state.figures.select if (ref := self.on_image.result.find(name))]
        return next(iter(refs[-1:] or map(found.ref, self.table.listing.rows[:1])), None)

    def _pick(self, row: int) -> None:
        ref = self.table.found.ref(row)
        self.state.focus(part=ref.rank) if self.table.found.of_parts else self.on_image.pick(ref)

    def _go_to(self, item: tuple[Ref, BestMatch]) -> None:
        (ref, match), result = item, self.on_image.result
        self.on_image.pick(ref)
        self.tabs.setCurrentWidget(self.on_image)
        self.on_image.view.go_to(match.image, QRectF(*match_box(result, ref, match)))


def _sections(found: Differences, run: Run, ref: Ref, backdrop: str, job: Job) -> list[Section]:
    if found.of_parts:
        groups = part_matches(run, ref.rank, job)
        return [Section.of(tiles, note="" if tiles.tiles else "No match.") for tiles in groups]
    sections = [
        Section.of(tiles, side=50, items=[(ref, match) for match in matches], note="" if matches else "No match.")
        for matches, tiles in group_matches(SearchResult(run), ref, backdrop, job)
    ]
    return [Section(note=MATCHES_KEY), *sections]
