"""Results as pictures in Jupyter."""

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import png_bytes
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.pipeline import Run, goal
from compfeat_core.presentation import Request, shown_presenters

LAYOUT = Layout(width=180, dpi=120, font_size=9)


def grids_png(*grids: Tiles) -> bytes:
    """A PNG of some grids of tiles."""
    return png_bytes(Sheet("", "", grids), LAYOUT)


def run_png(run: Run) -> bytes | None:
    """A PNG of the first figure of the run's main stage, or else of its last; None if it has none."""
    for shown in sorted(shown_presenters(run), key=lambda each: each.stage is goal())[::-1]:
        if spec := next((spec for spec in shown.figures(run) if not spec.paired), None):
            try:
                return png_bytes(spec.make(Request(run)), LAYOUT)
            except CompfeatError:
                continue
    return None
