"""What each command does."""

import zipfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from compfeat_app.terminal.parser import given
from compfeat_app.terminal.printing import print_json, print_run
from compfeat_app.terminal.progress import on_interrupt, terminal_job, warn
from compfeat_core import api
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.operations import apply_run, is_sample, new_run, relinked, restarted, source_notice
from compfeat_core.experiment.run import Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.storage import SUFFIX, Experiment, is_experiment, load, save
from compfeat_core.experiment.summary import corpus_summary
from compfeat_core.figures.wording import counted
from compfeat_core.files import check_writable
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.writing import write_binarized


def run(options: Namespace) -> None:
    experiment = _starting_point(options)
    with terminal_job(options.threads) as job:
        again = restarted(experiment.run, job)
    modelled = options.model or again.settings.holdout or "model" in experiment.run.results
    _learn(experiment.with_run(again), [*again.thesis_stages, *(["model"] if modelled else [])], options)


def vocabulary(options: Namespace) -> None:
    defaults = {} if is_sample(options.paths[0]) else {"kind": "typeset"}
    _learn(_starting_point(options, **defaults), ["vocabulary"], options)


def gray(options: Namespace) -> None:
    _learn(_starting_point(options), [f"gray-{options.gray_model}"], options)


def apply(options: Namespace) -> None:
    experiment = _opened(options)
    applied = apply_run(experiment.run, options.paths, **given(options, Settings))
    _learn(replace(experiment, runs=(*experiment.runs, applied), active=len(experiment.runs)), ["levels"], options)


def show(options: Namespace) -> None:
    experiment = _opened(options)
    if len(experiment.runs) > 1:
        names = "; ".join(f"{number}: {each.name}" for number, each in enumerate(experiment.runs, 1))
        warn(f"This is run {experiment.active + 1}; choose another with --run ({names}).")
    if "images" in experiment.run.results:
        _warn_of_skipped(experiment.run.corpus)
        with terminal_job() as job:
            if notice := source_notice(experiment.run, job):
                warn(notice)
    print_run(experiment.run, as_json=options.json)


def binarize(options: Namespace) -> None:
    with terminal_job(options.threads) as job:
        corpus = _starting_point(options).run.compute("images", job=job).corpus
        files = write_binarized(corpus, options.out, job)
    _warn_of_skipped(corpus)
    if options.json:
        data = corpus_summary(corpus)
        print_json(data | {"images": [each | {"file": file} for each, file in zip(data["images"], files, strict=True)]})
    else:
        print(f"Wrote {counted(len(files), 'image')} to {options.out}.")


def export(options: Namespace) -> None:
    experiment = _opened(options)
    against = _other_run(experiment, options.against)
    if options.figure == "list":
        for name, title in {**api.figure_names(experiment.run, against=against), "report": "The PDF report"}.items():
            print(f"{name:<22}{title}")
        return
    if not options.out:
        raise CompfeatError("Say where to write the figure, with --out FILE.png, .svg, .pdf or .csv.")
    settings = asdict(experiment.figures) | given(options, FigureSettings)
    with terminal_job(options.threads) as job:
        api.export(experiment.run, options.figure, options.out, against=against, job=job, **settings)


def relink(options: Namespace) -> None:
    experiment = load(options.file)
    with terminal_job() as job:
        experiment = replace(experiment, runs=relinked(experiment.runs, options.folder, job))
        save(experiment, options.file, job=job)
        notices = [source_notice(each, job) for each in experiment.runs]
    for notice in filter(None, notices):
        warn(notice)
    if options.json:
        print_json(corpus_summary(experiment.run.corpus))
    else:
        print(f"Relinked the images of {options.file}.")


def _opened(options: Namespace) -> Experiment:
    experiment = load(options.file)
    return replace(experiment, active=options.run - 1) if options.run else experiment


def _other_run(experiment: Experiment, against: str | None) -> Run | None:
    if against is None:
        return experiment.runs[experiment.active - 1] if len(experiment.runs) == 2 else None
    return replace(experiment, active=int(against) - 1).run if against.isdecimal() else load(against).run


def _starting_point(options: Namespace, **defaults: str) -> Experiment:
    settings = given(options, Settings)
    if not any(is_experiment(path) for path in options.paths):
        return Experiment((new_run(options.paths, **defaults | settings),))
    if len(options.paths) > 1:
        raise CompfeatError("A saved experiment cannot be given together with other paths.")
    experiment = load(options.paths[0])
    return experiment.with_run(experiment.run.changed(**settings))


def _learn(experiment: Experiment, stages: list[str], options: Namespace) -> None:
    if options.out:
        _check_destination(Path(options.out))
    latest = experiment.run

    def note(partial: Run) -> None:
        nonlocal latest
        if "images" in partial.results and partial.results["images"] is not latest.results.get("images"):
            _warn_of_skipped(partial.corpus)
        latest = partial

    try:
        with terminal_job(options.threads, options.scheduler, note) as job:
            latest = latest.compute(*stages, job=job)
    except (Cancelled, CompfeatError, MemoryError) as error:
        # Finished work is kept, but a run that had barely begun does not replace an earlier file.
        fresh = isinstance(error, Cancelled) and options.out and not Path(options.out).exists()
        if options.out and latest.coherent("images" if fresh else stages[0]):
            _save_whole(experiment.with_run(latest), options.out)
            warn(f"Saved what was finished to {options.out}.")
        raise
    try:
        if options.out:
            _save_whole(experiment.with_run(latest), options.out)
    finally:  # a full disk must not lose the numbers too
        print_run(latest, as_json=options.json, gray_model=getattr(options, "gray_model", ""))


def _check_destination(path: Path) -> None:
    check_writable(path)
    # `--out *.png`, with the experiment's name forgotten, must not cost an image.
    if not is_experiment(path) and path.exists() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise CompfeatError(f"{path} is not an experiment, so it is not replaced: choose a name that ends in {SUFFIX}.")


def _save_whole(experiment: Experiment, path: str) -> None:
    with on_interrupt(lambda: None):  # an impatient second Ctrl-C must not lose the work
        save(experiment, path)


def _warn_of_skipped(corpus: Corpus) -> None:
    for each in corpus.skipped:
        warn(f"Skipped {each.name}: {each.reason}")


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    command.__name__: command for command in (run, show, binarize, export, vocabulary, gray, apply, relink)
}
