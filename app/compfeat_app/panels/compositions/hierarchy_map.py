"""The whole hierarchy on one canvas: levels as rows, with the selection's ancestry drawn."""

from collections.abc import Hashable

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent, QPen

from compfeat_app import theme
from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.controls import zoom_tools
from compfeat_app.state import State
from compfeat_app.widgets.basics import column, label, row
from compfeat_app.widgets.canvas import Canvas
from compfeat_app.widgets.painting import crisp, draw_glyph, draw_highlight, image_of
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.sheets import PALETTE

ASPECT, LEAST_WIDTH, GUTTER, GAP, LABEL_HEIGHT = 2.4, 620, 54, 5, 14
GLYPHS_DRAWN = 1500  # any more in view are specks, and are drawn as such


class HierarchyCanvas(Canvas):
    """The world is measured in the pixels of its smallest glyphs."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[Ref, QRectF] = {}
        self._findings: Findings | None = None
        self._rows: list[tuple[int, QRectF]] = []
        self._images: dict[Ref, QImage] = {}
        self._selected: dict[Hashable, str] = {}
        self._lines: list[tuple[Ref, Ref, bool]] = []

    def show_hierarchy(self, findings: Findings, dropped: list[Ref]) -> None:
        """`dropped` are shown too, at the ends of their rows."""
        hierarchy, side = findings.hierarchy, findings.hierarchy.alphabet.pictures.shape[1]
        rows = {}
        for level in reversed(hierarchy.levels):
            ranks = [*level.kept_ranks.tolist(), *(ref.rank for ref in dropped if ref.order == level.order)]
            sizes = (level.cells[ranks, :, :2].max(axis=1).astype(int) + 1) * side * _enlargement(level.order, side)
            rows[level.order] = dict(zip(ranks, (sizes + GAP).tolist(), strict=True))
        area = sum(height * width for sizes in rows.values() for height, width in sizes.values())
        right, y = GUTTER + max((ASPECT * area) ** 0.5, LEAST_WIDTH), 0.0
        self._findings, self.places, self._rows, self._images = findings, {}, [], {}
        for order, sizes_by_rank in rows.items():
            top = y
            for line in _lines(sizes_by_rank, right - GUTTER):
                x, tallest = float(GUTTER), max((sizes_by_rank[rank][0] for rank in line), default=LABEL_HEIGHT)
                for rank in line:
                    height, width = sizes_by_rank[rank]
                    self.places[Ref(order, rank)] = QRectF(x, y + (tallest - height) / 2, width, height)
                    x += width
                y += tallest
            self._rows.append((order, QRectF(0, top, right, y - top)))
            y += GAP
        self.world = QSizeF(right, y)
        self.update()

    def look_from_below(self) -> None:
        """If the whole would not show every pixel, start at the foot, with exact pixels."""
        exact = 1 / self.devicePixelRatioF()
        if self.zoom is None and self.scale < exact:
            self.look_at(QPointF(self.width() / exact / 2, self.world.height() - self.height() / exact / 2), exact)

    def select(self, selected: dict[Hashable, str], lines: list[tuple[Ref, Ref, bool]]) -> None:
        """Each line is a whole, one of its parts, and whether it leads down from the selection."""
        self._selected, self._lines = selected, lines
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        to_screen, screen = self.to_screen, QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("base"))
            if self._findings is None:
                return
            for order, band in self._rows:
                box = to_screen.mapRect(band)
                painter.fillRect(QRectF(0, box.top(), self.width(), box.height()), theme.colour("window"))
                painter.setPen(theme.colour("muted"))
                painter.drawText(
                    QRectF(4, box.center().y() - 10, 60, 20), Qt.AlignmentFlag.AlignVCenter, f"Level {order}"
                )
            view = to_screen.inverted()[0].mapRect(screen)
            seen = {ref: to_screen.mapRect(place) for ref, place in self.places.items() if place.intersects(view)}
            related = {ref for line in self._lines for ref in line[:2]}
            for ref, box in seen.items():
                if len(seen) > GLYPHS_DRAWN:
                    painter.fillRect(QRectF(box.topLeft(), box.size() * 0.7), theme.colour("disabled"))
                elif ref not in related:
                    self._paint_node(painter, self._findings, ref, box)
            self._paint_lines(painter)
            for ref, box in seen.items():
                if ref in related or ref in self._selected:
                    draw_highlight(painter, box.adjusted(-2, -2, 2, 2), self._selected.get(ref, ""))
                    self._paint_node(painter, self._findings, ref, box)

    def _paint_node(self, painter: QPainter, findings: Findings, ref: Ref, box: QRectF) -> None:
        if ref not in self._images:
            self._images[ref] = image_of(findings.hierarchy.glyph(ref))
        enlargement = _enlargement(ref.order, findings.hierarchy.alphabet.pictures.shape[1])
        scale = crisp(self.scale * enlargement, self.devicePixelRatioF())
        draw_glyph(painter, self._images[ref], box.center(), scale, dimmed=findings.is_doubtful(ref))

    def _paint_lines(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for whole, part, downward in self._lines:
            if whole in self.places and part in self.places:
                start, end = (self.to_screen.map(self.places[ref].center()) for ref in (whole, part))
                path, middle = QPainterPath(start), (start.y() + end.y()) / 2
                path.cubicTo(QPointF(start.x(), middle), QPointF(end.x(), middle), end)
                painter.setPen(QPen(QColor(PALETTE[3 if downward else 2]), 2 if downward else 1))
                painter.drawPath(path)


def _enlargement(order: int, side: int) -> int:
    """The low levels are few and small, so they are drawn larger."""
    return max(int(14 / (side * order**0.5)), 1)


def _lines(sizes: dict[int, list[int]], room: float) -> list[list[int]]:
    lines: list[list[int]] = [[]]
    used = 0
    for rank, (_, width) in sizes.items():
        if lines[-1] and used + width > room:
            lines.append([])
            used = 0
        lines[-1].append(rank)
        used += width
    return lines


class HierarchyMap(HierarchyView):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.canvas = HierarchyCanvas()
        self.canvas.clicked.connect(self._clicked)
        hint = label(
            "Thick orange lines lead down to the parts; thin green ones up to its uses.", muted=True, wrap=True
        )
        tools = row(hint, *zoom_tools(self.canvas), spacing=4)
        tools.setStretchFactor(hint, 1)
        self.setLayout(column(tools, self.canvas, margin=4, spacing=4, stretch=self.canvas))

    def refresh(self) -> None:
        findings, refs = self.findings, self.selection
        hierarchy = findings.hierarchy
        down, pending = [], list(refs)
        while pending:
            whole = pending.pop()
            down += [(whole, part, True) for part in hierarchy.parts(whole)]
            pending += hierarchy.parts(whole)
        shown = dict.fromkeys([*refs, *(part for _, part, _ in down)])
        dropped = [ref for ref in shown if findings.fate(ref) != "kept"]
        if self.is_new("layout", hierarchy, findings.validation, dropped):
            self.canvas.show_hierarchy(findings, dropped)
            QTimer.singleShot(0, self.canvas, self.canvas.look_from_below)  # once the canvas has its size
        up = [(whole, ref, False) for ref in refs for whole in hierarchy.used_in(ref)]
        self.canvas.select(self.highlights, [*up, *dict.fromkeys(down)])

    def _clicked(self, point: QPointF, adding: bool) -> None:
        if ref := next((ref for ref, place in self.canvas.places.items() if place.contains(point)), None):
            self.pick(ref, adding)
