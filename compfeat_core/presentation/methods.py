"""A paragraph for a paper, from what each stage says of its own method."""

import re
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, Settings, shown_stages
from compfeat_core.presentation.bibliography import WORKS, Work
from compfeat_core.presentation.presenter import shown_presenters
from compfeat_core.text import format_names

MAX_LISTED = 20
CITATION = re.compile(r"\[(@[\w@; ]+)\]")
"""As in Pandoc: [@otsu1979; @ward1963]."""


def paragraph(run: Run) -> str:
    """How the run's results were made, with citations by author and year."""

    def named(citation: re.Match[str]) -> str:
        return f"({'; '.join(work.cited for work in _works(citation[1]))})"

    return CITATION.sub(named, " ".join([*_sentences(run), *_caveats(run), _closing(run)]))


def cited_works(run: Run) -> list[Work]:
    """The works that `paragraph` cites, by their keys' order."""
    found = {work for keys in CITATION.findall(" ".join(_sentences(run))) for work in _works(keys)}
    return sorted(found, key=lambda work: work.key)


def settings_used(run: Run) -> dict[str, dict[str, Any]]:
    """For each setting that had an effect, its value when each stage that read it was made, by the stage's title."""
    used: dict[str, dict[str, Any]] = {}
    for stage in shown_stages(run):
        made = stage.made_with(run)
        for name in stage.effective_settings(made):
            used.setdefault(name, {})[stage.title] = getattr(made, name)
    return used


def format_values(name: str, values: dict[str, Any]) -> str:
    """One entry of `settings_used` in words. The stages are named only if they differ."""
    texts = {title: _format_value(name, value) for title, value in values.items()}
    first, *others = set(texts.values())
    return " and ".join(f"{text} for “{title}”" for title, text in texts.items()) if others else first


def _format_value(name: str, value: Any) -> str:
    option = Settings.declared()[name]
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return format_names(value) if len(value) > MAX_LISTED else " and ".join(value) or "none"
    return Path(value).name if option.file else option.zero if option.zero and not value else str(value)


def _works(keys: str) -> list[Work]:
    return [WORKS[key] for key in re.findall(r"\w+", keys)]


def _sentences(run: Run) -> list[str]:
    if not (shown := shown_presenters(run)):
        raise CompfeatError(f"Nothing has been run on {run.name}, so there are no methods to describe.")
    made = (each.methods_text(replace(run, settings=run.settings_that_made(each.name))) for each in shown)
    return list(filter(None, made))


def _caveats(run: Run) -> list[str]:
    """Sentences on the results that the same settings would not give again."""
    shown = shown_stages(run)
    steps = {
        "Some steps were stopped before the end": [each.title for each in shown if not run.results[each.name].complete],
        "Some steps used an older version of the method": [each.title for each in shown if run.is_older(each.name)],
    }
    return [f"{what}: {', '.join(titles)}." for what, titles in steps.items() if titles]


def _closing(run: Run) -> str:
    """Whatever the sentences leave unsaid, this gives exactly."""
    preset = Settings().changed(kind=run.settings.kind)
    altered = [
        f"{Settings.declared()[name].label.lower()}: {format_values(name, values)}"
        for name, values in settings_used(run).items()
        if any(value != getattr(preset, name) for value in values.values())
    ]
    others = f", except for these ({'; '.join(altered)})" if altered else ""
    return f"We used Compfeat {version('compfeat')} with the settings of its “{run.settings.kind}” preset{others}."
