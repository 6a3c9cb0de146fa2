"""Experiments, and the .compfeat file that holds one. docs/file-format.md describes it."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.files import Location
from compfeat_core.job import Job
from compfeat_core.pipeline import FigureSettings, Run, shown_stages
from compfeat_core.storage import archive, format_1

SUFFIX = ".compfeat"
LIBRARIES = ("compfeat", "numpy", "scipy", "numba", "pillow")
KEYS = ("format", "libraries", "active", "figures", "runs")


@dataclass(frozen=True, eq=False)
class Experiment:
    """One or more runs, the index of the one in view, and how figures are drawn."""

    runs: tuple[Run, ...]
    active: int = 0
    figures: FigureSettings = field(default_factory=FigureSettings)
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)
    """Parts of the document that a later release wrote, kept to be saved again."""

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

    def notices(self) -> list[str]:
        """Sentences on what other releases left in it."""
        unknown = [*(name for run in self.runs for name in (*run.unknown, *run.settings.unknown))]
        unknown += [*self.figures.unknown, *self.unknown]
        older = [stage.title for run in self.runs for stage in shown_stages(run) if run.is_older(stage.name)]
        sentences = {
            "Unknown to this release of Compfeat, so not shown, but kept and saved again: {}.": unknown,
            "Made by an older version of the method, and shown as it was until it is run again: {}.": older,
        }
        return [sentence.format(", ".join(dict.fromkeys(names))) for sentence, names in sentences.items() if names]


def is_experiment(path: Location) -> bool:
    return os.fspath(path).lower().endswith(SUFFIX) and not os.path.isdir(path)  # noqa: PTH112 (never raises)


def save(experiment: Experiment | Run, path: Location, *, job: Job | None = None) -> None:
    """Write an experiment, or a single run, atomically."""
    from importlib.metadata import version

    from compfeat_core.storage.records import encode_run, encode_settings

    if isinstance(experiment, Run):
        experiment = Experiment((experiment,))
    document = {
        "libraries": {name: version(name) for name in LIBRARIES},
        "active": experiment.active,
        "figures": encode_settings(experiment.figures),
        "runs": [encode_run(run) for run in experiment.runs],
    }
    archive.write(Path(path), document | experiment.unknown, job or Job())


def load(path: Location, *, job: Job | None = None) -> Experiment:
    """Read an experiment. Nothing is recomputed, and its images need not be there."""
    from compfeat_core.storage.records import decode_run, decode_settings

    path, job = Path(path), job or Job()
    with archive.reading(path, job) as document:
        if document["format"] == 1:
            runs = [format_1.reidentified(decode_run(format_1.upgraded_run(run, path))) for run in document["runs"]]
        else:
            runs = [decode_run(run) for run in document["runs"]]
        unknown = {key: value for key, value in document.items() if key not in KEYS}
        figures = decode_settings(FigureSettings, document["figures"])
        experiment = Experiment(tuple(runs), range(len(runs)).index(document["active"]), figures, unknown)
    for notice in experiment.notices():
        job.on_warning(notice)
    return experiment
