"""The commands that serve every stage: one that makes each, `show` and `export`."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from compfeat_app.cli import (
    explain_command,
    export_command,
    feature_commands,
    find_command,
    image_commands,
    letter_commands,
)
from compfeat_app.cli.destination import Destination
from compfeat_app.cli.experiments import learn, opened, starting_point
from compfeat_app.cli.parser import Commands
from compfeat_app.cli.printing import print_run
from compfeat_app.cli.progress import terminal_job, warn
from compfeat_core.images.runs import source_notice
from compfeat_core.pipeline import Run, Stage, shown_stages, stages
from compfeat_core.presentation import Command
from compfeat_core.presentation.command_line import flag
from compfeat_core.runtime.job import Job


def all_commands() -> Commands:
    commands = Commands()
    for command in dict.fromkeys(stage.command for stage in stages() if not stage.command.own_grammar):
        own = [stage for stage in stages() if stage.command == command]
        parser = commands.add(command.name, command.help, partial(make, command, own))
        if members := [stage.member for stage in own if stage.family]:
            parser.add_argument("member", choices=members, metavar="MODEL", help=", ".join(members))
        parser.add_learning(own)
        if command.applies:
            parser.add_argument("--using", metavar="FILE.compfeat", help="take what this experiment learned")
        for stage in own:
            if stage.switch:
                parser.add_argument(flag(stage.name), action="append_const", const=stage, dest="on", help=stage.switch)

    parser = commands.add("show", "print a saved experiment", show)
    parser.add_saved()
    parser.add_json()

    export_command.declare(commands)
    image_commands.declare(commands)
    feature_commands.declare(commands)
    letter_commands.declare(commands)
    find_command.declare(commands)
    explain_command.declare(commands)
    return commands


def make(command: Command, own: list[Stage], options: Namespace) -> None:
    out = Destination.of(options.out, options.force)
    experiment = starting_point(options, command.kind)
    run = experiment.run
    switched = [
        *(getattr(options, "on", None) or ()),
        *(each for each in own if each.switch and each.name in run.results),
    ]
    if "member" in options:
        wanted = [stage for stage in own if stage.member == options.member]
    else:
        wanted = [stage for stage in own if stage in switched or stage.is_automatic(run.settings)]
    if command.default:
        with terminal_job(options.threads) as job:
            run = _afresh(run, [stage for stage in own if stage.name in run.results], job)
    learn(experiment.with_run(run), wanted, options, out)


def _afresh(run: Run, made: list[Stage], job: Job) -> Run:
    """Without what those stages made. The images stay, to be compared with the new ones or to stand in for them."""
    for stage in made:
        if stage.needs:
            run = replace(run, results={name: result for name, result in run.results.items() if name != stage.name})
        elif run.status(stage.name) == "done" and stage.loss(run, job):
            warn(f"{source_notice(run, job)} The binarized images in the experiment are used instead.")
        else:
            run = run.redoing(stage.name)
    return run


def show(options: Namespace) -> None:
    experiment = opened(options)
    run = experiment.run
    if len(experiment.runs) > 1:
        names = "; ".join(f"{number}: {each.name}" for number, each in enumerate(experiment.runs, 1))
        warn(f"This is run {experiment.active + 1}; choose another with --run ({names}).")
    with terminal_job() as job:
        for warning in [
            *(each for stage in shown_stages(run) for each in stage.warnings(run)),
            source_notice(run, job),
        ]:
            if warning:
                warn(warning)
    print_run(run, as_json=options.json)
