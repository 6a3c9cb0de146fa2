"""The command line's grammar, made from the declarations of the verbs and the settings."""

import argparse
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from compfeat_core.api.verbs import Argument, Verb
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Settings
from compfeat_core.pipeline.options import NO_CHOICE, Option
from compfeat_core.presentation.command_line import flag
from compfeat_core.stages import Aim

DESCRIPTION = "A laboratory for the structure of images. `compfeat [FOLDER | FILE.compfeat]` opens the window."
ARGUMENT, SETTING = "argument ", "setting "
"""Prefixes that keep a function's parameters and the settings apart from the flags that all commands share."""


class Parser(argparse.ArgumentParser):
    """Reports a mistake as a CompfeatError."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must never break an old abbreviation

    def error(self, message: str) -> NoReturn:
        raise CompfeatError(f"{message} (see `{self.prog} --help`).")


def main_parser(verbs: Iterable[Verb]) -> Parser:
    """For `compfeat --help`, which lists the commands by aim, and `--version`."""
    from importlib.metadata import version

    verbs, lines = list(verbs), []
    for aim in sorted(Aim, key=lambda aim: not aim):
        if listed := [f"  {each.name:<12} {each.help}" for each in verbs if each.aim == aim]:
            lines += ["", f"{aim or 'Look at images and experiments'}:", *listed]
    parser = Parser(
        prog="compfeat",
        usage="%(prog)s COMMAND ...",
        description="\n".join([DESCRIPTION, *lines]).replace("%", "%%"),
        epilog="`compfeat COMMAND --help` lists a command's flags.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"compfeat {version('compfeat')}")
    parser.add_argument("--add-to-menu", action="store_true", help="add Compfeat to the menu of a Linux desktop")
    parser.add_argument("command", help=argparse.SUPPRESS)
    return parser


def verb_parser(verb: Verb) -> Parser:
    """For the words after the command's name."""
    parser = Parser(prog=f"compfeat {verb.name}", description=f"{verb.help[0].upper()}{verb.help[1:]}.")
    if members := [each.member for each in verb.presenters if each.family]:
        parser.add_argument("member", choices=members, metavar="MODEL", help=", ".join(members))
    for name, argument in verb.arguments.items():
        _add_argument(parser, verb.parameters[name], argument)
    for each in verb.presenters:
        if each.switch:
            parser.add_argument(each.switch, action="append_const", const=each.name, dest="switched", help=each.help)
    if verb.json:
        parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    if "job" in verb.parameters:
        parser.add_argument("--threads", type=_positive, default=0, metavar="N", help="default: one per core")
    if verb.cluster:
        parser.add_argument("--scheduler", default="", metavar="ADDRESS", help="share the work with this Dask cluster")
    read, declared = verb.settings_read(Settings()), verb.view.declared()
    section = parser.add_argument_group("settings")
    # A command that learns takes every setting, so that one line of flags serves them all. It warns of the idle ones.
    for name in dict.fromkeys([*read, *(declared if verb.presenters or "kind" in read else ())]):
        if flag(name) not in parser._option_string_actions:
            _add_setting(section, name, declared[name], listed=name in read)
    return parser


def with_prefix(options: argparse.Namespace, prefix: str) -> dict[str, Any]:
    """The parameters, or the settings, that were named on the command line."""
    return {name.removeprefix(prefix): value for name, value in vars(options).items() if name.startswith(prefix)}


def _add_argument(parser: Parser, parameter: inspect.Parameter, argument: Argument) -> None:
    optional, dest = parameter.default is not parameter.empty and not argument.required, ARGUMENT + parameter.name
    common: dict[str, Any] = {"default": argparse.SUPPRESS, "help": argument.help.replace("%", "%%")}
    if isinstance(parameter.default, bool):
        parser.add_argument(flag(parameter.name), action="store_true", dest=dest, **common)
        return
    common |= {"metavar": argument.metavar, "type": _with_reason(argument.parse)}
    if argument.flag or parameter.kind == parameter.KEYWORD_ONLY:
        name, action = argument.flag or flag(parameter.name), "append" if argument.many else "store"
        parser.add_argument(name, action=action, dest=dest, required=not optional, **common)
        return
    count = ("*" if optional else "+") if argument.many else "?" if optional else None
    parser.add_argument(dest, nargs=count, help=common["help"], default=argparse.SUPPRESS, metavar=argument.metavar)
    if argument.opens:
        parser.add_argument("--run", type=_positive, metavar="N", help="which of its runs (default: the last in view)")


def _add_setting(section: Any, name: str, option: Option, *, listed: bool) -> None:
    def check(text: str) -> Any:
        try:
            return option.checked(text)
        except CompfeatError as error:
            raise CompfeatError(f"{flag(name)}: {error}") from None

    help = _help(option).replace("%", "%%") if listed else argparse.SUPPRESS
    common: dict[str, Any] = {"dest": SETTING + name, "default": argparse.SUPPRESS, "help": help}
    if isinstance(option.default, bool):
        section.add_argument(flag(name), action=argparse.BooleanOptionalAction, **common)
    elif isinstance(option.default, tuple):
        shape = "|".join([*option.choices, NO_CHOICE]) if option.choices else "NAME"
        section.add_argument(flag(name), action="append", metavar=shape, **common)
    else:
        kind = "FILE" if option.file else "TEXT" if option.default == "" else "N"
        shape = "|".join(map(str, option.choices)) or kind
        section.add_argument(flag(name), type=check, metavar=shape, **common)


def _help(option: Option) -> str:
    if isinstance(option.default, tuple):
        return f"{option.help} May be repeated."
    notes = [f"0: {option.zero}"] * bool(option.zero) + [f"default: {option.default!s}"]
    return option.help if option.default == "" else f"{option.help} ({'; '.join(notes)})"


def _with_reason(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text} is not a number" if parse in (int, float) else error) from None

    return convert


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)
