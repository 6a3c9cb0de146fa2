"""A plate names figures of some runs. It holds no picture, and so follows their results."""

from dataclasses import dataclass, field, replace
from typing import Any

from compfeat_core.pipeline import Options, setting
from compfeat_core.presentation.figure_settings import FigureSettings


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


@dataclass(frozen=True)
class Plate:
    """Lettered figures on one page. With one panel, it is a plain figure."""

    panels: tuple[Panel, ...]
    settings: FigureSettings = field(default_factory=FigureSettings)
    """Of these, only the layout counts."""
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)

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
