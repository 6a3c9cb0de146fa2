"""Carrying out a command: its words become a call of its verb's function, whose outcome is printed."""

import json
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace

from compfeat_app.cli.parser import ARGUMENT, SETTING, verb_parser, with_prefix
from compfeat_app.cli.progress import terminal_job, warn
from compfeat_core.api.saving import NotSaved
from compfeat_core.api.verbs import Call, Verb
from compfeat_core.pipeline import Run, Settings
from compfeat_core.presentation import shown_presenters
from compfeat_core.presentation.command_line import flag
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import load


def carry_out(verb: Verb, words: list[str]) -> None:
    """Parse the words after the command's name, call its function, and print the outcome."""
    options = verb_parser(verb).parse_intermixed_args(words)  # paths may stand before, between or after the flags
    call = _prepare(verb, options)
    leading = [call.arguments.pop(next(iter(verb.parameters))), *call.stages] if call.stages else []

    def follow(run: Run) -> None:
        for each in shown_presenters(run):
            result = run.results[each.name]
            if result.complete and not (call.latest and result is call.latest.results.get(each.name)):
                for warning in each.warnings(run):
                    warn(warning)
        call.latest = run

    try:
        with terminal_job(getattr(options, "threads", 0), getattr(options, "scheduler", ""), follow) as job:
            call.result = verb.function(
                *leading, **call.arguments, **({"job": job} if "job" in verb.parameters else {})
            )
    except NotSaved:
        with suppress(OSError):  # a full disk must not lose the numbers too
            _print(call, options)
        raise
    _print(call, options)


def _prepare(verb: Verb, options: Namespace) -> Call:
    given, settings = with_prefix(options, ARGUMENT), with_prefix(options, SETTING)
    if verb.view is Settings and settings:
        read = verb.settings_read(Settings().changed(**settings)) + verb.settings_read(Settings())
        if idle := [flag(name) for name in settings if name not in read]:
            warn(f"{', '.join(idle)}: no effect on this command.")
    call = Call(verb, given | settings, Job(on_warning=warn), _stages(verb, options))
    for name, argument in verb.arguments.items():
        if argument.opens and name in given:
            experiment = load(given[name], job=call.job)
            active = (getattr(options, "run", None) or experiment.active + 1) - 1
            call.arguments[name], path = replace(experiment, active=active), given[name]
            call.latest = call.arguments[name].run
        elif argument.in_place:
            call.arguments.setdefault(name, path)
    return call


def _stages(verb: Verb, options: Namespace) -> tuple[str, ...]:
    """For a function that takes `*stages`: the member that was named, the switches, or the command's own stage."""
    if "stages" not in verb.parameters:
        return ()
    if "member" in options:
        return (f"{verb.name}-{options.member}",)
    if any(each.stage.default for each in verb.presenters):
        return tuple(getattr(options, "switched", None) or ())
    return tuple(each.name for each in verb.presenters)


def _print(call: Call, options: Namespace) -> None:
    if call.verb.json and options.json:
        print(json.dumps(call.verb.json(call), allow_nan=False))
    elif text := call.verb.text(call):
        print(text, end="" if text.endswith("\n") else "\n")
