"""Carrying out a command: its words become a call of its verb's function, whose outcome is printed."""

import errno
import io
import json
import os
import sys
from argparse import Namespace
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from typing import TextIO, cast

from compfeat_app.cli import INTERRUPTED
from compfeat_app.cli.parser import ARGUMENT, SETTING, main_parser, verb_parser, with_prefix
from compfeat_app.cli.progress import BrokenPipeSafeStream, on_interrupt, terminal_job, warn
from compfeat_core.api.saving import NotSaved
from compfeat_core.api.verbs import Call, Verb, all_verbs
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.runs import is_sample
from compfeat_core.pipeline import Run, Settings
from compfeat_core.presentation import shown_presenters
from compfeat_core.presentation.command_line import flag
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import load

BAD_INPUT = 2


def exit_status(arguments: list[str]) -> int:
    """Do what the words ask. A failure is one line on standard error."""
    with redirect_stderr(cast(TextIO, BrokenPipeSafeStream(sys.stderr or io.StringIO()))):
        try:
            return _dispatch(arguments)
        except (Cancelled, KeyboardInterrupt):
            return INTERRUPTED
        except BrokenPipeError:  # as in `compfeat show | head`
            return 0
        except CompfeatError as error:
            warn(str(error))
        except MemoryError:
            warn("There is not enough memory: use fewer images or a smaller --max-side.")
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:  # its broken pipe
                return 0
            warn(f"The system refused: {error}.")
        return BAD_INPUT


def _interrupt() -> None:
    raise KeyboardInterrupt


def _dispatch(arguments: list[str]) -> int:
    if arguments and arguments[0] in all_verbs():
        with on_interrupt(_interrupt):
            _carry_out(all_verbs()[arguments[0]], arguments[1:])
        print(end="", flush=True)
        return 0
    if arguments == ["--add-to-menu"]:
        from compfeat_app.shell.desktop import add_to_menu

        print(add_to_menu())
        return 0
    if arguments and arguments[0].startswith("-"):
        main_parser(all_verbs().values()).parse_args(arguments)
    for path in arguments:
        if not is_sample(path) and not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise CompfeatError(f"There is no command, file or folder called {path} (see `compfeat --help`).")
    from compfeat_app.shell.launch import open_window

    return open_window(arguments)


def _carry_out(verb: Verb, words: list[str]) -> None:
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
            jobs = {"job": job} if "job" in verb.parameters else {}
            call.result = verb.function(*leading, **call.arguments, **jobs)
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
