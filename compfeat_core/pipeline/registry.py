"""The stages by name, loaded from the list in `compfeat_core.stages` on first use, since each imports the pipeline."""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from compfeat_core.errors import CompfeatError
from compfeat_core.stages import PRESENTERS

if TYPE_CHECKING:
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


def stages() -> list["Stage"]:
    """Every stage, each after those that it needs. The first one loads the images."""
    return [each.stage for each in presenters().values()]


def named(name: str) -> "Stage":
    """The stage of that name, or a CompfeatError that lists the names."""
    if not isinstance(name, str) or name not in presenters():
        raise CompfeatError(f"There is no stage called {name}: the stages are {', '.join(presenters())}.")
    return presenters()[name].stage
