"""The commands that act on images: `binarize`, `apply` and `relink`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from compfeat_app.cli.destination import Destination
from compfeat_app.cli.experiments import learn, opened, starting_point
from compfeat_app.cli.parser import PATH_HELP, Commands, given
from compfeat_app.cli.printing import print_json
from compfeat_app.cli.progress import terminal_job, warn
from compfeat_core.api.apply import apply_all
from compfeat_core.images.runs import relinked, source_notice
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.images.writing import write_binarized
from compfeat_core.io.files import stamp_of
from compfeat_core.pipeline import Settings, named
from compfeat_core.text import counted


def declare(commands: Commands) -> None:
    parser = commands.add("binarize", "write each image as the method sees it, as PNG", binarize)
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--out", required=True, metavar="FOLDER", help="where to write the images")
    parser.add_force()
    parser.add_computing([IMAGES])

    parser = commands.add("apply", "apply a saved experiment's compositions or vocabulary to other images", apply)
    parser.add_saved()
    parser.add_learning([SPLIT], PATH_HELP)

    parser = commands.add(
        "relink", "find a saved experiment's moved images by their content, and save it again", relink
    )
    parser.add_argument("file", metavar="FILE.compfeat")
    parser.add_argument("folder", metavar="FOLDER", help="where the images are now")
    parser.add_json()


def binarize(options: Namespace) -> None:
    with terminal_job(options.threads) as job:
        run = starting_point(options).run.compute(IMAGES.name, job=job)
        files = write_binarized(run, options.out, job, force=options.force)
    for warning in IMAGES.warnings(run):
        warn(warning)
    if options.json:
        data = IMAGES.summary(run)
        print_json(data | {"images": [each | {"file": file} for each, file in zip(data["images"], files, strict=True)]})
    else:
        print(f"Wrote {counted(len(files), 'image')} to {options.out}.")


def apply(options: Namespace) -> None:
    out = Destination.of(options.out, options.force)
    experiment = opened(options)
    applied, stages = apply_all(experiment.run, options.paths, **given(options, Settings))
    experiment = replace(experiment, runs=(*experiment.runs, applied), active=len(experiment.runs))
    learn(experiment, [named(name) for name in applied.plan(*stages)], options, out)


def relink(options: Namespace) -> None:
    out = Destination(Path(options.file), stamp_of(options.file))
    experiment = opened(options)
    with terminal_job() as job:
        experiment = replace(experiment, runs=relinked(experiment.runs, options.folder, job))
        out.save(experiment)
        notices = [source_notice(each, job) for each in experiment.runs]
    for notice in filter(None, notices):
        warn(notice)
    if options.json:
        print_json(IMAGES.summary(experiment.run))
    else:
        print(f"Relinked the images of {options.file}.")
