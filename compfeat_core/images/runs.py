"""Making a run from paths, and following its images when they move."""

import glob
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from compfeat_core.errors import CompfeatError
from compfeat_core.images.loader.sources import printable_name
from compfeat_core.images.moved_files import check_sources, relink
from compfeat_core.images.readers.arrays.in_memory import is_image, to_image_arrays
from compfeat_core.images.samples import SAMPLES
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import Data, Run, Settings, named, stages
from compfeat_core.presentation.summary import stale
from compfeat_core.runtime.files import SAMPLE_PREFIX, Location
from compfeat_core.runtime.job import Job

Images = Location | Iterable[Location] | Any
"""Paths; or an array, a Pillow image, or several of those."""
NO_IMAGES = "Images are given by the paths of files or folders, as sample:NAME, or as arrays or Pillow images."


def new_run(paths: Images, **settings: Any) -> Run:
    """A run with nothing computed yet. A path is a file, a folder or "sample:NAME", which brings its own kind."""
    settings = with_labels(settings)
    several = isinstance(paths, Iterable) and not isinstance(paths, str) and not is_image(paths)
    items: list[Any] = list(cast(Iterable[Any], paths)) if several else [paths]
    if any(map(is_image, items)):
        if not all(map(is_image, items)):
            raise CompfeatError("Give either paths, or arrays and Pillow images, but not both.")
        arrays = to_image_arrays(paths if is_image(paths) else items)
        return Run("arrays", (), Settings().changed(**settings), arrays=arrays)
    roots = _absolute_paths(items)
    sample = SAMPLES.get(roots[0].removeprefix(SAMPLE_PREFIX)) if is_sample(roots[0]) else None
    defaults = {"kind": sample.kind} if sample else {}
    return Run(_name(roots), roots, Settings().changed(**defaults | settings))


def with_assumed_kind(run: Run, wanted: Iterable[str], chosen: Data) -> Run:
    """A new run under the preset that its stages assume, unless it is a sample or `chosen`, its settings, names one."""
    kind = next(filter(None, (named(name).kind for name in wanted)), "")
    if not kind or "kind" in chosen or any(map(is_sample, run.paths[:1])):
        return run
    return replace(run, settings=Settings().changed(kind=kind, **chosen))


def applied_run(run: Run, paths: Images, **settings: Any) -> Run:
    """A run on other images, not yet computed, that holds as `learned` all of `run` that can be applied."""
    if not (carried := [stage.name for stage in stages() if stage.can_apply(run)]):
        raise CompfeatError(f"{run.name} has nothing finished and up to date to apply: run it first.")
    images, made = new_run(paths), run.settings
    for name in carried:
        made = replace(run, settings=made).settings_that_made(name)
    results = {name: replace(run.results[name], complete=name not in stale(run)) for name in carried}
    statements = {name: run.statements[name] for name in carried if name in run.statements}
    learned = Run(run.name, (), made, results, statements=statements)
    chosen = made.changed(**ImageSettings.about_sources() | {"holdout": 0} | with_labels(settings))
    return Run(f"{run.name} on {images.name}", images.paths, chosen, learned=learned, arrays=images.arrays)


def with_labels(settings: dict[str, Any]) -> dict[str, Any]:
    """`groups` may list the labels themselves."""
    groups = settings.get("groups", "")
    if isinstance(groups, str | os.PathLike):
        return settings
    return settings | {"groups": "", "labels": () if groups is None else groups}


def source_notice(run: Run, job: Job) -> str:
    """A sentence on the source images that are gone or have changed; empty if none."""
    return check_sources(run.corpus, job).notice(run.name, len(run.corpus)) if "images" in run.results else ""


def relink_runs(runs: Iterable[Run], folder: Location, job: Job) -> tuple[Run, ...]:
    """The same runs, with their missing sources found again under `folder` by their content."""
    before = tuple(runs)
    after = tuple(_relink_run(run, Path(folder).absolute(), job) if "images" in run.results else run for run in before)
    if after == before:
        raise CompfeatError(f"No missing image was found in {folder}.")
    return after


def _relink_run(run: Run, folder: Path, job: Job) -> Run:
    run = _with_groups_found(run, folder)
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


def _with_groups_found(run: Run, folder: Path) -> Run:
    """A table of groups that moved with the images is known by its name."""
    result = run.results["images"]
    if not (table := result.settings.groups) or Path(table).exists():
        return run
    found = next(folder.rglob(glob.escape(Path(table).name)), folder.parent / Path(table).name)
    if not found.is_file():
        return run
    settings = run.settings.with_values({"groups": found} if run.settings.groups == table else {})
    result = replace(result, settings=result.settings.changed(groups=found))
    return replace(run, settings=settings, results={**run.results, "images": result})


def is_sample(path: str) -> bool:
    """Whether the path is such as "sample:natural"."""
    return path.startswith(SAMPLE_PREFIX)


def _absolute_paths(paths: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise CompfeatError(NO_IMAGES)
    texts = [str(os.fspath(path)) for path in paths]
    if not texts or not all(texts):
        raise CompfeatError("Name at least one image, folder or sample.")
    return tuple(path if is_sample(path) else os.path.abspath(path) for path in texts)  # noqa: PTH100 (keeps links)


def _name(roots: tuple[str, ...]) -> str:
    first = f"{roots[0].removeprefix(SAMPLE_PREFIX)} sample" if is_sample(roots[0]) else Path(roots[0]).name
    first = printable_name(first)
    return first if len(roots) == 1 else f"{first} and {len(roots) - 1} more"
