"""A Sheet on the screen: its panes in a scrolling grid, under its caption."""

import html
from collections.abc import Hashable, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QStackedLayout, QWidget

from compfeat_app.widgets.basics import note, placeholder, timer
from compfeat_app.widgets.layouts import as_widget, column, scroll_area
from compfeat_app.widgets.pane import SIDE as BUTTON_SIDE
from compfeat_app.widgets.pane import Key, PaneButton
from compfeat_app.widgets.picture_view import PicturePane, PictureView
from compfeat_app.widgets.player import Player
from compfeat_app.widgets.plot_pane import PlotPane
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.sheets import Cells, Pane, Picture, Plot, Sheet, Tiles

PANE_WIDTH, MIN_PANE_WIDTH, PANE_HEIGHT = 290, 200, 215
PATIENCE_MS = 400


def with_rgb_pictures(sheet: Sheet) -> Sheet:
    """The sheet with its pictures coloured already: work for the thread that made it."""
    panes = (replace(p, pixels=as_rgb(p.pixels, p.scale)) if isinstance(p, Picture) else p for p in sheet.panes)
    return replace(sheet, panes=tuple(panes))


class CellsPane(QLabel):
    """A small table of text."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setContentsMargins(0, 0, BUTTON_SIDE, 0)

    def show_pane(self, cells: Cells) -> None:
        def line(texts: tuple[str, ...], tag: str) -> str:
            parts = (f"<{tag} align=left>{html.escape(text)}</{tag}>" for text in texts)
            return f"<tr valign=bottom>{''.join(parts)}</tr>"

        rows = line(cells.headings, "th") + "".join(line(row, "td") for row in cells.rows)
        style = "<style>table {border-collapse: collapse} th {border-bottom: 1px solid gray}</style>"
        self.setText(f"{style}<table cellpadding=4 width=100%>{rows}</table>")


class TilesPane(QWidget):
    """A grid of tiles with its key."""

    def __init__(self) -> None:
        super().__init__()
        self.grid, self.key = TileGrid(), Key()
        self.picked = self.grid.picked
        self.setLayout(column(self.grid, self.key, spacing=0))

    def show_pane(self, tiles: Tiles) -> None:
        self.grid.show_sections([Section.of(tiles, side=40)])
        self.key.show_key((), tiles.scale)

    def select(self, items: Sequence[Hashable]) -> None:
        self.grid.select(items, reveal=self.grid.hasFocus())


PaneWidget = PlotPane | PicturePane | TilesPane | CellsPane
WIDGETS: dict[type, type[PaneWidget]] = {Plot: PlotPane, Picture: PicturePane, Tiles: TilesPane, Cells: CellsPane}


class SheetView(QWidget):
    """A sheet, or else a message."""

    picked = Signal(object, bool)
    dragged = Signal(object)
    """Changes to the figure settings."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.panes: list[PaneWidget] = []
        self.player = Player(self._show_frame)
        self._drawn: Sequence[Pane | None] = ()
        self._selected: Sequence[Hashable] = ()
        self._columns = 0
        self.caption, self.message = note(), placeholder()
        self._grid = QGridLayout()
        self._grid.setSpacing(10)
        page = scroll_area(column(self.caption, self._grid, margin=8, stretch=self._grid))
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.message)
        self._stack.addWidget(as_widget(column(page, self.player, spacing=0, stretch=page)))
        self._patience = timer(self, PATIENCE_MS, lambda: self.caption.setText("Working on the next picture…"))

    def await_sheet(self) -> None:
        """Keep the present sheet in view, and say so if the next one is slow to come."""
        self.message.setText("Drawing…")
        self._patience.start()

    def show_message(self, text: str) -> None:
        self.sheet = None
        self.player.offer(None)
        self.message.setText(text)
        self._stack.setCurrentIndex(0)

    def show_sheet(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._patience.stop()
        self.caption.setText(sheet.caption)
        # Widgets are kept where they can be, and with them the zoom and the scroll position.
        if [WIDGETS[type(pane)] for pane in sheet.panes] != [type(widget) for widget in self.panes]:
            for widget in self.panes:
                self._grid.removeWidget(widget)
                widget.hide()
                widget.deleteLater()
            self.panes = [self._make(pane, number) for number, pane in enumerate(sheet.panes, 1)]
            self._columns = 0
            for view in self.pictures:
                view.linked = self.pictures
        self._drawn = [None] * len(self.panes)
        self.player.offer(sheet.animation)
        self._show_frame(self.player.slider.value())
        self._arrange()
        self._stack.setCurrentIndex(1)

    def _show_frame(self, frame: int) -> None:
        if self.sheet is None:
            return
        panes = self.sheet.at(frame).panes
        for widget, pane, before in zip(self.panes, panes, self._drawn, strict=True):
            if pane is not before:
                widget.show_pane(pane)  # type: ignore[arg-type]
        self._drawn = panes
        pictures = [widget for widget in self.panes if isinstance(widget, PicturePane)]
        for picture in pictures:  # so that pictures side by side are of one height
            picture.key.setVisible(any(each.key.legend or each.key.scale for each in pictures))
        self.select(self._selected)

    def select(self, items: Sequence[Hashable]) -> None:
        self._selected = items
        for widget in self.panes:
            if isinstance(widget, PlotPane | TilesPane):
                widget.select(items)

    @property
    def pictures(self) -> list[PictureView]:
        return [widget.view for widget in self.panes if isinstance(widget, PicturePane)]

    def zoom_by(self, factor: float) -> None:
        for view in self.pictures[:1]:  # the others are linked to it
            view.zoom_by(factor)

    def fit(self) -> None:
        for view in self.pictures:
            view.fit()

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._arrange()

    def _make(self, pane: Pane, number: int) -> PaneWidget:
        PaneButton(widget := WIDGETS[type(pane)](), pane=number)
        if isinstance(widget, PicturePane):
            widget.view.wheel_needs_focus = True
            widget.view.dragged.connect(self.dragged)
            widget.view.setToolTip("Click, then scroll to zoom and drag to pan. Double-click to fit.")
            widget.view.setMinimumHeight(PANE_HEIGHT - 45)
        elif not isinstance(widget, CellsPane):
            widget.picked.connect(self.picked)
        if isinstance(widget, PlotPane):
            widget.canvas.setMinimumHeight(PANE_HEIGHT - 35)
        return widget

    def _arrange(self) -> None:
        if self.sheet is None:
            return
        wide = [isinstance(pane, Tiles | Cells) for pane in self.sheet.panes]
        fitting = self.width() // (MIN_PANE_WIDTH if self.sheet.columns else PANE_WIDTH)
        columns = max(min(self.sheet.columns or 3, fitting, wide.count(False)), 1)
        for widget in self.panes:
            if isinstance(widget, PlotPane):  # a plot much taller than wide is hard to read
                widget.canvas.setMaximumHeight(max(int(0.85 * self.width() / columns), PANE_HEIGHT))
        if columns == self._columns:
            return
        self._columns = columns
        for index in range(max(self._grid.rowCount(), self._grid.columnCount(), columns)):
            self._grid.setRowStretch(index, 0)
            self._grid.setColumnStretch(index, index < columns)
        row = at = 0
        pictured = [isinstance(pane, Picture) for pane in (None, *self.sheet.panes, None)]
        for index, (widget, whole_row) in enumerate(zip(self.panes, wide, strict=True)):
            opens_a_pair = pictured[index : index + 3] == [False, True, True]  # an image stays beside its response
            if at and (whole_row or at + opens_a_pair >= columns):
                row, at = row + 1, 0
            self._grid.removeWidget(widget)
            self._grid.addWidget(widget, row, at, 1, columns if whole_row else 1)
            at += columns if whole_row else 1
            self._grid.setRowStretch(row, 0 if isinstance(widget, TilesPane | CellsPane) else 100)
        self._grid.setRowStretch(row + 1, 1)
