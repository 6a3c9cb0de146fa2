"""The whole hierarchy on one canvas: levels as rows, with the selection's ancestry drawn."""

import time
from collections.abc import Hashable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent, QPen, QPixmap

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.controls import zoom_tools
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import note
from compfeat_app.widgets.canvas import Canvas
from compfeat_app.widgets.layouts import column, row
from compfeat_app.widgets.pixels import crisp, draw_glyph, draw_highlight, image_of
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult, Which
from compfeat_core.figures.sheets import PALETTE

ASPECT, MIN_WIDTH, GUTTER, GAP, LABEL_HEIGHT = 2.4, 620, 54, 5, 14
MAX_GLYPHS, SPECK = 1500, 0.7  # any more in view are specks, and are drawn as such
MAX_USES = 100  # lines to any more would hide the map
FRAME_SECONDS, FRAME_GAP_MS = 0.03, 3


class MapLayout:
    """Where each glyph goes on the map, in the pixels of the smallest glyphs."""

    def __init__(self, result: SearchResult, which: Which, others: list[Ref]) -> None:
        """`others` are shown too, at the ends of their rows."""
        self.result, hierarchy, rows = result, result.hierarchy, {}
        self._side = hierarchy.alphabet.pictures.shape[1]
        for level in reversed(hierarchy.levels):
            extra = np.array([ref.rank for ref in others if ref.order == level.order], int)
            ranks = np.concatenate([result.ranks(level.order, which), extra])
            cells = level.cells[ranks, :, :2].max(axis=1).astype(int) + 1
            rows[level.order] = ranks, cells * self._side * self.enlargement(level.order) + GAP
        area = sum(sizes.prod(axis=1).sum() for _, sizes in rows.values())
        self.width, self.height = GUTTER + max(float(ASPECT * area) ** 0.5, MIN_WIDTH), 0.0
        self.bands: dict[int, QRectF] = {}
        refs, boxes = [], []
        for order, (ranks, sizes) in rows.items():
            placed, height = _flow(sizes, self.width - GUTTER)
            refs.append(np.column_stack([np.full(len(ranks), order), ranks]))
            boxes.append(placed + np.tile([GUTTER, self.height], 2))
            self.bands[order] = QRectF(0, self.height, self.width, height)
            self.height += height + GAP
        self._refs, self.boxes = np.concatenate(refs), np.concatenate(boxes)
        """Each glyph's order and rank; and its left, top, right and bottom."""
        self._indices = {(order, rank): index for index, (order, rank) in enumerate(self._refs.tolist())}

    def enlargement(self, order: int) -> int:
        """The low levels are few and small, so they are drawn larger."""
        return max(int(14 / (self._side * order**0.5)), 1)

    def ref(self, index: int) -> Ref:
        """The composition of a box."""
        return Ref(*self._refs[index].tolist())

    def place(self, ref: Ref) -> QRectF | None:
        """A composition's box; None if it is not on the map."""
        if ref not in self._indices:
            return None
        left, top, right, bottom = self.boxes[self._indices[ref]].tolist()
        return QRectF(left, top, right - left, bottom - top)

    def touching(self, area: QRectF) -> np.ndarray:
        """The indices of the glyphs that touch an area."""
        left, top, right, bottom = self.boxes.T
        inside = (left <= area.right()) & (top <= area.bottom()) & (right > area.left()) & (bottom > area.top())
        return np.flatnonzero(inside)


def _flow(sizes: np.ndarray, room: float) -> tuple[np.ndarray, float]:
    """Boxes (n, 4) for heights and widths (n, 2) set in lines, and the height of them all."""
    edges, corners = np.concatenate([[0], sizes[:, 1].cumsum()]), np.zeros(sizes.shape)
    start, y = 0, 0.0
    while start < len(sizes):
        line = slice(start, max(int(edges.searchsorted(edges[start] + room, "right")) - 1, start + 1))
        tallest = int(sizes[line, 0].max())
        corners[line, 0], corners[line, 1] = edges[line] - edges[start], y + (tallest - sizes[line, 0]) / 2
        start, y = line.stop, y + tallest
    return np.hstack([corners, corners + sizes[:, ::-1]]), y or LABEL_HEIGHT


