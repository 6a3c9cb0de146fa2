"""Small pictures of parts: their edges as strokes, and squares cut from the originals."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from compfeat_core.figures.colours import as_rgb, rgb
from compfeat_core.figures.sheets import PALETTE
from compfeat_core.images.boxes import shown_crops
from compfeat_core.parts.result import Part, Parts
from compfeat_core.pipeline import Run

INK = "#22262B"
CHILD_COLOURS = PALETTE[0], PALETTE[3]
SHADOW = 0.22
PAIR_CELLS = (3, 5, 8, 11)
"""How many cells across a glyph of each layer shows."""


def draw_edges(
    backdrop: np.ndarray, edges: np.ndarray, step: float, colours: Sequence[str], shadow: float = 0
) -> np.ndarray:
    """`backdrop` (h, w, 3) uint8 with a stroke for each of edges (n, 3): row and column in its pixels, and degrees.

    Edges lie about `step` pixels apart. A shadow shows each one's darker side.
    """
    canvas, reach, radius = backdrop.astype(np.float32), int(1.5 * step) + 2, max(0.15 * step, 0.6)
    strokes = []
    for row, column, degrees in edges.tolist():
        place = tuple(slice(max(int(at) - reach, 0), max(int(at) + reach + 1, 0)) for at in (row, column))
        down, across = (np.arange(canvas.shape[axis])[place[axis]] + 0.5 - at for axis, at in enumerate((row, column)))
        turned = (across + 1j * down[:, None]) * np.exp(1j * np.radians(degrees))  # along it, and to its darker side
        shade = np.exp(-((turned.real / (0.6 * step)) ** 4) - (turned.imag / (0.7 * step)) ** 2) * (turned.imag > 0)
        canvas[place] = np.minimum(canvas[place], backdrop[place] * (1 - shadow * shade[..., None]))
        distance = np.hypot((np.abs(turned.real) - 0.42 * step).clip(0), turned.imag)
        strokes.append((place, (radius + 0.5 - distance).clip(0, 1)[..., None]))
    for (place, cover), colour in zip(strokes, colours, strict=True):
        canvas[place] += cover * (rgb(colour) - canvas[place])
    return np.rint(canvas).astype(np.uint8)


def glyph(parts: Parts, part: Part, side: int, *, by_child: bool = False) -> np.ndarray:
    """(side, side, 3) a part's edges; for a pair, if asked, in a colour for each child."""
    hierarchy, edges, colours = parts.hierarchy, part.edges, [INK] * len(part.edges)
    step = hierarchy.cell_of(part.id)
    if hierarchy.wholes and part.id >= hierarchy.first_whole:
        cells, shadow = hierarchy.wholes.templates.means.shape[1], 0.0
    else:
        cells, shadow = PAIR_CELLS[min(part.layer, len(PAIR_CELLS)) - 1], SHADOW
        if by_child and len(part.children):
            both = [parts.all[each].edges + np.r_[at, 0] for each, at in zip(part.children, part.offsets, strict=True)]
            edges, colours = np.concatenate(both), np.repeat(CHILD_COLOURS, list(map(len, both))).tolist()
        edges = edges - (*(edges[:, :2].min(axis=0) + edges[:, :2].max(axis=0)) / 2, 0)
    zoom = side / cells / step
    placed, blank = edges * (zoom, zoom, 1) + (side / 2, side / 2, 0), np.full((side, side, 3), 255, np.uint8)
    return draw_edges(blank, placed, step * zoom * (1.5 if shadow else 1), colours, shadow)


def portrait(parts: Parts, part: Part, side: int) -> np.ndarray:
    """(side, side, 3) the mean of a whole's matches, or a smaller part's edges."""
    wholes, index = parts.hierarchy.wholes, part.id - parts.hierarchy.first_whole
    return mean_picture(wholes.pictures[index], side) if wholes and index >= 0 else glyph(parts, part, side)


def mean_picture(mean: np.ndarray, side: int) -> np.ndarray:
    """(side, side, 3) from a mean (h, w) or (h, w, 3), with the contrast that averaging took from it."""
    stretched = (mean - mean.min()) / (np.ptp(mean) or 1)
    return _resized(as_rgb(stretched) if mean.ndim == 2 else np.rint(stretched * 255).astype(np.uint8), side)


def square_around(box: np.ndarray, times: float) -> np.ndarray:
    """(4,) whole pixels: the square with the centre of a box (4,), `times` as long as its longer side."""
    side = max(round(times * box[2:].max()), 1)
    return np.array([*np.rint(box[:2] + (box[2:] - side) / 2), side, side], int)


def cut_square(run: Run, image: int, square: np.ndarray, side: int) -> np.ndarray:
    """(side, side, 3) a square (4,) of an original, measured from the corner of what the image shows."""
    in_source = square + np.r_[run.corpus.boxes[image, :2], 0, 0]
    return _resized(shown_crops(run.corpus, image, run.image_settings, in_source[None])[0], side)


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.LANCZOS))
