"""What a stage offers to show: figures by name, and the parts of a report. Offering one makes nothing yet."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Run
from compfeat_core.presentation.figure_settings import FigureSettings
from compfeat_core.runtime.job import Job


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
