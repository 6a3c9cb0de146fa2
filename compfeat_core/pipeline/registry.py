"""The stages by name, loaded from the list in `compfeat_core.stages` on first use, since each imports the pipeline."""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from compfeat_core.errors import CompfeatError
from compfeat_core.stages import PRESENTERS

if TYPE_CHECKING:
    from compfeat_core.pipeline.settings import Settings
    from compfeat_core.pipeline.stage import Stage
    from compfeat_core.presentation import Presenter


@cache
def presenters() -> dict[str, "Presenter"]:
    """Each stage's presenter, by the stage's name."""
    loaded = (pkgutil.resolve_name(f"compfeat_core.{place}")() for place in PRESENTERS)
    found = {each.name: each for each in loaded}
    if len(found) < len(PRESENTERS):
        raise TypeError("Two stages have one name.")
    return found


@cache
def by_name() -> dict[str, "Stage"]:
    """Every stage, each after those that it needs."""
    return {name: each.stage for name, each in presenters().items()}


def named(name: str) -> "Stage":
    """The stage of that name, or a CompfeatError that lists the names."""
    if not isinstance(name, str) or name not in by_name():
        raise CompfeatError(f"There is no stage called {name}: the stages are {', '.join(by_name())}.")
    return by_name()[name]


def defaults(settings: "Settings") -> tuple[str, ...]:
    """The names of the stages that are computed when none is named."""
    return tuple(name for name, stage in by_name().items() if stage.is_default(settings))
