"""What a stage says of itself. Its command, summary, saved record, figures, report and panel follow from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import registry
from compfeat_core.pipeline.options import Options
from compfeat_core.pipeline.run import Run
from compfeat_core.pipeline.settings import Settings
from compfeat_core.presentation.figure_specs import FigureSpec, Note, Request, Section
from compfeat_core.runtime.job import Job

S = TypeVar("S", bound=Options)
R = TypeVar("R")
Data = dict[str, Any]


@dataclass(frozen=True)
class Command:
    """A word of the command line. Stages that share one are made together."""

    name: str
    help: str
    kind: str = "natural"
    """The preset for images that are not a sample."""
    default: bool = False
    """Whether its stages are those of `learn`, and are made afresh from a saved experiment."""
    applies: bool = False
    """Whether it can take what a saved experiment learned, with --using, and so learn nothing."""
    own_grammar: bool = False
    """Whether a module of the terminal declares it, because it writes something other than an experiment."""


RUN = Command("run", "learn patches and compositions, and print a table of levels", default=True)


class Aim(StrEnum):
    """What a user may want to do. The sidebar groups the steps under these, in this order."""

    BEGIN = ""
    COMPOSE = "Grow compositions"
    COMPARE = "Tell images apart"
    READ = "Read and search pages"
    MODEL = "Model gray levels"
    OTHER = "Do more"


@dataclass(frozen=True)
class Step:
    """An entry of the window's sidebar."""

    key: str
    title: str
    sentence: str
    aim: Aim = Aim.OTHER


@dataclass(frozen=True)
class Family:
    """Alternative stages, named FAMILY-MEMBER, under one step, one command and one key of the summary."""

    step: Step
    command: Command
    opening: tuple[str, ...] = ()
    """The members that the window leads through first. The rest follow as they are listed."""


