"""How figures are laid out and what they point at. Both are saved with an experiment."""

from typing import Any, Self

from compfeat_core.figures.layout import Layout
from compfeat_core.pipeline import FlatSettings, Options, registry, setting
from compfeat_core.stages import FigureSettingTypes


class GridLimit(Options):
    """How many tiles a grid draws."""

    top: int = setting(
        300, "Glyphs per grid", "Draw only the best so many; a CSV has all.", high=20_000, zero="all", quota=True
    )


class Focus(Options):
    """Settings that choose what to look at, which every view shares. Numbers count from 1, as users see them."""


class FigureSettings(FlatSettings, FigureSettingTypes):
    """Everything that a figure depends on besides its run."""

    @classmethod
    def option_groups(cls) -> list[type[Options]]:
        return [
            Layout,
            GridLimit,
            *(group for each in registry.presenters().values() for group in each.figure_settings),
        ]

    @classmethod
    def focus_names(cls) -> set[str]:
        return {name for group in cls.option_groups() if issubclass(group, Focus) for name in group.declared()}

    def design(self) -> dict[str, Any]:
        """What the user has arranged, as against what they were looking at."""
        focus = self.focus_names()
        return {name: value for name, value in self.altered.items() if name not in focus}

    def without_selection(self) -> Self:
        """For another run, in which the same numbers would mean other things."""
        return self.changed(**{name: option.default for name, option in self.declared().items() if option.pointer})
