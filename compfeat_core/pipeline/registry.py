"""The stages by name. They are imported on first use, since each imports the pipeline.

A stage's methods take runs and settings, so those two meet it here untyped. All else asks `pipeline.stage`.
"""

import pkgutil
from functools import cache
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.stages import STAGES


@cache
def by_name() -> dict[str, Any]:
    stages = {stage.name: stage for stage in map(pkgutil.resolve_name, STAGES)}
    if len(stages) < len(STAGES):
        raise TypeError("Two stages have one name.")
    return stages


def find(name: str) -> Any:
    if not isinstance(name, str) or name not in by_name():
        raise CompfeatError(f"There is no stage called {name}: the stages are {', '.join(by_name())}.")
    return by_name()[name]


def defaults(settings: Any) -> tuple[str, ...]:
    """The stages that are computed when none is named."""
    return tuple(
        name
        for name, stage in by_name().items()
        if stage.command.default and not stage.switch and stage.is_automatic(settings)
    )
