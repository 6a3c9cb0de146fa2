"""What Matplotlib's PDF needs to be valid: pages within the format's size, and only fonts that it can embed."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from compfeat_core.figures.paper.fonts import FAMILY, embeddable

POINTS_PER_INCH = 72
MAX_PAGE_POINTS = 14_400
"""5,080 mm. Some readers refuse a longer page, and others cut it short."""


def page_boxes(width: float, inches_tall: float, rows: Sequence[tuple[float, float]]) -> list[Bbox]:
    """The part of a figure, in inches, on each of its pages. A page ends above a row rather than through it."""
    height = inches_tall * POINTS_PER_INCH
    upwards, cuts = sorted(rows, reverse=True), [0.0]
    while (limit := cuts[-1] + MAX_PAGE_POINTS) < height:
        cut = limit
        for top, bottom in upwards:
            if top < cut < bottom - 1e-6:
                cut = top
        cuts.append(cut if cut > limit - MAX_PAGE_POINTS / 2 else limit)
    edges = [(height - cut) / POINTS_PER_INCH for cut in (*cuts, height)]
    return [Bbox.from_extents(0, bottom, width, top) for top, bottom in pairwise(edges)]


def draw_text(
    renderer: Any, context: Any, x: float, y: float, text: str, font: FontProperties, angle: float, **options: Any
) -> None:
    """The renderer's own method, but that a line in a font that cannot be embedded is drawn as outlines."""
    if not 0 <= y <= renderer.get_canvas_width_height()[1]:
        return  # it is on another page
    if embeddable(text):
        renderer.draw_text(context, x, y, text, font, angle, **options)
        return
    RendererBase.draw_text(renderer, context, x, y, text, font, angle)
    # An invisible copy lets the line still be searched and copied.
    clear, stand_in = renderer.new_gc(), font.copy()
    clear.set_alpha(0)
    stand_in.set_family([FAMILY])
    renderer.draw_text(clear, x, y, text, stand_in, angle)
    clear.restore()
