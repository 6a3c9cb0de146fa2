"""The command line that reproduces a run."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, Settings, Stage, goal
from compfeat_core.pipeline.options import NO_CHOICE
from compfeat_core.presentation.presenter import presenter_of, presenters


def flag(name: str) -> str:
    """A setting's name as a flag: "max_side" gives "--max-side"."""
    return "--" + name.replace("_", "-")


def with_labels_for_flags(text: str) -> str:
    """`text` with each setting's label in place of its flag, for the window."""
    labels = {flag(name): f"“{option.label}”" for name, option in Settings.declared().items()}
    return re.sub(r"(?<= )--[a-z-]+(?= )", lambda found: labels.get(found[0], found[0]), text)


def settings_read(wanted: Iterable[Stage], settings: Settings) -> list[str]:
    """The names of the settings that some stages, and all that they need, depend on."""
    names: list[str] = []
    for stage in wanted:
        own = settings.only(stage.settings)
        names += [*settings_read(stage.inputs(own), settings), *stage.effective_settings(own)]
    return list(dict.fromkeys(names))


def command_line(run: Run, stage: Stage | None = None) -> str:
    """The command that makes `stage` under the run's present settings, with only the flags that it needs."""
    if run.learned:
        raise CompfeatError(
            f"This run applies what {run.learned.name} learned: save that run, then use `compfeat apply FILE PATH`."
        )
    if run.arrays:
        raise CompfeatError("This run's images were given in Python: save it, and give that file as the PATH.")
    stage = stage or goal()
    shown = presenter_of(stage)
    # The command also makes those of its stages that it makes by default.
    usual = [each.stage for each in presenters() if each.command == shown.command and each.stage is not stage]
    names = settings_read([*(each for each in usual if each.is_default(run.settings)), stage], run.settings)
    given: dict[str, Any] = {"kind": run.settings.kind}
    # One flag can imply another (--max-side, --search), so add them until nothing differs.
    while differing := _differing(run.settings, Settings().changed(**given), names):
        given[differing] = getattr(run.settings, differing)
    words = [shown.command, *[shown.member] * bool(shown.family), *run.paths]
    words += [word for name, value in given.items() for word in _words(name, value)]
    if shown.switch and not stage.is_default(run.settings):
        words.append(shown.switch)
    return "compfeat " + " ".join(map(windows_word if os.name == "nt" else shlex.quote, words))


def windows_word(word: str) -> str:
    """Quoted for cmd and PowerShell. `subprocess.list2cmdline` minds only spaces, and leaves & or ( to the shell."""
    if re.fullmatch(r"[\w=:./\\-]+", word):
        return word
    # Backslashes before a quote are doubled, and so is a quote within.
    return '"' + re.sub(r'\\+(?="|\Z)', r"\g<0>\g<0>", word).replace('"', '""') + '"'


def _differing(wanted: Settings, implied: Settings, names: list[str]) -> str | None:
    return next((name for name in names if getattr(implied, name) != getattr(wanted, name)), None)


def _words(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    if isinstance(value, tuple):
        return [f"{flag(name)}={item}" for item in value or [NO_CHOICE]]
    return [flag(name), str(value)]
