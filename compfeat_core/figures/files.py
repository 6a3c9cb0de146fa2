"""A Sheet as a file: a picture, a film, or its numbers. Matplotlib is imported only for a picture."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Plot, Row, Sheet, Table, Tiles
from compfeat_core.io.outputs import FIGURE, Guard, Output
from compfeat_core.io.tables import csv_lines, table_output, write_table
from compfeat_core.runtime.files import EXPORT_MARK, Location
from compfeat_core.runtime.job import Job, checkpoint

VECTORS = (".pdf", ".svg")
PICTURES = (*VECTORS, ".png")
SUFFIXES = (*PICTURES, ".csv")
MM_PER_INCH = 25.4
MAX_PNG_SIDE = 65_535
MAX_PNG_PIXELS = 170_000_000
"""Drawing takes four bytes a pixel, and Pillow refuses to open a file that is much larger."""
FILM_SUFFIXES = (".gif", ".mp4")
SCREEN_DPI = 150
"""Unless another is asked for: the default is meant for print."""
MAX_PIXELS = 4096 * 2304
BT709, SRGB, LIMITED = 1, 13, 1
"""FFmpeg's codes for a matrix and primaries, a transfer and a range."""


def formats(sheet: Sheet) -> tuple[str, ...]:
    """The suffixes that it can be written under."""
    return PICTURES + (".csv",) * bool(_numbers(sheet)) + FILM_SUFFIXES * bool(sheet.animation)


def output_of(path: Path, name: str) -> Output:
    """The kind of file that the figure `name` makes at `path`, as far as that is known before it is drawn."""
    return table_output(name) if path.suffix.lower() == ".csv" else FIGURE


def write_sheet(
    sheet: Sheet,
    path: Location,
    layout: Layout | None = None,
    guard: Guard | None = None,
    name: str = "figure",
    job: Job | None = None,
) -> None:
    """Write the format that the suffix names. `name` is the figure's, which tells its table from those of others.

    Cancelling `job` ends it at once, even in the middle of one of Matplotlib's long calls.
    """
    suffix, guard = Path(path).suffix.lower(), guard or Guard()
    if suffix not in (*SUFFIXES, *FILM_SUFFIXES):
        raise CompfeatError(f"Cannot write {Path(path).name}: a figure's name must end in .png, .svg, .pdf or .csv.")
    if suffix == ".csv":
        table = _table(sheet)
        return write_table(path, name, table.columns, table.rows, guard)

    def draw() -> bytes:
        from compfeat_core.figures.paper.draw import sheet_figure

        if suffix == ".png":
            return png_bytes(sheet, layout)
        drawn = io.BytesIO()
        if suffix in FILM_SUFFIXES:
            _write_film(sheet, drawn, suffix, layout or Layout())
        else:
            sheet_figure(sheet, layout, vector=True).save_and_clear(drawn, format=suffix[1:])
        return drawn.getvalue()

    with guard.open(path, FIGURE) as file:
        file.write(job.call(draw) if job else draw())


def png_bytes(sheet: Sheet, layout: Layout | None = None, dpi: float | None = None, vector: bool = False) -> bytes:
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
    figure.save_and_clear(file, format="png", dpi=dpi, bbox_inches=whole)
    return file.getvalue()


def preview_pixels(sheet: Sheet, layout: Layout, across: int, vector: bool) -> np.ndarray:
    """(h, across, 3) uint8, arranged exactly as the exported figure is."""
    png = png_bytes(sheet, layout, across * MM_PER_INCH / layout.settled().width, vector)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def csv_text(sheet: Sheet) -> str:
    """The sheet's numbers as CSV."""
    table = _table(sheet)
    return "".join(csv_lines(table.columns, table.rows))


def _table(sheet: Sheet) -> Table:
    if sheet.panels:
        raise CompfeatError("A plate has no CSV: export the numbers of its figures one by one.")
    if (table := _numbers(sheet)) is None:
        raise CompfeatError(f"“{sheet.title}” has only pictures and no numbers for a CSV: choose PNG, SVG or PDF.")
    return table


def _numbers(sheet: Sheet) -> Table | None:
    """The sheet's table; or else the points of its plots; or else the labels of its tiles."""
    return None if sheet.panels else sheet.table or _points(sheet) or _labels(sheet)


def _points(sheet: Sheet) -> Table | None:
    plots = [pane for pane in sheet.panes if isinstance(pane, Plot)]
    valued = any(series.values is not None for plot in plots for series in plot.series)

    def rows() -> Iterator[Row]:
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


def _write_film(sheet: Sheet, file: BinaryIO, suffix: str, layout: Layout) -> None:
    """Each frame is drawn just as a still is."""
    if not (animation := sheet.animation):
        name = "A plate" if sheet.panels else f"“{sheet.title}”"
        raise CompfeatError(f"{name} does not move: choose PNG, SVG or PDF.")
    layout = layout.changed(dpi=layout.altered.get("dpi", SCREEN_DPI))

    def frames() -> Iterator[Image.Image]:
        size = None
        for frame in range(animation.frames):
            checkpoint()
            drawn = Image.open(io.BytesIO(png_bytes(sheet.at(frame), layout)))
            size = size or (drawn.width + drawn.width % 2, drawn.height + drawn.height % 2)  # as H.264 needs
            if size[0] * size[1] > MAX_PIXELS:
                raise CompfeatError(f"Frames of {size[0]:,}×{size[1]:,} pixels are too large: lower the resolution.")
            page = Image.new("RGB", size, "white")
            page.paste(drawn)
            yield page

    (_gif if suffix == ".gif" else _mp4)(frames(), animation.rate, file)


def _gif(frames: Iterator[Image.Image], rate: int, file: BinaryIO) -> None:
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=1000 / rate, loop=0, comment=EXPORT_MARK
    )


def _mp4(frames: Iterator[Image.Image], rate: int, file: BinaryIO) -> None:
    import av

    with av.open(file, "w", format="mp4") as film:
        film.metadata["comment"] = EXPORT_MARK
        stream = film.add_stream("h264", rate, options={"crf": "16"})
        codec = stream.codec_context
        # Players guess at colours that are not tagged, and guess differently for large frames than for small.
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = BT709, BT709, SRGB, LIMITED
        for frame in frames:
            if not codec.is_open:
                codec.width, codec.height = frame.size
            film.mux(stream.encode(av.VideoFrame.from_image(frame).reformat(format="yuv420p", dst_colorspace="ITU709")))
        film.mux(stream.encode())
