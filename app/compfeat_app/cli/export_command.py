"""`compfeat export`: a figure, a plate, all the figures, the report, or the methods."""

from argparse import Namespace
from dataclasses import replace

from compfeat_app.cli.experiments import opened
from compfeat_app.cli.parser import Commands, given
from compfeat_app.cli.progress import terminal_job
from compfeat_core.api import export as publishing
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings
from compfeat_core.storage.experiments import Experiment, load

FIGURE_HELP = (
    "a name from `list`, as NAME[.PANE][,SETTING=VALUE][@RUN], where RUN is a number or another experiment; several "
    "make a lettered plate. Or one of: list, all, report, methods, references"
)
OUT_HELP = "a .png, .svg, .pdf or .csv file; .gif or .mp4 for a figure that moves; a folder for `all`"


def declare(commands: Commands) -> None:
    parser = commands.add("export", "write a figure or a plate of a saved experiment", export)
    parser.add_saved()
    parser.add_argument("figures", nargs="+", metavar="FIGURE", help=FIGURE_HELP)
    parser.add_argument("--out", metavar="FILE", help=OUT_HELP)
    parser.add_argument("--format", metavar="pdf|svg|png|csv", help="of the files that `all` writes (default: pdf)")
    parser.add_argument("--against", metavar="RUN", help="to compare with: another run's number, or another experiment")
    parser.add_force()
    parser.add_threads()
    parser.add_settings(FigureSettings, FigureSettings.declared())


def export(options: Namespace) -> None:
    experiment, name = opened(options), options.figures if options.figures[1:] else options.figures[0]
    against = _other_run(experiment, options.against)
    if name == "list":
        other = against or (experiment.runs[experiment.active - 1] if len(experiment.runs) == 2 else None)
        for each, title in {**publishing.figure_names(experiment, against=other), "report": "The PDF report"}.items():
            print(f"{each:<21} {title}")
    elif options.out:
        settings = given(options, FigureSettings) | {"force": options.force, "format": options.format}
        with terminal_job(options.threads) as job:
            publishing.export(experiment, name, options.out, against=against, job=job, **settings)
    elif isinstance(name, str) and name in publishing.TEXTS:
        print(publishing.TEXTS[name][1](experiment.run))
    else:
        raise CompfeatError(f"Say where to write, with --out: {OUT_HELP}.")


def _other_run(experiment: Experiment, against: str | None) -> Run | None:
    if against is None:
        return None
    return replace(experiment, active=int(against) - 1).run if against.isdecimal() else load(against).run
