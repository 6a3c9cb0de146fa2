"""Experiments, and the .compfeat file that holds one. docs/file-format.md describes it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.archive import ArchiveReader, ArchiveWriter, reading
from compfeat_core.experiment.codec import decode, encode
from compfeat_core.experiment.consistency import check_run
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.operations import Location, is_sample
from compfeat_core.experiment.run import Learned, Result, Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.stages import STAGES
from compfeat_core.gray.model import GrayFit
from compfeat_core.job import Job

SUFFIX = ".compfeat"
LIBRARIES = ("compfeat", "numpy", "scipy", "numba", "pillow")


@dataclass(frozen=True, eq=False)
class Experiment:
    """One or more runs, the index of the one in view, and how figures are drawn."""

    runs: tuple[Run, ...]
    active: int = 0
    figures: FigureSettings = field(default_factory=FigureSettings)

    def __post_init__(self) -> None:
        object.__setattr__(self, "runs", tuple(self.runs))
        if not 0 <= self.active < len(self.runs):
            raise CompfeatError(f"There is no run {self.active + 1}: the experiment has {len(self.runs)}.")

    @property
    def run(self) -> Run:
        return self.runs[self.active]

    def with_run(self, run: Run) -> "Experiment":
        """This experiment with `run` in place of the one in view."""
        return replace(self, runs=(*self.runs[: self.active], run, *self.runs[self.active + 1 :]))


def is_experiment(path: Location) -> bool:
    return os.fspath(path).lower().endswith(SUFFIX) and not os.path.isdir(path)  # noqa: PTH112 (never raises)


def save(experiment: Experiment | Run, path: Location, *, job: Job | None = None) -> None:
    """Write an experiment, or a single run, atomically."""
    from importlib.metadata import version

    if isinstance(experiment, Run):
        experiment = Experiment((experiment,))
    writer, relative = ArchiveWriter(), _relative_to(_real(path).parent)
    document = {
        "libraries": {name: version(name) for name in LIBRARIES},
        "active": experiment.active,
        "figures": encode(experiment.figures, writer.store),
        "runs": [encode(_nested(_with_paths(run, relative)), writer.store) for run in experiment.runs],
    }
    writer.write(Path(path), document, job or Job())


def load(path: Location, *, job: Job | None = None) -> Experiment:
    """Read an experiment. Nothing is recomputed, and its images need not be there."""
    path = Path(path)
    with reading(path, job or Job()) as reader:
        document, absolute = reader.document, _absolute_from(_real(path).parent)
        runs = tuple(_with_paths(_decode_run(data, reader), absolute) for data in document["runs"])
        figures = decode(FigureSettings, document["figures"], reader.fetch)
        return Experiment(runs, decode(int, document["active"], reader.fetch), figures)


def _decode_run(data: dict[str, Any], reader: ArchiveReader) -> Run:
    def read(kind: Any, value: Any) -> Any:
        return decode(kind, value, reader.fetch)

    results = {
        name: Result(
            read(STAGES[name].result, _flat(result["value"])),
            read(Settings, result["settings"]),
            read(tuple[str, ...], result["inputs"]),
            read(str, result["identity"]),
            read(bool, result["complete"]),
        )
        for name, result in data["results"].items()
    }
    name, paths = read(str, data["name"]), read(tuple[str, ...], data["paths"])
    run = Run(name, paths, read(Settings, data["settings"]), results, read(Learned | None, data["learned"]))
    check_run(run)
    return run


def _flat(value: dict[str, Any]) -> dict[str, Any]:
    """Format 1 keeps the fields of a gray-level model's own under `arrays`."""
    arrays = value.pop("arrays", {})
    return value | arrays


def _nested(run: Run) -> Run:
    """The reverse of `_flat`, for a run that is about to be encoded. Arrays not yet learned are left out."""
    results = dict(run.results)
    for name, result in run.results.items():
        if isinstance(result.value, GrayFit):
            own = {entry.name: getattr(result.value, entry.name) for entry in fields(result.value)}
            common = {entry.name: own.pop(entry.name) for entry in fields(GrayFit)}
            arrays = {key: item for key, item in own.items() if getattr(item, "size", 1)}
            results[name] = replace(result, value=common | {"arrays": arrays})
    return replace(run, results=results)


def _with_paths(run: Run, convert: Callable[[str], str]) -> Run:
    """The run with the path of every source passed through `convert`."""

    def converted(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(convert(path) if path and not is_sample(path) else path for path in paths)

    results = dict(run.results)
    if images := results.get("images"):
        results["images"] = replace(images, value=replace(images.value, paths=converted(images.value.paths)))
    return replace(run, paths=converted(run.paths), results=results)


def _relative_to(home: Path) -> Callable[[str], str]:
    @cache
    def relative_folder(folder: str) -> str:
        real = _real(folder)
        return (PurePath(os.path.relpath(real, home)) if real.drive == home.drive else real).as_posix().rstrip("/")

    around = {os.fspath(folder) for folder in (home, *home.parents)}
    real_folder = cache(os.path.realpath)

    def relative(path: str) -> str:
        folder, name = os.path.split(path)
        # A folder that holds the experiment goes unnamed, so that it can be renamed.
        if os.path.join(real_folder(folder), name) in around:  # noqa: PTH118 (far quicker, for 100,000 images)
            return relative_folder(path)
        return f"{relative_folder(folder)}/{name}"

    return relative


def _absolute_from(home: Path) -> Callable[[str], str]:
    return lambda path: os.path.normpath(os.path.join(home, path))  # noqa: PTH118


def _real(path: Location) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links
