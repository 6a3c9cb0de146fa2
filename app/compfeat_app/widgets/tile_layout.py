"""Sections of small pictures, and where each tile lies at a given width."""

from bisect import bisect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetrics

from compfeat_app.widgets.pane import SIDE as BUTTON_SIDE
from compfeat_app.widgets.pixels import crisp
from compfeat_core.figures.sheets import Tiles

MARGIN, PADDING, TIGHT_PADDING, SECTION_GAP = 8, 6, 3, 8
MAX_SCALE, MAX_LABEL_WIDTH = 10, 130
UNEVEN, FAR_TALLER, MAX_ASPECT = 2, 1.4, 6
WRAPPED = Qt.TextFlag.TextWordWrap


@dataclass(frozen=True, eq=False, kw_only=True)
class Section:
    """Tiles are asked for by index, and only those in view."""

    title: str = ""
    note: str = ""
    items: Sequence[Hashable] = ()
    """For each tile, what a click on it selects; None if nothing."""
    shape: tuple[int, int] = (1, 1)
    """The greatest height and width of a tile, in its own pixels."""
    side: int = 56
    """About how long the greatest side should be on the screen."""
    scale: float = 0
    """In place of `side`: about how many screen pixels go to one of a tile's."""
    columns: int = 0
    widths: Sequence[int] = ()
    """Each tile's own width, if they differ so much that cells of one size would waste the room."""
    picture: Callable[[int], np.ndarray | None] = lambda _: None
    label: Callable[[int], str] = lambda _: ""
    label_lines: int = 0
    label_width: int = 0
    """In characters."""
    cautions: Sequence[str] = ()
    """Lines of a label that are drawn in the colour of a warning."""
    tooltip: Callable[[int], str] = lambda _: ""
    dimmed: Callable[[int], bool] = lambda _: False

    @property
    def count(self) -> int:
        return len(self.items)

    @classmethod
    def of(cls, tiles: Tiles, *, side: int = 56, items: Sequence[Hashable] = (), note: str = "") -> "Section":
        labels = tiles.labels or ("",) * len(tiles.tiles)
        sizes = [tile.shape[:2] for tile in tiles.tiles] or [(1, 1)]
        widths = [width for _, width in sizes]
        return cls(
            title=tiles.title,
            note=note,
            items=items or tiles.items or [None] * len(tiles.tiles),
            shape=(max(height for height, _ in sizes), max(widths)),
            side=side,
            columns=tiles.columns,
            widths=widths if not tiles.columns and max(widths) > UNEVEN * np.median(widths) else (),
            picture=tiles.tiles.__getitem__,
            label=labels.__getitem__,
            label_lines=max((text.count("\n") + 1 for text in labels if text), default=0),
            label_width=max((len(line) for text in labels for line in text.splitlines()), default=0),
            tooltip=labels.__getitem__,
            dimmed=lambda index: bool(tiles.dimmed and tiles.dimmed[index]),
        )

    @classmethod
    def flowing(cls, tiles: Tiles, height: int, note: str = "") -> "Section":
        """At about `height` on the screen. The few that are far taller or wider than the rest are shrunk."""
        section = cls.of(tiles, note=note)
        if not tiles.tiles:
            return section
        sizes = np.array([tile.shape[:2] for tile in tiles.tiles])
        tall = int(sizes[sizes[:, 0] <= FAR_TALLER * np.quantile(sizes[:, 0], 0.9), 0].max())
        wide = min(int(sizes[:, 1].max()), MAX_ASPECT * tall)
        widths = np.ceil(sizes[:, 1] * np.minimum((tall, wide) / sizes, 1).min(axis=1)).astype(int).tolist()
        return replace(section, shape=(tall, wide), widths=widths, scale=height / tall)


class TilePlacement:
    """One section laid out at a width, from `top` down to `bottom`."""

    def __init__(self, section: Section, top: int, width: int, ratio: float, fonts: tuple[QFontMetrics, ...]) -> None:
        title_font, note_font, label_font = fonts
        self.section, room = section, max(width - 2 * MARGIN, 20)
        text_room = max(room - BUTTON_SIDE, 20)
        self.title = _text_box(section.title, title_font, top, text_room)
        self.note = _text_box(section.note, note_font, top + self.title.height(), text_room)
        self.top = top + self.title.height() + self.note.height() + 2
        height, breadth = section.shape
        padding = PADDING if section.label_lines else TIGHT_PADDING
        wanted: float = max(
            round(section.side / max(section.shape)), 2 if min(section.shape) <= section.side * 0.75 else 1
        )
        wanted = round(section.scale) or section.scale or wanted

        def scale_with(padding: int) -> float:
            fits = (room / (section.columns or 1) - 2 * padding) / breadth
            return crisp(max(min(fits, wanted * (2 if section.columns else 1), MAX_SCALE), 0.1), ratio)

        if section.columns and not section.label_lines and scale_with(1) > scale_with(padding):
            padding = 1  # rather than shrink the tiles by a whole step
        self.scale = scale_with(padding)
        self.padding, self.picture_height = padding, height * self.scale
        self.cell_width = int(max(breadth * self.scale + 2 * padding, _label_width(section, label_font) + 6))
        self.cell_height = int(self.picture_height + 2 * padding + section.label_lines * label_font.height())
        self.columns = section.columns or max(room // self.cell_width, 1)
        self.cell_width = min(self.cell_width, max(room // self.columns, 1))
        self.bottom = self.top + -(-section.count // self.columns) * self.cell_height + SECTION_GAP

    def cell(self, index: int) -> QRectF:
        row, column = divmod(index, self.columns)
        return QRectF(
            MARGIN + column * self.cell_width, self.top + row * self.cell_height, self.cell_width, self.cell_height
        )

    def between(self, top: int, bottom: int) -> range:
        first, last = ((y - self.top) // self.cell_height for y in (top, bottom))
        return range(max(first, 0) * self.columns, min((last + 1) * self.columns, self.section.count))

    def at(self, point: QPointF) -> int | None:
        row = self.between(int(point.y()), int(point.y()))
        return next((index for index in row if self.cell(index).contains(point)), None)


class FlowingPlacement(TilePlacement):
    """Each cell is as wide as its tile."""

    def __init__(self, section: Section, top: int, width: int, ratio: float, fonts: tuple[QFontMetrics, ...]) -> None:
        super().__init__(section, top, width, ratio, fonts)
        least, x, y = _label_width(section, fonts[2]) + 6, MARGIN, self.top
        self._cells = []
        for breadth in section.widths:
            cell_width = int(max(breadth * self.scale + 2 * self.padding, least))
            if x > MARGIN and x + cell_width > width - MARGIN:
                x, y = MARGIN, y + self.cell_height
            self._cells.append(QRectF(x, y, cell_width, self.cell_height))
            x += cell_width
        self.bottom = y + self.cell_height + SECTION_GAP
        self.columns = max(section.count * self.cell_height // (self.bottom - self.top), 1)

    def cell(self, index: int) -> QRectF:
        return self._cells[index]

    def between(self, top: int, bottom: int) -> range:
        return range(*(bisect(self._cells, float(y), key=QRectF.top) for y in (top - self.cell_height, bottom)))


def _text_box(text: str, font: QFontMetrics, top: int, width: int) -> QRect:
    height = font.boundingRect(0, 0, width, 0, WRAPPED, text).height() + 3 if text else 0
    return QRect(MARGIN, top, width, height)


def _label_width(section: Section, font: QFontMetrics) -> int:
    return min(font.horizontalAdvance("0" * section.label_width), MAX_LABEL_WIDTH) if section.label_lines else 0
