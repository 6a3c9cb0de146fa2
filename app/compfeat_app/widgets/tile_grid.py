"""A grid of small pictures under headings. Nothing here costs more for 100,000 tiles than for ten."""

import time
from collections.abc import Hashable, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QApplication, QScrollArea, QToolTip, QWidget

from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import Slot, adds_to_selection, scale_font, theme_changed, timer, tip
from compfeat_app.widgets.layouts import height_for_width
from compfeat_app.widgets.pixels import draw_glyph, draw_highlight, image_of
from compfeat_app.widgets.tile_layout import MARGIN, PADDING, WRAPPED, FlowingPlacement, Section, TilePlacement
from compfeat_core.figures.sheets import PALETTE

FACES_CACHED, WIDTHS_CACHED = 1000, 8
FRAME_SECONDS, FRAME_GAP_MS = 0.015, 3
CENTRED = Qt.AlignmentFlag.AlignCenter


class TileGrid(QWidget):
    """Sections of tiles, to be put in a scroll area."""

    picked = Signal(object, bool)
    """An item, and whether Ctrl or Shift was held."""

    def __init__(self, picked: Slot = lambda *_: None) -> None:
        super().__init__()
        self.picked.connect(picked)
        self.sections: Sequence[Section] = ()
        self.selected: dict[Hashable, str] = {}
        self._placed: dict[tuple[int, float], list[TilePlacement]] = {}
        self._faces: dict[tuple[TilePlacement, int], QPixmap] = {}
        # Drawing new tiles is spread over several frames, and until its turn a tile keeps its old face.
        self._stand_ins: dict[tuple[int, int], QPixmap] = {}
        self._deadline = 0.0
        self._again = timer(self, FRAME_GAP_MS, self.update)
        self._fonts = (scale_font(self.font(), bold=True), self.font(), scale_font(self.font(), 0.85))
        self.setSizePolicy(height_for_width())
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_sections(self, sections: Sequence[Section]) -> None:
        self._stand_ins |= {(placement.title.top(), index): face for (placement, index), face in self._faces.items()}
        self.sections, self._placed, self._faces = sections, {}, {}
        self.updateGeometry()
        self.update()

    def show_message(self, message: str) -> None:
        self.show_sections([Section(note=message)])

    def select(self, items: dict[Hashable, str] | Sequence[Hashable], *, reveal: bool = True) -> None:
        """Highlight items, each in its own colour if given one, and scroll to the last."""
        selected = items if isinstance(items, dict) else dict.fromkeys(items, "")
        if list(selected.items()) != list(self.selected.items()):
            self.selected = selected
            if reveal and selected and (place := self.place_of(list(selected)[-1])):
                self._reveal(place)
            self.update()

    def scroll_to_section(self, index: int) -> None:
        placement = self._placements(self.width())[index]
        top = placement.title.top()
        self._reveal(QRectF(0, top, 1, min(placement.bottom - top, self.visibleRegion().boundingRect().height() - 8)))

    def place_of(self, item: Hashable) -> QRectF | None:
        found = self._find(item)
        return found[0].cell(found[1]) if found else None

    def heightForWidth(self, width: int) -> int:
        placements = self._placements(width)
        return placements[-1].bottom if placements else 0

    def sizeHint(self) -> QSize:
        return QSize(200, 40)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, self._deadline = event.rect(), time.perf_counter() + FRAME_SECONDS
        with QPainter(self) as painter:
            for placement in self._placements(self.width()):
                if placement.bottom < area.top() or placement.title.top() > area.bottom():
                    continue
                section = placement.section
                texts = ((placement.title, section.title, "text"), (placement.note, section.note, "muted"))
                for (box, text, colour), font in zip(texts, self._fonts, strict=False):
                    painter.setFont(font)
                    painter.setPen(theme.colour(colour))
                    painter.drawText(box, WRAPPED, text)
                for index in placement.between(area.top(), area.bottom()):
                    self._paint_tile(painter, placement, index)
        if not self._again.isActive():
            self._stand_ins = {}

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found = self._at(event.position())
        if event.button() == Qt.MouseButton.LeftButton and found and (item := found[0].items[found[1]]) is not None:
            self.picked.emit(item, adds_to_selection(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        placements = [each for each in self._placements(self.width()) if each.section.count]
        moves = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}
        move = moves.get(Qt.Key(event.key()))
        if not move or not placements:
            event.ignore()
            return
        placement, index = placements[0], 0
        if found := self._find(next(reversed(self.selected), None)):
            placement, index = _moved(placements, *found, *move)
        if (item := placement.section.items[index]) is not None:
            self.picked.emit(item, False)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            found = self._at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), tip(found[0].tooltip(found[1])) if found else "", self)
            return True
        return super().event(event)

    def changeEvent(self, event: QEvent) -> None:
        if theme_changed(event):
            self._faces = {}

    def _placements(self, width: int) -> list[TilePlacement]:
        key = (width, self.devicePixelRatioF())
        if key not in self._placed:
            placements: list[TilePlacement] = []
            metrics = tuple(QFontMetrics(font) for font in self._fonts)
            for section in self.sections:
                top = placements[-1].bottom if placements else MARGIN // 2
                placements.append((FlowingPlacement if section.widths else TilePlacement)(section, top, *key, metrics))
            if len(self._placed) > WIDTHS_CACHED:
                self._placed.clear()
            self._placed[key] = placements
        return self._placed[key]

    def _paint_tile(self, painter: QPainter, placement: TilePlacement, index: int) -> None:
        cell, item, ratio = placement.cell(index), placement.section.items[index], self.devicePixelRatioF()
        if item in self.selected:
            draw_highlight(painter, cell, self.selected[item])
        corner = QPointF(round(cell.x() * ratio), round(cell.y() * ratio)) / ratio
        painter.drawPixmap(corner, self._face(placement, index))
        if item in self.selected and placement.padding < PADDING:  # the tile has covered the highlight
            draw_highlight(painter, cell, PALETTE[1], filled=False)

    def _face(self, placement: TilePlacement, index: int) -> QPixmap:
        """A tile with its label, drawn once."""
        if (face := self._faces.get((placement, index))) is not None:
            return face
        section, size, ratio = placement.section, placement.cell(index).size(), self.devicePixelRatioF()
        if time.perf_counter() > self._deadline:
            self._again.start()
            old = self._stand_ins.get((placement.title.top(), index))
            return old if old is not None and old.size() == (size * ratio).toSize() else QPixmap()
        face, pixels = QPixmap((size * ratio).toSize()), section.picture(index)
        face.setDevicePixelRatio(ratio)
        face.fill(Qt.GlobalColor.transparent)
        with QPainter(face) as painter:
            if pixels is not None:
                centre = QPointF(size.width() / 2, placement.padding + placement.picture_height / 2)
                scale = placement.scale * min(1, section.shape[0] / pixels.shape[0], section.shape[1] / pixels.shape[1])
                draw_glyph(painter, image_of(pixels), centre, scale, dimmed=section.dimmed(index))
            painter.setFont(self._fonts[2])
            _draw_label(painter, section, index, placement.padding + placement.picture_height + 2, size.width())
        if len(self._faces) > FACES_CACHED:
            self._faces.clear()
        if pixels is not None:  # or it is still being made
            self._faces[placement, index] = face
        return face

    def _at(self, point: QPointF) -> tuple[Section, int] | None:
        hits = ((each.section, each.at(point)) for each in self._placements(self.width()))
        return next(((section, index) for section, index in hits if index is not None), None)

    def _find(self, item: Hashable) -> tuple[TilePlacement, int] | None:
        holders = (each for each in self._placements(self.width()) if item is not None and item in each.section.items)
        return next(((each, each.section.items.index(item)) for each in holders), None)

    def _reveal(self, place: QRectF) -> None:
        area = self.parentWidget()
        while area is not None and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if area is not None and (content := area.widget()) and self.isVisible():
            if place.bottom() > self.height():  # its sections are new, and the area has yet to hear of their height
                QApplication.sendEvent(area, QEvent(QEvent.Type.LayoutRequest))
            centre = self.mapTo(content, place.center().toPoint())
            area.ensureVisible(0, centre.y(), 0, int(place.height() / 2) + 4)


def _draw_label(painter: QPainter, section: Section, index: int, top: float, width: float) -> None:
    metrics = painter.fontMetrics()
    for number, line in enumerate(section.label(index).splitlines()):
        painter.setPen(theme.colour("caution" if line in section.cautions else "muted" if number else "text"))
        shown = metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, int(width) - 2)
        painter.drawText(QRectF(0, top + number * metrics.height(), width, metrics.height()), CENTRED, shown)


def _moved(
    placements: list[TilePlacement], here: TilePlacement, index: int, down: int, right: int
) -> tuple[TilePlacement, int]:
    """One step by an arrow key, into the neighbouring section at either end."""
    count, target = here.section.count, index + right + down * here.columns
    if 0 <= target < count:
        return here, target
    if down > 0 and index // here.columns < (count - 1) // here.columns:
        return here, count - 1
    neighbour = placements.index(here) + down + right
    if not 0 <= neighbour < len(placements):
        return here, index
    return placements[neighbour], 0 if down + right > 0 else placements[neighbour].section.count - 1
