"""What the commands share: opening or starting an experiment, computing it, and saving what was finished."""

import zipfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from compfeat_app.terminal.parser import given
from compfeat_app.terminal.printing import print_run
from compfeat_app.terminal.progress import on_interrupt, terminal_job, warn
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.files import check_writable
from compfeat_core.images.runs import is_sample, new_run
from compfeat_core.job import Job
from compfeat_core.pipeline import Run, Settings, Stage, goal, shown_stages
from compfeat_core.storage.experiments import SUFFIX, Experiment, is_experiment, load, save


def opened(options: Namespace) -> Experiment:
    experiment = load(options.file, job=Job(on_warning=warn))
    return replace(experiment, active=options.run - 1) if getattr(options, "run", None) else experiment


def starting_point(options: Namespace, kind: str = "natural") -> Experiment:
    settings = given(options, Settings)
    if not any(is_experiment(path) for path in options.paths):
        preset = {} if is_sample(options.paths[0]) else {"kind": kind}
        return Experiment((new_run(options.paths, **preset | settings),))
    if len(options.paths) > 1:
        raise CompfeatError("A saved experiment cannot be given together with other paths.")
    experiment = load(options.paths[0], job=Job(on_warning=warn))
    return experiment.with_run(experiment.run.changed(**settings))


def learn(experiment: Experiment, wanted: list[Stage], options: Namespace) -> None:
    if options.out:
        _check_destination(Path(options.out))
    latest, main = experiment.run, goal() if goal() in wanted else wanted[-1]

    def note(partial: Run) -> None:
        nonlocal latest
        for stage in shown_stages(partial):
            if (result := partial.results[stage.name]).complete and result is not latest.results.get(stage.name):
                for warning in stage.warnings(partial):
                    warn(warning)
        latest = partial

    try:
        with terminal_job(options.threads, options.scheduler, note) as job:
            latest = latest.compute(*(stage.name for stage in wanted), job=job)
    except (Cancelled, CompfeatError, MemoryError) as error:
        # Finished work is kept, but a run that had barely begun does not replace an earlier file.
        fresh = isinstance(error, Cancelled) and options.out and not Path(options.out).exists()
        if options.out and (shown_stages(latest) if fresh else latest.coherent(main.name)):
            _save_whole(experiment.with_run(latest), options.out)
            warn(f"Saved what was finished to {options.out}.")
        raise
    try:
        if options.out:
            _save_whole(experiment.with_run(latest), options.out)
    finally:  # a full disk must not lose the numbers too
        print_run(latest, as_json=options.json, asked=main)


def _check_destination(path: Path) -> None:
    check_writable(path)
    # `--out *.png`, with the experiment's name forgotten, must not cost an image.
    if not is_experiment(path) and path.exists() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise CompfeatError(f"{path} is not an experiment, so it is not replaced: choose a name that ends in {SUFFIX}.")


def _save_whole(experiment: Experiment, path: str) -> None:
    with on_interrupt(lambda: None):  # an impatient second Ctrl-C must not lose the work
        save(experiment, path)
