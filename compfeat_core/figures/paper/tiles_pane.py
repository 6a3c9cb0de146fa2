"""Tiles as a grid of framed glyphs with labels under them."""

import math
from collections.abc import Sequence

import numpy as np

from compfeat_core.colours import as_rgb
from compfeat_core.figures.paper.artists import Label, Labels, PixelBoxes, Placed
from compfeat_core.figures.paper.keys import draw_colour_bar
from compfeat_core.figures.paper.lettering import ASCENT, LEADING, text_width, wrapped
from compfeat_core.figures.paper.page import FAINT_INK, INK, Page
from compfeat_core.job import checkpoint
from compfeat_core.sheets import Tiles

DIMMED_OPACITY = 0.35
MAX_LABEL_WIDTH = 11
"""In font sizes. A longer label wraps, unless its tile is wider still."""
MIN_LABEL_SIZE = 4.0
"""In points. Labels shrink, so far at most, only when a fixed number of columns leaves them no room."""
MIN_MOSAIC_TILES = 50


def columns_of(tiles: Tiles, asked: int) -> int:
    """0 to flow. Many bare tiles of one shape, such as a basis, make a square, which fits a page at any width."""
    if fixed := tiles.columns or asked:
        return fixed
    bare_and_alike = not any(tiles.labels) and len({tile.shape for tile in tiles.tiles}) == 1
    if not bare_and_alike or len(tiles.tiles) < MIN_MOSAIC_TILES:
        return 0
    height, width = tiles.tiles[0].shape[:2]
    return math.ceil(math.sqrt(len(tiles.tiles) * height / width))


def cell_size(page: Page, tiles: Tiles, width: float, columns: int) -> float:
    """The side in points of one of the tiles' pixels, in a pane `width` wide; `columns` is 0 to flow."""
    if not tiles.tiles:
        return math.inf
    longest = max(max(tile.shape[:2]) for tile in tiles.tiles)
    widest = max(tile.shape[1] for tile in tiles.tiles)
    largest = max(tile.shape[0] * tile.shape[1] for tile in tiles.tiles)
    # In font sizes. A glyph grows with the root of its length, but long thin ones keep pixels that can be seen.
    ems = max(2 / math.sqrt(3 * max(longest, 1)), min(1 / 6, 5 / math.sqrt(max(largest, 1))))
    comfortable = page.snapped(ems * page.font_size) or page.pixel
    if columns:
        gap = _gap(page, tiles, width, columns)
        return page.whole_pixels(min(2 * comfortable, ((width + gap) / columns - gap) / max(widest, 1)))
    return page.whole_pixels(min(comfortable, width / max(widest, 1)))


def draw_tiles(page: Page, tiles: Tiles, left: float, top: float, width: float, columns: int, cell: float) -> float:
    """The title goes above `top`. Returns the y under the grid and its key."""
    centre = left + width / 2 if tiles.columns else None
    page.write_above(tiles.title, left, top, width, centre)
    if not tiles.tiles:
        return page.write("None.", left, top, width, centre=centre, colour=FAINT_INK)
    gap = _gap(page, tiles, width, columns)
    size, lines = _label_lines(page, tiles, width, columns, cell)
    needs = [
        max([tile.shape[1] * cell, *(text_width(line, size) for line in label)])
        for tile, label in zip(tiles.tiles, lines, strict=True)
    ]
    slots = _slots(needs, gap, columns)
    grid_left = left
    if tiles.columns:
        grid_left += max(0, width + gap - min(columns, len(slots)) * (slots[0] + gap)) / 2

    boxes, labels = [], []
    y = top + 0.3 * page.font_size
    for row in _rows(slots, width, gap, columns):
        floor = page.snapped(y + max(tiles.tiles[index].shape[0] for index in row) * cell)
        x = grid_left
        checkpoint()
        for index in row:
            dimmed = bool(tiles.dimmed and tiles.dimmed[index])
            pixels = as_rgb(tiles.tiles[index])
            if dimmed:
                pixels = np.rint(255 - DIMMED_OPACITY * (255 - pixels)).astype(np.uint8)
            tall, wide = pixels.shape[0] * cell, pixels.shape[1] * cell
            middle = x + slots[index] / 2
            if pixels.size:
                boxes.append(Placed(pixels, page.snapped(middle - wide / 2), floor - tall, wide, tall))
            for number, line in enumerate(lines[index]):
                baseline = floor + (0.15 + ASCENT + number * LEADING) * size
                labels.append(Label(line, middle - text_width(line, size) / 2, baseline, FAINT_INK if dimmed else INK))
            x += slots[index] + gap
        below = floor + max(len(lines[index]) for index in row) * LEADING * size + gap
        page.keep_whole(y - gap / 2, below - gap / 2)
        y = below
    page.add(PixelBoxes(boxes, tiles=True))
    page.add(Labels([label for label in labels if label.text], size))
    return draw_colour_bar(page, tiles.scale, left, y - gap + 0.2 * page.font_size, width)


def widest_word(tiles: Tiles) -> float:
    """Of the labels, in font sizes. A word too long for any label does not count: it is broken."""
    widths = (text_width(word, 1) for label in tiles.labels for word in label.split())
    return max((width for width in widths if width <= MAX_LABEL_WIDTH), default=0)


def _gap(page: Page, tiles: Tiles, width: float, columns: int) -> float:
    wanted = (0.9 if any(tiles.labels) else 0.4 if tiles.columns else 0.7) * page.font_size
    return min(wanted, 0.15 * width / columns) if columns else wanted


def _label_lines(page: Page, tiles: Tiles, width: float, columns: int, cell: float) -> tuple[float, list[list[str]]]:
    """The labels' font size, and each tile's lines."""
    size = page.font_size
    if columns:
        gap = _gap(page, tiles, width, columns)
        room = (width + gap) / columns - gap
        if room < (needed := size * widest_word(tiles)):
            size = max(MIN_LABEL_SIZE, size * room / needed)
    else:
        room = min(width, max(MAX_LABEL_WIDTH * size, max(tile.shape[1] for tile in tiles.tiles) * cell))
    return size, [wrapped(label, room, size) for label in tiles.labels or [""] * len(tiles.tiles)]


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
