"""Tiles as a grid of framed glyphs with labels under them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.figures.colours import as_rgb
from compfeat_core.figures.paper.artists import Labels, PixelBoxes, PositionedImage, TileLabel
from compfeat_core.figures.paper.fonts import ASCENT, LEADING, text_width, wrap_text
from compfeat_core.figures.paper.guides import Keys
from compfeat_core.figures.paper.page import (
    FAINT_INK,
    INK,
    Block,
    Page,
    Scale,
    Words,
    left_out,
    paragraph,
    stack_blocks,
)
from compfeat_core.figures.sheets import Tiles
from compfeat_core.runtime.job import checkpoint

DIMMED_OPACITY = 0.35
MAX_LABEL_WIDTH = 11
"""In font sizes. A longer label wraps, unless its tile is wider still."""
MIN_LABEL_SIZE = 4.0
"""In points. Labels shrink, so far at most, only when a fixed number of columns leaves them no room."""
MIN_MOSAIC_TILES = 50
MIN_SQUEEZE = 0.5


def columns_of(tiles: Tiles, asked: int) -> int:
    """How many columns a grid has; 0 to flow. Many bare tiles of one shape, such as a basis, make a square."""
    if fixed := tiles.columns or asked:
        return fixed
    bare_and_alike = not any(tiles.labels) and len({tile.shape for tile in tiles.tiles}) == 1
    if not bare_and_alike or len(tiles.tiles) < MIN_MOSAIC_TILES:
        return 0
    height, width = tiles.tiles[0].shape[:2]
    return math.ceil(math.sqrt(len(tiles.tiles) * height / width))


def cell_size(tiles: Tiles, width: float, scale: Scale) -> float:
    """The side in points of one of the tiles' pixels, in a pane `width` wide."""
    if not tiles.tiles:
        return math.inf
    longest = max(max(tile.shape[:2]) for tile in tiles.tiles)
    widest = max(tile.shape[1] for tile in tiles.tiles)
    largest = max(tile.shape[0] * tile.shape[1] for tile in tiles.tiles)
    # In font sizes. A glyph grows with the root of its length, but long thin ones keep pixels that can be seen.
    ems = max(2 / math.sqrt(3 * max(longest, 1)), min(1 / 6, 5 / math.sqrt(max(largest, 1))))
    cell = scale.snapped(ems * scale.em) or scale.pixel
    if columns := columns_of(tiles, scale.columns):
        gap = _gap(scale, tiles, width, columns)
        cell = min(2 * cell, ((width + gap) / columns - gap) / max(widest, 1))
    # Labels would keep a grid as large, whatever became of its glyphs.
    squeeze = 1 if any(tiles.labels) and not columns else max(scale.squeeze, MIN_SQUEEZE)
    return scale.whole_pixels(min(cell * squeeze, width / max(widest, 1)))


def tiles_block(tiles: Tiles, width: float, scale: Scale) -> Block:
    """The grid on Axes of its own, with its title and its key."""
    title, grid, keys = Words(tiles.title, width, scale.em), _grid_block(tiles, width, scale), Keys((), tiles.scale)

    def draw(page: Page, left: float, top: float) -> None:
        left, top = scale.snapped(left), scale.snapped(top + title.height)
        axes = page.axes(left, top, width, grid.height)
        title.head(axes, 0, **{} if tiles.columns else {"x": 0, "ha": "left"})
        grid.draw(replace(Page.on(axes, left, top, width, grid.height), whole_rows=page.whole_rows), left, top)
        keys.block(width, scale.em).draw(page, left, top + grid.height)

    return Block(title.height + grid.height + keys.block(width, scale.em).height, draw, title.height)


