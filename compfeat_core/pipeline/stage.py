"""A stage computes one result of a run. How that result is shown is for its `presentation.Presenter`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Generic, TypeVar, get_args

import numpy as np

from compfeat_core.pipeline.options import Options
from compfeat_core.pipeline.registry import named, stages
from compfeat_core.pipeline.run import Run
from compfeat_core.pipeline.settings import Settings
from compfeat_core.runtime.job import Job

S = TypeVar("S", bound=Options)
R = TypeVar("R")
Data = dict[str, Any]


class Stage(ABC, Generic[S, R]):
    """Makes a frozen result R from its own settings S and its inputs' results. Only `make` has no default."""

    name: str
    title: str
    settings: type[S]
    result: type[R]
    """Both are taken from the brackets of its base class."""
    needs: tuple["Stage", ...] = ()
    version = 1
    """Raise it when the same settings would give another result. Saved results are then marked as older."""
    former_needs: ClassVar[Mapping[int, tuple[str, ...]]] = {}
    """The names of the inputs of earlier versions, where they differ, so that their saved results are still shown."""
    former_defaults: ClassVar[Mapping[int, Data]] = {}
    """The defaults of earlier versions, where they differ: a saved result leaves out the settings that had theirs."""
    presets: ClassVar[Mapping[str, Data]] = {}
    """Its settings under each `kind` of images."""
    kind = ""
    """The preset that it assumes for new images if none is named; empty for the first of `stages.PRESETS`."""
    sample = ""
    """If most images do not suit it: a sample that does, such as "sample:video", which its empty panel offers."""
    default = False
    """Whether it is computed when no stage is named."""
    applies = False
    """Whether `apply` takes its result to other images, where `make` finds it in `run.learned`."""
    resumes = False
    """Whether `make` goes on from a partial result, which is then worth keeping."""
    statement: Any = None
    """If users edit its result by hand: the class of one edit, with an `identity`. `make` replays `run.statements`."""
    statement_noun = "edit"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            for name, given in zip(("settings", "result"), get_args(base), strict=False):
                setattr(cls, name, given)

    # Computing

    @abstractmethod
    def make(self, run: Run, settings: S, job: Job) -> R:
        """The result. Inputs are attributes of `run`; `job` takes progress reports and partial results."""

    def precheck(self, run: Run) -> None:
        """Refuse a run that it cannot be made for. It is asked before each input is made too, to spare the wait."""
        return

    def inputs(self, settings: S) -> tuple["Stage", ...]:
        """The stages that it needs under these settings."""
        return self.needs

    def effective_settings(self, settings: S) -> Data:
        """The settings that have an effect."""
        return settings.as_dict()

    def implied_settings(self, before: Settings, changes: Data) -> Data:
        """What follows for its settings from changes to any. Refuses those that cannot go together."""
        return {}

    def is_default(self, settings: Settings) -> bool:
        """Whether it is computed under these settings when no stage is named."""
        return self.default

    def can_apply(self, run: Run) -> bool:
        """Whether the run has a result of this stage that can be taken to other images."""
        return self.applies and run.coherent(self.name)

    def is_applied(self, run: Run) -> bool:
        """Whether the run takes what this stage learns from another run."""
        return run.learned is not None and self.name in run.learned.results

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

    def made_with(self, run: Run) -> S:
        """The settings that made the result, which the present ones may have left behind."""
        return run.result(self.name).settings

    def check(self, run: Run) -> None:
        """Raise ValueError if the arrays of a loaded result do not fit together."""
        return

    def fill_in_loaded(self, run: Run) -> R:
        """A loaded result, with any field that it was saved without and that follows from the run."""
        return run.value(self.name)

    def migrate(self, version: int, value: Data) -> Data:
        """A saved result of an earlier version, with the fields of today's class."""
        return value

    def migrate_statements(self, run: Run, rest: Data) -> tuple[Any, ...]:
        """Those that a result implies which was saved without any. `rest` holds the fields that it has lost since."""
        return ()

    def is_older(self, result: R) -> bool:
        """Whether a fault, since corrected, may have touched this result. For faults too rare to raise `version`."""
        return False

    def is_partly_stale(self, result: R) -> bool:
        """Whether some of a result is out of date although the rest follows the settings."""
        return False


def goal() -> Stage:
    """The last stage that `learn` makes by default."""
    return named(Settings().default_stages()[-1])


def shown_stages(run: Run) -> list[Stage]:
    """The stages whose results in `run` are coherent, and so may be shown together."""
    return [each for each in stages() if run.coherent(each.name)]


def final_stages(run: Run) -> list[Stage]:
    """Those of `shown_stages` that no other builds on."""
    needed = {name for each in shown_stages(run) for name in run.needs(each.name, each.made_with(run))}
    return [each for each in shown_stages(run) if each.name not in needed]


def require_array(
    name: str,
    array: np.ndarray,
    shape: tuple[int, ...],
    kinds: str,
    low: float | np.ndarray = -np.inf,
    high: float | np.ndarray = np.inf,
) -> None:
    """For `Stage.check`: kernels index with a loaded array and check no bounds.

    −1 in `shape` is any length; `kinds` are those of NumPy's dtypes.
    """
    fits = array.ndim == len(shape) and all(wanted in (-1, got) for wanted, got in zip(shape, array.shape, strict=True))
    typed = array.dtype.kind in kinds
    require(name, fits and typed and bool((np.isfinite(array) & (low <= array) & (array <= high)).all()))


def require(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")
