"""A paragraph for a paper, from what each stage says of its own method."""

import re
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Data, Run, Settings, shown_stages
from compfeat_core.presentation.bibliography import WORKS, Work
from compfeat_core.presentation.presenter import shown_presenters
from compfeat_core.text import format_names

CITATION = re.compile(r"\[(@[\w@; ]+)\]")
"""As in Pandoc: [@otsu1979; @ward1963]."""


def paragraph(run: Run) -> str:
    """How the run's results were made, with citations by author and year."""

    def named(citation: re.Match[str]) -> str:
        return f"({'; '.join(work.cited for work in _works(citation[1]))})"

    return CITATION.sub(named, " ".join([*_sentences(run), _closing(run)]))


def cited_works(run: Run) -> list[Work]:
    """The works that `paragraph` cites, by their keys' order."""
    found = {work for keys in CITATION.findall(" ".join(_sentences(run))) for work in _works(keys)}
    return sorted(found, key=lambda work: work.key)


def settings_used(run: Run) -> Data:
    """The settings that had an effect on the run's results, with the values that they had then."""
    used: Data = {}
    for stage in shown_stages(run):
        made = stage.made_with(run)
        used |= {name: getattr(made, name) for name in stage.effective_settings(made)}
    return used


def format_setting(name: str, value: Any) -> str:
    """The value of the setting `name`, in words."""
    option = Settings.declared()[name]
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return format_names(value) if value else "none"
    return Path(value).name if option.file else option.zero if option.zero and not value else str(value)


def _works(keys: str) -> list[Work]:
    return [WORKS[key] for key in re.findall(r"\w+", keys)]


def _sentences(run: Run) -> list[str]:
    if not (shown := shown_presenters(run)):
        raise CompfeatError(f"Nothing has been run on {run.name}, so there are no methods to describe.")
    made = (each.methods_text(replace(run, settings=run.settings_that_made(each.name))) for each in shown)
    return list(filter(None, made))


def _closing(run: Run) -> str:
    """Whatever the sentences leave unsaid, this gives exactly."""
    preset = Settings().changed(kind=run.settings.kind)
    altered = [
        f"{Settings.declared()[name].label.lower()}: {format_setting(name, value)}"
        for name, value in settings_used(run).items()
        if value != getattr(preset, name)
    ]
    others = f", except for these ({'; '.join(altered)})" if altered else ""
    return f"We used Compfeat {version('compfeat')} with the settings of its “{run.settings.kind}” preset{others}."