def _grid_block(tiles: Tiles, width: float, scale: Scale) -> Block:
    """The tiles and their labels alone, in rows `width` points wide."""
    if not tiles.tiles:
        return paragraph("None.", width, scale.em, colour=FAINT_INK)
    columns, cell = columns_of(tiles, scale.columns), scale.cell or cell_size(tiles, width, scale)
    gap = _gap(scale, tiles, width, columns)
    size, lines = _label_lines(tiles, width, columns, gap, cell, scale.em)
    needs = [
        max([tile.shape[1] * cell, *(text_width(line, size) for line in label)])
        for tile, label in zip(tiles.tiles, lines, strict=True)
    ]
    slots = _slots(needs, gap, columns)
    indent = max(0, width + gap - min(columns, len(slots)) * (slots[0] + gap)) / 2 if tiles.columns else 0
    rows, floors, tops = _rows(slots, width, gap, columns)[: scale.rows], [], [0.3 * scale.em]
    for row in rows:
        floors.append(scale.snapped(tops[-1] + max(tiles.tiles[index].shape[0] for index in row) * cell))
        tops.append(floors[-1] + max(len(lines[index]) for index in row) * LEADING * size + gap)

    def draw(page: Page, left: float, top: float) -> None:
        boxes, labels = [], []
        for number, row in enumerate(rows):
            x, floor = left + indent, top + floors[number]
            checkpoint()
            for index in row:
                dimmed, middle = bool(tiles.dimmed and tiles.dimmed[index]), x + slots[index] / 2
                pixels, ink = as_rgb(tiles.tiles[index]), FAINT_INK if dimmed else INK
                if dimmed:
                    pixels = np.rint(255 - DIMMED_OPACITY * (255 - pixels)).astype(np.uint8)
                tall, wide = pixels.shape[0] * cell, pixels.shape[1] * cell
                if pixels.size:
                    boxes.append(PositionedImage(pixels, scale.snapped(middle - wide / 2), floor - tall, wide, tall))
                for down, line in enumerate(lines[index]):
                    baseline = floor + (0.15 + ASCENT + down * LEADING) * size
                    labels.append(TileLabel(line, middle - text_width(line, size) / 2, baseline, ink))
                x += slots[index] + gap
            page.whole_rows.append((top + tops[number] - gap / 2, top + tops[number + 1] - gap / 2))
        page.add(PixelBoxes(boxes))
        page.add(Labels([label for label in labels if label.text], size))

    missing = left_out(len(tiles.tiles) - sum(map(len, rows)), width, scale.em)
    return stack_blocks([Block(tops[-1] - gap + 0.2 * scale.em, draw), missing])


def widest_word(labels: Sequence[str], bold: bool = False) -> float:
    """In font sizes. A word too long for any label does not count: it is broken."""
    widths = (text_width(word, 1, bold) for label in labels for word in label.split())
    return max((width for width in widths if width <= MAX_LABEL_WIDTH), default=0)


def _gap(scale: Scale, tiles: Tiles, width: float, columns: int) -> float:
    wanted = (0.9 if any(tiles.labels) else 0.4 if tiles.columns else 0.7) * scale.em
    return min(wanted, 0.15 * width / columns) if columns else wanted


def _label_lines(
    tiles: Tiles, width: float, columns: int, gap: float, cell: float, size: float
) -> tuple[float, list[list[str]]]:
    """The labels' font size, which is at most `size`, and each tile's lines."""
    if columns:
        room = (width + gap) / columns - gap
        if room < (needed := size * widest_word(tiles.labels)):
            size = max(MIN_LABEL_SIZE, size * room / needed)
    else:
        room = min(width, max(MAX_LABEL_WIDTH * size, max(tile.shape[1] for tile in tiles.tiles) * cell))
    return size, [wrap_text(label, room, size) for label in tiles.labels or [""] * len(tiles.tiles)]


def _slots(needs: Sequence[float], gap: float, columns: int) -> list[float]:
    """Each tile's room in its row: the same for all, unless a few long ones would leave the grid mostly empty."""
    if columns or max(needs) + gap <= 1.6 * (np.mean(needs) + gap):
        return [max(needs)] * len(needs)
    return list(needs)


def _rows(slots: Sequence[float], width: float, gap: float, columns: int) -> list[list[int]]:
    rows: list[list[int]] = []
    used = math.inf
    for index, slot in enumerate(slots):
        if index % columns == 0 if columns else used + slot > width:
            rows.append([])
            used = 0
        rows[-1].append(index)
        used += slot + gap
    return rows
