"""A verb is a function that the window, the command line and Python all call. It is declared once, with `@verb`.

The command's arguments are the function's parameters that carry an `Argument`, with the function's own defaults.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from typing import Annotated, Any, TypeVar, get_type_hints

from compfeat_core.pipeline import Data, FlatSettings, Run, Settings
from compfeat_core.presentation import Aim, Presenter, presenters
from compfeat_core.presentation.command_line import settings_read
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Argument:
    """How the command line gives one parameter. It is the metadata of an `Annotated` type."""

    help: str
    metavar: str = ""
    flag: str = ""
    """By default, a keyword-only parameter is --its-name, and any other is a bare word."""
    parse: Callable[[str], Any] = str
    """Raises ValueError, with the reason, for a word that will not do."""
    many: bool = False
    """Whether the function gets a list: of several bare words, or from a repeated flag."""
    required: bool = False
    """Whether the command needs it although the function does not."""
    opens: bool = False
    """Whether it names a saved experiment, which the function gets loaded."""
    in_place: bool = False
    """Whether the command, if it is left out, gives the path of the experiment that it opened."""


PATH_HELP = "an image, film, array file, archive or folder; or a sample, such as sample:natural"
Paths = Annotated[Any, Argument(PATH_HELP, "PATH", many=True)]
"""Paths or samples; or an array, a Pillow image, or a list of those."""
PathsOrSaved = Annotated[Any, Argument(f"{PATH_HELP}; or one saved experiment", "PATH", many=True)]
"""As `Paths`; or a Run, an Experiment or the path of a saved one."""
Saved = Annotated[Run | Experiment, Argument("a saved experiment", "FILE.compfeat", opens=True)]
OptionalPath = str | PathLike[str] | None
SaveAs = Annotated[OptionalPath, Argument("save the experiment here", "FILE.compfeat")]
SaveAgain = Annotated[
    OptionalPath, Argument("save here (default: over the experiment)", "FILE.compfeat", in_place=True)
]
Force = Annotated[bool, Argument("replace whatever is at --out, even an input or hand work")]


@dataclass
class Call:
    """One use of a verb by the command line: all that is needed to print its outcome."""

    verb: "Verb"
    arguments: Data
    job: Job
    stages: tuple[str, ...] = ()
    result: Any = None
    latest: Run | None = None
    """The last run that the function handed over, or else the one that it was given."""

    @property
    def run(self) -> Run:
        assert self.latest is not None
        return self.latest


@dataclass(frozen=True, kw_only=True)
class Verb:
    """A command, and the function that it calls."""

    name: str
    aim: Aim
    help: str
    function: Callable[..., Any]
    text: Callable[[Call], str]
    """What the command prints."""
    json: Callable[[Call], Data] | None = None
    """What it prints under --json, if it has that flag."""
    view: type[FlatSettings] = Settings
    settings: Callable[[], Iterable[str]] | None = None
    """The names in `view` that it reads. By default, those that its stages and their inputs read."""
    cluster: bool = False
    """Whether it can share its work out with --scheduler."""

    @property
    def presenters(self) -> list[Presenter]:
        """Those of the stages that it computes."""
        return [each for each in presenters() if each.command == self.name]

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @property
    def arguments(self) -> dict[str, Argument]:
        """By the name of their parameter."""
        hints = get_type_hints(self.function, include_extras=True)
        found = {name: getattr(hint, "__metadata__", [None])[-1] for name, hint in hints.items()}
        return {name: each for name, each in found.items() if isinstance(each, Argument)}

    def settings_read(self, settings: Settings) -> list[str]:
        """The names of the settings that have an effect, given the values of the others."""
        if self.settings:
            return list(self.settings())
        stages = [each.stage for each in self.presenters]
        return list(dict.fromkeys(["kind", *settings_read(stages, settings), "seed"])) if stages else []


DECLARED: dict[str, Verb] = {}


def verb(name: str, aim: Aim, help: str, **details: Any) -> Callable[[Function], Function]:
    """Declare the decorated function as the command `name`. `details` are the other fields of `Verb`."""

    def declare(function: Function) -> Function:
        DECLARED[name] = Verb(name=name, aim=aim, help=help, function=function, **details)
        return function

    return declare


@cache
def all_verbs() -> dict[str, Verb]:
    """By name: those that are declared, and for each other stage or family one that calls `learn`."""
    verbs = dict(DECLARED)
    for each in presenters():
        if each.step and each.command not in verbs:
            help = each.command_help or each.help[0].lower() + each.help[1:].rstrip(".")
            verbs[each.command] = replace(DECLARED["run"], name=each.command, aim=each.step.aim, help=help)
    return verbs
