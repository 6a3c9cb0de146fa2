"""The command `explain`, which prints the window's help."""

from argparse import Namespace

from compfeat_app.cli.parser import Commands, given
from compfeat_core.api import functions
from compfeat_core.help.pages import START
from compfeat_core.presentation import FigureSettings


def declare(commands: Commands) -> None:
    parser = commands.add("explain", "say what a step shows, or what a term means", explain)
    parser.add_argument("topic", nargs="?", default=START, metavar="TOPIC", help="a stage, a term, or glossary")
    parser.add_argument("--using", metavar="FILE.compfeat", help="work the equations through on this experiment")
    parser.add_settings(FigureSettings, ["select"])


def explain(options: Namespace) -> None:
    experiment = functions.load(options.using) if options.using else None
    print(functions.explain(options.topic, experiment, **given(options, FigureSettings)), end="")
