"""What a plate shows, given the runs that its panels name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import groupby

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import VECTORS
from compfeat_core.figures.layout import ANY_HEIGHT, Layout
from compfeat_core.figures.sheets import Drawing, Pane, Picture, PlateSheets, Sheet, Tiles, letter
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings, FigureSpec, Request, catalogue
from compfeat_core.presentation.plates import Panel, Plate
from compfeat_core.runtime.job import Job


def spec_of(panel: Panel, runs: Sequence[Run]) -> FigureSpec:
    """The figure that a panel names."""
    return catalogue.figure_spec(panel.figure, runs[panel.run], None if panel.other is None else runs[panel.other])


def whole_sheet(panel: Panel, runs: Sequence[Run], job: Job) -> Sheet:
    """Make the panel's figure, with all its panes."""
    other = None if panel.other is None else runs[panel.other]
    return spec_of(panel, runs).make(Request(runs[panel.run], panel.settings, other, job))


def plate_drawing(plate: Plate, sheet_of: Callable[[Panel], Sheet]) -> Drawing:
    """What the plate shows. `sheet_of` gives a panel's `whole_sheet`."""
    if len(plate.panels) == 1:
        return _placed(plate.panels[0], sheet_of(plate.panels[0]))
    sheets = []
    for index, panel in enumerate(plate.panels):
        try:
            sheet = _placed(panel, sheet_of(panel))
        except CompfeatError as error:
            raise CompfeatError(f"Panel ({letter(index)}) cannot be drawn. {error}") from error
        panes = (_in_columns(pane, panel.settings.columns) for pane in sheet.panes)
        sheets.append(replace(sheet, panes=tuple(panes)))
    return PlateSheets(tuple(sheets), tuple(panel.placing.span for panel in plate.panels), _caption(sheets))


def layout_of(plate: Plate, runs: Sequence[Run], given: Collection[str] = ()) -> Layout:
    """The plate's page. A lone figure grows to hold any number of glyphs that was set, or is among `given`."""
    layout, (panel, *others) = plate.settings.only(Layout), plate.panels
    if others:
        return layout.changed(columns=0)
    asked = {*panel.settings.altered, *given}.intersection(spec_of(panel, runs).uses)
    counted = any(FigureSettings.declared()[name].quota for name in asked)
    return layout.changed(columns=panel.settings.columns, height=layout.height or ANY_HEIGHT * counted)


def settings_read(plate: Plate, runs: Sequence[Run], drawing: Drawing, suffix: str) -> set[str]:
    """The figure settings, and "against", that have an effect on the plate's `drawing`, as a file with this suffix."""
    declared = FigureSettings.declared()
    names = {
        name
        for panel in plate.panels
        for name in spec_of(panel, runs).uses
        if declared[name].when(panel.settings) or isinstance(declared[name].default, tuple)  # no form offers a list
    }
    names |= {"against"} if any(spec_of(panel, runs).paired for panel in plate.panels) else set()
    if suffix == ".csv":
        whole = isinstance(drawing, Sheet) and drawing.table is not None
        return {name for name in names - {"columns"} if not (whole and name in declared and declared[name].quota)}
    idle = {
        "columns": not any(isinstance(pane, Tiles) and not pane.columns for pane in drawing.panes),
        "dpi": suffix in VECTORS and not any(isinstance(pane, Picture) for pane in drawing.panes),
        "width": plate.settings.slide,
        "height": plate.settings.slide,
    }
    return names | {name for name in Layout.declared() if not idle.get(name)}


def pane_titles(sheet: Sheet) -> list[str]:
    """ "1: Title" for each pane, for the user to choose among."""
    return [f"{number}: {pane.title or type(pane).__name__}" for number, pane in enumerate(sheet.panes, 1)]


def _placed(panel: Panel, sheet: Sheet) -> Sheet:
    sheet, number = replace(sheet, title=panel.placing.title or sheet.title), panel.placing.pane
    if number > len(sheet.panes):
        raise CompfeatError(f"{panel.figure} has no pane {number}; it has {'; '.join(pane_titles(sheet))}.")
    return sheet.pane(number - 1) if number else sheet


def _in_columns(pane: Pane, columns: int) -> Pane:
    return replace(pane, columns=pane.columns or columns) if isinstance(pane, Tiles) else pane


def _caption(sheets: list[Sheet]) -> str:
    """Neighbours that say the same say it once."""
    parts = []
    for caption, group in groupby(range(len(sheets)), lambda index: sheets[index].caption):
        first, *rest = map(letter, group)
        letters = f"{first}{', ' if len(rest) == 1 else '–'}{rest[-1]}" if rest else first
        parts += [f"({letters})\xa0{caption}"] * bool(caption)
    return " ".join(parts)
