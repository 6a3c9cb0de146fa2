"""A Sheet as a file: a picture, or its numbers. Matplotlib is imported only for a picture."""

import csv
import io
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.animation import FILM_SUFFIXES, write_film
from compfeat_core.files import replacing
from compfeat_core.job import checkpoint
from compfeat_core.pipeline import Layout
from compfeat_core.sheets import Drawing, Plot, Sheet, Table, Tiles

VECTORS = (".pdf", ".svg")
PICTURES = (*VECTORS, ".png")
SUFFIXES = (*PICTURES, ".csv")
MAX_PNG_SIDE = 65_535
MAX_PNG_PIXELS = 170_000_000
"""Drawing takes four bytes a pixel, and Pillow refuses to open a file that is much larger."""
FORMULA_SIGNS = tuple("=+-@＝＋－＠")


def formats(drawing: Drawing) -> tuple[str, ...]:
    """The suffixes that it can be written under."""
    if not isinstance(drawing, Sheet):
        return PICTURES
    return PICTURES + (".csv",) * bool(_numbers(drawing)) + FILM_SUFFIXES * bool(drawing.animation)


def write_sheet(sheet: Drawing, path: str | os.PathLike[str], layout: Layout | None = None) -> None:
    """Write the format that the suffix names. An existing file is replaced only by a whole new one."""
    suffix = Path(path).suffix.lower()
    if suffix in FILM_SUFFIXES:
        if not isinstance(sheet, Sheet):
            raise CompfeatError("A plate does not move: choose PNG, SVG or PDF.")
        return write_film(sheet, path, layout or Layout(), png_bytes)
    if suffix not in SUFFIXES:
        raise CompfeatError(f"Cannot write {Path(path).name}: a figure's name must end in .png, .svg, .pdf or .csv.")
    with replacing(path) as file:
        if suffix == ".csv":
            file.write(csv_text(sheet).encode("utf-8", "replace"))
        elif suffix == ".png":
            file.write(png_bytes(sheet, layout))
        else:
            from compfeat_core.figures.paper.draw import sheet_figure

            sheet_figure(sheet, layout, vector=True).savefig(file, format=suffix[1:])


def png_bytes(sheet: Drawing, layout: Layout | None = None, dpi: float | None = None, vector: bool = False) -> bytes:
    """The sheet as a PNG with exact pixels. A `dpi` gives a preview: the same arrangement at another resolution."""
    from matplotlib.transforms import Bbox

    from compfeat_core.figures.paper.draw import sheet_figure

    figure = sheet_figure(sheet, layout, vector=vector)
    dpi = dpi or figure.dpi
    width, height = (max(1, round(inches * dpi)) for inches in figure.get_size_inches())
    if max(width, height) > MAX_PNG_SIDE or width * height > MAX_PNG_PIXELS:
        raise CompfeatError(
            f"A PNG of {width:,}×{height:,} pixels is too large: lower the resolution, "
            "draw fewer glyphs, or choose PDF or SVG."
        )
    file = io.BytesIO()
    # Left alone, Matplotlib rounds the size down.
    whole = Bbox.from_bounds(0, 0, (width + 1e-6) / dpi, (height + 1e-6) / dpi)
    figure.savefig(file, format="png", dpi=dpi, bbox_inches=whole)
    return file.getvalue()


def csv_text(sheet: Drawing) -> str:
    if not isinstance(sheet, Sheet):
        raise CompfeatError("A plate has no CSV: export the numbers of its figures one by one.")
    if (table := _numbers(sheet)) is None:
        raise CompfeatError(f"“{sheet.title}” has only pictures and no numbers for a CSV: choose PNG, SVG or PDF.")
    text = io.StringIO()
    writer = csv.writer(text)
    for row in chain([table.columns], table.rows):
        checkpoint()
        writer.writerow(map(csv_cell, row))
    return text.getvalue()


def csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A leading apostrophe makes a spreadsheet take the rest as text.
        return "'" + value if value.lstrip().startswith(FORMULA_SIGNS) or value.startswith(("\t", "\r")) else value
    return "" if value != value else value  # NaN is an empty cell


def _numbers(sheet: Sheet) -> Table | None:
    """The sheet's table; or else the points of its plots; or else the labels of its tiles."""
    return sheet.table or _points(sheet) or _labels(sheet)


def _points(sheet: Sheet) -> Table | None:
    plots = [pane for pane in sheet.panes if isinstance(pane, Plot)]
    valued = any(series.values is not None for plot in plots for series in plot.series)

    def rows() -> Iterator[tuple[Any, ...]]:
        for plot in plots:
            for series in plot.series:
                values = np.full(len(series.x), np.nan) if series.values is None else series.values
                for x, y, value in zip(series.x, series.y, values, strict=True):
                    yield (plot.title, series.label, plot.x_label, plot.y_label, x, y, *([value] if valued else []))

    found = tuple(rows())
    columns = ("plot", "series", "x_label", "y_label", "x", "y", *(["value"] if valued else []))
    return Table(columns, found) if found else None


def _labels(sheet: Sheet) -> Table | None:
    rows = tuple(
        (pane.title, place, " ".join(label.splitlines()))
        for pane in sheet.panes
        if isinstance(pane, Tiles)
        for place, label in enumerate(pane.labels, start=1)
    )
    return Table(("grid", "place", "label"), rows) if rows else None
