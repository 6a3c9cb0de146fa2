"""Where each glyph goes on the hierarchy's map, in the pixels of its smallest glyphs."""

import numpy as np
from PySide6.QtCore import QRectF

from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import Ref

ASPECT, MIN_WIDTH, GUTTER, GAP, LABEL_HEIGHT = 2.4, 620, 54, 5, 14


class MapLayout:
    def __init__(self, findings: Findings, dropped: list[Ref]) -> None:
        """`dropped` are shown too, at the ends of their rows."""
        self.findings, hierarchy, rows = findings, findings.hierarchy, {}
        self._side = hierarchy.alphabet.pictures.shape[1]
        for level in reversed(hierarchy.levels):
            extra = np.array([ref.rank for ref in dropped if ref.order == level.order], int)
            ranks = np.concatenate([level.kept_ranks, extra])
            cells = level.cells[ranks, :, :2].max(axis=1).astype(int) + 1
            rows[level.order] = ranks, cells * self._side * self.enlargement(level.order) + GAP
        area = sum(sizes.prod(axis=1).sum() for _, sizes in rows.values())
        self.width, self.height = GUTTER + max(float(ASPECT * area) ** 0.5, MIN_WIDTH), 0.0
        self.bands: dict[int, QRectF] = {}
        refs, boxes = [], []
        for order, (ranks, sizes) in rows.items():
            placed, height = _flowed(sizes, self.width - GUTTER)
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
        return Ref(*self._refs[index].tolist())

    def place(self, ref: Ref) -> QRectF | None:
        if ref not in self._indices:
            return None
        left, top, right, bottom = self.boxes[self._indices[ref]].tolist()
        return QRectF(left, top, right - left, bottom - top)

    def meeting(self, area: QRectF) -> np.ndarray:
        """The indices of the glyphs that touch an area."""
        left, top, right, bottom = self.boxes.T
        inside = (left <= area.right()) & (top <= area.bottom()) & (right > area.left()) & (bottom > area.top())
        return np.flatnonzero(inside)


def _flowed(sizes: np.ndarray, room: float) -> tuple[np.ndarray, float]:
    """Boxes (n, 4) for heights and widths (n, 2) set in lines, and the height of them all."""
    edges, corners = np.concatenate([[0], sizes[:, 1].cumsum()]), np.zeros(sizes.shape)
    start, y = 0, 0.0
    while start < len(sizes):
        line = slice(start, max(int(edges.searchsorted(edges[start] + room, "right")) - 1, start + 1))
        tallest = int(sizes[line, 0].max())
        corners[line, 0], corners[line, 1] = edges[line] - edges[start], y + (tallest - sizes[line, 0]) / 2
        start, y = line.stop, y + tallest
    return np.hstack([corners, corners + sizes[:, ::-1]]), y or LABEL_HEIGHT