class HierarchyCanvas(Canvas):
    """Paints a `MapLayout`, and lines between wholes and their parts."""

    def __init__(self) -> None:
        super().__init__()
        self.plan: MapLayout | None = None
        self._images: dict[Ref, QImage] = {}
        self._layer, self._layer_view, self._in_layer = QPixmap(), tuple[object, ...](), 0
        """The glyphs in view, what it was begun for, and how many are on it so far."""
        self._selected: dict[Hashable, str] = {}
        self._lines: list[tuple[Ref, Ref, bool]] = []

    def show_layout(self, plan: MapLayout) -> None:
        self.plan, self.world, self._images, self._layer_view = plan, QSizeF(plan.width, plan.height), {}, ()
        self.look_from_below()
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
            if (plan := self.plan) is None:
                return
            for band in map(to_screen.mapRect, plan.bands.values()):
                painter.fillRect(QRectF(0, band.top(), self.width(), band.height()), theme.colour("window"))
            seen = plan.touching(to_screen.inverted()[0].mapRect(screen))
            marked = {*self._selected, *(ref for line in self._lines for ref in line[:2])}
            if len(seen) > MAX_GLYPHS:
                self._paint_specks(painter, plan.boxes[seen])
            else:
                self._paint_glyphs(painter, plan, seen)
            self._paint_lines(painter, plan)
            for mark in marked:
                if isinstance(mark, Ref) and (place := plan.place(mark)):
                    box = to_screen.mapRect(place)
                    draw_highlight(painter, box.adjusted(-2, -2, 2, 2), self._selected.get(mark, ""))
                    self._paint_node(painter, plan, mark, box)
            self._paint_level_numbers(painter, plan)

    def _paint_level_numbers(self, painter: QPainter, plan: MapLayout) -> None:
        """Last, and on a strip of their own, so that no glyph covers them however the map is moved."""
        metrics, free = self.fontMetrics(), -np.inf
        width = metrics.horizontalAdvance(f"Level {max(plan.bands)}") + 8
        painter.fillRect(QRectF(0, 0, width, self.height()), theme.colour("base"))
        painter.setPen(theme.colour("muted"))
        for order, band in plan.bands.items():
            box = self.to_screen.mapRect(band) & QRectF(self.rect())
            if not box.isEmpty() and (top := box.center().y() - 10) >= free:  # a thin band's would overprint the next
                painter.drawText(QRectF(4, top, width, 20), Qt.AlignmentFlag.AlignVCenter, f"Level {order}")
                free = top + metrics.ascent()

    def _paint_glyphs(self, painter: QPainter, plan: MapLayout, seen: np.ndarray) -> None:
        """Over several frames, if there are many. Until its turn a glyph is a speck."""
        to_screen, ratio, deadline = self.to_screen, self.devicePixelRatioF(), time.monotonic() + FRAME_SECONDS
        if (view := (to_screen, self.size(), ratio, theme.colour("box"))) != self._layer_view:
            self._layer, self._layer_view, self._in_layer = QPixmap(self.size() * ratio), view, 0
            self._layer.setDevicePixelRatio(ratio)
            self._layer.fill(Qt.GlobalColor.transparent)
        with QPainter(self._layer) as layer:
            while self._in_layer < len(seen):
                ref = plan.ref(seen[self._in_layer])
                self._paint_node(layer, plan, ref, to_screen.mapRect(plan.place(ref) or QRectF()))
                self._in_layer += 1
                if time.monotonic() > deadline:
                    break
        painter.drawPixmap(0, 0, self._layer)
        if self._in_layer < len(seen):
            self._paint_specks(painter, plan.boxes[seen[self._in_layer :]])
            QTimer.singleShot(FRAME_GAP_MS, self, self.update)

    def _paint_specks(self, painter: QPainter, boxes: np.ndarray) -> None:
        """As one picture: a call for each would take half a second."""
        to_screen, size = self.to_screen, (self.width(), self.height())
        corners = boxes[:, :2] * self.scale + (to_screen.dx(), to_screen.dy())
        ends = corners + np.maximum(SPECK * self.scale * (boxes[:, 2:] - boxes[:, :2]), 1)
        (left, top), (right, bottom) = (np.floor(each).clip(0, size).astype(int).T for each in (corners, ends))
        steps = np.zeros((size[1] + 1, size[0] + 1), np.int32)
        for rows, columns, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
            np.add.at(steps, (rows, columns), np.int32(sign))
        covered = steps.cumsum(axis=0, out=steps).cumsum(axis=1, out=steps) > 0
        pixels = covered * np.uint32(theme.colour("disabled").rgba())
        height, width = pixels.shape
        painter.drawImage(0, 0, QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied))

    def _paint_node(self, painter: QPainter, plan: MapLayout, ref: Ref, box: QRectF) -> None:
        if ref not in self._images:
            self._images[ref] = image_of(plan.result.hierarchy.glyph(ref))
        scale = crisp(self.scale * plan.enlargement(ref.order), self.devicePixelRatioF())
        draw_glyph(painter, self._images[ref], box.center(), scale, dimmed=plan.result.is_doubtful(ref))

    def _paint_lines(self, painter: QPainter, plan: MapLayout) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for whole, part, downward in self._lines:
            if (upper := plan.place(whole)) and (lower := plan.place(part)):
                start, end = (self.to_screen.map(place.center()) for place in (upper, lower))
                path, middle = QPainterPath(start), (start.y() + end.y()) / 2
                path.cubicTo(QPointF(start.x(), middle), QPointF(end.x(), middle), end)
                painter.setPen(QPen(QColor(PALETTE[3 if downward else 2]), 2 if downward else 1))
                painter.drawPath(path)


class HierarchyMap(HierarchyView):
    """The canvas with its tools, following the selection."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.canvas = HierarchyCanvas()
        self.canvas.clicked.connect(self._clicked)
        hint = note("Thick orange lines lead down to the parts; thin green ones up to its uses.")
        tools = row(hint, *zoom_tools(self.canvas), spacing=4, stretch=hint)
        self.setLayout(column(tools, self.canvas, margin=4, spacing=4, stretch=self.canvas))

    def refresh(self) -> None:
        result, refs = self.result, self.selection
        hierarchy = result.hierarchy
        down, pending = [], list(refs)
        while pending:
            whole = pending.pop()
            down += [(whole, part, True) for part in hierarchy.parts(whole)]
            pending += hierarchy.parts(whole)
        shown = dict.fromkeys([*refs, *(part for _, part, _ in down)])
        which: Which = "distinct" if self.filter == "distinct" else "kept"
        others = [ref for ref in shown if ref.rank not in result.ranks(ref.order, which)]
        if self.is_new("layout", hierarchy, result.validation, which, others):
            self.fetch("layout", lambda _: MapLayout(result, which, others), self.canvas.show_layout)
        up = [(whole, ref, False) for ref in refs for whole in hierarchy.used_in(ref)[:MAX_USES]]
        self.canvas.select(self.highlights, [*up, *dict.fromkeys(down)])

    def _clicked(self, point: QPointF, adding: bool) -> None:
        if (plan := self.canvas.plan) and len(hits := plan.touching(QRectF(point, point))):
            self.pick(plan.ref(hits[0]), adding)
