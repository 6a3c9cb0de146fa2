"""The command `find`, whose output is a table of hits."""

from argparse import Namespace
from pathlib import Path

from compfeat_app.cli.destination import Destination
from compfeat_app.cli.experiments import starting_point
from compfeat_app.cli.parser import PATH_HELP, SETTING, Commands, given
from compfeat_app.cli.printing import print_json
from compfeat_app.cli.progress import terminal_job, warn
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.figures.writing import csv_text, write_sheet
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.outputs import Guard, check_suffix, identity
from compfeat_core.io.tables import table_output
from compfeat_core.pipeline import Settings
from compfeat_core.storage.experiments import SUFFIX
from compfeat_core.tasks.find.asking import as_their_kind, searched
from compfeat_core.tasks.find.figures import hits_table
from compfeat_core.tasks.find.hits import Hit
from compfeat_core.tasks.find.places import as_places
from compfeat_core.tasks.find.stage import FINDING


def declare(commands: Commands) -> None:
    parser = commands.add(FINDING.command.name, FINDING.command.help, find)
    parser.add_argument("paths", nargs="+", metavar="PATH", help=f"{PATH_HELP}; or one saved experiment")
    parser.add_argument(
        "--queries", metavar="QUERIES.csv", help="boxes, in the columns image, left, top, width, height"
    )
    parser.add_argument(
        "--out", metavar="HITS.csv", help=f"by default they are printed; a {SUFFIX} saves the experiment"
    )
    parser.add_force()
    parser.add_computing([FINDING])


def find(options: Namespace) -> None:
    saving = Path(options.out or "").suffix.lower() == SUFFIX
    out = Destination.of(options.out, options.force)
    if options.queries:
        examples = (*as_places(options.queries), *given(options, Settings).get("example", ()))
        setattr(options, SETTING + "example", examples)
    experiment = starting_point(options)
    if not (run := experiment.run).settings.example:
        raise CompfeatError("There is nothing to look for: list boxes in a CSV file, and name it with --queries.")
    guard = Guard(experiment.runs, force=options.force, inputs=filter(None, [options.queries]))
    if out:
        check_suffix(out.path, [".csv", SUFFIX])
        if not saving:
            guard.check(out.path, table_output(FINDING.name, Hit._fields))
    with terminal_job(options.threads) as job:
        if out and identity(out.path) == identity(options.paths[0]):
            out.check_nothing_is_lost(run, [FINDING.name], job)
        experiment = experiment.with_run(run if run.results else as_their_kind(run, given(options, Settings), job))
        if out and saving:
            experiment = out.take_over(experiment, job)
        run = searched(experiment.run, job)
    for warning in (*IMAGES.warnings(run), *FINDING.warnings(run)):
        warn(warning)
    sheet = Sheet("", "", (), table=hits_table(run, run.hits))
    if out:
        out.save(experiment.with_run(run)) if saving else write_sheet(sheet, out.path, None, guard, FINDING.name)
    if options.json:
        print_json(IMAGES.summary(run) | FINDING.summary(run))
    else:
        print(*FINDING.lines(run) if out else csv_text(sheet).splitlines(), sep="\n")
