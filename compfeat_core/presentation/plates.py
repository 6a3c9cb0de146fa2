"""A plate names figures of some runs. It holds no picture, and so follows their results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import VECTORS
from compfeat_core.figures.layout import ANY_HEIGHT, Layout
from compfeat_core.figures.sheets import Picture, Sheet, flows, letter, pane_titles
from compfeat_core.pipeline import Options, Run, setting
from compfeat_core.presentation import FigureSettings, FigureSpec, Request
from compfeat_core.presentation.catalogue import figure_spec
from compfeat_core.runtime.job import Job


class PanelOptions(Options):
    """How a figure stands on a plate."""

    pane: int = setting(0, "Pane", "Just one of the figure's panes, from 1.", high=10_000, zero="all")
    span: float = setting(0.0, "Span", "Its share of the plate's width.", high=1, zero="as fits")
    title: str = setting("", "Heading", "Beside its letter, in place of the figure's own title.")


@dataclass(frozen=True)
class Panel:
    """One figure of a plate."""

    figure: str
    run: int
    """An index among the experiment's runs."""
    other: int | None = None
    """That of the run that it is compared with."""
    settings: FigureSettings = field(default_factory=FigureSettings)
    placing: PanelOptions = field(default_factory=PanelOptions)
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)
    """What a later release wrote, kept to be saved again."""

    def spec(self, runs: Sequence[Run]) -> FigureSpec:
        """The figure that it names."""
        return figure_spec(self.figure, runs[self.run], None if self.other is None else runs[self.other])

    def sheet(self, runs: Sequence[Run], job: Job) -> Sheet:
        """Make its figure, with all its panes."""
        other = None if self.other is None else runs[self.other]
        return self.spec(runs).make(Request(runs[self.run], self.settings, other, job))

    def placed(self, sheet: Sheet) -> Sheet:
        """Its whole `sheet`, under its heading and cut down to its pane."""
        sheet, number = replace(sheet, title=self.placing.title or sheet.title), self.placing.pane
        if number > len(sheet.panes):
            raise CompfeatError(f"{self.figure} has no pane {number}; it has {'; '.join(pane_titles(sheet.panes))}.")
        return sheet.pane(number - 1) if number else sheet

    def settings_read(self, runs: Sequence[Run]) -> list[str]:
        """The figure settings that its sheet depends on as they stand, and "against" if it needs a second run."""
        spec, declared = self.spec(runs), FigureSettings.declared()
        lists = {name for name in spec.uses if isinstance(declared[name].default, tuple)}  # which no form offers
        names = [name for name in spec.uses if name in lists or declared[name].when(self.settings)]
        return [*names, "against"] if spec.paired else names


@dataclass(frozen=True)
class Plate:
    """Lettered figures on one page. With one panel, it is a plain figure."""

    panels: tuple[Panel, ...]
    settings: FigureSettings = field(default_factory=FigureSettings)
    """Of these, only the layout counts."""
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)

    def sheet(self, sheet_of: Callable[[Panel], Sheet]) -> Sheet:
        """What the plate shows. `sheet_of` gives a panel's whole `sheet`."""
        if len(self.panels) == 1:
            return self.panels[0].placed(sheet_of(self.panels[0]))
        sheets = []
        for index, panel in enumerate(self.panels):
            try:
                sheet = panel.placed(sheet_of(panel))
            except CompfeatError as error:
                raise CompfeatError(f"Panel ({letter(index)}) cannot be drawn. {error}") from error
            panes = (replace(pane, columns=panel.settings.columns) if flows(pane) else pane for pane in sheet.panes)
            sheets.append(replace(sheet, panes=tuple(panes)))
        panels = tuple((sheet, panel.placing.span) for sheet, panel in zip(sheets, self.panels, strict=True))
        return Sheet("", _caption(sheets), tuple(pane for sheet in sheets for pane in sheet.panes), panels=panels)

    def layout(self, runs: Sequence[Run], given: Collection[str] = ()) -> Layout:
        """The plate's page. A lone figure grows to hold any number of glyphs that was set, or is among `given`."""
        layout, (panel, *others) = self.settings.only(Layout), self.panels
        if others:
            return layout.changed(columns=0)
        asked = {*panel.settings.altered, *given}.intersection(panel.spec(runs).uses)
        counted = any(FigureSettings.declared()[name].quota for name in asked)
        return layout.changed(columns=panel.settings.columns, height=layout.height or ANY_HEIGHT * counted)

    def settings_read(self, runs: Sequence[Run], sheet: Sheet, suffix: str) -> set[str]:
        """The figure settings, and "against", that have an effect on its `sheet`, as a file with this suffix."""
        declared = FigureSettings.declared()
        names = {name for panel in self.panels for name in panel.settings_read(runs)}
        if suffix == ".csv":
            whole = sheet.table is not None
            return {name for name in names - {"columns"} if not (whole and name in declared and declared[name].quota)}
        idle = {
            "columns": not any(map(flows, sheet.panes)),
            "dpi": suffix in VECTORS and not any(isinstance(pane, Picture) for pane in sheet.panes),
            "width": self.settings.slide,
            "height": self.settings.slide,
        }
        return names | {name for name in Layout.declared() if not idle.get(name)}

    def without_run(self, index: int) -> "Plate":
        """The plate once the run of that index is removed: its panels go, and later runs move up."""

        def move(panel: Panel) -> Panel:
            other = panel.other and panel.other - (panel.other > index)
            return replace(panel, run=panel.run - (panel.run > index), other=other)

        kept = (panel for panel in self.panels if index not in (panel.run, panel.other))
        return replace(self, panels=tuple(map(move, kept)))


def plate_name(index: int) -> str:
    """The name by which the plate of that index is exported."""
    return f"plate-{index + 1}"


def _caption(sheets: list[Sheet]) -> str:
    """Neighbours that say the same say it once."""
    parts = []
    for caption, group in groupby(range(len(sheets)), lambda index: sheets[index].caption):
        first, *rest = map(letter, group)
        letters = f"{first}{', ' if len(rest) == 1 else '–'}{rest[-1]}" if rest else first
        parts += [f"({letters})\xa0{caption}"] * bool(caption)
    return " ".join(parts)
