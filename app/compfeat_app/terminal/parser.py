"""The command line's grammar. Each setting's flag comes from its declaration."""

import argparse
import os
from collections.abc import Iterable
from typing import Any, NoReturn

from compfeat_app.terminal.progress import warn
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.command import flag, settings_read
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.operations import is_sample
from compfeat_core.experiment.settings import Settings
from compfeat_core.gray.registry import MODELS
from compfeat_core.options import Option, Options

DESCRIPTION = "A laboratory for the structure of images. `compfeat [FOLDER | FILE.compfeat]` opens the window."
PATH_HELP = "an image, a folder, sample:natural, sample:handwriting or sample:typeset"
FIGURE_HELP = "patches, em, level-N, suspicious-N, hierarchy, report and more; `list` names them all"
GRAY_MODELS = (*MODELS, "compositions")


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a new flag must never break an old abbreviation

    def error(self, message: str) -> NoReturn:
        raise CompfeatError(f"{message} (see `{self.prog} --help`).")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"compfeat {version('compfeat')}")
        parser.exit()


def command_parser() -> Parser:
    parser = Parser(prog="compfeat", description=DESCRIPTION)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str) -> Parser:
        return commands.add_parser(name, help=help, description=help[0].upper() + help[1:] + ".")

    run = command("run", "learn patches and compositions, and print a table of levels")
    _add_learning(run, ["model"])
    run.add_argument("--model", action="store_true", help="fit the updated model, as --holdout does")

    show = command("show", "print a saved experiment")
    _add_saved(show)
    _add_json(show)

    binarize = command("binarize", "write each image as the method sees it, as PNG")
    binarize.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)
    binarize.add_argument("--out", required=True, metavar="FOLDER", help="where to write the images")
    _add_common(binarize, ["images"])

    export = command("export", "write a figure of a saved experiment")
    _add_saved(export)
    export.add_argument("figure", metavar="FIGURE", help=FIGURE_HELP)
    export.add_argument("--out", metavar="FILE", help="a .png, .svg, .pdf or .csv file")
    export.add_argument(
        "--against", metavar="RUN", help="for `comparison`: another run's number, or another experiment"
    )
    _add_threads(export)
    _add_settings(export, FigureSettings, FigureSettings.declared())

    _add_learning(command("vocabulary", "learn parts, letters and words"), ["vocabulary"])

    gray = command("gray", "fit a gray-level model")
    gray.add_argument("gray_model", choices=GRAY_MODELS, metavar="MODEL", help=", ".join(GRAY_MODELS))
    _add_learning(gray, [f"gray-{name}" for name in GRAY_MODELS])

    apply = command("apply", "score a saved experiment's compositions on other images")
    _add_saved(apply)
    _add_learning(apply, ["images"], PATH_HELP)

    relink = command("relink", "find a saved experiment's moved images by their content, and save it again")
    relink.add_argument("file", metavar="FILE.compfeat")
    relink.add_argument("folder", metavar="FOLDER", help="where the images are now")
    _add_json(relink)
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    """Paths may stand before, between or after the flags."""
    parser = command_parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and ("paths" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if "paths" in options:
        options.paths += rest
        if idle := [flag(name) for name in given(options, Settings) if name not in options.relevant]:
            warn(f"{', '.join(idle)}: no effect on this command.")
    return options


def given(options: argparse.Namespace, group: type[Options]) -> dict[str, Any]:
    """The settings of `group` that were named on the command line."""
    return {name: value for name, value in vars(options).items() if name in group.declared()}


def window_paths(arguments: list[str]) -> list[str]:
    for path in arguments:
        if not is_sample(path) and not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise CompfeatError(f"There is no command, file or folder called {path} (see `compfeat --help`).")
    return arguments


def _add_saved(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE.compfeat")
    parser.add_argument("--run", type=_positive, metavar="N", help="which of its runs (default: the one last in view)")


def _add_learning(parser: Parser, stages: list[str], path_help: str = f"{PATH_HELP}; or one saved experiment") -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=path_help)
    parser.add_argument("--out", metavar="FILE.compfeat", help="save the experiment here")
    parser.add_argument("--scheduler", default="", metavar="ADDRESS", help="count on this Dask cluster")
    _add_common(parser, stages)


def _add_common(parser: Parser, stages: list[str]) -> None:
    _add_json(parser)
    _add_threads(parser)
    # Every setting is taken, so that one line of flags serves each command; --help lists those that matter here.
    relevant = dict.fromkeys(["kind", *settings_read(stages, Settings()), "seed"])
    _add_settings(parser, Settings, relevant)
    _add_settings(parser, Settings, [name for name in Settings.declared() if name not in relevant], listed=False)
    parser.set_defaults(relevant=relevant)


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def _add_threads(parser: Parser) -> None:
    parser.add_argument("--threads", type=_positive, default=0, metavar="N", help="default: one per core")


def _add_settings(parser: Parser, group: type[Options], names: Iterable[str], *, listed: bool = True) -> None:
    section, declared = parser.add_argument_group("settings"), group.declared()
    for name in names:
        option = declared[name]
        help = _help(option).replace("%", "%%") if listed else argparse.SUPPRESS
        common: dict[str, Any] = {"default": argparse.SUPPRESS, "help": help}
        if isinstance(option.default, bool):
            section.add_argument(flag(name), action=argparse.BooleanOptionalAction, **common)
        elif isinstance(option.default, tuple):
            section.add_argument(flag(name), action="append", metavar="NAME", **common)
        else:
            shape = "|".join(map(str, option.choices)) or ("TEXT" if isinstance(option.default, str) else "N")
            section.add_argument(flag(name), type=_checker(name, option), metavar=shape, **common)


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
