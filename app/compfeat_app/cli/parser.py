"""The command line's grammar. Each setting's flag comes from its declaration."""

import argparse
import os
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from compfeat_app.cli.progress import warn
from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import is_sample
from compfeat_core.pipeline import FlatSettings, Settings, Stage
from compfeat_core.pipeline.options import NO_CHOICE, Option
from compfeat_core.presentation.command_line import flag, settings_read

DESCRIPTION = "A laboratory for the structure of images. `compfeat [FOLDER | FILE.compfeat]` opens the window."
SETTING = "setting "
"""Keeps a stage's settings apart from the commands' own arguments."""
PATH_HELP = (
    "an image, film, array file, archive or folder; sample:natural, sample:handwriting, sample:typeset or sample:video"
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must never break an old abbreviation

    def error(self, message: str) -> NoReturn:
        raise CompfeatError(f"{message} (see `{self.prog} --help`).")

    def add_saved(self) -> None:
        self.add_argument("file", metavar="FILE.compfeat")
        self.add_argument(
            "--run", type=_positive, metavar="N", help="which of its runs (default: the one last in view)"
        )

    def add_learning(self, stages: list[Stage], path_help: str = f"{PATH_HELP}; or one saved experiment") -> None:
        self.add_argument("paths", nargs="+", metavar="PATH", help=path_help)
        self.add_argument("--out", metavar="FILE.compfeat", help="save the experiment here")
        self.add_force()
        self.add_scheduler()
        self.add_computing(stages)

    def add_computing(self, stages: list[Stage]) -> None:
        self.add_json()
        self.add_threads()
        # Every setting is taken, so that one line of flags serves each command; --help lists those that matter here.
        relevant = dict.fromkeys(["kind", *settings_read(stages, Settings()), "seed"])
        self.add_settings(Settings, relevant)
        self.add_settings(Settings, [name for name in Settings.declared() if name not in relevant], listed=False)
        self.set_defaults(relevant=relevant)

    def add_force(self) -> None:
        self.add_argument("--force", action="store_true", help="replace whatever is at --out, even an input")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")

    def add_scheduler(self) -> None:
        self.add_argument("--scheduler", default="", metavar="ADDRESS", help="count on this Dask cluster")

    def add_threads(self) -> None:
        self.add_argument("--threads", type=_positive, default=0, metavar="N", help="default: one per core")

    def add_settings(self, view: type[FlatSettings], names: Iterable[str], *, listed: bool = True) -> None:
        section = self.add_argument_group("settings")
        for name in names:
            option = view.declared()[name]
            help = _help(option).replace("%", "%%") if listed else argparse.SUPPRESS
            common: dict[str, Any] = {"dest": SETTING + name, "default": argparse.SUPPRESS, "help": help}
            if isinstance(option.default, bool):
                section.add_argument(flag(name), action=argparse.BooleanOptionalAction, **common)
            elif isinstance(option.default, tuple):
                shape = "|".join([*option.choices, NO_CHOICE]) if option.choices else "NAME"
                section.add_argument(flag(name), action="append", metavar=shape, **common)
            else:
                shape = "|".join(map(str, option.choices)) or (
                    "FILE" if option.file else "TEXT" if option.default == "" else "N"
                )
                section.add_argument(flag(name), type=_checker(name, option), metavar=shape, **common)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"compfeat {version('compfeat')}")
        parser.exit()


class Commands:
    def __init__(self) -> None:
        self._parser = Parser(prog="compfeat", description=DESCRIPTION)
        self._parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
        self._commands = self._parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
        self.names = self._commands.choices.keys()

    def add(self, name: str, help: str, do: Callable[[argparse.Namespace], None]) -> Parser:
        help = help.rstrip(".").replace("%", "%%")
        parser = self._commands.add_parser(name, help=help, description=help[0].upper() + help[1:] + ".")
        parser.set_defaults(do=do)
        return parser

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Paths may stand before, between or after the flags."""
        options, rest = self._parser.parse_known_args(arguments)
        if rest and ("paths" not in options or any(word.startswith("-") for word in rest)):
            self._parser.error(f"unrecognized arguments: {' '.join(rest)}")
        if "paths" in options:
            options.paths += rest
            if idle := [flag(name) for name in given(options, Settings) if name not in options.relevant]:
                warn(f"{', '.join(idle)}: no effect on this command.")
        return options


def given(options: argparse.Namespace, view: type[FlatSettings]) -> dict[str, Any]:
    """The settings of `view` that were named on the command line."""
    return {name: getattr(options, SETTING + name) for name in view.declared() if SETTING + name in options}


def window_paths(arguments: list[str]) -> list[str]:
    for path in arguments:
        if not is_sample(path) and not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise CompfeatError(f"There is no command, file or folder called {path} (see `compfeat --help`).")
    return arguments


def _checker(name: str, option: Option) -> Any:
    def check(text: str) -> Any:
        try:
            return option.checked(text)
        except CompfeatError as error:
            raise CompfeatError(f"{flag(name)}: {error}") from None

    return check


def _help(option: Option) -> str:
    if isinstance(option.default, tuple):
        return f"{option.help} May be repeated."
    notes = [f"0: {option.zero}"] if option.zero else []
    return (
        f"{option.help} ({'; '.join([*notes, f'default: {option.default!s}'])})"
        if option.default != ""
        else option.help
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)
