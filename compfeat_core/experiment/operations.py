"""Ways to make a run, from paths or from another run."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.search import resparsen
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.run import Learned, Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.images.relinking import SourceReport, check_sources, relink
from compfeat_core.images.samples import PREFIX, SAMPLES
from compfeat_core.images.sources import as_text
from compfeat_core.job import Job

Location = str | os.PathLike[str]
NAMES_LISTED = 5


def new_run(paths: Location | Iterable[Location], **settings: Any) -> Run:
    """A run with nothing computed yet. A path is a file, a folder or "sample:NAME", which brings its own kind."""
    places = _places(paths)
    sample = SAMPLES.get(places[0].removeprefix(PREFIX)) if is_sample(places[0]) else None
    defaults = {"kind": sample.kind} if sample else {}
    return Run(_name(places), places, Settings().changed(**defaults | settings))


def apply_run(run: Run, paths: Location | Iterable[Location], **settings: Any) -> Run:
    """A run, not yet computed, that scores the compositions of `run` on other images and learns nothing."""
    if not run.coherent("levels"):
        raise CompfeatError(f"{run.name} has no compositions to apply: run it first.")
    places = _places(paths)
    chosen = run.results["levels"].settings.changed(**{"exclude": (), "holdout": 0} | settings)
    return Run(f"{run.name} on {_name(places)}", places, chosen, learned=Learned(run.name, run.mixture, run.hierarchy))


def can_resparsen(run: Run) -> bool:
    """Whether the sparsening settings have moved away from levels whose counts still hold."""
    if run.learned or not run.has_current_inputs("levels"):
        return False
    made = run.results["levels"].settings
    return made.search == run.settings.search == "levels" and made.only(SparsenSettings) != run.settings.only(
        SparsenSettings
    )


def resparsened(run: Run, job: Job) -> Run:
    """Every level sparsened by the present settings, with no recount. Levels whose parts changed await `compute`."""
    old = run.results["levels"]
    searched = replace(run, settings=replace(run.settings, levels=old.settings.levels))
    layer = PatchLayer(run.training, run.mixture)
    hierarchy = resparsen(run.hierarchy, searched.settings.only(SearchSettings), layer, job)
    whole = hierarchy.current == len(hierarchy.levels) and hierarchy.orders[-1] == old.settings.levels
    return replace(searched.with_result("levels", hierarchy, complete=whole), settings=run.settings)


def restarted(run: Run, job: Job) -> Run:
    """The run without its compositions and what leads to them. It reads its images afresh unless some are gone."""
    forgotten = {"split", "patches", "mixture", "levels", "validation", "model", "images"}
    if "images" in run.results:
        report = check_sources(run.corpus, job)
        if notice := _notice(run, report):
            job.on_warning(notice)
        if run.status("images") == "done" and report.missing:
            job.on_warning("The binarized images in the experiment are used instead.")
            forgotten.remove("images")
    return replace(run, results={name: result for name, result in run.results.items() if name not in forgotten})


def source_notice(run: Run, job: Job) -> str:
    """A sentence on the source images that are gone or have changed; empty if none."""
    return _notice(run, check_sources(run.corpus, job)) if "images" in run.results else ""


def _notice(run: Run, report: SourceReport) -> str:
    total = len(run.corpus)
    return " ".join(
        f"{len(names):,} of the {total:,} images of {run.name} {fate}: "
        f"{', '.join(names[:NAMES_LISTED])}{', …' if len(names) > NAMES_LISTED else '.'}"
        for names, fate in ((report.missing, "cannot be found"), (report.changed, "changed after loading"))
        if names
    )


def relinked(runs: Iterable[Run], folder: Location, job: Job) -> tuple[Run, ...]:
    """The same runs, with their missing sources found again under `folder` by their content."""
    before = tuple(runs)
    after = tuple(_relinked(run, Path(folder).absolute(), job) if "images" in run.results else run for run in before)
    if after == before:
        raise CompfeatError(f"No missing image was found in {folder}.")
    return after


def _relinked(run: Run, folder: Path, job: Job) -> Run:
    corpus = relink(run.corpus, folder, job)
    if corpus.paths == run.corpus.paths:
        return run
    # Loading again must find the same images, so a file follows its image and a folder those that were in it.
    moves, paths = dict(zip(run.corpus.paths, corpus.paths, strict=True)), []
    for path in run.paths:
        inside = {old: new for old, new in moves.items() if old.startswith((path + os.sep, path + "/"))}
        moved = [new for old, new in inside.items() if new != old]
        if len(moved) < len(inside) or not inside:
            paths.append(moves.get(path, path))
        if moved and not Path(home := os.path.commonpath(moved)).is_relative_to(path):
            paths.append(home)
        elif moved:
            paths.append(path)
    paths = list(dict.fromkeys(paths))
    return replace(
        run, paths=tuple(paths), results={**run.results, "images": replace(run.results["images"], value=corpus)}
    )


def is_sample(path: str) -> bool:
    return path.startswith(PREFIX)


def _places(paths: Location | Iterable[Location]) -> tuple[str, ...]:
    try:
        given = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        raise CompfeatError("Images are given by the paths of files or folders, or as sample:NAME.") from None
    if not given or not all(given):
        raise CompfeatError("Name at least one image, folder or sample.")
    return tuple(path if is_sample(path) else os.path.abspath(path) for path in given)  # noqa: PTH100 (keeps links)


def _name(places: tuple[str, ...]) -> str:
    first = f"{places[0].removeprefix(PREFIX)} sample" if is_sample(places[0]) else Path(places[0]).name
    first = as_text(first)
    return first if len(places) == 1 else f"{first} and {len(places) - 1} more"
