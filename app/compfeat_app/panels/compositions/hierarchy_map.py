"""The whole hierarchy on one canvas: levels as rows, with the selection's ancestry drawn."""

from collections.abc import Hashable

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent, QPen

from compfeat_app import theme
from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.controls import zoom_tools
from compfeat_app.state import State
from compfeat_app.widgets.basics import column, label, row
from compfeat_app.widgets.canvas import Canvas
from compfeat_app.widgets.painting import crisp, draw_glyph, draw_highlight, image_of
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.experiment.findings import Findings
from compfeat_core.sheets import PALETTE

ASPECT = 2.3
GLYPHS_DRAWN = 1500  # any more in view are specks, and are drawn as such


class HierarchyCanvas(Canvas):
    """The world is measured in glyph pixels."""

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
        rows = []
        for level in reversed(hierarchy.levels):
            ranks = [*level.kept_ranks.tolist(), *(ref.rank for ref in dropped if ref.order == level.order)]
            sizes = (level.cells[ranks, :, :2].max(axis=1).astype(int) + 1) * side
            rows.append((level.order, ranks, sizes[:, 1] + side, int(sizes[:, 0].max(initial=side)) + side))
        area = sum(int(widths.sum()) * height for _, _, widths, height in rows)
        room = max((ASPECT * area) ** 0.5, ASPECT * sum(height + 2 * side for *_, height in rows) * 0.8)
        gutter, y = room / 14, float(side)
        self._findings, self.places, self._rows, self._images = findings, {}, [], {}
        for order, ranks, widths, height in rows:
            top, x = y, gutter
            for rank, width in zip(ranks, widths.tolist(), strict=True):
                if x > gutter and x + width > gutter + room:
                    x, y = gutter, y + height
                self.places[Ref(order, rank)] = QRectF(x, y, width, height)
                x += width
            self._rows.append((order, QRectF(0, top, gutter + room, y + height - top)))
            y += height + 2 * side
        self.world = QSizeF(gutter + room, y - side)
        self.update()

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
        scale = crisp(self.scale, self.devicePixelRatioF())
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
        up = [(whole, ref, False) for ref in refs for whole in hierarchy.used_in(ref)]
        self.canvas.select(self.highlights, [*up, *dict.fromkeys(down)])

    def _clicked(self, point: QPointF, adding: bool) -> None:
        if ref := next((ref for ref, place in self.canvas.places.items() if place.contains(point)), None):
            self.pick(ref, adding)
