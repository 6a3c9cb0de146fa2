"""The command `explain`, which prints the window's help."""

from argparse import Namespace

from compfeat_app.terminal.parser import Commands, given
from compfeat_core import api
from compfeat_core.pipeline import FigureSettings
from compfeat_core.teaching.pages import START


def declare(commands: Commands) -> None:
    parser = commands.add("explain", "say what a step shows, or what a term means", explain)
    parser.add_argument("topic", nargs="?", default=START, metavar="TOPIC", help="a stage, a term, or glossary")
    parser.add_argument("--using", metavar="FILE.compfeat", help="work the equations through on this experiment")
    parser.add_settings(FigureSettings, ["select"])


def explain(options: Namespace) -> None:
    experiment = api.load(options.using) if options.using else None
    print(api.explain(options.topic, experiment, **given(options, FigureSettings)), end="")
