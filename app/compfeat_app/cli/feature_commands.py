"""The `features` command."""

from argparse import Namespace

from compfeat_app.cli.experiments import opened
from compfeat_app.cli.parser import PATH_HELP, Commands, given
from compfeat_app.cli.printing import print_json
from compfeat_app.cli.progress import terminal_job
from compfeat_core.api.features import CHOOSING, feature_matrix
from compfeat_core.pipeline import Settings
from compfeat_core.tasks.features.settings import FeatureSettings
from compfeat_core.text import counted


def declare(commands: Commands) -> None:
    parser = commands.add("features", "write a row of features for each image", features)
    parser.add_saved()
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"{PATH_HELP} (default: the experiment's own images)")
    parser.add_argument("--out", required=True, metavar="FILE", help="a .npz, .csv or .mat file")
    parser.add_force()
    parser.add_json()
    parser.add_threads()
    parser.add_scheduler()
    parser.add_settings(Settings, names := [*FeatureSettings.declared(), *CHOOSING])
    parser.set_defaults(relevant=names)


def features(options: Namespace) -> None:
    run = opened(options).run
    settings = given(options, Settings) | {"force": options.force}
    with terminal_job(options.threads, options.scheduler) as job:
        matrix = feature_matrix(run, options.paths or None, out=options.out, job=job, **settings)
    if options.json:
        images = [{"name": name, "group": group} for name, group in zip(matrix.images, matrix.groups, strict=True)]
        print_json({"images": images, "columns": matrix.columns})
    else:
        size = f"{counted(len(matrix.columns), 'feature')} of {counted(len(matrix.images), 'image')}"
        print(f"Wrote {size} to {options.out}.")
