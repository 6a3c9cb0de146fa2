"""How figures are laid out and what they point at. Both are saved with an experiment."""

from dataclasses import dataclass
from typing import Any, Self

from compfeat_core.pipeline import registry
from compfeat_core.pipeline.options import Options, setting
from compfeat_core.pipeline.settings import FlatSettings

PAGE_WIDTH, PAGE_HEIGHT, ANY_HEIGHT = 210, 247.0, 1_000_000
"""In millimetres."""
SLIDE = {"width": 338.67, "height": 190.5, "font_size": 14}
"""13⅓ by 7½ inches, the usual size of a 16:9 slide."""


@dataclass(frozen=True, kw_only=True)
class Layout(Options):
    width: float = setting(170.0, "Width (mm)", "85 fills one column of a paper, and 170 two.", low=30, high=1000)
    height: float = setting(
        0.0, "Most height (mm)", "A figure says what it left out to fit.", high=ANY_HEIGHT, zero="a page"
    )
    slide: bool = setting(False, "16:9 slide", "A slide's width and height, and by default 14 pt type.")
    font_size: float = setting(8.0, "Font size (pt)", "The size of the figure's text on paper.", low=4, high=36)
    dpi: int = setting(300, "Resolution (dpi)", "Pixels per inch of a PNG.", low=50, high=1200)
    columns: int = setting(0, "Columns", "Glyphs in a row of a grid.", high=100, zero="as fit")
    caption: str = setting("", "Caption", "Text under the figure, in place of its own sentence.")
    titles: bool = setting(True, "Title and caption", "Leave these out when the paper sets its own.")

    def settled(self) -> Self:
        """With the sizes that a slide or a page stands for. A poster's page is as much taller as it is wider."""
        if self.slide:
            return self.changed(**SLIDE | {"font_size": self.altered.get("font_size", SLIDE["font_size"])})
        return self.changed(height=self.height or PAGE_HEIGHT * max(1, self.width / PAGE_WIDTH))


@dataclass(frozen=True, kw_only=True)
class GridLimit(Options):
    top: int = setting(
        300, "Glyphs per grid", "Draw only the best so many; a CSV has all.", high=20_000, zero="all", quota=True
    )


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
