"""How figures are laid out and what they point at. Both are saved with an experiment."""

from dataclasses import dataclass
from typing import Any, Self

from compfeat_core.options import Options, setting
from compfeat_core.pipeline import registry
from compfeat_core.pipeline.settings import FlatSettings


@dataclass(frozen=True, kw_only=True)
class Layout(Options):
    width: float = setting(170.0, "Width (mm)", "85 fills one column of a paper, and 170 two.", low=30, high=1000)
    font_size: float = setting(8.0, "Font size (pt)", "The size of the figure's text on paper.", low=4, high=36)
    dpi: int = setting(300, "Resolution (dpi)", "Pixels per inch of a PNG.", low=50, high=1200)
    columns: int = setting(0, "Columns", "Glyphs in a row of a grid.", high=100, zero="as fit")
    caption: str = setting("", "Caption", "Text under the figure, in place of its own sentence.")
    titles: bool = setting(True, "Title and caption", "Leave these out when the paper sets its own.")


@dataclass(frozen=True, kw_only=True)
class GridLimit(Options):
    top: int = setting(300, "Glyphs per grid", "Draw only the best so many; a CSV has all.", high=20_000, zero="all")


class Focus(Options):
    """Settings that choose what to look at, which every view shares. Numbers count from 1, as users see them."""


class FigureSettings(FlatSettings):
    """Everything that a figure depends on besides its run."""

    @classmethod
    def option_groups(cls) -> list[type[Options]]:
        return [Layout, GridLimit, *(group for stage in registry.by_name().values() for group in stage.figure_settings)]

    @classmethod
    def focus_names(cls) -> set[str]:
        return {name for group in cls.option_groups() if issubclass(group, Focus) for name in group.declared()}

    def design(self) -> dict[str, Any]:
        """What the user has arranged, as against what they were looking at."""
        return {name: value for name, value in self.altered.items() if name not in self.focus_names()}

    def unpointed(self) -> Self:
        """For another run, in which the same numbers would mean other things."""
        return self.changed(**{name: option.default for name, option in self.declared().items() if option.pointer})
