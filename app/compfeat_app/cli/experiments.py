"""What the commands share: opening or starting an experiment, computing it, and saving what was finished."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace

from compfeat_app.cli.destination import Destination
from compfeat_app.cli.parser import given
from compfeat_app.cli.printing import print_run
from compfeat_app.cli.progress import on_interrupt, terminal_job, warn
from compfeat_core.compositions.applying import apply_run
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.runs import is_sample, new_run
from compfeat_core.io.outputs import Protected, has_content, identity
from compfeat_core.pipeline import Run, Settings, Stage, goal, shown_stages
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment, is_experiment, load


def opened(options: Namespace) -> Experiment:
    experiment = load(options.file, job=Job(on_warning=warn))
    return replace(experiment, active=options.run - 1) if getattr(options, "run", None) else experiment


def starting_point(options: Namespace, kind: str = "natural") -> Experiment:
    settings = given(options, Settings)
    if using := getattr(options, "using", None):
        return with_applied(load(using, job=Job(on_warning=warn)), options)
    if not any(is_experiment(path) for path in options.paths):
        preset = {} if is_sample(options.paths[0]) else {"kind": kind}
        return Experiment((new_run(options.paths, **preset | settings),))
    if len(options.paths) > 1:
        raise CompfeatError("A saved experiment cannot be given together with other paths.")
    experiment = load(options.paths[0], job=Job(on_warning=warn))
    return experiment.with_run(experiment.run.changed(**settings))


def with_applied(experiment: Experiment, options: Namespace) -> Experiment:
    """With one more run, which applies what the one in view learned to the command's paths."""
    applied = apply_run(experiment.run, options.paths, **given(options, Settings))
    return replace(experiment, runs=(*experiment.runs, applied), active=len(experiment.runs))


def learn(experiment: Experiment, wanted: list[Stage], options: Namespace, out: Destination | None) -> None:
    latest, main = experiment.run, goal() if goal() in wanted else wanted[-1]
    names = [stage.name for stage in wanted]

    def note(partial: Run) -> None:
        nonlocal latest
        for stage in shown_stages(partial):
            if (result := partial.results[stage.name]).complete and result is not latest.results.get(stage.name):
                for warning in stage.warnings(partial):
                    warn(warning)
        latest = partial

    with on_interrupt(lambda: None):  # once the job has stopped, an impatient Ctrl-C must not lose its work
        try:
            with terminal_job(options.threads, options.scheduler, note) as job:
                if out and identity(out.path) == identity(options.paths[0]):
                    out.check_nothing_is_lost(latest, names, job)
                if out:
                    experiment = out.take_over(experiment, job)
                    latest = experiment.run
                latest = latest.compute(*names, job=job)
        except (Cancelled, CompfeatError, MemoryError) as error:
            fresh = isinstance(error, Cancelled) and out and not has_content(out.path)
            begun = shown_stages(latest) if fresh else latest.coherent(main.name)
            if out and begun and latest is not experiment.run and not isinstance(error, Protected):
                out.save_unfinished(experiment.with_run(latest))
            raise
        try:
            if out:
                out.save(experiment.with_run(latest))
        except CompfeatError:
            with suppress(OSError):  # a full disk must not lose the numbers too
                print_run(latest, as_json=options.json, asked=main)
            raise
    print_run(latest, as_json=options.json, asked=main)
