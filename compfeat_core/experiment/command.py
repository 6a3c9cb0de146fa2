"""The command line that reproduces a run."""

import os
import shlex
import subprocess
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.operations import new_run
from compfeat_core.experiment.run import Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.stages import STAGES


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def settings_read(stages: list[str], settings: Settings) -> list[str]:
    """The names of the settings that `stages`, and all that they need, depend on."""
    names: list[str] = []
    for name in stages:
        names += [*settings_read(list(STAGES[name].needs(settings)), settings), *STAGES[name].reads(settings)]
    return list(dict.fromkeys(names))


def command_line(run: Run, stage: str = "levels") -> str:
    """The command that makes `stage` under the run's present settings, with only the flags that it needs."""
    if run.learned:
        raise CompfeatError(
            f"This run applies what {run.learned.name} learned: save that run, then use `compfeat apply FILE PATH`."
        )
    if stage.startswith("gray-"):
        words = ["gray", stage.removeprefix("gray-")]
    else:
        words = ["vocabulary" if stage == "vocabulary" else "run"]
        if stage not in ("vocabulary", "model"):
            stage = "model" if run.settings.holdout else "levels"  # --holdout fits the model too
    names = settings_read([stage], run.settings)
    given: dict[str, Any] = {"kind": run.settings.kind}
    # One flag can imply another (--max-side, --search), so add them until nothing differs.
    while differing := _differing(run, given, names):
        given[differing] = getattr(run.settings, differing)
    words += [*run.paths, *(word for name, value in given.items() for word in _words(name, value))]
    if stage == "model" and not run.settings.holdout:
        words.append("--model")
    return "compfeat " + (subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))


def _differing(run: Run, given: dict[str, Any], names: list[str]) -> str | None:
    implied = new_run(run.paths, **given).settings
    return next((name for name in names if getattr(implied, name) != getattr(run.settings, name)), None)


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    if isinstance(value, tuple):
        return [f"{flag(name)}={item}" for item in value]
    return [flag(name), str(value)]