class Stage(ABC, Generic[S, R]):
    """Makes a frozen result R from its own settings S and its inputs' results. Only `make` has no default."""

    name: str
    title: str
    help: str
    """One sentence."""
    settings: type[S]
    result: type[R]
    needs: tuple["Stage", ...] = ()
    version = 1
    """Raise it when the same settings would give another result. Saved results are then marked as older."""
    family: Family | None = None
    leaves = ""
    """In a family: one sentence on what it fails to explain, and what the next member adds."""
    presets: ClassVar[Mapping[str, Data]] = {}
    """Its settings under each `kind` of images."""
    figure_settings: tuple[type[Options], ...] = ()
    switch = ""
    """If its command makes it only on request: the help of the flag --NAME."""
    guidance = "Press Run to compute this step."
    """For its panel while that is empty."""
    sample = ""
    """If most images do not suit it: a sample that does, such as "sample:video", which its empty panel offers."""
    method = ""
    """Its sentence in a paper's methods. It may hold {settings}, and cite the bibliography as [@key]."""
    applied = False
    """Whether a run that applies what another learned takes it from there, and so offers none of its settings."""
    resumes = False
    """Whether `make` goes on from a partial result, which is then worth keeping."""
    statement: Any = None
    """If users edit its result by hand: the class of one edit, with an `identity`. `make` replays `run.statements`."""
    statement_noun = "edit"

    # Computing

    @abstractmethod
    def make(self, run: Run, settings: S, job: Job) -> R:
        """Read inputs with their stages' `of`. Report through `job`, which may be handed partial results."""

    def precheck(self, run: Run) -> None:
        """Refuse a run that it cannot be made for. It is asked before each input is made too, to spare the wait."""
        return

    def inputs(self, settings: S) -> tuple["Stage", ...]:
        return self.needs

    def reads(self, settings: S) -> Data:
        """The settings that have an effect."""
        return settings.as_dict()

    def implied(self, before: Settings, changes: Data) -> Data:
        """What follows for its settings from changes to any. Refuses those that cannot go together."""
        return {}

    def is_automatic(self, settings: Settings) -> bool:
        """Whether its command makes it unasked."""
        return not self.switch

    def fingerprint(self, result: R) -> Iterable[bytes | memoryview]:
        """Whatever tells two results apart although their settings and inputs are the same."""
        return ()

    def warm_up(self, job: Job | None) -> None:
        """Get ready to make it. With no job, only begin."""
        return

    def quick_update(self, run: Run) -> Callable[[Job], Run] | None:
        """Work that follows the settings at once, as a slider is dragged, if there is any to do."""
        return None

    def loss(self, run: Run, job: Job) -> str:
        """A sentence on what only its present result holds, and making it anew would lose."""
        return ""

    # Reading a result

    def of(self, run: Run) -> R:
        return run.value(self.name)

    def made_with(self, run: Run) -> S:
        """The settings that made the result, which the present ones may have left behind."""
        self.of(run)
        return run.results[self.name].settings

    def shown(self, run: Run) -> R:
        """The result, if it belongs with the run's others."""
        if not run.coherent(self.name):
            self.of(run)
            raise CompfeatError(f"“{self.title}” of {run.name} is older than the steps before it: run it again.")
        return self.of(run)

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        """What it lends to every Run."""
        if self.family:
            key = self.family.step.key
            return {key: lambda run: lambda member: run.value(f"{key}-{member}")}
        return {self.name: self.of}

    def check(self, run: Run) -> None:
        """Raise ValueError if the arrays of a loaded result do not fit together."""
        return

    def completed(self, run: Run) -> R:
        """A loaded result, with any field that it was saved without and that follows from the run."""
        return self.of(run)

    def upgraded(self, version: int, value: Data) -> Data:
        """A saved result of an earlier version, with the fields of today's class."""
        return value

    def upgraded_statements(self, run: Run, rest: Data) -> tuple[Any, ...]:
        """Those that a result implies which was saved without any. `rest` holds the fields that it has lost since."""
        return ()

    def is_partly_stale(self, result: R) -> bool:
        return False

    # Showing it. All are called only for a coherent result.

    @property
    def member(self) -> str:
        return self.name.removeprefix(f"{self.family.step.key}-") if self.family else self.name

    @property
    def command(self) -> Command:
        return self.family.command if self.family else Command(self.name, self.help)

    @property
    def step(self) -> Step | None:
        return self.family.step if self.family else Step(self.name, self.title, self.help)

    def offered(self, run: Run) -> Data:
        """The settings in the sidebar, with the values to show."""
        return {} if self.applied and run.learned else run.settings_of(self.name).as_dict()

    def summary(self, run: Run) -> Data:
        """Its keys of the JSON."""
        return self._scalars(run) if self.family else {self.name: self._scalars(run)}

    def empty_summary(self) -> Data:
        return {}

    def lines(self, run: Run) -> Iterable[str]:
        """Its part of what a command prints."""
        lines = [f"{name}: {value}" for name, value in self._scalars(run).items()]
        return [f"\n{self.title}", *lines] if lines else []

    def warnings(self, run: Run) -> Iterable[str]:
        return ()

    def figures(self, run: Run) -> Iterable[FigureSpec]:
        return ()

    def tidied(self, run: Run, focus: Any) -> Data:
        """Changes to the figure settings that forget whatever they point at and the result lacks."""
        return {}

    def worked(self, run: Run, focus: Any) -> Iterable[str]:
        """Markdown paragraphs for the top of its help: its equations, on whatever the figure settings select."""
        return ()

    def described(self, run: Run) -> str:
        """Its part of the methods paragraph. The run's settings are those that made the result."""
        return self.method.format_map(run.settings.as_dict()) or f"{self.title}: {self.help}"

    def notes(self, run: Run) -> Iterable[Note]:
        return ()

    def sections(self, run: Run, job: Job) -> Iterable[Section]:
        kinds = self.figures(run)
        return [Section(kind.title, partial(kind.make, Request(run, job=job))) for kind in kinds if not kind.paired]

    def _scalars(self, run: Run) -> Data:
        result: Any = self.of(run)
        values = {entry.name: getattr(result, entry.name) for entry in fields(result)}
        return {name: np.asarray(value).item() for name, value in values.items() if np.isscalar(value)}


def stages() -> list[Stage]:
    """The first one loads the images."""
    return list(registry.by_name().values())


def named(name: str) -> Stage:
    return registry.find(name)


def goal() -> Stage:
    """The last stage that `learn` makes by default."""
    return named(registry.defaults(Settings())[-1])


def shown_stages(run: Run) -> list[Stage]:
    return [each for each in stages() if run.coherent(each.name)]
