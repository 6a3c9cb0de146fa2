"""What a stage offers to show: figures by name with their settings, and the parts of a report. Nothing is made yet."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import FlatSettings, Options, Run, registry, setting
from compfeat_core.runtime.job import Job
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


@dataclass(frozen=True)
class Request:
    """All that a figure is made from."""

    run: Run
    settings: FigureSettings = field(default_factory=FigureSettings)
    other: Run | None = None
    job: Job = field(default_factory=Job)

    def index(self, setting: str, count: int, noun: str = "") -> int:
        """A setting that counts from 1, as an index among `count` things."""
        if (number := getattr(self.settings, setting)) > count:
            raise CompfeatError(f"There is no {noun or setting} {number:,}: there are {count:,}.")
        return number - 1


@dataclass(frozen=True)
class FigureSpec:
    """A figure, under the name that `compfeat export` takes."""

    name: str
    title: str
    make: Callable[[Request], Sheet]
    uses: tuple[str, ...] = ()
    """The figure settings that it depends on, beyond the page's size and text."""
    paired: bool = False
    """Whether it needs `Request.other`, a second run with the same stage."""


@dataclass(frozen=True)
class Note:
    """In a report: a heading over a command, paragraphs, and a table of short cells."""

    heading: str
    paragraphs: tuple[str, ...] = ()
    command: str = ""
    rows: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class ReportSection:
    """In a report: a figure. If making it raises a CompfeatError, the reason stands in its place."""

    heading: str
    make: Callable[[], Sheet]
    remark: str = ""
    place: float = math.inf
    """Those with a place come first, in its order."""

    @classmethod
    def of_thesis(cls, number: int, title: str, make: Callable[[], Sheet], theirs: object = "") -> "ReportSection":
        """The counterpart of a figure of Harrison (2005), chapter 3, and what the thesis has there."""
        return cls(f"Thesis figure 3.{number}: {title}", make, f"The thesis has {theirs}." if theirs else "", number)
